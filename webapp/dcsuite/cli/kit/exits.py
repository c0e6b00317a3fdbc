"""The exit codes, and the one place where a failure gets its own."""

from collections.abc import Iterator
from contextlib import contextmanager

import click

from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError

from .text import plain

REFUSED = 1
USAGE = 2
FAILED = 3
DENIED = 4
NOT_FOUND = 5
UNAVAILABLE = 6
STILL_RUNNING = 7
INTERRUPTED = 130
_BY_STATUS = {401: DENIED, 403: DENIED, 404: NOT_FOUND} | dict.fromkeys((None, 429, 502, 503, 504), UNAVAILABLE)


class Failure(click.ClickException):
    def __init__(self, message: str, code: int = REFUSED) -> None:
        super().__init__(plain(message))
        self.exit_code = code  # type: ignore[misc]


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except MetalError as error:
        status = getattr(error, "status", 0)
        advice = " (`dcs login` signs you in; DCS_TOKEN wins if it is set)" * (status == 401)
        raise Failure(f"{error}{advice}", _BY_STATUS.get(status, REFUSED)) from None
    except KeyboardInterrupt:
        raise Failure("interrupted", INTERRUPTED) from None
    except BrokenPipeError:
        raise  # Click ends quietly, as `| head` expects
    except OSError as error:
        raise Failure(f"{error.filename}: {error.strerror}" if error.filename else str(error)) from None
    except UnicodeError as error:
        raise Failure(str(error)) from None
