"""What a node costs an hour now, for the estimate of a new cluster."""

from datetime import UTC, datetime
from decimal import Decimal

from .gateway import Json, every
from .sessions import may


def _has_passed(moment: str | None) -> bool:
    return moment is not None and datetime.fromisoformat(moment) <= datetime.now(UTC)


def _price(profile: Json, rates: list[Json]) -> Json | None:
    """The rates come newest first."""
    rate = next((one for one in rates if one["profile"] == profile["name"] and _has_passed(one["starts_at"])), None)
    if rate is None or _has_passed(rate.get("ends_at")):
        return None
    price = Decimal(rate["node_hour_price"]) + Decimal(rate["gpu_hour_price"]) * profile["gpu_count"]
    return {"price": str(price), "currency": rate["currency"]}


def with_prices(profiles: list[Json]) -> list[Json]:
    """Give each profile everyone's price, and in `own_prices` those that organizations have instead, by their ids."""
    rates = every("billing", "rates") if may("billing:read") else []
    own_rates: dict[str, list[Json]] = {}
    for rate in every("billing", "organization-rates") if may("billing:read") else []:
        own_rates.setdefault(rate["organization_id"], []).append(rate)
    priced = []
    for profile in profiles:
        everyones = _price(profile, rates) or {"price": None, "currency": None}
        own_prices = {organization_id: _price(profile, own) for organization_id, own in own_rates.items()}
        priced.append(profile | everyones | {"own_prices": own_prices})
    return priced
