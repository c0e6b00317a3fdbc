"""The lengths of time that the site's settings give, and how a moment is put in a message."""

from datetime import datetime, timedelta

from ...core import site


def erase_gap() -> timedelta:
    return timedelta(minutes=site.settings.erase_gap_minutes)


def last_warning() -> timedelta:
    """Return how long before an end the last warning comes."""
    return timedelta(minutes=site.settings.end_warning_minutes)


def first_warning() -> timedelta:
    return max(timedelta(days=1), last_warning())


def longest_wait() -> timedelta:
    return timedelta(hours=site.settings.longest_wait_hours)


def in_words(moment: datetime) -> str:
    """Spell a moment so that it can be given back to the API. Parts of a second are dropped."""
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}"
