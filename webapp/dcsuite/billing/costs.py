"""Prices what was metered. Sums are exact until a row is rounded, and a total is the sum of its rows."""

import functools
from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from decimal import MAX_PREC, Decimal, localcontext
from typing import Any, NamedTuple, TypeVar

from ..clusters.models import Cluster
from ..core.database import db
from ..identity.models import Organization, Tenant
from .metering import MICROSECONDS_IN_AN_HOUR, hours, rounded, uses, volume_uses
from .models import ExchangeRate, Rate, StorageRate

Json = dict[str, Any]
Dated = TypeVar("Dated", Rate, ExchangeRate, StorageRate)
Place = tuple[tuple[str, str], ...]  # the name and id at each level
_UNIT = 10**12  # a rate has at most 12 decimal places
LEVELS = ("organization", "tenant", "cluster")
RATED, CONVERTED, NOT_CONVERTED, UNRATED = STATUSES = "rated", "converted", "not_converted", "unrated"


class Kind(NamedTuple):
    """Hours of different kinds never share a row."""

    status: str
    currency: str | None = None
    rated_currency: str | None = None
    note: str | None = None


class Price(NamedTuple):
    """Each number is in units of the last decimal place that a rate can have."""

    kind: Kind
    for_an_hour: int = 0
    factor: int = 0  # into the row's currency


@dataclass(slots=True)
class _Sums:
    node_microseconds: int = 0
    gpu_microseconds: int = 0
    gib_microseconds: int = 0
    rated_amount: int = 0  # microseconds times a price
    amount: int = 0  # and times a factor

    def add_cost(self, microseconds: int, price: Price) -> None:
        self.rated_amount += microseconds * price.for_an_hour
        self.amount += microseconds * price.for_an_hour * price.factor


def _in_force(dated: list[Dated], moment: datetime) -> Dated | None:
    begun = bisect_right(dated, moment, key=lambda one: one.starts_at)
    return dated[begun - 1] if begun else None


class _Prices:
    def __init__(self) -> None:
        self._rates = defaultdict(list)
        self._exchanges = defaultdict(list)
        self.changes: set[datetime] = set()
        for rate in Rate.select().order_by(Rate.starts_at):
            self._rates[rate.__data__["profile"]].append(rate)
            self.changes.add(rate.starts_at)
        for exchange in ExchangeRate.select().order_by(ExchangeRate.starts_at):
            self._exchanges[exchange.from_currency, exchange.to_currency].append(exchange)
            self.changes.add(exchange.starts_at)
        self._storage_rates = list(StorageRate.select().order_by(StorageRate.starts_at))
        self.changes.update(rate.starts_at for rate in self._storage_rates)

    def at(self, moment: datetime, profile_id: str, gpu_count: int, wanted: str | None) -> Price:
        rate = _in_force(self._rates[profile_id], moment)
        if rate is None:
            return Price(Kind(UNRATED, note="the profile had no rate at that time"))
        for_an_hour = int(rate.node_hour_price * _UNIT) + int(rate.gpu_hour_price * _UNIT) * gpu_count
        return self._converted(moment, for_an_hour, rate.currency, wanted)

    def of_storage_at(self, moment: datetime, wanted: str | None) -> Price:
        rate = _in_force(self._storage_rates, moment)
        if rate is None:
            return Price(Kind(UNRATED, note="storage had no rate at that time"))
        return self._converted(moment, int(rate.gib_hour_price * _UNIT), rate.currency, wanted)

    def _converted(self, moment: datetime, for_an_hour: int, own: str, wanted: str | None) -> Price:
        if wanted in (None, own):
            return Price(Kind(RATED, own, own), for_an_hour, _UNIT)
        exchange = _in_force(self._exchanges[own, wanted], moment)
        if exchange:
            return Price(Kind(CONVERTED, wanted, own), for_an_hour, int(exchange.rate * _UNIT))
        note = f"not converted to {wanted}: no exchange rate from {own} was entered for that time"
        return Price(Kind(NOT_CONVERTED, own, own, note), for_an_hour, _UNIT)


