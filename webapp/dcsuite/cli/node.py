"""`dcs node`."""

from typing import Any

import click

from . import node_commands
from .kit.connection import Json, api, newest, path
from .kit.groups import group_of
from .kit.inputs import limit_option
from .kit.many import ManyRequest, as_filters, change, choosing, each, for_many, only_name, rows_of_each, table_of_each
from .kit.names import NODE
from .kit.output import shows, table
from .kit.slow import Manner, Request, slow, with_manner

node = group_of("node", node_commands)


def _erase(node: str, action: str, request: Json | None, warning: str) -> Request:
    target = path("nodes", node)
    return Request("POST", f"{target}/{action}", request, warning, lambda _: {"node": api().get(target)})


def _state(answer: Json) -> None:
    table("name state reason")([answer["node"]])


@node.command("list")
@choosing(kind=NODE, is_optional=True)
@shows(
    table(
        "name state profile rack staged_image holder problem maintenance window labels",
        holder="holder_name || tenant_name || holder",
        problem="reason || alert",
        window="maintenance_window.starts_at",
    )
)
def list_(selection: Json) -> Any:
    """List nodes."""
    return api().every(path("nodes"), **as_filters(selection))


@node.command()
@choosing(kind=NODE)
@shows(each)
def show(selection: Json) -> Any:
    """Show nodes."""
    name = only_name(selection)
    return api().get(path("nodes", name)) if name else api().every(path("nodes"), **as_filters(selection))


@node.command()
@choosing(kind=NODE)
@limit_option(20)
@shows(table_of_each("id created_at level image image_version verdicts", verdicts="checks.*.verdict"))
def checks(selection: Json, limit: int) -> Any:
    """List the runs of nodes' checks, newest first."""
    return rows_of_each(selection, lambda name: newest(path("nodes", name, "checks"), limit))


@node.command()
@choosing(kind=NODE)
@limit_option(20)
@shows(table_of_each("holder_name tenant_name allocated_at released_at holder", "No cluster has held it."))
def holds(selection: Json, limit: int) -> Any:
    """List the clusters that have held nodes, newest first."""
    return rows_of_each(selection, lambda name: newest(path("nodes", name, "holds"), limit))


@node.command()
@click.argument("run")
@shows()
def check_run(run: str) -> Any:
    """Show one run of checks, with the raw output."""
    return api().get(path("checks", run))


@node.command()
@choosing(kind=NODE)
@click.option("--reason", required=True)
@with_manner(asks=True, is_for_many=True)
def quarantine(selection: Json, reason: str, manner: Manner) -> None:
    """Take idle nodes out of the pool."""
    request = {"reason": reason}
    many = ManyRequest(path("nodes", "quarantine"), selection | request, "This quarantines")
    change(selection, lambda name: api().call("POST", path("nodes", name, "quarantine"), request), many, manner)


@node.command()
@choosing(kind=NODE)
@click.option("--retest", is_flag=True, help="Run the full checks too, even if nothing is suspected.")
@for_many(destructive=True, view=_state)
def sanitize(selection: Json, retest: bool) -> Request | ManyRequest:
    """Erase and validate idle nodes: the way out of quarantine."""
    name = only_name(selection)
    if name:
        return _erase(name, "sanitize", {"retest": retest}, f"This erases every disk of {name}.")
    return ManyRequest(path("nodes", "sanitize"), selection | {"retest": retest}, "This erases every disk of")


@node.command()
@choosing(kind=NODE)
@for_many(destructive=True, view=_state)
def accept_drift(selection: Json) -> Request | ManyRequest:
    """Accept changed BMC accounts, firmware or Secure Boot, and sanitize."""
    name = only_name(selection)
    if name:
        reason = api().get(path("nodes", name))["reason"]
        return _erase(name, "accept-drift", None, f"This trusts {name} as it is now ({reason}), and erases every disk.")
    return ManyRequest(path("nodes", "accept-drift"), selection, "This trusts as they are now, and erases,")


@node.command()
@choosing(kind=NODE, is_optional=True)
@click.option("--nodes-at-once", type=int, default=4, show_default=True)
@slow()
def restage(selection: Json, nodes_at_once: int) -> Request:
    """Write the STABLE image to the idle nodes that lack it: all, or the chosen ones."""
    return Request("POST", path("nodes", "restage"), selection | {"nodes_at_once": nodes_at_once})
