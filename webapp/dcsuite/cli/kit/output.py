"""Answers on stdout, as tables for people or as JSON for scripts. Everything else goes to stderr."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import wraps
from typing import Any

import click
import jmespath
from jmespath.exceptions import JMESPathError
from rich.cells import cell_len

from .exits import USAGE, Failure
from .text import plain

View = Callable[[Any], None]
Command = Callable[..., Any]

_WORDS = {
    "green": "READY AVAILABLE COMPLETED STABLE APPLIED PASSED pass succeeded ok DELIVERED compliant",
    "yellow": "READY_DEGRADED PENDING RUNNING CANARY not_measured warning MAINTENANCE SUSPENDED differs",
    "red": "FAILED ERROR QUARANTINE hardware_fault image_fault failed denied problem error",
}
COLOURS = {word: colour for colour, words in _WORDS.items() for word in words.split()}
_LEADING = "operation", "kind", "status", "cluster", "name", "version", "title", "state", "reason", "start"
_FIRST = {key: place for place, key in enumerate(_LEADING)}
_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)T(\d\d:\d\d:\d\d)(\.\d+)?\+00:00")


def say(text: str) -> None:
    click.echo(plain(text), err=True)


def verbatim(text: str) -> None:
    """A pipe or a file gets the very bytes."""
    click.echo(
        (plain(text.replace("\r\n", "\n"), "\n\t") if sys.stdout.isatty() else text).encode(errors="replace"), nl=False
    )


def cell(value: Any) -> str:
    if value in (None, "", [], {}):
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(map(cell, value))
    if isinstance(value, dict):
        return " ".join(f"{plain(key)}={cell(item)}" for key, item in value.items())
    return f"{moment[1]} {moment[2]}Z" if (moment := _MOMENT.fullmatch(str(value))) else plain(value)


def standing(cluster: dict[str, Any]) -> str:
    """Return a cluster's state for people. A stopped one keeps its state, which alone would look as if it ran."""
    notes = []
    if cluster["stopped_node_count"]:
        notes.append("stopped" if cluster["is_stopped"] else f"{cluster['stopped_node_count']} stopped")
    if cluster["maintenance_node_count"]:
        notes.append(f"{cluster['maintenance_node_count']} in maintenance")
    elif cluster["maintenance_window"]:
        notes.append(f"maintenance from {cell(cluster['maintenance_window']['starts_at'])}")
    return f"{cluster['state']} ({', '.join(notes)})" if notes else str(cluster["state"])


def _styled(text: str, **style: Any) -> str:
    style = style or ({"fg": COLOURS[text]} if text in COLOURS else {})
    return click.style(text, **style) if style and not os.environ.get("NO_COLOR") else text


def table(fields: str = "", empty: str = "There are none.", **computed: str) -> View:
    """A field is a key, or the name of one of the `computed` JMESPath expressions.

    A row is one line and is never cut, so that ids can be copied and grep works.
    """
    columns = {name: jmespath.compile(computed.get(name, name)) for name in fields.split()}

    def view(items: list[Any]) -> None:
        if not items:
            return say(empty)
        rows = [[name.upper() for name in columns]]
        rows += [[cell(column.search(item)) for column in columns.values()] for item in items]
        widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            style = {"bold": True} if row is rows[0] else {}
            cells = (_styled(text, **style) + " " * (n - cell_len(text)) for text, n in zip(row, widths, strict=True))
            click.echo("  ".join(cells).rstrip())
        return None

    return view


def _is_block(value: Any) -> bool:
    if isinstance(value, list):
        return len(cell(value)) > 80 or any(isinstance(item, dict) for item in value)
    return bool(value) and isinstance(value, dict)


def outline(record: dict[str, Any]) -> Iterator[str]:
    """What it is and how it fares come first, and what takes several lines last."""
    width = max((cell_len(plain(key)) for key in record), default=0) + 1
    for key, value in sorted(record.items(), key=lambda item: (_FIRST.get(item[0], len(_FIRST)), _is_block(item[1]))):
        if value and isinstance(value, dict):
            yield from (f"{plain(key)}:", *(f"  {line}" for line in outline(value)))
        elif _is_block(value):
            yield from (f"{plain(key)}:", *(f"  - {cell(item)}" for item in value))
        else:
            yield f"{plain(key) + ':':{width}} {_styled(cell(value))}"


def details(record: dict[str, Any]) -> None:
    for line in outline(record):
        click.echo(line)


@dataclass
class Output:
    as_json: bool
    query: Any

    def show(self, answer: Any, view: View = details) -> None:
        if not (self.as_json or self.query):
            return view(answer)
        try:
            answer = self.query.search(answer) if self.query else answer
        except (JMESPathError, TypeError) as error:
            raise Failure(f"the command ran, but --query does not fit its answer: {error}", USAGE) from None
        values = answer if isinstance(answer, list) else [answer]
        if self.as_json or any(isinstance(value, dict | list) for value in values):
            return click.echo(json.dumps(answer, indent=2))
        return verbatim("".join(f"{value if isinstance(value, str) else json.dumps(value)}\n" for value in values))


def _compiled(_: click.Context, __: click.Parameter, expression: str | None) -> Any:
    try:
        return None if expression is None else jmespath.compile(expression)
    except JMESPathError as error:
        raise click.BadParameter(str(error)) from None


def with_output(command: Command) -> Command:
    """Add --json and --query, which the command gets as `output`."""

    @click.option("--json", "as_json", is_flag=True, help="Print JSON.")
    @click.option("--query", metavar="JMESPATH", callback=_compiled, help="Pick from the JSON.")
    @wraps(command)
    def run(as_json: bool, query: Any, **options: Any) -> None:
        command(output=Output(as_json, query), **options)

    return run


def shows(view: View = details) -> Callable[[Command], Command]:
    """For a command that returns its answer."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(output: Output, **options: Any) -> None:
            answer = command(**options)
            output.show(list(answer) if isinstance(answer, Iterator) else answer, view)

        return with_output(run)

    return decorate
