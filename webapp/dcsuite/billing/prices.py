"""Which price holds for whom and when, and in which currency it is shown."""

from bisect import bisect_right
from collections import defaultdict
from datetime import datetime
from typing import NamedTuple, TypeVar

from .models import ExchangeRate, OrganizationRate, Rate, StorageRate

Dated = TypeVar("Dated", Rate, ExchangeRate, StorageRate, OrganizationRate)
UNIT = 10**12  # a rate has at most 12 decimal places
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


class Payer(NamedTuple):
    organization_id: str
    currency: str | None  # in which it wants its reports


def _in_force(dated: list[Dated], moment: datetime) -> Dated | None:
    begun = bisect_right(dated, moment, key=lambda one: one.starts_at)
    return dated[begun - 1] if begun else None


class Prices:
    def __init__(self) -> None:
        self._rates = defaultdict(list)
        self._exchanges = defaultdict(list)
        self._own_rates = defaultdict(list)
        self._changes: set[datetime] = set()
        self._own_changes: dict[str, set[datetime]] = defaultdict(set)
        for rate in Rate.select().order_by(Rate.starts_at):
            self._rates[rate.__data__["profile"]].append(rate)
            self._changes.add(rate.starts_at)
        for exchange in ExchangeRate.select().order_by(ExchangeRate.starts_at):
            self._exchanges[exchange.from_currency, exchange.to_currency].append(exchange)
            self._changes.add(exchange.starts_at)
        for own in OrganizationRate.select().order_by(OrganizationRate.starts_at):
            self._own_rates[own.organization_id, own.profile_id].append(own)
            self._own_changes[own.organization_id].update(filter(None, (own.starts_at, own.ends_at)))
        self._storage_rates = list(StorageRate.select().order_by(StorageRate.starts_at))
        self._changes.update(rate.starts_at for rate in self._storage_rates)

    def changes_for(self, payer: Payer) -> set[datetime]:
        """Return the moments at which one of its prices may change."""
        return self._changes | self._own_changes[payer.organization_id]

    def _own_rate(self, moment: datetime, payer: Payer, profile_id: str | None) -> OrganizationRate | None:
        rate = _in_force(self._own_rates[payer.organization_id, profile_id], moment)
        has_ended = rate and rate.ends_at and rate.ends_at <= moment
        return None if has_ended else rate

    def of_a_node(self, moment: datetime, payer: Payer, profile_id: str, gpu_count: int) -> Price:
        rate = self._own_rate(moment, payer, profile_id) or _in_force(self._rates[profile_id], moment)
        if rate is None:
            return Price(Kind(UNRATED, note="the profile had no rate at that time"))
        for_an_hour = int(rate.node_hour_price * UNIT) + int(rate.gpu_hour_price * UNIT) * gpu_count
        return self._converted(moment, for_an_hour, rate.currency, payer.currency)

    def of_storage(self, moment: datetime, payer: Payer) -> Price:
        rate = self._own_rate(moment, payer, None) or _in_force(self._storage_rates, moment)
        if rate is None:
            return Price(Kind(UNRATED, note="storage had no rate at that time"))
        return self._converted(moment, int(rate.gib_hour_price * UNIT), rate.currency, payer.currency)

    def _converted(self, moment: datetime, for_an_hour: int, own: str, wanted: str | None) -> Price:
        if wanted in (None, own):
            return Price(Kind(RATED, own, own), for_an_hour, UNIT)
        exchange = _in_force(self._exchanges[own, wanted], moment)
        if exchange:
            return Price(Kind(CONVERTED, wanted, own), for_an_hour, int(exchange.rate * UNIT))
        note = f"not converted to {wanted}: no exchange rate from {own} was entered for that time"
        return Price(Kind(NOT_CONVERTED, own, own, note), for_an_hour, UNIT)
