"""What every command for many machines does alike: choose them, plan, ask, start, wait and report each."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any

import click

from ansible_collections.dcsuite.metal.plugins.module_utils import machine_reports, name_ranges
from ansible_collections.dcsuite.metal.plugins.module_utils.machine_reports import names_with

from ...fleet.lifecycle import NODE
from . import progress
from .connection import ApiError, Json, api, call_once, path
from .exits import FAILED, INTERRUPTED, REFUSED, STILL_RUNNING, Failure
from .inputs import body, confirm, is_attended, several
from .names import MACHINE, PROFILE, Kind
from .output import Command, View, details, say, table
from .slow import Manner, Request, carry_out, cluster_lines, with_manner

_TEXT = Kind("text", lambda _: [])  # it refuses an empty value, which would widen the selection
_THE_WAY_ON = "With --skip-refused the others go on"
_GOING_ON = "The operations go on; `dcs operation list` shows them"


def choosing(prefix: str = "", kind: Kind = MACHINE, is_optional: bool = False) -> Callable[[Command], Command]:
    """Add the arguments and options that choose machines. The command gets the API's fields as `selection`.

    The prefix is for a command that has its own use for --rack, --state, --profile or --label.
    """

    def decorate(command: Command) -> Command:
        @several(
            click.argument("chosen_machines", type=kind, nargs=-1, metavar="[NAME_OR_RANGE]..."),
            click.option(f"--{prefix}rack", "chosen_rack", type=_TEXT, help="Only the machines in this rack."),
            click.option(f"--{prefix}state", "chosen_state", type=_TEXT, help="Only those in this state."),
            click.option(f"--{prefix}profile", "chosen_profile", type=PROFILE, help="Only those of this profile."),
            click.option(
                f"--{prefix}label",
                "chosen_labels",
                type=_TEXT,
                multiple=True,
                metavar="KEY[=VALUE]",
                help="Only those with this label. Repeatable.",
            ),
        )
        @wraps(command)
        def run(**options: Any) -> Any:
            names = "machines", "rack", "state", "profile", "labels"
            selection = body(**{name: options.pop(f"chosen_{name}") for name in names})
            if not (selection or is_optional):
                raise click.UsageError(f"say which machines, by name, range, --{prefix}rack or the like")
            if "state" in selection:
                selection["state"] = selection["state"].upper()
            return command(selection=selection, **options)

        return run

    return decorate


def only_names(selection: Json) -> list[str]:
    """Return the names or ids as they were given, if the selection is nothing but those."""
    are_names = list(selection) == ["machines"] and all(map(name_ranges.is_one_name, selection["machines"]))
    return list(selection["machines"]) if are_names else []


def only_name(selection: Json) -> str | None:
    """Return the name or id, if the selection is just one of those."""
    names = only_names(selection)
    return names[0] if len(names) == 1 else None


def wants_a_report(selection: Json, manner: Manner) -> bool:
    """For `onboard` and `power`. Scripts that give them several names rely on the answer that one name gets."""
    if manner.skip_refused or not only_names(selection):
        return True
    is_for_a_script = manner.output.as_json or manner.output.query or manner.no_wait
    return not (is_for_a_script or only_name(selection))


def as_filters(selection: Json) -> Json:
    """Return a selection as the lists of machines and of nodes take it."""
    filters = dict(selection)
    if "labels" in selection:
        filters["labels"] = ",".join(selection["labels"])
    if "machines" in selection:
        try:  # folded, since the length of a URL is limited
            filters["machines"] = name_ranges.fold(name_ranges.expand(selection["machines"]))
        except ValueError as error:
            raise Failure(f"machines: {error}") from None
    return filters


def machine_filters(selection: Json) -> Json:
    """As `as_filters`, for the list of machines, which has a filter of its own for a node's state."""
    filters = as_filters(selection)
    if filters.get("state") in NODE.moves:
        filters["node_state"] = filters.pop("state")
    return filters


def names_in(selection: Json) -> list[str]:
    """Return the chosen machines' names, for a command that asks about each in turn."""
    name = only_name(selection)
    if name:
        return [name]
    names = [machine["name"] for machine in api().every(path("machines"), **machine_filters(selection))]
    if not names:
        raise Failure("no machine matches all of that")
    return names


def rows_of_each(selection: Json, read: Callable[[str], list[Json]]) -> list[Json]:
    """Join the lists that `read` gives for each machine. Unless one was named, each row gets its `machine_name`."""
    name = only_name(selection)
    if name:
        return read(name)
    return [row | {"machine_name": one} for one in names_in(selection) for row in read(one)]


def table_of_each(fields: str, empty: str = "There are none.", **computed: str) -> View:
    """As `table`, for `rows_of_each`."""

    def view(rows: list[Json]) -> None:
        is_of_several = rows and "machine_name" in rows[0]
        table(f"machine_name {fields}" if is_of_several else fields, empty, **computed)(rows)

    return view


@dataclass
class ManyRequest:
    target: str
    body: Json  # with the selection
    consequence: str  # such as "This erases every disk of", which the machines' names then follow

    def plan(self) -> Json:
        """It has a line for each machine, also if some are refused."""
        return dict(api().call("POST", self.target, self.body | {"skip_refused": True}, dry_run=True))


def each(found: Json | list[Json]) -> None:
    """Show one record, or several with an empty line between them."""
    records = found if isinstance(found, list) else [found]
    if not records:
        say("There are none.")
    for number, record in enumerate(records):
        if number:
            click.echo()
        details(record)


