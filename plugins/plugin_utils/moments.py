"""Times, in the one spelling in which they are compared with the API's."""

from datetime import UTC, datetime

from ..module_utils.errors import MetalError


def read_moment(name: str, text: str) -> datetime:
    """A time without a zone is in UTC, as for the API."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise MetalError(f"{name}: must be a date such as 2026-12-01, or a time in ISO 8601") from None
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
