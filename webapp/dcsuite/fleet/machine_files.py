"""Reads the CSV or YAML in which operators keep their machines, as spreadsheets and people save it.

It finds rows and names their columns; the machine's schema then judges the values. Messages never
repeat a cell, since any of them could be a password in the wrong place.
"""

import codecs
import csv
import io
import itertools
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from ansible_collections.dcsuite.metal.plugins.module_utils import machine_fields

from ..core.errors import Invalid

LARGEST_BYTES = 16 << 20
MAX_ROWS = 20_000
_DEEPEST_YAML = 6
_LARGEST_ANCHOR = 200
_TITLE_ROWS = 50

# Headings are compared by their letters and digits. A netmask is no field of its own, and is joined to the address.
_OTHER_HEADINGS = {field.name: field.other_headings for field in machine_fields.FIELDS}
_OTHER_HEADINGS["netmask"] = "mask subnetmask prefix prefixlength"
_FIELDS = {
    heading: name for name, others in _OTHER_HEADINGS.items() for heading in (name.replace("_", ""), *others.split())
}
_LISTS = {field.name for field in machine_fields.FIELDS if field.kind == machine_fields.Kind.LIST}


def _field(heading: object) -> str | None:
    return _FIELDS.get(re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", str(heading)).lower()))


@dataclass
class Sheet:
    rows: dict[str, dict[str, Any]] = field(default_factory=dict)  # by place, such as "row 7"
    headings: dict[str, str] = field(default_factory=dict)  # by field, as the file spells them
    ignored: list[str] = field(default_factory=list)

    def as_written(self, problem: str) -> str:
        name, _, rest = problem.partition(": ")
        return f"{self.headings.get(name.split('.')[0], name)}: {rest}"

    def columns(self, place: str, headings: list[str]) -> list[str | None]:
        names = [_field(heading) for heading in headings]
        for heading, name in zip(headings, names, strict=True):
            if name and names.count(name) > 1:
                raise Invalid(place, f"several columns mean {name}; keep one")
            if name:
                self.headings[name] = heading.strip()
            elif heading.strip() and len(self.ignored) < 100 and heading.strip()[:100] not in self.ignored:
                self.ignored.append(heading.strip()[:100])
        return names

    def add(self, place: str, cells: dict[str | None, Any]) -> None:
        if len(self.rows) == MAX_ROWS:
            raise Invalid("file", f"has more than {MAX_ROWS} machines; split it")
        values = {name: value for name, value in cells.items() if name and value not in ("", None)}
        for name in values.keys() & _LISTS:
            values[name] = re.findall(r"[^\s,;]+", values[name]) if isinstance(values[name], str) else values[name]
        port = re.fullmatch(r"(\d{1,5})([.,]0+)?", str(values.get("ssh_port")))
        if port:
            values["ssh_port"] = int(port[1])
        mask = values.pop("netmask", None)
        address = values.get("address")
        if isinstance(mask, str) and isinstance(address, str) and "/" not in address:
            values["address"] = f"{address}/{mask.lstrip('/')}"
        self.rows[place] = values


def _decode(data: bytes) -> str:
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise Invalid("file", "is a workbook or an archive; save it as CSV")
    marked = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    for encoding in ("utf-16",) if marked else ("utf-8", "cp1252"):  # the last is what Excel calls "CSV"
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return re.sub(r"\r+\n?", "\n", text.lstrip("\ufeff").rstrip("\x1a"))
    raise Invalid("file", "is not text in a known encoding; save it as UTF-8")


def _records(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Numbered as a spreadsheet numbers its rows."""
    number = 0
    try:
        padded = re.sub(rf'"[ ]+(?={re.escape(separator)}|$)', '"', text, flags=re.M) if '" ' in text else text
        for number, cells in enumerate(
            csv.reader(io.StringIO(padded), delimiter=separator, skipinitialspace=True, strict=True), 1
        ):
            yield number, [cell.strip().strip("\u200b\ufeff") for cell in cells]
    except csv.Error as error:
        raise Invalid(f"row {number + 1}", f"has a quotation mark out of place ({error})") from None


def _find_header(lines: list[str]) -> tuple[int, str, int]:
    """The line and separator that give the most known headings, and how many."""
    found = [
        (index, separator, len({_field(cell) for cell in line[:5000].split(separator)} - {None}))
        for index, line in enumerate(lines[:_TITLE_ROWS])
        for separator in ",;\t|"
    ]
    return max(found, key=lambda one: one[2])


def _read_table(lines: list[str], start: int, separator: str) -> Sheet:
    sheet = Sheet()
    records = _records("\n" * start + "\n".join(lines[start:]), separator)
    number, headings = next(itertools.islice(records, start, None))
    names = sheet.columns(f"row {number}", headings)
    missing = [name for name in machine_fields.REQUIRED if name not in names]
    if missing:
        raise Invalid(f"row {number}", f"the header has no column for {', '.join(missing)}")
    for number, cells in records:
        if not any(cells) or cells == headings or (cells[0].startswith("#") and not any(cells[1:])):
            continue
        if any(cells[len(names) :]):
            raise Invalid(
                f"row {number}", f"has more cells than the header; put a value that holds {separator!r} in quotes"
            )
        sheet.add(f"row {number}", dict(zip(names, cells, strict=False)))
    return sheet


class _TextLoader(yaml.CSafeLoader):
    """Every value stays text: YAML would read 52:54:00:12:34:56 as a number, and the password 0123 as 83."""

    yaml_implicit_resolvers = {
        first: [resolver for resolver in resolvers if resolver[0].endswith((":merge", ":null"))]
        for first, resolvers in yaml.CSafeLoader.yaml_implicit_resolvers.items()
    }


def _check_shape(text: str) -> None:
    """Before anything is built, since a few aliases can stand for billions of values."""
    open_anchors: list[bool] = []
    anchored = 0
    for event in yaml.parse(text, _TextLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            open_anchors.append(bool(event.anchor))
        elif isinstance(event, yaml.CollectionEndEvent):
            open_anchors.pop()
        anchored = anchored + 1 if any(open_anchors) else 0
        if len(open_anchors) > _DEEPEST_YAML:
            raise Invalid("file", f"is nested deeper than {_DEEPEST_YAML} levels")
        if anchored > _LARGEST_ANCHOR or (anchored and isinstance(event, yaml.AliasEvent)):
            raise Invalid("file", f"has an anchor with more than {_LARGEST_ANCHOR} parts, or with an alias inside")


def _flatten(entry: dict[Any, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in entry.items():
        if isinstance(value, dict):  # such as bmc: {address: ..., username: ...}
            yield from ((f"{key}_{inner}", item) for inner, item in value.items())
        else:
            yield str(key), value


def _read_yaml(text: str) -> Sheet:
    try:
        _check_shape(text)
        document = yaml.load(text, _TextLoader)
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        raise Invalid(
            f"line {mark.line + 1}" if mark else "file",
            f"is neither valid YAML nor a table with the columns {', '.join(machine_fields.REQUIRED)}",
        ) from None
    if isinstance(document, dict):
        document = next(
            (value for key, value in document.items() if str(key).lower() in ("machines", "hosts", "nodes", "servers")),
            document,
        )
    if isinstance(document, dict) and all(isinstance(entry, dict) for entry in document.values()):
        document = [{"name": name} | entry for name, entry in document.items()]
    if not isinstance(document, list):
        raise Invalid(
            "file",
            f"is neither a YAML list of machines nor a table with the columns {', '.join(machine_fields.REQUIRED)}",
        )
    sheet = Sheet()
    for number, entry in enumerate(document, 1):
        if not isinstance(entry, dict) or len(entry) > _LARGEST_ANCHOR:
            raise Invalid(f"row {number}", "is not a mapping of a machine's fields")
        cells = dict(_flatten(entry))
        sheet.add(f"row {number}", dict(zip(sheet.columns(f"row {number}", list(cells)), cells.values(), strict=True)))
    return sheet


def read(data: bytes) -> Sheet:
    text = _decode(data)
    lines = text.split("\n")
    start, separator, known = _find_header(lines)
    sheet = _read_table(lines, start, separator) if known >= 2 and ":" not in lines[start] else _read_yaml(text)
    if not sheet.rows:
        raise Invalid("file", "lists no machine")
    return sheet
