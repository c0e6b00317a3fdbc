"""Cost reports. Sums are exact until a row is rounded, and a total is the sum of its rows."""

from datetime import datetime, timedelta
from decimal import MAX_PREC, Decimal, localcontext
from typing import Any

from ..identity.models import Organization, Tenant
from . import lines
from .lines import Chosen, Line, Sums
from .metering import MICROSECONDS_IN_AN_HOUR, hours, rounded
from .models import ClosedMonth
from .prices import UNIT, UNRATED, Kind

Json = dict[str, Any]
Place = tuple[tuple[str, str], ...]  # the name and id at each level
LEVELS = ("organization", "tenant", "cluster")


def _amount(exact: int) -> Decimal:
    return rounded(exact, MICROSECONDS_IN_AN_HOUR * UNIT * UNIT)


def _row(place: Place, kind: Kind, sums: Sums) -> Json:
    row: Json = kind._asdict() | {"amount": None, "rated_amount": None}
    for level, (name, key) in zip((*LEVELS, "volume"), place, strict=False):
        row[level] = name
        row[f"{level}_id"] = key
    row["node_hours"] = hours(sums.node_microseconds)
    row["gpu_hours"] = hours(sums.gpu_microseconds)
    if sums.gib_microseconds:
        row["gib_hours"] = hours(sums.gib_microseconds)
    if sums.credited_microseconds:
        row["credited_node_hours"] = hours(sums.credited_microseconds)
    if kind.status != UNRATED:
        row["rated_amount"] = rounded(sums.rated_amount, MICROSECONDS_IN_AN_HOUR * UNIT)
        row["amount"] = _amount(sums.amount)
        if sums.credited_microseconds:
            row["credited_amount"] = _amount(sums.credited_amount)
    return row


def _rows(found: list[Line], group_by: str) -> list[Json]:
    """By cluster, each volume has rows of its own, under the cluster that it was made for or under none."""
    tenants = Tenant.select(Tenant, Organization).join(Organization)
    owners = {one.id: ((one.organization.name, one.organization.id), (one.name, one.id)) for one in tenants}
    depth = LEVELS.index(group_by) + 1
    summed: dict[tuple[Place, Kind], Sums] = {}
    for subject, kind, sums in found:
        place: Place = (*owners[subject.tenant_id], (subject.cluster, subject.cluster_id))[:depth]
        if subject.volume_id and depth == len(LEVELS):
            place = (*place, (str(subject.volume), subject.volume_id))
        earlier = summed.get((place, kind))
        summed[place, kind] = earlier + sums if earlier else sums
    keys = sorted(summed, key=lambda key: (key[0], [part or "" for part in key[1]]))
    return [_row(place, kind, summed[place, kind]) for place, kind in keys]


def _total(rows: list[Json], name: str) -> Decimal:
    with localcontext(prec=MAX_PREC):
        return sum((row[name] for row in rows if name in row), hours(0))


def _is_closed(start: datetime, end: datetime) -> bool:
    months = ClosedMonth.select(ClosedMonth.starts_at, ClosedMonth.ends_at)
    overlaps = (min(end, month.ends_at) - max(start, month.starts_at) for month in months)
    return sum((time for time in overlaps if time > timedelta()), timedelta()) == end - start


def report(chosen: Chosen, start: datetime, end: datetime, group_by: str) -> Json:
    """Nodes and storage never share a row."""
    found = lines.between(chosen, start, end)
    rows = _rows([line for line in found if not line.subject.volume_id], group_by)
    rows += _rows([line for line in found if line.subject.volume_id], group_by)
    unrated = [row for row in rows if row["status"] == UNRATED]
    currencies = sorted({row["currency"] for row in rows} - {None})
    return {
        "start": start,
        "end": end,
        "is_closed": _is_closed(start, end),
        "rows": rows,
        "node_hours": _total(rows, "node_hours"),
        "gpu_hours": _total(rows, "gpu_hours"),
        "gib_hours": _total(rows, "gib_hours"),
        "credited_node_hours": _total(rows, "credited_node_hours"),
        "unrated_node_hours": _total(unrated, "node_hours"),
        "unrated_gpu_hours": _total(unrated, "gpu_hours"),
        "totals": {code: _total([row for row in rows if row["currency"] == code], "amount") for code in currencies},
    }
