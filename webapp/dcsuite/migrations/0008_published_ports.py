"""Published ports get a table."""

from typing import Any


def up(migrator: Any, db: Any) -> None:
    pass
