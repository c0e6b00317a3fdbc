"""A table of allowed moves. Nothing else assigns a state."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from .errors import Conflict


@dataclass(frozen=True)
class Lifecycle:
    noun: str
    moves: Mapping[Any, Collection[Any]]
    field: str = "state"

    def require(self, subject: object, current: str, to: str) -> None:
        """Refuse a move that the table does not have. Staying is always allowed."""
        if to != current and to not in self.moves[current]:
            raise Conflict(f"{self.noun} {subject} is {current}, and cannot become {to}")

    def assign(self, row: Any, to: str, subject: object) -> None:
        """Make the move in memory only, for a caller that holds the write lock and saves many rows at once."""
        current = getattr(row, self.field)
        self.require(subject, current, to)
        if to != current:
            setattr(row, self.field, to)

    def move(self, row: Any, to: str, **values: Any) -> None:
        """Write the move with these other values. It fails if the row's state has changed since it was read."""
        model = type(row)
        current = getattr(row, self.field)
        self.require(row, current, to)
        values[self.field] = to
        if not model.update(**values).where(row._pk_expr(), getattr(model, self.field) == current).execute():
            raise Conflict(f"{self.noun} {row} was changed by something else; try again")
        for name, value in values.items():
            setattr(row, name, value)
            row._dirty.discard(name)
