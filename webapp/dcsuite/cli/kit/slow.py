"""What every command that starts an operation does alike: plan, ask, start, wait and report."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import wraps
from typing import Any

import click

from ansible_collections.dcsuite.metal.plugins.module_utils import name_ranges

from . import progress
from .connection import Json, api, call_once, path
from .exits import FAILED, Failure
from .inputs import confirm, is_attended, key_option, several, yes_option
from .output import Command, Output, View, details, say, standing, with_output
from .text import plain

_skip_option = click.option("--skip-refused", is_flag=True, help="Go on with the others if some machines are refused.")


@dataclass
class Request:
    method: str
    target: str
    body: Json | None = None
    destroys: str | None = None  # said before asking. The nodes that its plan erases are always said.
    outcome: Callable[[Json], Json] = lambda _: {}  # what to add to the answer once the operation has ended
    version: str | None = None  # of the thing as it was when a person was asked
    query: Json = field(default_factory=dict)
    confirms_its_plan: bool = False  # the plan has the `version` that a person agrees to, and may have `changes`

    def plan(self) -> Json:
        return dict(api().call(self.method, self.target, self.body, **self.query, dry_run=True))

    def send(self, key: str | None, was_asked: bool) -> Json:
        headers = {"If-Match": f'"{self.version}"'} if self.version and was_asked else None
        return call_once(self.method, self.target, self.body, key, headers, **self.query)


def _node(node: Json) -> str:
    if "hostname" not in node:  # it is in no cluster
        return f"  {node['name']}"
    role = ", head node" if node["is_head"] else ""
    return f"  {node['hostname']} (the machine {node['name']}{role})"


def cluster_lines(clusters: list[Json]) -> list[str]:
    lines = ["These clusters are affected:"] if clusters else []
    for cluster in clusters:
        whose = f" of {cluster['tenant_name']}" if cluster["tenant_name"] else ""
        lines.append(f"  {cluster['name'] or cluster['id']}{whose}: {name_ranges.fold(cluster['machines'])}")
    return lines


def _consequences(requests: list[Request]) -> list[str]:
    """The dry run brings a refusal before the question, and before the first of several requests has started."""
    lines = []
    for request in requests:
        plan = request.plan()["plan"]
        if request.destroys:
            lines.append(request.destroys)
        if request.confirms_its_plan:
            request.version = plan["version"]
            changes = plan.get("changes", [])
            lines += [f"  {one['what']}: {one['old'] or 'none'} -> {one['new'] or 'none'}" for one in changes]
        if plan.get("erases"):
            lines += ["Every disk of these nodes will be erased:", *map(_node, plan["erases"])]
        lines += cluster_lines(plan.get("clusters", []))
        if plan.get("warning"):
            lines.append(f"{plan['warning']}.")
    return lines


def _ask(requests: list[Request], yes: bool) -> bool:
    """Return whether a person has agreed to something."""
    if yes and len(requests) == 1:
        return False
    lines = _consequences(requests)
    if lines and not yes:
        confirm(*lines)
    return bool(lines) and not yes


def _finish(request: Request, answer: Json, deadline: float) -> None:
    answer["operation"] = progress.wait(answer["operation_id"], max(round(deadline - time.monotonic(), 1), 0))
    if "cluster" in answer:
        answer["cluster"] = api().get(path("clusters", answer["cluster"]["id"]))
    answer |= request.outcome(answer)


def _report(answer: Json, view: View | None) -> None:
    if "plan" in answer:
        return details(answer["plan"])
    if "operation" not in answer:
        return click.echo(plain(answer["operation_id"]))
    operation = answer["operation"]
    cluster = answer.get("cluster")
    summary = {"operation": f"{operation['kind']} {operation['id']}", "status": operation["status"]}
    if cluster:
        summary |= {"cluster": f"{cluster['name']} {cluster['id']}", "state": standing(cluster)}
        summary |= {"reason": cluster["reason"]} if cluster["reason"] not in (None, operation["reason"]) else {}
    details(summary | {kind: nodes for kind, nodes in operation["result"].items() if nodes and kind not in answer})
    return view(answer) if view else None


@dataclass(frozen=True)
class Manner:
    """How the user wants a request carried out."""

    output: Output
    dry_run: bool
    no_wait: bool
    timeout_seconds: float
    idempotency_key: str | None
    yes: bool
    skip_refused: bool  # among many machines


def with_manner(asks: bool, is_for_many: bool = False) -> Callable[[Command], Command]:
    """Add the options that make a `Manner`, which the command gets as `manner`."""

    def decorate(command: Command) -> Command:
        @several(
            *([yes_option] if asks else []),
            *([_skip_option] if is_for_many else []),
            click.option("--dry-run", is_flag=True, help="Show the plan, and change nothing."),
            click.option("--no-wait", is_flag=True, help="Print the operation's id at once."),
            progress.timeout_option,
            key_option,
            with_output,
        )
        @wraps(command)
        def run(yes: bool = False, skip_refused: bool = False, **options: Any) -> None:
            names = "output", "dry_run", "no_wait", "timeout_seconds", "idempotency_key"
            manner = Manner(**{name: options.pop(name) for name in names}, yes=yes, skip_refused=skip_refused)
            command(manner=manner, **options)

        return run

    return decorate


def carry_out(asked: Request | list[Request], manner: Manner, needs_consent: bool, view: View | None) -> None:
    requests = asked if isinstance(asked, list) else [asked]
    answers = []
    was_asked = needs_consent and not manner.dry_run and _ask(requests, manner.yes)
    first_key = manner.idempotency_key
    for number, request in enumerate(requests):
        key = f"{first_key} {number}" if first_key and number else first_key
        answers.append(request.plan() if manner.dry_run else request.send(key, was_asked))
        if "operation_id" in answers[-1]:
            say(f"Started the operation {answers[-1]['operation_id']}.")
    deadline = time.monotonic() + manner.timeout_seconds
    for request, answer in zip(requests, answers, strict=True):
        if "operation_id" in answer and not manner.no_wait:
            _finish(request, answer, deadline)

    def report(_: Any) -> None:
        for answer in answers:
            _report(answer, view)

    manner.output.show(answers if isinstance(asked, list) else answers[0], report)
    progress.require_success(*(answer["operation"] for answer in answers if "operation" in answer))
    problems = [problem for answer in answers if (problem := answer.get("plan", {}).get("problem"))]
    if problems:
        raise Failure(f"it would fail: {problems[0]}", FAILED)


def slow(destructive: bool = False, disruptive: bool = False, view: View | None = None) -> Callable[[Command], Command]:
    """For a command that returns a Request, or a list of them. Waiting only adds to the answer.

    One that is `destructive` needs consent. One that is `disruptive` asks a person, and lets a script go ahead.
    """

    def decorate(command: Command) -> Command:
        @with_manner(asks=destructive or disruptive)
        @wraps(command)
        def run(manner: Manner, **options: Any) -> None:
            carry_out(command(**options), manner, destructive or (disruptive and is_attended()), view)

        return run

    return decorate
