"""To be written."""

from typing import Any


def up(migrator: Any, db: Any) -> None:
    pass
