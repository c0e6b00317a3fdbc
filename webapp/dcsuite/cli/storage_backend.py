"""`dcs storage-backend`."""

from typing import Any

import click

from .kit import inputs
from .kit.connection import api, path
from .kit.names import STORAGE_BACKEND
from .kit.output import shows, table

storage_backend = click.Group("storage-backend")
named = click.argument("backend", type=STORAGE_BACKEND)
changeable = inputs.several(
    click.option("--default/--no-default", "is_default", default=None, help="Whether new volumes go to it."),
    click.option("--overcommit-percent", type=int, help="How much of its size it may promise; 100 at first."),
    click.option("--address", help="A server's SSH, as host or host:port."),
    click.option("--node-address", help="A server as nodes reach it, if that differs."),
    click.option("--private-key", type=inputs.TextFile(), help="The key that logs in to a server."),
    click.option("--host-key", type=inputs.TextFile(), help="A server's public host key."),
    click.option("--monitor", "monitors", multiple=True, help="One of Ceph's, by its address. Repeatable."),
    click.option("--username", help="The Ceph user."),
    click.option("--key", type=inputs.TextFile(), help="Its key, as ceph auth get-key prints it."),
    click.option("--filesystem", help="The CephFS for file volumes."),
    click.option("--pool", help="The RBD pool for block volumes."),
    inputs.file_option,
)


@storage_backend.command("list")
@shows(table("name driver is_default total_gib promised_gib used_gib warning last_error"))
def list_() -> Any:
    """List the storage backends, with how full each is."""
    return api().every(path("storage-backends"))


@storage_backend.command()
@named
@shows()
def show(backend: str) -> Any:
    """Show a storage backend."""
    return api().get(path("storage-backends", backend))


@storage_backend.command()
@click.argument("name", required=False)
@click.option("--driver", type=click.Choice(["server", "ceph"]))
@changeable
@shows()
def add(key: str | None, **options: Any) -> Any:
    """Register a storage server or a Ceph cluster. It is used once it has answered."""
    return api().call("POST", path("storage-backends"), inputs.body(key=key and key.strip(), **options))


@storage_backend.command()
@named
@changeable
@shows()
def update(backend: str, key: str | None, **options: Any) -> Any:
    """Change a storage backend."""
    return api().call("PATCH", path("storage-backends", backend), inputs.changes(key=key and key.strip(), **options))


@storage_backend.command()
@named
@inputs.yes_option
def remove(backend: str, yes: bool) -> None:
    """Remove a storage backend that holds no volume."""
    target = path("storage-backends", backend)
    inputs.remove(target, f"the storage backend {api().get(target)['name']}", yes)
