"""`dcs problems`."""

from typing import Any

import click

from .kit.connection import Json, api, path
from .kit.output import cell, say, shows


def _show(found: list[Json]) -> None:
    """A problem takes a few lines, since its sentences would not fit a table. Its command can be copied as it is."""
    if not found:
        say("Nothing is broken.")
    for problem in found:
        whose = problem["tenant_name"] or "the operators"
        since = f"since {cell(problem['since'])}" if problem["since"] else "since a time that is not on record"
        subject = f"{problem['subject_kind']} {cell(problem['subject_name'])}"
        click.echo(f"{subject}: {problem['kind']}, {since}, of {cell(whose)}")
        click.echo(f"  {cell(problem['what'])}")
        click.echo(f"  {cell(problem['advice'])}")
        if problem["command"]:
            click.echo(f"    {cell(problem['command'])}")


@click.command()
@shows(_show)
def problems() -> Any:
    """List all that is broken, the oldest first, with what to do next."""
    return api().every(path("problems"))
