"""Lists that are worked out whole, and made fit to be shown a page at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class PresentedList:
    """It is to a list what `routing.Presented` is to a query."""

    items: list[Any]
    present: Callable[[list[Any]], list[Any]]

    def count(self) -> int:
        return len(self.items)

    def paginate(self, page: int, size: int) -> list[Any]:
        return self.present(self.items[(page - 1) * size : page * size])
