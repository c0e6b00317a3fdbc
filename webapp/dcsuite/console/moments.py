"""Times and days that a page's filters give."""

from datetime import UTC, datetime

from flask import abort, request

_YEARS = range(2000, 3000)


def moment_asked(name: str) -> datetime | None:
    """Return the query parameter as a time, in UTC unless it names a zone. A day gives its start."""
    text = request.args.get(name)
    if not text:
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        abort(400, f"{name} must be a day or a time, such as 2026-12-24 or 2026-12-24T18:00")
    if moment.year not in _YEARS:
        abort(400, f"{name} must be in the years {_YEARS[0]} to {_YEARS[-1]}")
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
