"""`dcs cluster`."""

import re
import shlex
from typing import Any

import click

from . import ssh, ssh_config
from .cluster_console import console_log
from .cluster_end import end_from, end_options, extend, tell_of_end, wait_option, warn_of_near_ends
from .kit.connection import Json, api, path
from .kit.inputs import KeysFile, TextFile, body, changes, file_option, period_options, switch, template_inputs
from .kit.names import CLUSTER, MEMBER, PROFILE, TEMPLATE, TENANT, VOLUME, cluster_id, find_cluster, in_cluster
from .kit.output import Output, details, say, shows, standing, table, verbatim, with_output
from .kit.slow import Request, slow

cluster = click.Group("cluster", commands=[ssh.ssh, ssh.cp, ssh_config.ssh_config, ssh.forward, extend])
cluster.add_command(console_log)
named = click.argument("cluster", type=CLUSTER)
node_argument = click.argument("node", type=MEMBER, required=False)
version_option = click.option("--image-version", help="By default the STABLE one.")
script_option = click.option("--init-script", type=TextFile(), help="Runs as root on every node.")
drain_option = click.option("--drain-timeout-seconds", type=int, help="How long jobs on leaving nodes may run on.")
protection_option = switch("deletion-protection", "Refuse to delete and to shrink it.")
repair_option = switch("auto-repair", "Replace faulty nodes without being asked.")


def _group(text: str) -> Json:
    found = re.fullmatch(r"(?:([^=]+)=)?([^=:]+):(\d+)(?:@(.+))?", text)
    if not found:
        raise click.BadParameter(
            f"{text!r} must be like gpu-l40s:8, or train=gpu-l40s:8@1.2", param_hint="--node-group"
        )
    return body(name=found[1], profile=found[2], node_count=int(found[3]), image_version=found[4])


def _attachment(text: str) -> Json:
    found = re.fullmatch(r"([^:]+):([^:]+)(:ro)?", text)
    if not found:
        raise click.BadParameter(f"{text!r} must be like datasets:/data, or datasets:/data:ro", param_hint="--volume")
    return {"volume": found[1], "path": found[2], "read_only": bool(found[3])}


def _how_to_log_in(answer: Json) -> None:
    if answer["cluster"]["state"].startswith("READY"):
        say(f"Log in with: dcs cluster ssh {shlex.quote(answer['cluster']['name'])}")
        tell_of_end(answer["cluster"])


def _held(cluster: Json) -> str:
    held, asked = cluster["held_node_count"], cluster["node_count"]
    return str(asked) if held == asked else f"{held}/{asked}"


def _list_view(clusters: list[Json]) -> None:
    rows = [one | {"state": standing(one), "nodes": _held(one)} for one in clusters]
    empty = "There are none. `dcs cluster create` makes one."
    table("name state tenant nodes profiles created_at ends_at id", empty, profiles="node_groups[].profile")(rows)
    warn_of_near_ends(clusters)


def _show_view(found: Json) -> None:
    details(found | {"state": standing(found)})
    warn_of_near_ends([found])


@cluster.command("list")
@click.option("--tenant", type=TENANT)
@click.option("--state", type=str.upper, metavar="STATE")
@click.option("--all", "everything", is_flag=True, help="The deleted ones too.")
@shows(_list_view)
def list_(tenant: str | None, state: str | None, everything: bool) -> Any:
    """List clusters, newest first."""
    return api().every(
        path("clusters"), tenant_id=TENANT.id(tenant), state=state, deleted=None if everything or state else False
    )


@cluster.command()
@named
@shows(_show_view)
def show(cluster: str) -> Any:
    """Show a cluster."""
    return find_cluster(cluster)


@cluster.command()
@click.argument("name", required=False)
@click.option("--profile", type=PROFILE)
@click.option("--node-count", "-n", type=int)
@version_option
@click.option(
    "--node-group",
    "node_groups",
    multiple=True,
    metavar="[NAME=]PROFILE:COUNT[@VERSION]",
    help="In place of the three above. Repeatable.",
)
@click.option("--failure-policy", type=click.Choice(["fail_fast", "best_effort"]))
@click.option("--min-nodes", type=int, help="The fewest that best_effort accepts.")
@click.option("--shared-storage-quota-gib", type=int)
@click.option(
    "--storage", type=click.Choice(["volumes", "head_node"]), help="By default volumes, if the site has them."
)
@click.option("--shared-volume", type=VOLUME, help="A file volume that exists, for /shared and the homes.")
@click.option("--volume", "volumes", multiple=True, metavar="VOLUME:PATH[:ro]", help="A file volume. Repeatable.")
@switch("logins", "Give each person an account of their own.")
@script_option
@click.option("--ssh-key", "ssh_keys", type=KeysFile(), multiple=True, help="Repeatable. By default your saved keys.")
@click.option("--tenant", type=TENANT, help="Needed if you have several.")
@protection_option
@repair_option
@end_options
@wait_option
@click.option("--scheduler", type=TEMPLATE, help="A template, or none. By default slurm.")
@click.option(
    "--scheduler-input", "scheduler_inputs", multiple=True, metavar="NAME=VALUE", help="Secrets go in --file."
)
@file_option
@slow(view=_how_to_log_in)
def create(scheduler_inputs: tuple[str, ...], hours: float | None, **options: Any) -> Request:
    """Create a cluster.

    \b
    dcs cluster create training-1 --profile gpu-l40s --node-count 2
    dcs cluster create mixed --node-group cpu:1 --node-group gpu-l40s:8
    """
    options["node_groups"] = list(map(_group, options["node_groups"]))
    options["ends_at"] = end_from(options["ends_at"], hours)
    options["volumes"] = list(map(_attachment, options["volumes"]))
    options["ssh_keys"] = [key for keys in options["ssh_keys"] for key in keys]
    request = body(**options)
    if request.get("tenant"):
        request["tenant"] = TENANT.id(request["tenant"])
    inputs = template_inputs(request.get("scheduler") or "slurm", scheduler_inputs, "--scheduler-input")
    if inputs:
        request["scheduler_inputs"] = (request.get("scheduler_inputs") or {}) | inputs
    return Request("POST", path("clusters"), request)


