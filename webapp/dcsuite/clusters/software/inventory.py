"""A cluster as the playbooks want it: the same variables and key files as in a static inventory."""

from dataclasses import asdict
from secrets import token_hex
from typing import Any

from ansible_collections.dcsuite.metal.plugins.module_utils import keys

from ...core import secrets, site
from ...core.database import db
from ...core.errors import DcsError
from ...fleet.driver import NetworkPlace
from ...fleet.drivers import fleet
from ...operations.failures import CANCELLED
from ...operations.runner import Run
from ..lifecycle import DELETED, DELETING, FAILED
from ..models import Cluster, Member

NODE_SECONDS = 1800
ADMIN_KEY = "admin"
ALARM_TOKEN = "alarm"  # with it a node can ask for its own checks, and do nothing else
_KEY_MAKERS = {
    ADMIN_KEY: keys.new_ssh_key,
    "user": keys.new_ssh_key,
    "munge": keys.new_munge_key,
    ALARM_TOKEN: lambda: token_hex(16),
}


def keep_init_script(cluster: Cluster, script: str | None) -> None:
    """Store it encrypted, since scripts often hold tokens, and apart from the keys, which go when a create fails."""
    secrets.forget(f"{cluster.id}/request")
    if script and script.strip():
        secrets.put(f"{cluster.id}/request", "init_script", script)


def init_script(cluster: Cluster) -> str | None:
    return secrets.get_named(f"{cluster.id}/request", ["init_script"]).get("init_script")


def host_key_name(machine_name: str) -> str:
    return f"hosts/{machine_name}"


def cluster_keys(cluster: Cluster) -> dict[str, str]:
    """Return the keys that all members share. They are made at the first call, so a repeated step finds the same."""
    found = secrets.get_named(cluster.id, _KEY_MAKERS)
    if found.keys() == _KEY_MAKERS.keys():
        return found
    with db.atomic():
        if cluster.fresh().state in (FAILED, DELETING, DELETED):  # its keys have been removed, and must stay so
            raise DcsError(CANCELLED)
        return {name: secrets.get_or_make(cluster.id, name, make) for name, make in _KEY_MAKERS.items()}


def place_of(cluster: Cluster, member: Member) -> NetworkPlace:
    return NetworkPlace(
        cluster_id=cluster.id,
        cluster_tenant_id=cluster.tenant_id,
        cluster_subnet=str(cluster.subnet),
        cluster_vlan_id=cluster.vlan_id,
        cluster_mtu=cluster.mtu,
        node_hostname=member.hostname,
        node_address=member.address,
        node_group=member.group.name,
    )


def cluster_run(playbook: str, cluster: Cluster, members: list[Member], **variables: Any) -> Run:
    """Describe a run against some of the cluster's own nodes. It is confined, and carries no BMC credentials."""
    names = [member.name for member in members]
    machines = fleet().host_variables(cluster.id, names)
    key_files = cluster_keys(cluster) | secrets.get_named(cluster.id, list(map(host_key_name, names)))
    return Run(
        playbook,
        NODE_SECONDS,
        hosts={member.name: machines[member.name] | asdict(place_of(cluster, member)) for member in members},
        variables={
            "dcs_boot_timeout_seconds": site.settings.boot_timeout_seconds,
            "cluster_has_slurm": cluster.slurm is not None,
            "cluster_user": cluster.ssh_user,
            "cluster_ssh_keys": cluster.ssh_keys,
            "cluster_mtu": cluster.mtu,
            **variables,
        },
        head=next((member.name for member in members if member.is_head), None),
        state_files={f"clusters/{cluster.id}/{name}": key for name, key in key_files.items()},
        is_confined=True,
    )
