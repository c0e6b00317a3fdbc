"""`dcs node`."""

from typing import Any

import click

from . import node_commands
from .kit.connection import Json, api, newest, path
from .kit.groups import group_of
from .kit.inputs import is_attended, limit_option
from .kit.many import ManyRequest, carry_out_for_many, choosing, only_name
from .kit.names import NODE, PROFILE
from .kit.output import shows, table
from .kit.slow import Manner, Request, slow, with_manner
from .machine import filters

node = group_of("node", node_commands)
named = click.argument("node", type=NODE)


def _erase(node: str, action: str, request: Json | None, warning: str) -> Request:
    target = path("nodes", node)
    return Request("POST", f"{target}/{action}", request, warning, lambda _: {"node": api().get(target)})


def _state(answer: Json) -> None:
    table("name state reason")([answer["node"]])


@node.command("list")
@filters
@shows(
    table(
        "name state profile rack staged_image holder problem maintenance",
        holder="holder_name || tenant_name || holder",
        problem="reason || alert",
    )
)
def list_(**equal: str | None) -> Any:
    """List nodes."""
    return api().every(path("nodes"), **equal)


@node.command()
@named
@shows()
def show(node: str) -> Any:
    """Show a node."""
    return api().get(path("nodes", node))


@node.command()
@named
@limit_option(20)
@shows(table("id created_at level image image_version verdicts", verdicts="checks.*.verdict"))
def checks(node: str, limit: int) -> Any:
    """List the runs of a node's checks, newest first."""
    return newest(path("nodes", node, "checks"), limit)


@node.command()
@named
@limit_option(20)
@shows(table("holder_name tenant_name allocated_at released_at holder", "No cluster has held it."))
def holds(node: str, limit: int) -> Any:
    """List the clusters that have held a node, newest first."""
    return newest(path("nodes", node, "holds"), limit)


@node.command()
@click.argument("run")
@shows()
def check_run(run: str) -> Any:
    """Show one run of checks, with the raw output."""
    return api().get(path("checks", run))


@node.command()
@choosing(kind=NODE)
@click.option("--reason", required=True)
@with_manner(asks=True)
def quarantine(selection: Json, reason: str, manner: Manner) -> None:
    """Take idle nodes out of the pool."""
    name = only_name(selection)
    if name and not manner.dry_run:
        manner.output.show(api().call("POST", path("nodes", name, "quarantine"), {"reason": reason}))
        return
    request = ManyRequest(path("nodes", "quarantine"), selection | {"reason": reason}, "This quarantines")
    carry_out_for_many(request, manner, needs_consent=is_attended())


@node.command()
@named
@click.option("--retest", is_flag=True, help="Run the full checks too, even if nothing is suspected.")
@slow(destructive=True, view=_state)
def sanitize(node: str, retest: bool) -> Request:
    """Erase and validate an idle node: the way out of quarantine."""
    return _erase(node, "sanitize", {"retest": retest}, f"This erases every disk of {node}.")


@node.command()
@named
@slow(destructive=True, view=_state)
def accept_drift(node: str) -> Request:
    """Accept changed BMC accounts, firmware or Secure Boot, and sanitize."""
    reason = api().get(path("nodes", node))["reason"]
    return _erase(node, "accept-drift", None, f"This trusts {node} as it is now ({reason}), and erases every disk.")


@node.command()
@click.option("--profile", type=PROFILE, help="By default all.")
@click.option("--nodes-at-once", type=int, default=4, show_default=True)
@slow()
def restage(profile: str | None, nodes_at_once: int) -> Request:
    """Write the STABLE image to the idle nodes that lack it."""
    return Request("POST", path("nodes", "restage"), {"profile": profile, "nodes_at_once": nodes_at_once})