def _row(place: Place, kind: Kind, sums: _Sums) -> Json:
    row: Json = kind._asdict() | {"amount": None, "rated_amount": None}
    for level, (name, key) in zip((*LEVELS, "volume"), place, strict=False):
        row[level] = name
        row[f"{level}_id"] = key
    row["node_hours"] = hours(sums.node_microseconds)
    row["gpu_hours"] = hours(sums.gpu_microseconds)
    if sums.gib_microseconds:
        row["gib_hours"] = hours(sums.gib_microseconds)
    if kind.status != UNRATED:
        row["rated_amount"] = rounded(sums.rated_amount, MICROSECONDS_IN_AN_HOUR * _UNIT)
        row["amount"] = rounded(sums.amount, MICROSECONDS_IN_AN_HOUR * _UNIT * _UNIT)
    return row


class Chosen(NamedTuple):
    """Conditions on the two ledgers."""

    allocations: Any
    volumes: Any


class _Report:
    """Nodes and storage never share a row."""

    def __init__(self, group_by: str) -> None:
        self._prices = _Prices()
        tenants = list(Tenant.select(Tenant, Organization).join(Organization))
        self._owners = {one.id: ((one.organization.name, one.organization.id), (one.name, one.id)) for one in tenants}
        self._currencies = {tenant.id: tenant.organization.billing_currency for tenant in tenants}
        self._names = dict(db.execute(Cluster.select(Cluster.id, Cluster.name)).fetchall())
        self._depth = LEVELS.index(group_by) + 1

    def _place(self, tenant_id: str, cluster_id: str) -> Place:
        return (*self._owners[tenant_id], (self._names.get(cluster_id, ""), cluster_id))[: self._depth]

    def rows_of_nodes(self, chosen: Any, start: datetime, end: datetime) -> list[Json]:
        price_at = functools.cache(self._prices.at)
        summed: dict[tuple[Place, Kind], _Sums] = defaultdict(_Sums)
        for use in uses(chosen, start, end, self._prices.changes):
            price = price_at(use.period_start, use.profile_id, use.gpu_count, self._currencies[use.tenant_id])
            sums = summed[self._place(use.tenant_id, use.cluster_id), price.kind]
            sums.node_microseconds += use.microseconds
            sums.gpu_microseconds += use.microseconds * use.gpu_count
            sums.add_cost(use.microseconds, price)
        return _in_order(summed)

    def rows_of_volumes(self, chosen: Any, start: datetime, end: datetime) -> list[Json]:
        """By cluster, each volume has rows of its own, under the cluster that it was made for or under none."""
        summed: dict[tuple[Place, Kind], _Sums] = defaultdict(_Sums)
        for volume, period_start, gib_microseconds in volume_uses(chosen, start, end, self._prices.changes):
            price = self._prices.of_storage_at(period_start, self._currencies[volume.tenant_id])
            place = self._place(volume.tenant_id, volume.cluster_id or "")
            if self._depth == len(LEVELS):
                place = (*place, (volume.name, volume.id))
            sums = summed[place, price.kind]
            sums.gib_microseconds += gib_microseconds
            sums.add_cost(gib_microseconds, price)
        return _in_order(summed)


def _in_order(summed: dict[tuple[Place, Kind], _Sums]) -> list[Json]:
    keys = sorted(summed, key=lambda key: (key[0], [part or "" for part in key[1]]))
    return [_row(place, kind, summed[place, kind]) for place, kind in keys]


def _total(rows: list[Json], name: str) -> Decimal:
    with localcontext(prec=MAX_PREC):
        return sum((row[name] for row in rows), hours(0))


def report(chosen: Chosen, start: datetime, end: datetime, group_by: str) -> Json:
    priced = _Report(group_by)
    of_volumes = priced.rows_of_volumes(chosen.volumes, start, end)
    rows = priced.rows_of_nodes(chosen.allocations, start, end) + of_volumes
    unrated = [row for row in rows if row["status"] == UNRATED]
    currencies = sorted({row["currency"] for row in rows} - {None})
    return {
        "start": start,
        "end": end,
        "rows": rows,
        "node_hours": _total(rows, "node_hours"),
        "gpu_hours": _total(rows, "gpu_hours"),
        "gib_hours": _total(of_volumes, "gib_hours"),
        "unrated_node_hours": _total(unrated, "node_hours"),
        "unrated_gpu_hours": _total(unrated, "gpu_hours"),
        "totals": {code: _total([row for row in rows if row["currency"] == code], "amount") for code in currencies},
    }
