"""Labels: an operator's own words on a machine, such as row=a or spare. Each is a key, with a value that may be empty.

Neither may hold a space, a comma, a semicolon or an equals sign, so a list of them needs no quoting anywhere.
"""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

MAX_LABELS = 32  # on one machine
_KEY = re.compile(r"[A-Za-z][A-Za-z0-9._/-]{0,62}")
_VALUE = re.compile(r"([A-Za-z0-9][A-Za-z0-9._/:+-]{0,62})?")


class Wanted(NamedTuple):
    """A label that a machine must have. Without a value, any value will do."""

    key: str
    value: str | None

    def is_among(self, labels: Mapping[str, str]) -> bool:
        return self.key in labels and self.value in (None, labels[self.key])


def check_key(key: str) -> str:
    if not _KEY.fullmatch(key):
        raise ValueError("a key must be up to 63 letters, digits and . _ / -, starting with a letter")
    return key


def check_value(value: str) -> str:
    if not _VALUE.fullmatch(value):
        raise ValueError("a value must be up to 63 letters, digits and . _ / : + -, starting with a letter or digit")
    return value


def wanted(text: str) -> Wanted:
    """Read KEY=VALUE, or KEY alone."""
    key, equals, value = text.partition("=")
    return Wanted(check_key(key), check_value(value) if equals else None)


def from_texts(texts: Iterable[str]) -> dict[str, str]:
    """Read a machine's labels, each as KEY=VALUE or KEY."""
    labels: dict[str, str] = {}
    for key, value in map(wanted, texts):
        if labels.setdefault(key, value or "") != (value or ""):
            raise ValueError("a key is given two values")
    return labels


def as_texts(labels: Mapping[str, str]) -> list[str]:
    return [f"{key}={value}" if value else key for key, value in sorted(labels.items())]


def from_yaml(labels: Mapping[str, object]) -> dict[str, str]:
    """Return labels as text. YAML makes a number of `row: 7`, a boolean of `spare: true`, and null of `spare:`."""
    return {
        str(key): "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
        for key, value in labels.items()
    }
