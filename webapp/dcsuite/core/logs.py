"""The processes' log: a line for each event on standard error, with the ids of its request and operation."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

from .settings import Settings

subject: ContextVar[dict[str, Any] | None] = ContextVar("subject", default=None)


@contextmanager
def about(**ids: Any) -> Iterator[None]:
    token = subject.set(ids)
    try:
        yield
    finally:
        subject.reset(token)


def request_id() -> str | None:
    return (subject.get() or {}).get("request_id")


def event(message: str, **values: Any) -> None:
    logging.getLogger("dcsuite").info(message, extra={"values": values})


class _Lines(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        head = {"time": time, "level": record.levelname.lower(), "logger": record.name, "message": record.getMessage()}
        trace = record.exc_info and self.formatException(record.exc_info)
        given = (subject.get() or {}) | getattr(record, "values", {})
        values = {name: value for name, value in given.items() if value is not None}
        if self._as_json:
            return json.dumps(head | values | ({"exception": trace} if trace else {}))
        pairs = (f"{name}={json.dumps(value)}" for name, value in values.items())
        return " ".join((*head.values(), *pairs)) + (f"\n{trace}" if trace else "")


def adopt(name: str) -> None:
    """For a library that sets up a log of its own."""
    logger = logging.getLogger(name)
    logger.handlers = []
    logger.propagate = True


def start(settings: Settings) -> None:
    """Libraries say only warnings, since below that some print secrets."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Lines(settings.log_format == "json"))
    logging.basicConfig(handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("dcsuite").setLevel(settings.log_level.upper())
