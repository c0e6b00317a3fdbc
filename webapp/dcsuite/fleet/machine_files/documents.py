"""YAML and JSON: a list of machines, or a mapping from their names, as Bifrost keeps them."""

from collections.abc import Iterator
from typing import Any

import yaml

from ansible_collections.dcsuite.metal.plugins.module_utils.machine_fields import REQUIRED

from ...core.errors import Invalid
from . import ironic
from .sheet import Sheet, meaning_of

_DEEPEST = 6
_LARGEST_ANCHOR = 200
_LIST_KEYS = ("machines", "hosts", "nodes", "servers")


class _TextLoader(yaml.CSafeLoader):
    """Every value stays text: YAML would read 52:54:00:12:34:56 as a number, and the password 0123 as 83."""

    yaml_implicit_resolvers = {
        first: [resolver for resolver in resolvers if resolver[0].endswith((":merge", ":null"))]
        for first, resolvers in yaml.CSafeLoader.yaml_implicit_resolvers.items()
    }

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        """Refuse a key that comes twice, of which YAML would keep the last."""
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    raise Invalid(f"line {key.start_mark.line + 1}", "repeats a name or a field; keep one")
                seen.add(key.value)
        super().flatten_mapping(node)
        node.value = list({str(key.value): (key, value) for key, value in node.value}.values())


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
        if len(open_anchors) > _DEEPEST:
            raise Invalid("file", f"is nested deeper than {_DEEPEST} levels")
        if anchored > _LARGEST_ANCHOR or (anchored and isinstance(event, yaml.AliasEvent)):
            raise Invalid("file", f"has an anchor with more than {_LARGEST_ANCHOR} parts, or with an alias inside")


def _load(text: str) -> Any:
    try:
        _check_shape(text)
        return yaml.load(text, _TextLoader)
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:  # the last three from tags such as !!int
        mark = getattr(error, "problem_mark", None)
        place = f"line {mark.line + 1}" if mark else "file"
        raise Invalid(place, f"is neither valid YAML nor a table with the columns {', '.join(REQUIRED)}") from None


def _entries(document: Any, sheet: Sheet) -> list[Any]:
    if isinstance(document, dict):
        list_key = next((key for key in document if str(key).lower() in _LIST_KEYS), None)
        if list_key:
            for key in document.keys() - {list_key}:
                sheet.ignore(str(key))
            document = document[list_key]
    if isinstance(document, dict) and all(isinstance(entry, dict) for entry in document.values()):
        document = [{"name": name} | entry for name, entry in document.items()]
    if not isinstance(document, list):
        raise Invalid("file", f"is neither a YAML list of machines nor a table with the columns {', '.join(REQUIRED)}")
    return document


def _flatten(entry: dict[Any, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in entry.items():
        if isinstance(value, dict) and meaning_of(str(key)) == "labels":
            yield str(key), [f"{inner}={'' if item is None else item}" for inner, item in value.items()]
        elif isinstance(value, dict):  # such as bmc: {address: ..., username: ...}
            yield from ((f"{key}_{inner}", item) for inner, item in value.items())
        else:
            yield str(key), value


def read_yaml(text: str) -> Sheet:
    sheet = Sheet()
    for number, entry in enumerate(_entries(_load(text), sheet), 1):
        place = f"row {number}"
        if not isinstance(entry, dict) or len(entry) > _LARGEST_ANCHOR:
            raise Invalid(place, "is not a mapping of a machine's fields")
        cells = list(_flatten(ironic.translated(entry, place, sheet)))
        names = sheet.columns(place, [heading for heading, _ in cells])
        sheet.add(place, {name: value for name, (_, value) in zip(names, cells, strict=False)})
    return sheet