@cluster.command()
@named
@click.option("--name")
@protection_option
@repair_option
@shows()
def update(cluster: str, **options: Any) -> Any:
    """Rename a cluster, or change its protection or repair."""
    return api().call("PATCH", in_cluster(cluster), changes(**options))


@cluster.command()
@named
@click.option(
    "--volumes",
    type=click.Choice(["recoverable", "keep", "erase"]),
    help="What becomes of those that were made for it. By default they can be recovered for some days.",
)
@slow(destructive=True)
def delete(cluster: str, volumes: str | None) -> Request:
    """Delete a cluster and erase its nodes."""
    found = find_cluster(cluster)
    storage = "" if found.get("storage") == "volumes" else ", with its shared storage"
    warning = f"This deletes the cluster {found['name']} of the tenant {found['tenant']}{storage}."
    target = path("clusters", found["id"])
    return Request("DELETE", target, destroys=warning, version=found["version"], query=body(volumes=volumes))


@cluster.command()
@named
@version_option
@click.option("--rollback", is_flag=True, help="Instead, go back to the image before.")
@click.option("--node-group", help="By default all of them.")
@click.option("--nodes-at-once", type=int, help="By default 2.")
@click.option("--drain-timeout-seconds", type=int, help="For each round. By default jobs run to their end.")
@slow(destructive=True)
def reimage(cluster: str, **options: Any) -> Request:
    """Roll another image through a cluster. `dcs operation cancel` stops it."""
    found = find_cluster(cluster)
    return Request("POST", path("clusters", found["id"], "reimage"), body(**options), version=found["version"])


@cluster.command()
@named
@click.option("--node-count", "-n", type=int, help="How many the group shall have. Idle nodes leave first.")
@click.option("--node-group", help="Needed if there are several.")
@click.option("--remove", "nodes", type=MEMBER, multiple=True, help="A node that shall leave. Repeatable.")
@drain_option
@slow(destructive=True)
def resize(cluster: str, **options: Any) -> Request:
    """Grow or shrink a node group."""
    request = changes(**options)
    warning = None
    found = find_cluster(cluster)
    for group in found["node_groups"]:
        is_meant = options["node_group"] == group["name"] or len(found["node_groups"]) == 1
        if is_meant and request.get("node_count", group["node_count"]) < group["node_count"] - len(options["nodes"]):
            warning = "Idle nodes leave first, so others than those below may go. --remove names them for certain."
    return Request("POST", path("clusters", found["id"], "resize"), request, warning, version=found["version"])


@cluster.command()
@named
@version_option
@script_option
@wait_option
@slow(view=_how_to_log_in)
def retry(cluster: str, **options: Any) -> Request:
    """Form a FAILED cluster again."""
    return Request("POST", in_cluster(cluster, "retry"), body(**options))


@cluster.command()
@named
@shows(lambda answer: verbatim(answer["init_script"] or ""))
def init_script(cluster: str) -> Any:
    """Print a cluster's init script."""
    return api().get(in_cluster(cluster, "init-script"))


@cluster.command()
@named
@slow()
def reconcile(cluster: str) -> Request:
    """Repair what has drifted on the nodes. A dry run reports it."""
    return Request("POST", in_cluster(cluster, "reconcile"))


@cluster.command()
@named
@click.argument("node", type=MEMBER)
@drain_option
@slow(destructive=True)
def replace(cluster: str, node: str, **options: Any) -> Request:
    """Swap a spare in for a node, which is erased and quarantined."""
    return Request("POST", in_cluster(cluster, "nodes", node, "replace"), body(**options))


@cluster.command()
@named
@slow()
def check(cluster: str) -> Request:
    """Run the passive checks now. Faults give the exit code 3."""
    return Request("POST", in_cluster(cluster, "check"))


@cluster.command()
@named
@click.argument("files", type=KeysFile(), nargs=-1, required=True)
@slow(disruptive=True)
def set_keys(cluster: str, files: tuple[list[str], ...]) -> Request:
    """Replace all SSH keys that may log in, colleagues' too. A dry run names those that go."""
    found = find_cluster(cluster)
    request = {"ssh_keys": [key for keys in files for key in keys]}
    return Request("PUT", path("clusters", found["id"], "ssh-keys"), request, version=found["version"])


