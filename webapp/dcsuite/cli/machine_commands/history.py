"""`dcs machine history`, `note` and `support-bundle`."""

import json
from typing import Any

import click

from ..kit.connection import Json, api, newest, path
from ..kit.inputs import body, limit_option
from ..kit.many import ManyRequest, choosing, for_many
from ..kit.names import MACHINE
from ..kit.output import say, shows, table

_named = click.argument("machine", type=MACHINE)


@click.command()
@_named
@click.option(
    "--kind", help="Only state, hold, fault, erase, part, firmware, bmc, health, bmc_log, maintenance or note."
)
@click.option("--ticket", help="Only the entries with this ticket.")
@limit_option(50)
@shows(table("time kind who ticket text", who="actor || holder_name || tenant_name"))
def history(machine: str, limit: int, **wanted: str | None) -> Any:
    """List what has happened to a machine, newest first."""
    return newest(path("machines", machine, "history"), limit, **wanted)


@click.command()
@choosing()
@click.option("--text", required=True)
@click.option("--ticket", help="Its number at the vendor, or in your own system.")
@for_many()
def note(selection: Json, **options: str | None) -> ManyRequest:
    """Add a note to the history of machines."""
    return ManyRequest(path("machines", "notes"), selection | body(**options), "This adds a note to")


@click.command()
@_named
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True), required=False)
def support_bundle(machine: str, file: str | None) -> None:
    """Save what a vendor needs to know of a machine, by default as NAME-support.json. It overwrites nothing."""
    bundle = api().get(path("machines", machine, "support-bundle"))
    file = file or f"{bundle['name']}-support.json"
    with click.open_file(file, "w" if file == "-" else "x") as saved:
        saved.write(f"{json.dumps(bundle, indent=2)}\n")
    if bundle["hardware_now"] is None:
        say("Its BMC does not answer or is left alone just now, so the bundle has only what was on record.")
    say(f"Wrote {file}.")
