"""`dcs cluster ssh`, `cp` and `forward`, which trust only the host key that the control plane installed."""

import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import click

from ansible_collections.dcsuite.metal.plugins.module_utils.ssh import pinned_options

from .kit.connection import Json, api, path
from .kit.exits import Failure
from .kit.names import CLUSTER, MEMBER, STACK, find_cluster
from .kit.text import plain

identity_option = click.option("--identity", "-i", type=click.Path(exists=True, dir_okay=False), help="Your SSH key.")
shared_option = click.option("--shared-user", is_flag=True, help="Log in as the shared user, and not as yourself.")


def with_user(cluster: Json, shared_user: bool) -> Json:
    """Return the cluster with the user to log in as: your own account, if it has one for you."""
    return cluster if shared_user else cluster | {"ssh_user": cluster.get("login") or cluster["ssh_user"]}


def _reachable(cluster: Json, name: str | None = None) -> Json:
    """Return the node of this name, or else the head node."""
    node = MEMBER.find(name, cluster=cluster["id"]) if name else cluster["head"]
    if not (node and node["host_public_key"]):
        raise Failure(f"the cluster is {cluster['state']}, and has no node to log in to")
    if node["is_stopped"]:
        raise Failure(f"{node['hostname']} is stopped; `dcs cluster start` starts it")
    return dict(node)


def _run_pinned(program: str, node: Json, identity: str | None, options: list[str], arguments: list[str]) -> int:
    """Run ssh or scp, and return its exit code as a shell would."""
    # Of two values ssh takes the first. A shared connection would skip the check of the host key.
    options = [*options, "-oControlPath=none", *(["-i", identity] if identity else ["-oIdentitiesOnly=no"])]
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it ends with us
    try:
        with tempfile.TemporaryDirectory() as directory:
            options += pinned_options(Path(directory, "known_hosts"), node["host_public_key"])
            code = subprocess.run([program, *options, *arguments]).returncode
    finally:
        signal.signal(signal.SIGTERM, before)
    return 128 - code if code < 0 else code


def _ssh(cluster: Json, node: Json, identity: str | None, options: list[str], *command: str) -> int:
    login = ["-p", str(node["ssh_port"]), "-l", cluster["ssh_user"], "--", node["ssh_host"]]
    return _run_pinned("ssh", node, identity, options, [*login, *command])


def _cluster_in(place: str) -> str | None:
    """As for scp, a colon before the first slash marks a place as remote."""
    name, colon, _ = place.partition(":")
    return name if colon and name and "/" not in name else None


@click.command()
@click.argument("cluster", type=CLUSTER)
@click.argument("command", nargs=-1)
@click.option("--node", type=MEMBER, help="By default the head node.")
@click.option("--tty", is_flag=True, help="Give the command a terminal.")
@identity_option
@shared_option
def ssh(
    cluster: str, command: tuple[str, ...], node: str | None, tty: bool, identity: str | None, shared_user: bool
) -> None:
    """Log in to a node, or run a command there. The exit code is ssh's.

    \b
    dcs cluster ssh training-1
    dcs cluster ssh training-1 --node gpu-2 -- nvidia-smi -L
    """
    found = with_user(find_cluster(cluster), shared_user)
    sys.exit(_ssh(found, _reachable(found, node), identity, ["-t"] if tty else [], *command))


@click.command()
@click.argument("sources", nargs=-1, required=True)
@click.argument("destination")
@click.option("--node", help="By default the head node.")
@identity_option
@shared_option
def cp(sources: tuple[str, ...], destination: str, node: str | None, identity: str | None, shared_user: bool) -> None:
    """Copy files and directories to a cluster or from it. The exit code is scp's.

    Write CLUSTER:PATH for the cluster's side. A relative path there starts in the home directory.

    \b
    dcs cluster cp src train.sh training-1:
    dcs cluster cp training-1:/shared/model.pt .
    """
    of_sources = set(map(_cluster_in, sources))
    of_destination = _cluster_in(destination)
    if len(of_sources) > 1 or (None in of_sources) == (of_destination is None):
        raise click.UsageError("write CLUSTER:PATH either for the destination, or for all sources with one cluster")
    found = with_user(find_cluster(of_destination or str(of_sources.pop())), shared_user)
    member = _reachable(found, node)
    host = f"{found['ssh_user']}@[{member['ssh_host']}]"
    places = [f"{host}:{one.partition(':')[2]}" if _cluster_in(one) else one for one in (*sources, destination)]
    sys.exit(_run_pinned("scp", member, identity, [], ["-r", "-p", "-P", str(member["ssh_port"]), "--", *places]))


@click.command()
@click.argument("cluster", type=CLUSTER)
@click.argument("template", type=STACK, required=False)
@click.option("--local-port", type=click.IntRange(1, 65535), help="For a single port. By default the template's own.")
@identity_option
@shared_option
def forward(
    cluster: str, template: str | None, local_port: int | None, identity: str | None, shared_user: bool
) -> None:
    """Bring the ports of a cluster's templates to this computer, over SSH, until Ctrl-C."""
    found = with_user(find_cluster(cluster), shared_user)
    stacks = [one for one in api().every(path("clusters", found["id"], "stacks")) if template in (None, one["name"])]
    ports = [(stack, port["port"]) for stack in stacks for port in stack["ports"].values()]
    if not ports:
        raise Failure(f"the cluster has no template {f'{template} ' * bool(template)}with a port")
    if local_port and len(ports) > 1:
        raise click.UsageError("--local-port is for one port; name the template")
    options = ["-N", "-oExitOnForwardFailure=yes"]
    for stack, port in ports:
        url = str((stack["outputs"] or {}).get("url", "")).replace(f":{port}", f":{local_port or port}", 1)
        click.echo(plain(f"{stack['name']}: {url or f'127.0.0.1:{local_port or port}'}"))
        options += ["-L", f"127.0.0.1:{local_port or port}:127.0.0.1:{port}"]
    with suppress(KeyboardInterrupt):
        sys.exit(_ssh(found, _reachable(found), identity, options))
