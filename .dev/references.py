"""Writes docs/reference from the code: `python .dev/references.py`. A test fails if a page is out of date."""

import ast
import inspect
import json
import re
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import MISSING, fields
from pathlib import Path
from typing import Any

import click
import yaml

from ansible_collections.dcsuite.metal.plugins.module_utils.machine_fields import FIELDS
from dcsuite import api, cli
from dcsuite.clusters import lifecycle as clusters
from dcsuite.clusters.capacity import models as capacity
from dcsuite.core import site
from dcsuite.core.settings import Settings
from dcsuite.fleet import lifecycle as fleet
from dcsuite.fleet.firmware import models as firmware
from dcsuite.fleet.windows import models as windows
from dcsuite.identity import lifecycle as identity
from dcsuite.images import models as images
from dcsuite.operations import models as operations

ROOT = Path(__file__).parents[1]
Lines = Iterator[str]


def _table(heading: str, rows: Iterable[Iterable[Any]]) -> Lines:
    yield from ("", f"| {heading} |", "|---" * (heading.count("|") + 1) + "|")
    for row in rows:
        yield "| " + " | ".join(" ".join(str(cell).split()).replace("|", "\\|") for cell in row) + " |"


def _code(*words: str) -> str:
    return ", ".join(f"`{word}`" for word in words)


def settings() -> Lines:
    yield "[Configuration](../configuration.md) says where they go."
    defaults = {
        one.name: one.default if one.default_factory is MISSING else one.default_factory() for one in fields(Settings)
    }
    for title, text in re.findall(r"(?ms)^    # (.*?)\n(.*?)\n\n", inspect.getsource(Settings)):
        yield from ("", f"## {title}")
        rows = [
            (
                _code(name),
                "required"
                if defaults[name] is MISSING
                else ""
                if defaults[name] in ("", [])
                else _code(json.dumps(defaults[name])),
                meaning,
            )
            for name, meaning in re.findall(r'(\w+): .*\n    """(.*)"""', text)
        ]
        yield from _table("Key | Default | Meaning", rows)


def routes() -> Lines:
    yield "`/openapi.json` has each route's fields. Of several permissions, one will do."
    with tempfile.TemporaryDirectory() as scratch:
        unused: dict[str, Any] = dict.fromkeys(("url", "media_url", "oidc_issuer"), "http://localhost")
        site.open_site(Settings(data_dir=Path(scratch), oidc_client_id="-", oidc_client_secret="-", **unused))
        paths = api.create_app().test_client().get("/openapi.json").get_json()["paths"]
    areas: dict[str, list[tuple[str, ...]]] = {}
    for path, item in sorted(paths.items()):
        for method, one in sorted((method, one) for method, one in item.items() if method != "parameters"):
            row = _code(f"{method.upper()} {path}"), one["summary"], _code(*one.get("x-permissions", ()))
            areas.setdefault(one["tags"][0], []).append(row)
    for area, rows in sorted(areas.items()):
        yield from ("", f"## {area.replace('_', ' ').capitalize()}", *_table("Route | Does | Permission", rows))


def commands() -> Lines:
    def rows(name: str, command: Any) -> Iterator[tuple[str, str]]:
        if isinstance(command, click.Group):
            for verb, inner in command.commands.items():
                yield from rows(f"{name} {verb}", inner)
        else:
            arguments = (one.human_readable_name for one in command.params if isinstance(one, click.Argument))
            yield _code(" ".join((name, *arguments))), command.help.split("\n\n")[0]

    yield "`--help` gives each one's options, and [the command line](../cli.md) what they have in common."
    for title, section in cli.SECTIONS.items():
        found = (
            row for name in section for row in rows(f"dcs {name}", cli.main.get_command(click.Context(cli.main), name))
        )
        yield from ("", f"## {title}", *_table("Command | Does", found))


def _documentation(path: Path) -> Any:
    if path.suffix == ".yml":
        return yaml.safe_load(path.read_text())["DOCUMENTATION"]
    values = (node.value for node in ast.parse(path.read_text()).body if isinstance(node, ast.Assign))
    documented = yaml.safe_load(ast.literal_eval(next(values)))
    if "dcsuite.metal.machine" in documented.get("extends_documentation_fragment", ()):
        documented["options"] = dict.fromkeys(field.name for field in FIELDS) | documented["options"]
    return documented


def collection() -> Lines:
    yield "All names start with `dcsuite.metal.`, and `ansible-doc` describes each option."
    plays = {path.stem: yaml.safe_load(path.read_text()) for path in sorted(ROOT.glob("playbooks/*.yml"))}
    rows = ((_code(name), ". ".join(play["name"] for play in book)) for name, book in plays.items())
    yield from ("", "## Playbooks", *_table("Name | Does", rows))
    specs = {
        path.parts[-3]: yaml.safe_load(path.read_text())
        for path in sorted(ROOT.glob("roles/*/meta/argument_specs.yml"))
    }
    roles = (
        (f"[`{name}`](../../roles/{name}/README.md)", spec["argument_specs"]["main"]["short_description"])
        for name, spec in specs.items()
    )
    yield from ("", "## Roles", *_table("Name | Does", roles))
    for title, pattern in {
        "Modules": "modules/*.py",
        "Inventories": "inventory/*.py",
        "Lookups": "lookup/*.py",
        "Filters": "filter/*.yml",
    }.items():
        documented = {path.stem: _documentation(path) for path in sorted(ROOT.glob(f"plugins/{pattern}"))}
        described = (
            (_code(name), one["short_description"], _code(*one.get("options", {}))) for name, one in documented.items()
        )
        yield from ("", f"## {title}", *_table("Name | Does | Options", described))


def states() -> Lines:
    yield "No other move is possible."
    for module, name in (
        (fleet, "MACHINE"),
        (fleet, "NODE"),
        (clusters, "CLUSTER"),
        (clusters, "MEMBER"),
        (clusters, "STACK"),
        (images, "IMAGE"),
        (firmware, "FIRMWARE_BASELINE"),
        (windows, "WINDOW"),
        (capacity, "RESERVATION"),
        (identity, "TENANCY"),
        (operations, "OPERATION"),
    ):
        lifecycle, source = getattr(module, name), inspect.getsource(module)
        yield from ("", f"## {lifecycle.noun.capitalize()}", "", "```mermaid", "stateDiagram-v2")
        yield from (f"  {state} --> {to}" for state, moves in lifecycle.moves.items() for to in sorted(moves))
        yield "```"
        own = source[: source.index(f"\n{name} = Lifecycle")].rpartition("\n\n")[2]
        if meanings := re.findall(r'(?m)^(\w+) = "\w+"  # (.*)', own):
            yield from _table("State | Means", ((_code(state), meaning) for state, meaning in meanings))


def pages() -> dict[Path, str]:
    made = {"Settings": settings, "Routes": routes, "Commands": commands, "Collection": collection, "States": states}
    return {
        ROOT / f"docs/reference/{title.lower()}.md": "\n".join(
            (f"# {title}", "", "<!-- Made by .dev/references.py -->", *lines(), "")
        )
        for title, lines in made.items()
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
