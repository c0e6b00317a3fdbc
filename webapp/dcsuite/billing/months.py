"""Closing a month, after which its costs no longer change."""

from datetime import UTC, datetime, timedelta

from ..core.database import db, now
from ..core.errors import Conflict
from ..events.kinds import Kind
from ..events.recording import News, record_all
from ..identity.models import Tenant
from . import lines
from .models import ClosedMonth
from .prices import NOT_CONVERTED, UNRATED


def edges_of(month: str) -> tuple[datetime, datetime]:
    start = datetime.strptime(month, "%Y-%m").replace(tzinfo=UTC)
    return start, (start + timedelta(days=32)).replace(day=1)


def close_month(name: str, allow_unpriced: bool) -> ClosedMonth:
    """Keep the month's lines. It cannot be undone, so hours that lack a price are refused unless they are allowed."""
    start, end = edges_of(name)
    if now() < end:
        raise Conflict(f"{name} has not ended yet; months are in UTC")
    with db.atomic():
        if ClosedMonth.select().where(ClosedMonth.name == name).exists():
            raise Conflict(f"{name} is closed already", "month_closed")
        tenants = list(Tenant.select())
        found = lines.priced(lines.Chosen({tenant.id for tenant in tenants}), start, end)
        gaps = sorted({str(line.kind.note) for line in found if line.kind.status in (UNRATED, NOT_CONVERTED)})
        if gaps and not allow_unpriced:
            raise Conflict(f"in {name}, {'; '.join(gaps)}. Enter what is missing, or close it with allow_unpriced")
        with_costs = {line.subject.tenant_id for line in found}
        owing = {tenant.scope.organization_id for tenant in tenants if tenant.id in with_costs}
        record_all([News(Kind.MONTH_CLOSED, f"The costs of {name} are final.", organization_id=key) for key in owing])
        return ClosedMonth.create(
            name=name,
            starts_at=start,
            ends_at=end,
            currencies=lines.billing_currencies(),
            lines=[line.as_stored() for line in found],
        )
