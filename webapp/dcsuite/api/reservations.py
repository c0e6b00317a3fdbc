"""Reservations: nodes of a profile that are promised to a tenant for a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..clusters.capacity import reservations
from ..clusters.capacity.models import Reservation, in_state, is_open
from ..core.database import db, now
from ..fleet.profiles import profile_named
from ..identity.models import Tenant
from . import capacity_schemas as schemas
from . import receipts, versions
from .capacity_schemas import as_noted
from .guard import caller, note, note_changes, permit
from .routing import Routes, having, require_known
from .slow import OptionsSchema

routes = Routes("reservations", __name__, url_prefix="/v1/reservations")
Body = dict[str, Any]
WRITE = "reservation:write"
READ = f"cluster:read|baremetal:read|{WRITE}"


def _visible() -> Any:
    return Reservation.select().where(caller().in_tenants(Reservation.tenant, *READ.split("|")))


def _find(reservation_id: str) -> Reservation:
    reservation = Reservation.find(reservation_id, _visible())
    permit(reservation.tenant.scope)
    return reservation


def _reservation_to_change(reservation_id: str) -> Reservation:
    """Call it in the transaction that makes the change."""
    reservation = _find(reservation_id)
    note(name=reservation.name)
    versions.require_version(schemas.version_of(reservation), "the reservation")
    return reservation


@contextmanager
def _transaction(options: Body) -> Iterator[None]:
    """A dry run does everything, and rolls it back."""
    with db.atomic() as transaction:
        yield
        if options["dry_run"]:
            transaction.rollback()


@routes.on("GET", "", READ)
@routes.listing(schemas.ReservationSchema, schemas.ReservationFilterSchema)
def list_reservations(ended: bool, state: str | None, **equal: str) -> Any:
    """List your tenants' reservations that have not ended, by their start"""
    require_known("tenant_id", equal.get("tenant_id"), caller().tenants(*READ.split("|")).select(Tenant.id))
    if "profile" in equal:
        equal["profile"] = profile_named(equal["profile"]).id
    columns = {"name": Reservation.name, "tenant_id": Reservation.tenant, "profile": Reservation.profile_id}
    query = having(_visible(), equal, **columns)
    if state:
        query = query.where(in_state(state, now()))
    elif not ended:
        query = query.where(is_open(now()))
    return query.order_by(Reservation.starts_at, Reservation.id)


@routes.on("POST", "", WRITE, OptionsSchema)
@routes.arguments(schemas.ReservationRequestSchema)
@routes.arguments(receipts.KeySchema, location="headers")
@routes.response(201, schemas.ReservationSchema)
@routes.alt_response(200, schema=schemas.ReservationSchema, description="A dry run", success=True)
def make_reservation(options: Body, body: Body, headers: Body) -> Any:
    """Promise nodes to a tenant. If that cannot be kept, the refusal says what could be had"""
    tenant = caller().tenant(body.get("tenant"), WRITE)
    permit(tenant.scope)
    note(**as_noted(body))
    key = None if options["dry_run"] else headers.get("key")
    with _transaction(options):
        receipt = receipts.earlier(key) if key else None
        if receipt:
            return _find(receipt.answer["id"]), 201
        reservation = reservations.make(tenant, body)
        if key:
            receipts.keep(key, {"id": reservation.id})
        return reservation, 200 if options["dry_run"] else 201


@routes.on("GET", "/<reservation_id>", READ)
@routes.response(200, schemas.ReservationSchema)
def get_reservation(reservation_id: str) -> Any:
    """Show a reservation, with its use so far"""
    return _find(reservation_id)


@routes.on("PATCH", "/<reservation_id>", WRITE, OptionsSchema, is_conditional=True)
@routes.arguments(schemas.ReservationChangesSchema)
@routes.response(200, schemas.ReservationSchema)
def change_reservation(options: Body, body: Body, reservation_id: str) -> Any:
    """Change a reservation's name, size or time. The clusters that end with it follow"""
    with _transaction(options):
        reservation = _reservation_to_change(reservation_id)
        note_changes(as_noted(reservation.__data__), as_noted(body))
        return reservations.change(reservation, body)


@routes.on("DELETE", "/<reservation_id>", WRITE, is_conditional=True)
@routes.response(200, schemas.ReservationSchema)
def cancel_reservation(reservation_id: str) -> Any:
    """Cancel a reservation. A cluster that does not fit without it gets a last warning, and is deleted"""
    with db.atomic():
        return reservations.cancel(_reservation_to_change(reservation_id))
