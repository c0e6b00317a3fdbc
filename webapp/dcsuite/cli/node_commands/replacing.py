"""`dcs node replace`."""

from typing import Any

import click

from ..kit.connection import Json, path
from ..kit.inputs import body
from ..kit.many import ManyRequest, choosing, for_many, only_name
from ..kit.names import NODE
from ..kit.slow import Request


@click.command()
@choosing(kind=NODE)
@click.option("--drain-timeout-seconds", type=int, help="How long jobs on the nodes may run on.")
@for_many(destructive=True)
def replace(selection: Json, **options: Any) -> Request | ManyRequest:
    """Swap spares in for faulty nodes of tenants' clusters, one in each cluster."""
    name = only_name(selection)
    if name:
        return Request("POST", path("nodes", name, "replace"), body(**options))
    return ManyRequest(path("nodes", "replace"), selection | body(**options), "This replaces and erases")
