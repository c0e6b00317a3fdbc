"""Recordings of a serial console, as the commands for operators and for tenants show them."""

import click

from .connection import Json
from .output import cell, say
from .text import plain

count_option = click.option(
    "--boots", type=click.IntRange(1, 1000), default=1, show_default=True, help="How many of the latest boots to show."
)


def view(recordings: list[Json]) -> None:
    """The oldest comes first, so that the end of the output is the end of the latest boot."""
    if not recordings:
        say("No boot has been recorded.")
    for recording in reversed(recordings):
        until = f"until {cell(recording['ended_at'])}" if recording["ended_at"] else "still going on"
        whose = f"{recording['machine_name']}: " if "machine_name" in recording else ""
        say(f"== {whose}{recording['job']}, from {cell(recording['created_at'])}, {until}")
        if recording.get("is_withheld"):
            say("It is withheld, since a tenant's system may have printed in it.")
        if recording.get("problem"):
            say(f"The console was not to be had: {recording['problem']}")
        click.echo(plain(recording["text"] or "", "\n\t"), nl=False)
