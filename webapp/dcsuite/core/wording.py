"""How times and long lists are put in messages for people."""

from collections.abc import Sequence
from datetime import datetime


def time_in_words(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC"


def first_few(texts: Sequence[str], most: int) -> list[str]:
    """Return the first texts, and then how many more there are."""
    if len(texts) <= most:
        return list(texts)
    return [*texts[:most], f"and {len(texts) - most} more"]
