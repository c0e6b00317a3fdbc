"""Prices what was metered. A line has the exact sums of one cluster's nodes, or of one volume, at one kind of price."""

import functools
from collections import defaultdict
from collections.abc import Collection
from dataclasses import astuple, dataclass
from datetime import datetime
from typing import Any, NamedTuple

from ..clusters.models import Cluster
from ..core.database import Condition, db, now
from ..fleet.models import Allocation
from ..identity.models import Organization, Tenant
from ..volumes.models import Volume
from .crediting import credited_uses
from .metering import Periods, Use, uses, volume_uses
from .models import ClosedMonth
from .prices import Kind, Payer, Price, Prices


class Subject(NamedTuple):
    tenant_id: str
    cluster_id: str  # empty for a volume that was made for no cluster
    cluster: str
    volume_id: str | None = None
    volume: str | None = None


@dataclass(slots=True)
class Sums:
    node_microseconds: int = 0
    gpu_microseconds: int = 0
    gib_microseconds: int = 0
    credited_microseconds: int = 0  # those of the nodes' that are not paid for
    rated_amount: int = 0  # microseconds times a price
    amount: int = 0  # and times a factor
    credited_amount: int = 0  # which is no part of the amount

    def charge(self, microseconds: int, price: Price) -> None:
        self.rated_amount += microseconds * price.for_an_hour
        self.amount += microseconds * price.for_an_hour * price.factor

    def credit(self, microseconds: int, price: Price) -> None:
        self.charge(-microseconds, price)
        self.credited_microseconds += microseconds
        self.credited_amount += microseconds * price.for_an_hour * price.factor

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(*(getattr(self, name) + getattr(other, name) for name in self.__slots__))


class Line(NamedTuple):
    subject: Subject
    kind: Kind
    sums: Sums

    def as_stored(self) -> list[Any]:
        """The sums are text, since they have more digits than a database's JSON may keep."""
        return [self.subject, self.kind, [str(number) for number in astuple(self.sums)]]

    @classmethod
    def from_stored(cls, stored: list[Any]) -> "Line":
        subject, kind, sums = stored
        return cls(Subject(*subject), Kind(*kind), Sums(*map(int, sums)))


class Chosen(NamedTuple):
    """Whose use a report covers."""

    tenant_ids: Collection[str]
    cluster_id: str | None = None

    def in_ledger(self, tenant: Any, cluster: Any) -> Condition:
        theirs = tenant.in_(list(self.tenant_ids))
        return theirs & (cluster == self.cluster_id) if self.cluster_id else theirs

    @property
    def allocations(self) -> Condition:
        return self.in_ledger(Allocation.tenant, Allocation.holder)

    def admits(self, subject: Subject) -> bool:
        return subject.tenant_id in self.tenant_ids and self.cluster_id in (None, subject.cluster_id)


def billing_currencies() -> dict[str, str | None]:
    return {organization.id: organization.billing_currency for organization in Organization.select()}


def priced(chosen: Chosen, start: datetime, end: datetime, within: ClosedMonth | None = None) -> list[Line]:
    """Work the lines out from the ledgers. Within a closed month, use the currencies and credits of its closing."""
    prices = Prices()
    currencies = within.currencies if within else billing_currencies()
    owners = {tenant.id: str(tenant.scope.organization_id) for tenant in Tenant.select()}
    payers = {tenant_id: Payer(owner_id, currencies.get(owner_id)) for tenant_id, owner_id in owners.items()}
    names = dict(db.execute(Cluster.select(Cluster.id, Cluster.name)).fetchall())
    price_of_a_node = functools.cache(prices.of_a_node)
    periods = Periods(start, end, lambda tenant_id: prices.changes_for(payers[tenant_id]))
    summed: dict[tuple[Subject, Kind], Sums] = defaultdict(Sums)

    def sums_and_price(use: Use) -> tuple[Sums, Price]:
        price = price_of_a_node(use.period_start, payers[use.tenant_id], use.profile_id, use.gpu_count)
        return summed[Subject(use.tenant_id, use.cluster_id, names.get(use.cluster_id, "")), price.kind], price

    for use in uses(chosen.allocations, periods):
        sums, price = sums_and_price(use)
        sums.node_microseconds += use.microseconds
        sums.gpu_microseconds += use.microseconds * use.gpu_count
        sums.charge(use.microseconds, price)
    for use in credited_uses(chosen.allocations, periods, within.created_at if within else now()):
        sums, price = sums_and_price(use)
        sums.credit(use.microseconds, price)

    volumes = chosen.in_ledger(Volume.tenant, Volume.cluster_id)
    for volume, period_start, gib_microseconds in volume_uses(volumes, periods):
        price = prices.of_storage(period_start, payers[volume.tenant_id])
        cluster_id = volume.cluster_id or ""
        subject = Subject(volume.tenant_id, cluster_id, names.get(cluster_id, ""), volume.id, volume.name)
        sums = summed[subject, price.kind]
        sums.gib_microseconds += gib_microseconds
        sums.charge(gib_microseconds, price)
    return [Line(subject, kind, sums) for (subject, kind), sums in summed.items()]


def between(chosen: Chosen, start: datetime, end: datetime) -> list[Line]:
    """Return the lines of a window. A closed month that lies wholly in it gives those that were kept."""
    found = []
    reached = start
    overlapping = ClosedMonth.select().where(ClosedMonth.starts_at < end, ClosedMonth.ends_at > start)
    for month in overlapping.order_by(ClosedMonth.starts_at):
        if reached < month.starts_at:
            found += priced(chosen, reached, month.starts_at)
        if start <= month.starts_at and month.ends_at <= end:
            found += [line for line in map(Line.from_stored, month.lines) if chosen.admits(line.subject)]
        else:
            found += priced(chosen, max(start, month.starts_at), min(end, month.ends_at), month)
        reached = month.ends_at
    return found + priced(chosen, reached, end) if reached < end else found
