"""What the modules for prices share."""

from collections.abc import Callable
from datetime import UTC, datetime
from decimal import Decimal

from ..module_utils.api import Json
from ..module_utils.errors import MetalError
from .declared import Entry


def _moment(text: str) -> str:
    moment = datetime.fromisoformat(text)
    return (moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)).isoformat()


def _price(text: str) -> str:
    return f"{Decimal(text).normalize():f}"


class PriceEntry(Entry):
    prices: tuple[str, ...]

    def spelled(self, values: Json) -> Json:
        values = dict(values)
        spellings: dict[str, Callable[[str], str]] = {"starts_at": _moment, "ends_at": _moment, "currency": str.upper}
        for name, spell in (spellings | dict.fromkeys(self.prices, _price)).items():
            try:
                values |= {name: spell(values[name])} if values.get(name) is not None else {}
            except (ValueError, ArithmeticError):
                kind = "a number" if name in self.prices else "a date such as 2026-12-01, or a time in ISO 8601"
                raise MetalError(f"{name}: must be {kind}") from None
        return values

    def key(self) -> Json:
        return self.spelled(self.pick("profile", "starts_at"))
