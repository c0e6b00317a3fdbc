"""Profiles get a fleet driver."""

from typing import Any


def up(migrator: Any, db: Any) -> None:
    pass
