"""Prices what was metered. Sums are exact until a row is rounded, and a total is the sum of its rows."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime
from decimal import MAX_PREC, Decimal, localcontext
from fractions import Fraction
from typing import Any, NamedTuple, TypeVar

from ..clusters.models import Cluster
from ..core.database import tuples
from ..identity.models import Organization, Tenant
from .metering import Span, rounded, spans
from .models import ExchangeRate, Rate

Json = dict[str, Any]
Dated = TypeVar("Dated", Rate, ExchangeRate)
LEVELS = ("organization", "tenant", "cluster")
RATED, CONVERTED, NOT_CONVERTED, UNRATED = STATUSES = "rated", "converted", "not_converted", "unrated"


class Kind(NamedTuple):
    """Hours of different kinds never share a row."""

    status: str
    currency: str | None = None
    rated_currency: str | None = None
    note: str | None = None


def _periods(span: Span, dated: list[Dated]) -> Iterator[tuple[Span, Dated | None]]:
    for part in span.cut_at(one.starts_at for one in dated):
        yield part, next((one for one in reversed(dated) if one.starts_at <= part.start), None)


class _Prices:
    def __init__(self) -> None:
        self._rates = defaultdict(list)
        self._exchanges = defaultdict(list)
        for rate in Rate.select().order_by(Rate.starts_at):
            self._rates[rate.__data__["profile"]].append(rate)
        for exchange in ExchangeRate.select().order_by(ExchangeRate.starts_at):
            self._exchanges[exchange.from_currency, exchange.to_currency].append(exchange)

    def of(self, span: Span, wanted: str | None) -> Iterator[tuple[Span, Kind, Fraction, Fraction]]:
        """Each part with its price for an hour, and the factor into the row's currency."""
        for part, rate in _periods(span, self._rates[span.profile_id]):
            if rate is None:
                yield part, Kind(UNRATED, note="the profile had no rate at that time"), Fraction(), Fraction()
                continue
            own = rate.currency
            price = Fraction(rate.node_hour_price) + Fraction(rate.gpu_hour_price) * span.gpu_count
            if wanted in (None, own):
                yield part, Kind(RATED, own, own), price, Fraction(1)
                continue
            for piece, exchange in _periods(part, self._exchanges[own, wanted]):
                if exchange:
                    yield piece, Kind(CONVERTED, wanted, own), price, Fraction(exchange.rate)
                else:
                    note = f"not converted to {wanted}: no exchange rate from {own} was entered for that time"
                    yield piece, Kind(NOT_CONVERTED, own, own, note), price, Fraction(1)


def _rows(chosen: Any, start: datetime, end: datetime, group_by: str) -> Iterator[Json]:
    tenants = {tenant.id: tenant for tenant in Tenant.select(Tenant, Organization).join(Organization)}
    names = dict(tuples(Cluster.select(Cluster.id, Cluster.name)))
    prices = _Prices()
    levels = LEVELS[: LEVELS.index(group_by) + 1]
    sums: dict[tuple[Any, Kind], Counter[str]] = defaultdict(Counter)
    for span in spans(chosen, start, end):
        tenant = tenants[span.tenant_id]
        organization = tenants[span.tenant_id].organization
        place = (
            (organization.name, organization.id),
            (tenant.name, tenant.id),
            (names.get(span.cluster_id, ""), span.cluster_id),
        )
        for part, kind, price, factor in prices.of(span, organization.billing_currency):
            hours = part.hours
            own: Any = {"node_hours": hours, "gpu_hours": hours * span.gpu_count, "rated_amount": hours * price}
            sums[place[: len(levels)], kind].update(own | {"amount": hours * price * factor})
    for (place, kind), figures in sorted(sums.items(), key=lambda item: (item[0][0], str(item[0][1]))):
        row: Json = kind._asdict() | {name: rounded(Fraction(value)) for name, value in figures.items()}
        for level, (name, key) in zip(levels, place, strict=True):
            row |= {level: name, f"{level}_id": key}
        yield row | ({"amount": None, "rated_amount": None} if kind.status == UNRATED else {})


def report(chosen: Any, start: datetime, end: datetime, group_by: str) -> Json:
    rows = list(_rows(chosen, start, end, group_by))

    def total(name: str, **matching: str) -> Decimal:
        with localcontext(prec=MAX_PREC):
            return sum((row[name] for row in rows if matching.items() <= row.items()), rounded(Fraction()))

    return {
        "start": start,
        "end": end,
        "rows": rows,
        **{name: total(name) for name in ("node_hours", "gpu_hours")},
        **{f"unrated_{name}": total(name, status=UNRATED) for name in ("node_hours", "gpu_hours")},
        "totals": {code: total("amount", currency=code) for code in sorted({row["currency"] for row in rows} - {None})},
    }
