"""Keeps one subject's error from stopping the work for all others."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from .database import GONE
from .errors import DcsError


@contextmanager
def guarded(work: str) -> Iterator[None]:
    """Log an error of the block, and go on. Only a database that is away concerns the caller."""
    try:
        yield
    except GONE:
        raise
    except Exception as error:
        logging.getLogger(__name__).error("%s failed: %s", work, error, exc_info=not isinstance(error, DcsError))
