"""Prices and exchange rates, each of which holds from its start until the next one's, and the closed months."""

from datetime import datetime
from typing import Any

import peewee

from ..core.database import DecimalField, Record, UtcField, db
from ..core.errors import Conflict, Invalid
from ..fleet.models import Profile
from ..identity.models import Organization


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


class OrganizationRate(Record):
    """For one organization it takes the place of a profile's rate, or without a profile that of storage."""

    organization = peewee.ForeignKeyField(Organization)
    organization_id: str
    profile = peewee.ForeignKeyField(Profile, null=True)
    profile_id: str | None
    starts_at = UtcField()
    ends_at = UtcField(null=True)  # then everyone's rate holds again
    currency = peewee.TextField()
    node_hour_price = DecimalField()
    gpu_hour_price = DecimalField()
    gib_hour_price = DecimalField()


class ClosedMonth(Record):
    """A month's costs as they were when it was closed. It never changes."""

    name = peewee.TextField(unique=True)  # such as 2026-12
    starts_at = UtcField()
    ends_at = UtcField()
    currencies = peewee.JSONField()  # each organization's billing currency then
    lines = peewee.JSONField()


def closed_until() -> datetime | None:
    latest = ClosedMonth.select(ClosedMonth.ends_at).order_by(ClosedMonth.ends_at.desc()).first()
    return latest.ends_at if latest else None


def require_open(moment: datetime, field: str) -> None:
    until = closed_until()
    if until and moment < until:
        raise Conflict(f"{field}: the costs before {until:%Y-%m-%d} are closed, and no longer change", "month_closed")


AnyRate = Rate | ExchangeRate | StorageRate | OrganizationRate
_KEYS: dict[Any, tuple[str, ...]] = {
    OrganizationRate: ("organization", "profile"),
    Rate: ("profile",),
    ExchangeRate: ("from_currency", "to_currency"),
    StorageRate: (),
}


def add(row: AnyRate) -> AnyRate:
    model = type(row)
    keys = (*_KEYS[model], "starts_at")
    with db.atomic():
        require_open(row.starts_at, "starts_at")
        other = model.get_or_none(**{key: getattr(row, key) for key in keys})
        if other:
            raise Conflict(f"starts_at: the rate {other.id} starts then already; delete it first")
        row.save(force_insert=True)
        return row


def remove(row: AnyRate) -> None:
    with db.atomic():
        require_open(row.starts_at, "starts_at")
        row.delete_instance()


def set_end(rate: OrganizationRate, ends_at: datetime | None) -> None:
    if ends_at and ends_at <= rate.starts_at:
        raise Invalid("ends_at", "must be after the start")
    with db.atomic():
        for moment in filter(None, (rate.fresh().ends_at, ends_at)):
            require_open(moment, "ends_at")
        rate.change(ends_at=ends_at)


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
