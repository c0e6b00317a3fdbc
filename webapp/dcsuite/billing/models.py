"""Prices and exchange rates. Each holds from its start until the next one's."""

from typing import Any

import peewee

from ..core.database import DecimalField, Record, UtcField, db
from ..core.errors import Conflict
from ..fleet.models import Profile


class Rate(Record):
    profile = peewee.ForeignKeyField(Profile)
    starts_at = UtcField()
    currency = peewee.TextField()
    node_hour_price = DecimalField()
    gpu_hour_price = DecimalField()


class ExchangeRate(Record):
    from_currency = peewee.TextField()
    to_currency = peewee.TextField()
    starts_at = UtcField()
    rate = DecimalField()  # how much of the second one unit of the first is worth


class StorageRate(Record):
    starts_at = UtcField()
    currency = peewee.TextField()
    gib_hour_price = DecimalField()


AnyRate = Rate | ExchangeRate | StorageRate
_KEYS: dict[Any, tuple[str, ...]] = {
    Rate: ("profile",),
    ExchangeRate: ("from_currency", "to_currency"),
    StorageRate: (),
}


def add(row: AnyRate) -> AnyRate:
    model = type(row)
    keys = (*_KEYS[model], "starts_at")
    with db.atomic():
        other = model.get_or_none(**{key: getattr(row, key) for key in keys})
        if other:
            raise Conflict(f"starts_at: the rate {other.id} starts then already; delete it first")
        row.save(force_insert=True)
        return row


def currencies() -> list[dict[str, Any]]:
    priced = {rate.currency for rate in [*Rate.select(), *StorageRate.select()]}
    pairs = sorted({(exchange.from_currency, exchange.to_currency) for exchange in ExchangeRate.select()})
    return [
        {
            "code": code,
            "has_rates": code in priced,
            "converts_from": [first for first, second in pairs if second == code],
        }
        for code in sorted(priced | {second for _, second in pairs})
    ]
