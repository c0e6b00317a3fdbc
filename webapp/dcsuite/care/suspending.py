"""Suspending, archiving and resuming an organization or a tenant."""

from ..clusters.capacity.models import Reservation, open_reservations
from ..clusters.lifecycle import DELETED
from ..clusters.models import Cluster
from ..core.database import db, now
from ..core.errors import Conflict, Forbidden
from ..core.wording import first_few
from ..events.kinds import Kind
from ..events.recording import News, record_all
from ..fleet.drivers import fleet
from ..identity.lifecycle import ACTIVE, ARCHIVED, SUSPENDED, TENANCY
from ..identity.models import Holder, Tenant
from ..identity.quotas import tenant_ids_of
from ..identity.tenancy import in_words
from ..volumes import lifecycle as volume_states
from ..volumes.models import Volume

_EVENTS = {ACTIVE: Kind.ACCOUNT_RESUMED, SUSPENDED: Kind.ACCOUNT_SUSPENDED, ARCHIVED: Kind.ACCOUNT_ARCHIVED}
_MAX_NAMED = 5


def _holdings(holder: Holder) -> list[str]:
    """Name all that it still has, and that may cost or hold data."""
    tenant_ids = tenant_ids_of(holder)
    clusters = Cluster.select().where(Cluster.tenant.in_(tenant_ids), Cluster.state != DELETED)
    volumes = Volume.select().where(Volume.tenant.in_(tenant_ids), Volume.state != volume_states.DELETED)
    held = [f"the cluster {cluster.name} ({cluster.state})" for cluster in clusters]
    held += [f"the volume {volume.name} ({volume.state})" for volume in volumes]
    reservations = open_reservations(now()).where(Reservation.tenant.in_(tenant_ids))
    held += [f"the reservation {reservation}" for reservation in reservations]
    if fleet().lingering(tenant_ids):
        held.append("released nodes that are not known to be off")
    return held


def _require_empty(holder: Holder) -> None:
    held = _holdings(holder)
    if held:
        named = ", ".join(first_few(held, _MAX_NAMED))
        raise Conflict(f"{in_words(holder)} cannot be archived while it has {named}")


def _tell(holder: Holder) -> None:
    why = f": {holder.state_reason}" if holder.state_reason else ""
    summary = f"{in_words(holder).capitalize()} is now {holder.state.lower()}{why}."
    news = [News(_EVENTS[holder.state], summary, tenant_id=tenant_id) for tenant_id in tenant_ids_of(holder)]
    record_all(news)


def set_state(holder: Holder, state: str, reason: str | None, is_by_an_operator: bool) -> Holder:
    """An organization's admins cannot undo what an operator has done to one of its tenants."""
    with db.atomic():
        holder = holder.fresh()
        if isinstance(holder, Tenant):
            if holder.is_state_the_operators and not is_by_an_operator:
                raise Forbidden(f"an operator has made {in_words(holder)} {holder.state}, and only one can change that")
            holder.change(is_state_the_operators=is_by_an_operator and state != ACTIVE)
        if state == ARCHIVED:
            _require_empty(holder)
        is_news = state != holder.state
        TENANCY.move(holder, state, state_reason=None if state == ACTIVE else reason)
        if is_news:
            _tell(holder)
        return holder
