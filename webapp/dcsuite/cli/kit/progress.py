"""Waiting for an operation, with each node's progress on stderr."""

import math
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import click
from rich.console import Console
from rich.live import Live
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError

from .connection import ApiError, Json, api
from .exits import FAILED, INTERRUPTED, STILL_RUNNING, Failure
from .output import COLOURS, say
from .text import plain

Watch = Callable[[Json], None]

timeout_option = click.option(
    "--timeout-seconds", type=click.FloatRange(0), default=math.inf, help="Stop waiting after this; the work goes on."
)


def took(part: Json) -> str:
    if not part["started_at"]:
        return ""
    end = datetime.fromisoformat(part["finished_at"]) if part["finished_at"] else datetime.now(UTC)
    return str(timedelta(seconds=max(0, round((end - datetime.fromisoformat(part["started_at"])).total_seconds()))))


def _doing(node: Json) -> str:
    return str(node["reason"] or (node["task"] if node["status"] == "RUNNING" else None) or "")


def _why_it_waits(operation: Json, step: Json) -> str:
    """A step that has nodes shows what they do instead."""
    is_idle = step["status"] == "RUNNING" and not step["nodes"]
    return f"waits for {operation['waiting_for']}" if is_idle and operation["waiting_for"] else ""


def _lines() -> Watch:
    """A line for each change of a step or a node, as suits a log."""
    seen: dict[tuple[object, ...], str] = {}

    def tell(key: tuple[object, ...], line: str) -> None:
        if seen.get(key) != line:
            seen[key] = line
            say(line)

    def watch(operation: Json) -> None:
        for number, step in enumerate(operation["steps"]):
            tell((number,), f"{step['name']} ...")
            if why := _why_it_waits(operation, step):
                tell((number, "waits"), f"  {why}")
            for node in step["nodes"]:
                line = f"  {node['name']}: {node['playbook']} {node['status']} {_doing(node)}"
                tell((number, node["name"], node["playbook"]), line.rstrip())
            if step["status"] != "RUNNING":
                tell((number, "end"), f"{step['name']}: {step['status']} in {took(step)}")

    return watch


def _picture(operation: Json, height: int, spinner: Spinner) -> Table:
    """All steps, and the nodes of the unfinished or failed ones. If they do not fit, those in trouble come first."""
    grid = Table.grid(padding=(0, 1))
    for width in (1, None, None, None):
        grid.add_column(width=width, no_wrap=width is not None)

    def row(part: Json, name: str, note: str) -> None:
        mark = Text("✓" if part["status"] == "COMPLETED" else "✗", COLOURS.get(part["status"], ""))
        short = Text(plain(note), "dim", no_wrap=True, overflow="ellipsis")
        grid.add_row(
            spinner if part["status"] in ("PENDING", "RUNNING") else mark, Text(plain(name)), took(part), short
        )

    steps = operation["steps"][-max(height - 8, 1) :]
    if not steps:
        row(operation, "Waiting for its turn", "")
    for step in steps:
        nodes = list({node["name"]: node for node in sorted(step["nodes"], key=lambda n: n["started_at"])}.values())
        counts = Counter(node["status"].lower() for node in nodes)
        progress = ", ".join(f"{count} {status}" for status, count in sorted(counts.items()))
        row(step, step["name"], progress or _why_it_waits(operation, step))
        if step["status"] != "COMPLETED":
            nodes.sort(key=lambda node: (node["status"] != "FAILED", node["status"] != "RUNNING", node["name"]))
            for node in nodes[: max(height - len(steps) - 3, 1)]:
                row(node, f"  {node['name']}", _doing(node))
    return grid


@contextmanager
def _display() -> Iterator[Watch]:
    console = Console(stderr=True, markup=False, highlight=False)
    spinner = Spinner("dots", style="yellow")
    if not sys.stderr.isatty() or console.is_dumb_terminal:
        yield _lines()
        return
    with Live(console=console, refresh_per_second=8, redirect_stdout=False, redirect_stderr=False) as live:
        yield lambda operation: live.update(_picture(operation, console.height, spinner))


def wait(operation_id: str, timeout_seconds: float, watch: Watch | None = None) -> Json:
    """Return the operation once it has ended. Giving up leaves it running."""
    advice = f"The operation goes on. Follow it with `dcs operation wait {operation_id}`"
    try:
        if watch:
            return api().wait(operation_id, timeout_seconds, watch)
        with _display() as shown:
            return api().wait(operation_id, timeout_seconds, shown)
    except KeyboardInterrupt:
        raise Failure(
            f"interrupted. {advice}, or stop it with `dcs operation cancel {operation_id}`", INTERRUPTED
        ) from None
    except ApiError as error:
        if error.status != 404:
            say(f"The operation was not cancelled. Follow it with `dcs operation wait {operation_id}`.")
        raise
    except MetalError:
        raise Failure(f"no end after {timeout_seconds:g} s. {advice}", STILL_RUNNING) from None


def _problem(operation: Json) -> str | None:
    """A check that ran and found faults is no success either."""
    if operation["status"] == "FAILED":
        return operation["reason"] or "the operation failed"
    faults = operation["result"].get("faults", {})
    return "; ".join(f"{node}: {fault}" for node, fault in faults.items() if fault)


def require_success(*operations: Json) -> None:
    problems = [f"{problem} (see `dcs operation log {one['id']}`)" for one in operations if (problem := _problem(one))]
    for problem in problems[:-1]:
        say(f"Error: {problem}")
    if problems:
        raise Failure(problems[-1], FAILED)
