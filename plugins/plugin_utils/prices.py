"""What the modules for prices share."""

from decimal import Decimal

from ..module_utils.api import Json
from ..module_utils.errors import MetalError
from .declared import Entry
from .moments import read_moment


def _price(name: str, text: str) -> str:
    try:
        return f"{Decimal(text).normalize():f}"
    except ArithmeticError:
        raise MetalError(f"{name}: must be a number") from None


class PriceEntry(Entry):
    prices: tuple[str, ...]

    def spelled(self, values: Json) -> Json:
        return {name: value if value is None else self._spelled(name, value) for name, value in values.items()}

    def _spelled(self, name: str, value: str) -> str:
        if name in ("starts_at", "ends_at"):
            return read_moment(name, value).isoformat()
        if name in self.prices:
            return _price(name, value)
        return value.upper() if name == "currency" else value

    def key(self) -> Json:
        return self.spelled(self.pick("profile", "starts_at"))
