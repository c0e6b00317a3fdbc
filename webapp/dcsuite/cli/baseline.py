"""`dcs baseline`. A firmware baseline is written PROFILE/VERSION."""

from typing import Any

import click

from .kit.connection import Json, api, path
from .kit.inputs import body, file_option, pair, remove, warn, yes_option
from .kit.many import ManyRequest, choosing, for_many
from .kit.names import MACHINE, NODE, PROFILE, Kind
from .kit.output import details, shows, table
from .kit.slow import Request, slow

baseline = click.Group("baseline")
BASELINE = Kind("baseline", "baselines", lambda one: [f"{one['profile']}/{one['version']}"])
named = click.argument("name", type=BASELINE, metavar="PROFILE/VERSION")
nodes_at_once_option = click.option("--nodes-at-once", type=int, help="Of a rollout; 4 by default.")
_DIFFERENCES_IN_A_ROW = 4


def _parts(name: str) -> Json:
    profile, _, version = name.partition("/")
    if not (profile and version):
        raise click.BadParameter(f"{name!r} must be like gpu-l40s/2027.1", param_hint="PROFILE/VERSION")
    return {"profile": profile, "version": version}


def _path(name: str, *more: str) -> str:
    return path("baselines", *_parts(name).values(), *more)


def _baseline_view(found: Json) -> None:
    settings = f"{len(found['bios_settings'])}; --query bios_settings lists them"
    details({key: value for key, value in found.items() if key != "firmware"} | {"bios_settings": settings})
    click.echo()
    table("component version file_name sha256", "It names no firmware.")(found["firmware"])


def _in_words(node: Json) -> str | None:
    said = [
        f"{one['name']} {'will become' if one['is_pending'] else 'is'} {_shown(one['found'])}, not {one['wanted']}"
        + ("" if one["can_be_fixed"] else " (needs an operator)")
        for one in node["differences"]
    ]
    more = [f"and {len(said) - _DIFFERENCES_IN_A_ROW} more"] if len(said) > _DIFFERENCES_IN_A_ROW else []
    return "; ".join(said[:_DIFFERENCES_IN_A_ROW] + more) or node["error"]


def _shown(found: Any) -> Any:
    return "missing" if found is None else found


def _compliance_view(nodes: list[Json]) -> None:
    rows = [node | {"detail": _in_words(node)} for node in nodes]
    table("name profile node_state baseline status read_at detail", "No node matches.")(rows)


@baseline.command("list")
@click.option("--profile", type=PROFILE)
@shows(table("baseline state created_at stopped_reason", baseline="join('/', [profile, version])"))
def list_(profile: str | None) -> Any:
    """List firmware baselines."""
    return api().every(path("baselines"), **body(profile=profile))


@baseline.command()
@named
@shows(_baseline_view)
def show(name: str) -> Any:
    """Show a firmware baseline."""
    return api().get(_path(name))


@baseline.command()
@named
@file_option
@click.option("--capture-from", type=MACHINE, help="A good machine, which gives all that is not given.")
@click.option("--based-on", metavar="VERSION", help="An earlier version, whose content is taken over.")
@click.option(
    "--firmware",
    nargs=4,
    multiple=True,
    metavar="COMPONENT VERSION URL SHA256",
    help="Repeatable, in the order of flashing. The component is bios, bmc, or an id or a pattern.",
)
@click.option("--bios", "settings", multiple=True, metavar="NAME=VALUE", help="A BIOS setting. Repeatable.")
@click.option("--without-bios", "dropped", multiple=True, metavar="NAME", help="Leave that setting out. Repeatable.")
@slow()
def add(
    name: str,
    file: Json | None,
    firmware: list[tuple[str, ...]],
    settings: list[str],
    dropped: list[str],
    **options: Any,
) -> Request:
    """Add a firmware baseline, or capture one from a machine."""
    entries = [dict(zip(("component", "version", "url", "sha256"), one, strict=True)) for one in firmware]
    bios_settings = dict(pair(text, "--bios") for text in settings) | dict.fromkeys(dropped)
    given = body(file, firmware=entries, bios_settings=bios_settings, **options)
    return Request("POST", path("baselines"), given | _parts(name))


@baseline.command()
@named
@click.option("--to", type=click.Choice(["CANARY", "STABLE"], case_sensitive=False), help="Take no other step.")
@click.option("--machine", type=NODE, help="The canary. By default the first available node.")
@nodes_at_once_option
@slow(destructive=True)
def promote(name: str, to: str | None, **options: Any) -> Request:
    """Update and burn in a canary; then make it STABLE and roll it out. For an earlier version, roll back."""
    target = to or api().get(_path(name))["next_state"]
    return Request("POST", _path(name, "promote"), body(to=target, **options))


@baseline.command()
@named
@nodes_at_once_option
@slow(destructive=True)
def rollout(name: str, **options: Any) -> Request:
    """Resume a rollout, or update the idle nodes that still differ."""
    return Request("POST", _path(name, "rollout"), body(**options))


@baseline.command()
@named
@yes_option
@shows(_baseline_view)
def deprecate(name: str, yes: bool) -> Any:
    """Stop a firmware baseline from going to any machine."""
    if api().get(_path(name))["state"] == "STABLE":
        warn(yes, f"Without {name}, a tenant's change to firmware or BIOS is no longer undone.")
    return api().call("POST", _path(name, "deprecate"))


@baseline.command("remove")
@named
@yes_option
def remove_(name: str, yes: bool) -> None:
    """Remove a firmware baseline that is not in use."""
    remove(_path(name), f"the firmware baseline {name}", yes)


@baseline.command()
@click.option("--profile", type=PROFILE)
@click.option("--status", type=click.Choice(["compliant", "differs", "unknown"], case_sensitive=False))
@shows(_compliance_view)
def compliance(**filters: Any) -> Any:
    """Show which nodes differ from their firmware baseline, and in what."""
    return api().every(path("baselines", "compliance"), **body(**filters))


@baseline.command()
@choosing(kind=NODE)
@for_many()
def recheck(selection: Json) -> ManyRequest:
    """Have nodes compared with their firmware baseline again, within a minute or so."""
    return ManyRequest(path("baselines", "compliance"), selection, "This reads the firmware of")
