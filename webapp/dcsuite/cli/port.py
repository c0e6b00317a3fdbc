"""`dcs port`."""

from typing import Any

import click

from .kit import inputs
from .kit.connection import Json, api
from .kit.names import CLUSTER, MEMBER, Kind, in_cluster
from .kit.output import shows, table

port = click.Group("port")
PORT = Kind("port", lambda params: api().every(in_cluster(params["cluster"], "ports")) if params.get("cluster") else [])
of_cluster = click.argument("cluster", type=CLUSTER)
named = click.argument("name", type=PORT)
NUMBER = click.IntRange(1, 65535)
definition_options = inputs.several(
    click.option("--node", type=MEMBER, help="At first the head node."),
    click.option(
        "--interface", type=click.Choice(["loopback", "cluster"]), help="Where the server listens. At first loopback."
    ),
    click.option(
        "--access", type=click.Choice(["users", "networks", "public"]), help="At first users, who must sign in."
    ),
    click.option(
        "--allow", "allowed_networks", multiple=True, metavar="NETWORK", help="It need not sign in. Repeatable."
    ),
    inputs.switch("rewrite-host", "Ask the server as localhost, for one that refuses other host names."),
    click.option("--enable/--disable", "is_enabled", default=None, help="A disabled port keeps its definition."),
)


def _with_implied_access(options: Json) -> Json:
    return options | {"access": "networks"} if options["allowed_networks"] and not options["access"] else options


@port.command("list")
@of_cluster
@shows(table("name url node port access is_enabled problem"))
def list_(cluster: str) -> Any:
    """List a cluster's published ports."""
    return api().every(in_cluster(cluster, "ports"))


@port.command()
@of_cluster
@named
@shows()
def show(cluster: str, name: str) -> Any:
    """Show a published port."""
    return api().get(in_cluster(cluster, "ports", name))


@port.command()
@of_cluster
@click.argument("name")
@click.argument("port", type=NUMBER)
@definition_options
@shows()
def publish(cluster: str, **options: Any) -> Any:
    """Give a web server on a node an HTTPS address.

    \b
    dcs port publish training-1 tensorboard 6006
    """
    return api().call("POST", in_cluster(cluster, "ports"), inputs.body(**_with_implied_access(options)))


@port.command()
@of_cluster
@named
@click.option("--port", type=NUMBER)
@definition_options
@shows()
def update(cluster: str, name: str, **options: Any) -> Any:
    """Change who gets in or where a port leads, or disable it."""
    return api().call("PATCH", in_cluster(cluster, "ports", name), inputs.changes(**_with_implied_access(options)))


@port.command()
@of_cluster
@named
@inputs.yes_option
def remove(cluster: str, name: str, yes: bool) -> None:
    """Remove a published port. The server on the node runs on."""
    inputs.remove(in_cluster(cluster, "ports", name), f"the published port {name} of {cluster}", yes)
