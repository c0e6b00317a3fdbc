"""Failures that a person can act on. The API maps them to statuses; an operation shows them as its reason."""

from collections.abc import Iterable, Iterator
from typing import Any

from .wording import first_few

MAX_NAMED_PROBLEMS = 20
MAX_NAMED_VALUES = 200


class DcsError(Exception):
    """Its code tells clients what kind of failure it is. Codes are added, and never change their meaning."""

    code = "internal"

    def __init__(self, text: str, code: str | None = None) -> None:
        super().__init__(text)
        self.code = code or self.code


class NotGranted(DcsError):
    """The device flow's refusal, in one word of OAuth."""

    code = "not_granted"


class Invalid(DcsError):
    code = "invalid"

    def __init__(self, field: str, problem: str) -> None:
        super().__init__(f"{field}: {problem}")

    @classmethod
    def of(cls, problems: list[str]) -> "Invalid":
        """Make one error of several problems, each of which starts with its field."""
        named = first_few(problems, MAX_NAMED_PROBLEMS)
        field, _, rest = "; ".join(named).partition(": ")
        return cls(field, rest)

    @classmethod
    def unknown(cls, field: str, known: Iterable[str]) -> "Invalid":
        """Make the error for a value that is none of the known ones, and name those."""
        values = sorted(known)
        more = f" and {len(values) - MAX_NAMED_VALUES} more" if len(values) > MAX_NAMED_VALUES else ""
        return cls(
            field, f"must be one of: {', '.join(values[:MAX_NAMED_VALUES])}{more}" if values else "there is none"
        )


class Unauthenticated(DcsError):
    code = "unauthenticated"


class Forbidden(DcsError):
    code = "forbidden"


class NotFound(DcsError):
    code = "not_found"


class Hidden(NotFound):
    """It exists, and the caller is told that it does not."""


class TooMany(DcsError):
    code = "too_many"

    def __init__(self, text: str, retry_seconds: int = 1) -> None:
        super().__init__(text)
        self.retry_seconds = retry_seconds


class Conflict(DcsError):
    code = "conflict"


class Busy(Conflict):
    """An operation is using the thing, so the same request may succeed later."""

    code = "busy"


class Stale(Conflict):
    """The request was made from a version of the thing that has changed since."""

    code = "stale"


class Unavailable(DcsError):
    code = "unavailable"


def flatten(messages: Any, path: tuple[str, ...] = ()) -> Iterator[str]:
    """From a schema's nested messages, each with its field in front."""
    if isinstance(messages, dict):
        for key, inner in messages.items():
            yield from flatten(inner, path if key == "_schema" else (*path, str(key)[:100]))
    else:
        yield f"{'.'.join(path) or 'body'}: {' '.join(map(str, messages))}"
