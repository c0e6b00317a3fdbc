"""`dcs event`."""

import json
import time
from itertools import islice
from typing import Any

import click

from .kit.connection import ApiError, Json, api, newest, path
from .kit.names import CLUSTER, MACHINE, TENANT, Kind, cluster_id
from .kit.output import Output, cell, say, shows, table, with_output

event = click.Group("event")
EVENT_KIND = Kind("kind", "events/kinds")
_USUAL_LIMIT = 50
_POLL_SECONDS = 2
_view = table("number created_at severity kind scope summary", scope="scope_name")


def _print_line(one: Json) -> None:
    click.echo(
        "  ".join(cell(one[key]) for key in ("number", "created_at", "severity", "kind", "scope_name", "summary"))
    )


def _print(one: Json, output: Output) -> None:
    if output.as_json and not output.query:
        click.echo(json.dumps(one))
    else:
        output.show(one, _print_line)


def _follow(after: int, filters: Json, output: Output) -> None:
    """Print each later event as it comes. A restart of the control plane loses none."""
    is_away = False
    while True:
        time.sleep(_POLL_SECONDS)
        try:
            for one in api().every(path("events"), after=after, **filters):
                _print(one, output)
                after = one["number"]
            is_away = False
        except ApiError as error:
            if not error.is_server_away:
                raise
            if not is_away:
                say(f"{error}; trying on.")
            is_away = True


@event.command("list")
@click.option("--kind", type=EVENT_KIND, help="A kind, or a group such as 'machine.*'.")
@click.option("--severity", type=click.Choice(["info", "warning", "error"]))
@click.option("--tenant", type=TENANT)
@click.option("--cluster", type=CLUSTER)
@click.option("--machine", type=MACHINE)
@click.option("--start", "--from", "start", help="A date or a time.")
@click.option("--end", "--to", "end", help="Not included.")
@click.option("--after", type=click.IntRange(0), help="An event's number. All later ones are listed.")
@click.option("--limit", type=click.IntRange(1), help=f"Without --after, the newest {_USUAL_LIMIT} by default.")
@click.option("--follow", "-f", is_flag=True, help="Go on until Ctrl-C, with a line for each event, also in JSON.")
@with_output
def list_(
    tenant: str | None,
    cluster: str | None,
    machine: str | None,
    after: int | None,
    limit: int | None,
    follow: bool,
    output: Output,
    **equal: str | None,
) -> None:
    """List the events that you may see, the newest last."""
    machine_name = machine and api().get(path("machines", machine))["name"]
    filters = equal | {"tenant_id": TENANT.id(tenant), "cluster_id": cluster_id(cluster), "machine": machine_name}
    if after is None:
        events = newest(path("events"), limit or _USUAL_LIMIT, **filters)[::-1]
    else:
        events = list(islice(api().every(path("events"), after=after, **filters), limit))
    if not follow:
        output.show(events, _view)
        return
    for one in events:
        _print(one, output)
    _follow(events[-1]["number"] if events else after or 0, filters, output)


@event.command()
@shows(table("name severity meaning"))
def kinds() -> Any:
    """List the kinds of events."""
    return api().get(path("events", "kinds"))