@cluster.command()
@named
@shows(
    table(
        "hostname name node_group membership is_head is_stopped address ssh_host ssh_port fault"
        " is_in_maintenance window",
        window="maintenance_window.starts_at",
    )
)
def nodes(cluster: str) -> Any:
    """List a cluster's nodes."""
    return api().every(in_cluster(cluster, "nodes"))


@cluster.command()
@named
@shows(table("volume kind size_gib purpose path node read_only state", "It has none."))
def volumes(cluster: str) -> Any:
    """List a cluster's volumes."""
    return api().every(in_cluster(cluster, "volumes"))


@cluster.command()
@named
@shows(table("login uid person has_sudo ssh_key_count", "It has only its shared user."))
def logins(cluster: str) -> Any:
    """List the people who have an account on a cluster."""
    return api().every(in_cluster(cluster, "logins"))


@cluster.command()
@named
@period_options
@shows(table("login job_count node_hours gpu_hours", "No job has run in that time."))
def usage(cluster: str, **period: Any) -> Any:
    """Show the node-hours and GPU-hours of each person's jobs."""
    return api().get(in_cluster(cluster, "usage"), **period)


@cluster.command()
@named
@shows(table("hostname name began_at ended_at outcome lost_node_hours cause", "It has had none."))
def faults(cluster: str) -> Any:
    """List the faults of a cluster's nodes, with the node-hours lost to each."""
    return api().every(path("clusters", cluster_id(cluster), "faults"))


@cluster.command()
@named
@shows(table("hostname name power_state intended_power_state power_watts inlet_celsius"))
def power(cluster: str) -> Any:
    """Read each node's power, power draw and temperature from its BMC."""
    return api().get(in_cluster(cluster, "power"))


def _power(cluster: str, node: str | None, **request: Any) -> Request:
    return Request("POST", in_cluster(cluster, *(("nodes", node) if node else ()), "power"), body(**request))


@cluster.command()
@named
@node_argument
@slow()
def start(cluster: str, node: str | None) -> Request:
    """Start a cluster, or one of its nodes."""
    return _power(cluster, node, action="start")


@cluster.command()
@named
@node_argument
@slow(disruptive=True)
def stop(cluster: str, node: str | None) -> Request:
    """Stop a cluster, or one of its nodes. Jobs that run there end."""
    return _power(cluster, node, action="stop")


@cluster.command()
@named
@node_argument
@click.option("--drain", is_flag=True, help="Let its jobs end first. Without it they end at once.")
@click.option("--drain-timeout-seconds", type=int, help="How long they may run on; by default 900.")
@slow(disruptive=True)
def reboot(cluster: str, node: str | None, drain: bool, drain_timeout_seconds: int | None) -> Request:
    """Reboot a cluster, or one of its nodes."""
    return _power(cluster, node, action="reboot", drain=drain or None, drain_timeout_seconds=drain_timeout_seconds)


def _isolation_view(isolation: Json) -> None:
    click.echo(f"Isolation: {isolation['level']}")
    rows = [
        port | {"hostname": node["hostname"], "pkey": port["pkey"] and hex(port["pkey"])}
        for node in isolation["nodes"]
        for port in node["ports"]
    ]
    columns = "hostname nic purpose switch port status vlan_id pkey is_filtered read_at restored_at"
    table(columns, "No port is read back from a switch.")(rows)


@cluster.command()
@named
@shows(_isolation_view)
def isolation(cluster: str) -> Any:
    """Show each port's segment as its switch read it back, and when."""
    return api().get(in_cluster(cluster, "isolation"))


@cluster.command()
@named
@with_output
def report(cluster: str, output: Output) -> None:
    """Show each node's checks and ports, and the erases before and after its use."""
    answer = api().get(path("clusters", cluster_id(cluster), "report"))
    rows = [
        node | result | {"stage": stage, "check": name, "run": run["id"]}
        for node in answer["nodes"]
        for stage in ("acceptance", "health")
        if (run := node[stage])
        for name, result in run["checks"].items()
    ]

    def view(_: Json) -> None:
        before = {"erased_at": "erasure.created_at", "erased_by": "erasure.erased_by", "disks": "erasure.disks"}
        table("hostname name erased_at erased_by disks fault", **before)(answer["nodes"])
        gone = [node for node in answer["nodes"] + answer["former_nodes"] if not node["is_current"]]
        if gone:
            click.echo()
            after = {column: f"release_{field}" for column, field in before.items()}
            after["after_release"] = "release_erasure_state"
            table("hostname name after_release erased_at erased_by disks", **after)(gone)
        click.echo()
        table("hostname stage check verdict required run findings", "No checks have run.")(rows)
        if answer.get("volumes"):
            click.echo("\nThe data on a volume exists until the volume is DELETED.")
            table("name size_gib state erase_at erased_at id")(answer["volumes"])
        if answer.get("isolation", {}).get("nodes"):
            click.echo()
            _isolation_view(answer["isolation"])

    output.show(answer, view)
