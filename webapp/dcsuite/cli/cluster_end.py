"""`dcs cluster extend`, and what the other commands say of a cluster's end and its wait."""

import shlex
from datetime import UTC, datetime, timedelta
from typing import Any

import click

from .kit.connection import Json, api, path
from .kit.inputs import several
from .kit.names import CLUSTER, find_cluster
from .kit.output import cell, details, say, shows

_HOURS = click.FloatRange(0, 24 * 36500, min_open=True)
ends_at_option = click.option("--ends-at", help="Delete it then: a date, or a time in ISO 8601; UTC by default.")
end_options = several(ends_at_option, click.option("--hours", type=_HOURS, help="Instead, so many hours from now."))
wait_option = click.option(
    "--capacity-wait-seconds", type=int, help="Wait in line so long if there are too few nodes, instead of failing."
)


def end_from(ends_at: str | None, hours: float | None, counted_from: str | None = None) -> str | None:
    """Return the end that one of the two options asks for."""
    if hours is None:
        return ends_at
    if ends_at is not None:
        raise click.UsageError("give --ends-at or --hours, not both")
    start = datetime.fromisoformat(counted_from) if counted_from else datetime.now(UTC)
    return (start + timedelta(hours=hours)).isoformat(timespec="seconds")


def tell_of_end(cluster: Json) -> None:
    if cluster["ends_at"]:
        unless = ", unless it fits without its reservation" if cluster["ends_with_reservation_id"] else ""
        command = f"dcs cluster extend {shlex.quote(cluster['name'])}"
        say(f"The cluster {cluster['name']} is deleted at {cell(cluster['ends_at'])}{unless}. See `{command} --help`.")


def warn_of_near_ends(clusters: list[Json]) -> None:
    for cluster in clusters:
        if cluster["is_ending_soon"]:
            tell_of_end(cluster)


@click.command()
@click.argument("cluster", type=CLUSTER)
@ends_at_option
@click.option("--hours", type=_HOURS, help="Instead, so many hours after its present end.")
@click.option("--no-end", is_flag=True, help="Instead, remove its end.")
@shows(lambda changed: details({name: changed[name] for name in ("name", "ends_at")}))
def extend(cluster: str, ends_at: str | None, hours: float | None, no_end: bool) -> Any:
    """Give a cluster an end, or move or remove it. Nodes that are promised to others cannot be kept."""
    if no_end == (ends_at is not None or hours is not None):
        raise click.UsageError("give one of --ends-at, --hours and --no-end")
    found = find_cluster(cluster)
    if hours and not found["ends_at"]:
        raise click.UsageError("the cluster has no end to add hours to; give it one with --ends-at")
    return api().call("PATCH", path("clusters", found["id"]), {"ends_at": end_from(ends_at, hours, found["ends_at"])})
