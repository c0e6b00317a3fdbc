"""`dcs machine history`, `note` and `support-bundle`."""

import json
from pathlib import Path
from typing import Any

import click

from ..kit.connection import Json, api, newest, path
from ..kit.inputs import body, limit_option
from ..kit.many import ManyRequest, choosing, for_many, names_in, rows_of_each, table_of_each
from ..kit.output import say, shows


@click.command()
@choosing()
@click.option(
    "--kind", help="Only state, hold, fault, erase, part, firmware, bmc, health, bmc_log, maintenance or note."
)
@click.option("--ticket", help="Only the entries with this ticket.")
@limit_option(50)
@shows(table_of_each("time kind who ticket text", who="actor || holder_name || tenant_name"))
def history(selection: Json, limit: int, **wanted: str | None) -> Any:
    """List what has happened to machines, newest first."""
    return rows_of_each(selection, lambda name: newest(path("machines", name, "history"), limit, **wanted))


@click.command()
@choosing()
@click.option("--text", required=True)
@click.option("--ticket", help="Its number at the vendor, or in your own system.")
@for_many()
def note(selection: Json, **options: Any) -> ManyRequest:
    """Add a note to the history of machines."""
    return ManyRequest(path("machines", "notes"), selection | body(**options), "This adds a note to")


@click.command()
@choosing()
@click.option("--directory", type=click.Path(exists=True, file_okay=False, path_type=Path), default=".")
def support_bundle(selection: Json, directory: Path) -> None:
    """Save what a vendor needs to know of machines, each as NAME-support.json. It overwrites nothing."""
    for name in names_in(selection):
        bundle = api().get(path("machines", name, "support-bundle"))
        file = directory / Path(f"{bundle['name']}-support.json").name
        with file.open("x") as saved:
            saved.write(f"{json.dumps(bundle, indent=2)}\n")
        if bundle["hardware_now"] is None:
            say(f"The BMC of {name} does not answer or is left alone just now, so its bundle has what was on record.")
        say(f"Wrote {file}.")
