"""A file's machines as rows of fields, whatever its format, and what its headings mean."""

import functools
import re
import unicodedata
from dataclasses import dataclass, field
from typing import Any

from ansible_collections.dcsuite.metal.plugins.module_utils import labels
from ansible_collections.dcsuite.metal.plugins.module_utils.machine_fields import FIELDS, Kind

from ...core.errors import Invalid

LARGEST_BYTES = 16 << 20
MAX_ROWS = 20_000
MAX_COLUMNS = 500
_LONGEST_VALUE = 8192
_MAX_REMARKS = 100

# A netmask is no field of its own, and is joined to the address.
_MEANINGS = {
    heading: one.name for one in FIELDS for heading in (one.name.replace("_", ""), *one.other_headings.split())
}
_MEANINGS |= dict.fromkeys(("netmask", "mask", "subnetmask", "prefix", "prefixlength"), "netmask")
_LESSER_MEANINGS = {heading: one.name for one in FIELDS for heading in one.lesser_headings.split()}
_LESSER_MEANINGS["ipv4subnetmask"] = "netmask"
_MAX_ITEMS = {one.name: one.max_items for one in FIELDS if one.kind in (Kind.LIST, Kind.LABELS)}
# An export puts an apostrophe before what a spreadsheet would take for a formula.
_GUARD = re.compile(r"""(^|;)'(?=[\s"]*[-=+@\uff0b\uff0d\uff1d\uff20])""")


@functools.lru_cache(MAX_COLUMNS)
def spelled(heading: str) -> str:
    """Headings are compared by their letters and digits."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", heading[:200]).lower())


def meaning_of(heading: str) -> str | None:
    return _MEANINGS.get(spelled(heading)) or _LESSER_MEANINGS.get(spelled(heading))


def count_known(headings: list[str]) -> int:
    return len(set(map(meaning_of, headings[:MAX_COLUMNS])) - {None})


def _items(name: str, text: str) -> list[str]:
    """Split a cell, no further than it takes to have a long list refused. A port's name may hold a bar."""
    between = r"[\s,;]+" if name == "switch_ports" else r"[\s,;|]+"
    return [item for item in re.split(between, text, maxsplit=_MAX_ITEMS[name] + 2) if item]


def _size_of(place: str, value: Any) -> int:
    items = value if isinstance(value, list) else [value]
    if not all(isinstance(item, str | int | float) for item in items):
        raise Invalid(place, "must be text, or a list of texts")
    size = sum(len(str(item)) + 1 for item in items)
    if size > _LONGEST_VALUE:
        raise Invalid(place, f"is longer than {_LONGEST_VALUE} characters")
    return size


def _labels_in(cell: Any) -> list[str]:
    """Return a cell's labels, or raise ValueError with the reason why it holds something else."""
    texts = _items("labels", cell) if isinstance(cell, str) else cell
    if not (isinstance(texts, list) and all(isinstance(text, str) for text in texts)):
        raise ValueError("they must be texts")
    if len(texts) > labels.MAX_LABELS:
        raise ValueError(f"they must be at most {labels.MAX_LABELS}")
    return labels.as_texts(labels.from_texts(texts))


@dataclass
class Sheet:
    rows: dict[str, dict[str, Any]] = field(default_factory=dict)  # by place, such as "row 7"
    headings: dict[str, str] = field(default_factory=dict)  # by field, as the file spells them
    ignored: list[str] = field(default_factory=list)
    warnings: dict[str, list[str]] = field(default_factory=dict)  # each with the places that it is about
    characters: int = 0  # in all rows

    def ignore(self, heading: str) -> None:
        heading = heading.strip()[:100]
        if heading and heading not in self.ignored and len(self.ignored) < _MAX_REMARKS:
            self.ignored.append(heading)

    def warn(self, place: str, text: str) -> None:
        self.warnings.setdefault(text, []).append(place)

    def worded_warnings(self) -> list[str]:
        worded = []
        for text, (first, *others) in self.warnings.items():
            worded.append(f"{first} and {len(others)} more: {text}" if others else f"{first}: {text}")
        return worded

    def columns(self, place: str, headings: list[str]) -> list[str | None]:
        """Return the field of each column, or None for one that is ignored."""
        if len(headings) > MAX_COLUMNS and any(headings[MAX_COLUMNS:]):
            raise Invalid(place, f"has more than {MAX_COLUMNS} columns")
        headings = headings[:MAX_COLUMNS]
        better = {_MEANINGS.get(spelled(heading)) for heading in headings}
        names: list[str | None] = []
        for heading in headings:
            name = meaning_of(heading)
            if spelled(heading) in _LESSER_MEANINGS and (name in better or name in names):
                name = None
            if name == "labels" and name in names:
                name = None
            if name and name in names:
                raise Invalid(place, f"several columns mean {name}; keep one")
            if name:
                self.headings[name] = heading.strip()[:100]
            else:
                self.ignore(heading)
            names.append(name)
        return names

    def _usable_labels(self, place: str, cell: Any) -> list[str] | None:
        """Lists often have a column of this name for other words, so it is never a reason to refuse a file."""
        try:
            return _labels_in(cell)
        except ValueError as error:
            self.warn(place, f"its labels were left out, as {error}")
            return None

    def add(self, place: str, cells: dict[str | None, Any]) -> None:
        if len(self.rows) == MAX_ROWS:
            raise Invalid("file", f"has more than {MAX_ROWS} machines; split it")
        if cells.get("labels") not in ("", None):
            cells = cells | {"labels": self._usable_labels(place, cells["labels"])}
        values = {name: value for name, value in cells.items() if name and value not in ("", None)}
        for name, value in values.items():
            self.characters += _size_of(f"{place}, column {self.headings[name]}", value)
            if isinstance(value, str) and name != "bmc_password":
                text = _GUARD.sub(r"\1", value)
                values[name] = _items(name, text) if name in _MAX_ITEMS else text
        if self.characters > 2 * LARGEST_BYTES:
            raise Invalid("file", f"stands for more than {2 * LARGEST_BYTES >> 20} MiB of text; split it")
        port = re.fullmatch(r"(\d{1,5})([.,]0+)?", str(values.get("ssh_port")))
        if port:
            values["ssh_port"] = int(port[1])
        password = str(values.get("bmc_password"))
        if password != password.strip():
            self.warn(place, "the password begins or ends with a space, which was kept")
        self.rows[place] = values

    def has_lesser_heading(self, name: str) -> bool:
        return spelled(self.headings.get(name, "")) in _LESSER_MEANINGS
