"""`dcs cluster ssh-config`, for programs that start ssh themselves, such as rsync, git and editors."""

import re
from pathlib import Path

import click

from .kit.connection import Json, api, login_file, path
from .kit.exits import Failure
from .kit.names import CLUSTER, find_cluster
from .ssh import identity_option, shared_option, with_user

_PLAIN_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]*")
_PLAIN_VALUE = re.compile(r"[A-Za-z0-9_:][A-Za-z0-9_.:-]*")


def _quoted(file: Path) -> str:
    return '"' + str(file).replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'


def _plain(value: object) -> str:
    """Refuse what ssh would read as more than one value, since its settings can start programs."""
    if not _PLAIN_VALUE.fullmatch(str(value)):
        raise Failure(f"{value!r} cannot stand in an SSH configuration")
    return str(value)


def _entry(cluster: Json, node: Json, known_hosts: Path, identity: str | None) -> str:
    name = cluster["name"] if _PLAIN_NAME.fullmatch(cluster["name"]) else _plain(cluster["id"])
    aliases = [name] if node["is_head"] else []
    aliases.append(f"{_plain(node['hostname'])}.{name}")
    settings = {
        "HostName": _plain(node["ssh_host"]),
        "Port": _plain(node["ssh_port"]),
        "User": _plain(cluster["ssh_user"]),
        "HostKeyAlias": _plain(node["hostname"]),
        "UserKnownHostsFile": _quoted(known_hosts),
        "StrictHostKeyChecking": "yes",
        "UpdateHostKeys": "no",
    }
    if identity:
        settings |= {"IdentityFile": _quoted(Path(identity).resolve()), "IdentitiesOnly": "yes"}
    return f"Host {' '.join(aliases)}\n" + "".join(f"  {key} {value}\n" for key, value in settings.items())


@click.command("ssh-config")
@click.argument("cluster", type=CLUSTER)
@identity_option
@shared_option
def ssh_config(cluster: str, identity: str | None, shared_user: bool) -> None:
    """Print entries for ~/.ssh/config, and store the nodes' host keys for them.

    The head node gets the cluster's name, and each node HOSTNAME.CLUSTER. Run it again when the nodes change.

    \b
    dcs cluster ssh-config training-1 > ~/.ssh/training-1.conf
    ssh -F ~/.ssh/training-1.conf training-1
    """
    found = with_user(find_cluster(cluster), shared_user)
    nodes = [node for node in api().every(path("clusters", found["id"], "nodes")) if node["host_public_key"]]
    if not nodes:
        raise Failure(f"the cluster is {found['state']}, and has no node to log in to")
    known_hosts = login_file().parent.resolve() / f"{_plain(found['id'])}.known_hosts"
    entries = [_entry(found, node, known_hosts, identity) for node in nodes]
    known_hosts.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    known_hosts.write_text("".join(f"{node['hostname']} {node['host_public_key'].strip()}\n" for node in nodes))
    click.echo("\n".join(entries), nl=False)
