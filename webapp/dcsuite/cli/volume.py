"""`dcs volume` and `dcs snapshot`."""

from typing import Any

import click

from .kit.connection import Json, api, path
from .kit.inputs import body
from .kit.names import CLUSTER, TENANT, VOLUME, Kind, in_cluster
from .kit.output import details, shows, table
from .kit.slow import Request, slow

volume = click.Group("volume")
snapshot = click.Group("snapshot")
named = click.argument("volume", type=VOLUME)
size_option = click.option("--size-gib", type=int, required=True)


def _of(volume: str, *parts: str) -> str:
    return path("volumes", VOLUME.id(volume), *parts)


SNAPSHOT = Kind("snapshot", lambda params: api().every(_of(params["volume"], "snapshots")) if params["volume"] else [])
snapshot_argument = click.argument("snapshot", type=SNAPSHOT)


def _read_again(answer: Json) -> Json:
    return {"volume": api().get(path("volumes", answer["volume"]["id"]))}


def _summary(answer: Json) -> None:
    details(
        {"volume": f"{answer['volume']['name']} {answer['volume']['id']}", "size_gib": answer["volume"]["size_gib"]}
    )


@volume.command("list")
@click.option("--tenant", type=TENANT)
@click.option("--all", "everything", is_flag=True, help="The deleted ones too.")
@shows(
    table(
        "name kind size_gib state tenant_name clusters erase_at id",
        "There are none. `dcs volume create` makes one.",
        clusters="attachments[].cluster",
    )
)
def list_(tenant: str | None, everything: bool) -> Any:
    """List volumes, newest first."""
    return api().every(path("volumes"), tenant_id=TENANT.id(tenant), deleted=everything or None)


@volume.command()
@named
@shows()
def show(volume: str) -> Any:
    """Show a volume."""
    return api().get(_of(volume))


@volume.command()
@click.argument("name")
@size_option
@click.option("--kind", type=click.Choice(["file", "block"]), help="By default file, which every node mounts.")
@click.option("--tenant", type=TENANT, help="Needed if you have several.")
@slow(view=_summary)
def create(tenant: str | None, **options: Any) -> Request:
    """Create a volume."""
    return Request("POST", path("volumes"), body(tenant=TENANT.id(tenant), **options), outcome=_read_again)


@volume.command()
@named
@size_option
@slow(view=_summary)
def grow(volume: str, size_gib: int) -> Request:
    """Make a volume larger, also while it is attached. It never shrinks."""
    return Request("POST", _of(volume, "grow"), {"size_gib": size_gib}, outcome=_read_again)


@volume.command()
@named
@click.argument("cluster", type=CLUSTER)
@click.option("--path", "mount_path", help="Where it is mounted. A block volume without one is only a device.")
@click.option("--node", help="The one node that gets a block volume.")
@click.option("--read-only", is_flag=True)
@slow()
def attach(volume: str, cluster: str, mount_path: str | None, **options: Any) -> Request:
    """Attach a volume to a running cluster.

    \b
    dcs volume attach datasets training-1 --path /data --read-only
    dcs volume attach database training-1 --path /db --node cpu-1
    """
    return Request("POST", in_cluster(cluster, "volumes"), body(volume=VOLUME.id(volume), path=mount_path, **options))


@volume.command()
@named
@click.argument("cluster", type=CLUSTER)
@click.option("--force", is_flag=True, help="Shut the nodes out, even if they use it or do not answer.")
@slow(disruptive=True)
def detach(volume: str, cluster: str, force: bool) -> Request:
    """Detach a volume from a cluster. Its data stays."""
    target = in_cluster(cluster, "volumes", VOLUME.id(volume))
    return Request("DELETE", target, query={"force": True} if force else {})


@volume.command()
@named
@shows()
def recover(volume: str) -> Any:
    """Keep a volume of a deleted cluster, which would else be erased."""
    return api().call("POST", _of(volume, "recover"))


@volume.command()
@named
@slow(destructive=True)
def delete(volume: str) -> Request:
    """Erase a volume that is not attached, with its snapshots."""
    return Request("DELETE", _of(volume), outcome=_read_again)


@snapshot.command("list")
@named
@shows(table("name state size_gib created_at id"))
def list_snapshots(volume: str) -> Any:
    """List a volume's snapshots."""
    return api().every(_of(volume, "snapshots"))


@snapshot.command("create")
@named
@click.argument("name")
@slow()
def create_snapshot(volume: str, name: str) -> Request:
    """Take a snapshot. It counts against the quota with its volume's size."""
    return Request("POST", _of(volume, "snapshots"), {"name": name})


@snapshot.command()
@named
@snapshot_argument
@click.argument("new_volume")
@slow(view=_summary)
def restore(volume: str, snapshot: str, new_volume: str) -> Request:
    """Restore a snapshot as a new volume."""
    return Request("POST", _of(volume, "snapshots", snapshot, "restore"), {"name": new_volume}, outcome=_read_again)


@snapshot.command("delete")
@named
@snapshot_argument
@slow(destructive=True)
def delete_snapshot(volume: str, snapshot: str) -> Request:
    """Delete a snapshot."""
    return Request("DELETE", _of(volume, "snapshots", snapshot), destroys=f"This deletes the snapshot {snapshot}.")
