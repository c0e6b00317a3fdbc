"""Dataclasses that are stored as JSON, and must still open after a release has added or dropped a field."""

from dataclasses import fields
from typing import Any, TypeVar

Shape = TypeVar("Shape")


def load(shape: type[Shape], stored: dict[str, Any]) -> Shape:
    names = {field.name for field in fields(shape)}  # type: ignore[arg-type]
    return shape(**{name: value for name, value in stored.items() if name in names})
