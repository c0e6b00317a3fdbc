"""`dcs reservation`."""

from typing import Any

import click

from .kit.connection import Json, api, path
from .kit.inputs import body, changes, confirm, yes_option
from .kit.names import PROFILE, TENANT, Kind
from .kit.output import details, say, shows, table

RESERVATION = Kind(
    "reservation",
    "reservations",
    lambda reservation: [reservation["name"], f"{reservation['tenant_name']}/{reservation['name']}"],
)

reservation = click.Group("reservation")
named = click.argument("reservation", type=RESERVATION)
dry_run_option = click.option("--dry-run", is_flag=True, help="Say whether it could be kept, and change nothing.")
_MOMENT = "A date, or a time in ISO 8601; UTC by default."


def _find(key: str) -> Json:
    """Names are of those that have not ended. Any other is found by its id."""
    return dict(api().find(path("reservations", key)) or RESERVATION.find(key))


def _send(method: str, target: str, request: Json, dry_run: bool) -> Any:
    answer = api().call(method, target, request, dry_run=dry_run or None)
    if dry_run:
        say("It could be kept. Nothing was changed.")
    return answer


@reservation.command("list")
@click.option("--tenant", type=TENANT)
@click.option("--profile", type=PROFILE)
@click.option("--all", "everything", is_flag=True, help="Also those that have ended or were cancelled.")
@shows(
    table(
        "name state tenant_name profile nodes drawn lacking starts_at ends_at unused_node_hours id",
        nodes="node_count",
        drawn="drawn_node_count",
        lacking="lacking_node_count",
    )
)
def list_(tenant: str | None, profile: str | None, everything: bool) -> Any:
    """List reservations, by their start."""
    return api().every(path("reservations"), tenant_id=TENANT.id(tenant), profile=profile, ended=everything or None)


@reservation.command()
@named
@shows(details)
def show(reservation: str) -> Any:
    """Show a reservation, with its use so far."""
    return _find(reservation)


@reservation.command()
@click.argument("name")
@click.option("--tenant", type=TENANT, help="Needed if there are several.")
@click.option("--profile", type=PROFILE, required=True)
@click.option("--node-count", "-n", type=int, required=True)
@click.option("--starts-at", help="By default now.")
@click.option("--ends-at", required=True, help=_MOMENT)
@dry_run_option
@shows()
def create(tenant: str | None, dry_run: bool, **options: Any) -> Any:
    """Promise nodes to a tenant. If that cannot be kept, the refusal says what could be had.

    \b
    dcs reservation create march --tenant research --profile gpu-l40s -n 16 \\
        --starts-at 2027-03-01 --ends-at 2027-04-01
    """
    return _send("POST", path("reservations"), body(tenant=TENANT.id(tenant), **options), dry_run)


@reservation.command()
@named
@click.option("--name")
@click.option("--node-count", "-n", type=int)
@click.option("--starts-at", help="Only before it has started.")
@click.option("--ends-at", help=_MOMENT)
@dry_run_option
@shows()
def update(reservation: str, dry_run: bool, **options: Any) -> Any:
    """Extend a reservation, or change its name, size or start. The clusters that end with it follow."""
    return _send("PATCH", path("reservations", _find(reservation)["id"]), changes(**options), dry_run)


@reservation.command()
@named
@yes_option
@shows()
def cancel(reservation: str, yes: bool) -> Any:
    """Cancel a reservation. A cluster that does not fit without it gets a last warning, and is deleted."""
    found = _find(reservation)
    if not yes:
        consequences = [f"This cancels the reservation {found['name']} of {found['tenant_name']}."]
        if found["cluster_ids"]:
            consequences.append(
                f"Clusters have {found['drawn_node_count']} of its nodes. "
                "Those that do not fit without it are warned, and then deleted."
            )
        confirm(*consequences)
    return api().call("DELETE", path("reservations", found["id"]))