def _names(lines: list[Json]) -> str:
    return name_ranges.fold(line["name"] for line in lines)


def _details(lines: list[Json]) -> list[str]:
    """Machines of which the same is said share a line."""
    names = defaultdict(list)
    for line in lines:
        if line["detail"]:
            names[line["detail"]].append(line["name"])
    return [f"  {name_ranges.fold(some)}: {detail}" for detail, some in names.items()]


def _ask(request: ManyRequest, skip_refused: bool) -> str:
    """Return the version of the plan that a person has agreed to."""
    plan = request.plan()["plan"]
    touched = [line for line in plan["machines"] if line["outcome"] in ("started", "done")]
    refused = [line for line in plan["machines"] if line["outcome"] == "refused"]
    if refused and not skip_refused:
        for text in _details(refused):
            say(text)
        raise Failure(f"nothing was done, since {_names(refused)} cannot take it. {_THE_WAY_ON}")
    if touched:
        confirm(
            f"{request.consequence} {_names(touched)} ({len(touched)} in all).",
            *_details(touched),
            *cluster_lines(plan["clusters"]),
            *(["These are refused, and stay as they are:", *_details(refused)] if refused else []),
        )
    return str(plan["version"])


def _show(report: Json, is_dry: bool) -> None:
    lines = report["machines"]
    table("name state outcome detail" if is_dry else "name outcome operation_id detail")(lines)
    for text in cluster_lines(report["clusters"]):
        click.echo(text)
    counts = ", ".join(f"{count} {outcome}" for outcome, count in Counter(line["outcome"] for line in lines).items())
    say(f"This was a dry run, and changed nothing. It would be: {counts}." if is_dry else f"{counts}.")


def _require_success(lines: list[Json], manner: Manner) -> None:
    failed, refused, going_on = (names_with(outcome, lines) for outcome in ("failed", "refused", "started"))
    if failed:
        raise Failure(f"it failed for {name_ranges.fold(failed)}", FAILED)
    if going_on and not (manner.dry_run or manner.no_wait):
        raise Failure(f"there is no end yet for {name_ranges.fold(going_on)}. {_GOING_ON}", STILL_RUNNING)
    if refused and manner.dry_run and not manner.skip_refused:
        raise Failure(f"nothing would be done, since {name_ranges.fold(refused)} cannot take it. {_THE_WAY_ON}")
    if refused:
        raise Failure(f"it is refused for {name_ranges.fold(refused)}", REFUSED)


def _start(request: ManyRequest, manner: Manner, needs_consent: bool) -> Json:
    """Ask, send, and return the report. What a person has agreed to is all that can happen."""
    headers = {"If-Match": f'"{_ask(request, manner.skip_refused)}"'} if needs_consent and not manner.yes else None
    wanted = request.body | {"skip_refused": manner.skip_refused}
    try:
        return call_once("POST", request.target, wanted, manner.idempotency_key, headers)
    except ApiError as error:
        raise ApiError(str(error).replace("With skip_refused", "With --skip-refused"), error.status) from None


def _follow(lines: list[Json], manner: Manner) -> dict[str, Json]:
    """Wait for the lines' operations, unless the user wants no waiting. Return those that have ended, by id."""
    operations = {}

    def tell(line: Json, operation: Json) -> None:
        operations[operation["id"]] = operation
        say(f"{line['name']}: {line['outcome']}")

    started = names_with("started", lines)
    if started and not manner.no_wait:
        say(f"Started on {name_ranges.fold(started)}.")
        try:
            machine_reports.follow(api(), lines, manner.timeout_seconds, tell)
        except KeyboardInterrupt:
            raise Failure(f"interrupted. {_GOING_ON}", INTERRUPTED) from None
    return operations


def _conclude(report: Json, manner: Manner, answer: Json) -> None:
    """Show the report, or to a script the answer, and end with the exit code of the worst outcome."""
    manner.output.show(answer, lambda _: _show(report, manner.dry_run))
    _require_success(report["machines"], manner)
    if "operation" in report:  # a shared one can fail though each machine's part is done
        progress.require_success(report["operation"])


def carry_out_for_many(request: ManyRequest, manner: Manner, needs_consent: bool) -> None:
    if manner.dry_run:
        answer = request.plan()
        return _conclude(answer["plan"], manner, answer)
    report = _start(request, manner, needs_consent)
    operations = _follow(report["machines"], manner)
    if report.get("operation_id") in operations:
        report["operation"] = operations[report["operation_id"]]
    return _conclude(report, manner, report)


def change(selection: Json, one: Callable[[str], Any], many: ManyRequest, manner: Manner) -> None:
    """For a change that is done at once. For one name, `one` makes it and its answer is shown, without a question."""
    name = only_name(selection)
    if name and not manner.dry_run:
        manner.output.show(one(name))
    else:
        carry_out_for_many(many, manner, needs_consent=is_attended())


def for_many(
    destructive: bool = False, disruptive: bool = False, view: View | None = None
) -> Callable[[Command], Command]:
    """As `slow`, for a command that returns a ManyRequest. For one machine it may return a Request, with its `view`."""

    def decorate(command: Command) -> Command:
        @with_manner(asks=destructive or disruptive, is_for_many=True)
        @wraps(command)
        def run(manner: Manner, **options: Any) -> None:
            request = command(**options)
            needs_consent = destructive or (disruptive and is_attended())
            if isinstance(request, Request):
                carry_out(request, manner, needs_consent, view)
            else:
                carry_out_for_many(request, manner, needs_consent)

        return run

    return decorate
