"""The phases that only log in to a cluster's node, by name. What each writes is declared in its role's vars."""

import json
from collections.abc import Callable

from ...module_utils.checks.merging import merged_checks
from ...module_utils.checks.verdicts import PASSIVE
from ...module_utils.errors import MetalError
from .. import checking
from ..hosts.host import Host, Json
from ..hosts.login import NoAnswer, await_answer

_OUT_OF_TIME = 124
_MAX_SAID = 20
_STORAGE_INPUTS = (
    "storage_is_server",
    "storage_is_a_volume",
    "storage_server_address",
    "storage_owner",
    "storage_mounts",
    "__storage_has_scratch",
)


def await_node(host: Host) -> None:
    """A playbook says how long a node that is starting may take. A role alone does not wait."""
    seconds = int(host.value("__login_timeout_seconds", 0))
    host.begin("Wait for the host to answer")
    try:
        await_answer(host.link.connection, "the node", "true", seconds)
    except NoAnswer as silence:
        raise silence.as_timeout("the node", seconds) from None


def set_up_network(host: Host) -> None:
    host.begin("Set up the cluster network, host names and firewall")
    host.work_out_once("network_mac", "network_address", "network_vlan_id", "network_mtu")
    host.work_out_once("__network_kind", "__network_nic_file")
    config = host.value("__network_config")
    config["files"] += host.shared_value("__network_shared_files", ["network_openings"])
    host.run_module("node_config", **config)


def set_up_rails(host: Host) -> None:
    host.work_out_once("fabric_rails")
    rails = host.value("fabric_rails")
    if not rails:
        return
    guids = [rail["guid"] for rail in rails if rail.get("guid")]
    if guids:
        host.begin("Find the rails that are known by a GUID")
        host.define(__fabric_found=host.run_module("rail_info", guids=guids))
    host.begin("Set up the rails")
    host.work_out_once("__fabric_located")
    host.define(__fabric_member_addresses=host.shared_value("__fabric_member_addresses"))
    config = host.value("__fabric_config")
    config["files"] += host.value("__fabric_link_files") + host.shared_value("__fabric_shared_files")
    host.run_module("node_config", **config)


def set_up_access(host: Host) -> None:
    host.begin("Set up the login user and SSH between nodes")
    inputs = ["access_user", "access_uid", "access_ssh_keys"]
    host.run_module("node_config", **host.shared_value("__access_config", inputs))


def replace_keys(host: Host) -> None:
    host.begin("Replace the user's keys")
    file = host.shared_value("__access_keys_file", ["access_user", "access_ssh_keys"])
    host.run_module("node_config", name="keys", files=[file])


def _mount_storage(host: Host, title: str) -> None:
    scratch: Json = {}
    if host.flag("storage_local_scratch"):
        host.begin("Stripe the spare disks")
        scratch = host.run_module("scratch_volume")
    host.define(__storage_has_scratch=bool(scratch.get("ready")))
    host.begin(title)
    host.run_module("node_config", **host.shared_value("__storage_config", _STORAGE_INPUTS))


def serve_storage(host: Host) -> None:
    host.begin("Make a filesystem as large as the quota")
    host.run_module(
        "shared_volume",
        size_gib=host.value("storage_quota_gib"),
        label="dcs-shared",
        directories=[".home"] if host.flag("storage_shared_homes") else [],
    )
    _mount_storage(host, "Export the shared storage, and mount scratch and external storage")


def mount_storage(host: Host) -> None:
    _mount_storage(host, "Mount shared, scratch and external storage")


def attach_volumes(host: Host) -> None:
    host.begin("Attach the volumes")
    config = host.shared_value("__volumes_config")
    listed = {
        "path": "/etc/dcsuite/volumes.json",
        "content": json.dumps(host.value("volumes_attached")),
        "mode": "0600",
    }
    host.run_module("node_config", **config | {"files": [*config["files"], listed]})


def set_up_logins(host: Host) -> None:
    host.begin("Let people log in, and go to the nodes of their jobs")
    host.run_module("node_config", **host.shared_value("__people_config", ["__people_is_worker"]))


def write_people(host: Host) -> None:
    host.begin("Write the people's accounts")
    result = host.run_module(
        "node_people",
        people=host.shared_value("people_accounts"),
        as_of=host.value("people_as_of", None),
        shared_user=host.value("people_shared_user"),
        is_head=host.flag("people_is_head"),
    )
    for problem in result.get("left_out", [])[:_MAX_SAID]:
        host.say(str(problem))


def hold_nodes(host: Host) -> None:
    host.begin("Open the nodes that have passed their checks to jobs")
    host.run_module("slurm_hold", nodes=host.value("hold_nodes", []), user=host.value("__user"))


def make_way_for_maintenance(host: Host) -> None:
    host.begin("Reserve the nodes for the time of each window")
    host.run_module("slurm_maintenance", windows=host.value("maintenance_windows", []))
    host.begin("Drain the nodes whose window is open, and resume the others")
    drain = {"nodes": host.value("maintenance_drained_nodes", []), "reason": "planned maintenance"}
    host.run_module("slurm_drain", **drain, end_jobs_on=host.value("maintenance_ends_jobs_on", []))
    result = host.run_module("slurm_drain", **drain)  # a node counts as busy until the look after its drain
    host.report({"busy": list(map(str, result["busy"]))})


def remove_slurm(host: Host) -> None:
    host.begin("Stop Slurm")
    host.run_module("node_config", **host.shared_value("__slurm_removal"))


def await_slurm(host: Host) -> None:
    host.begin("Wait for the shared storage and Slurm")
    host.run_module("node_config", **host.value("__slurm_waiting"))
    host.changed = False


def run_init_script(host: Host) -> None:
    host.begin("Run the init script")
    result = host.run_module(
        "init_script",
        script=host.value("cluster_init_script"),
        timeout_seconds=host.value("cluster_init_script_timeout_seconds", 3600),
    )
    output = str(result["output"])
    host.report({"output": output})
    if result["status"] != 0:
        host.begin("Require the init script to succeed")
        how = "ran out of time" if result["status"] == _OUT_OF_TIME else f"exited with {result['status']}"
        raise MetalError(f"it {how}: {' '.join(output.splitlines()[-3:])}")


def check_passively(host: Host) -> None:
    host.begin("Check the node")
    wanted = checking.Wanted.of(host)
    found = checking.check_alone(host, wanted, PASSIVE, peers=[])
    host.report({"checks": merged_checks([found["checks"]], wanted.required_checks)})


_ALL: list[Callable[[Host], None]] = [
    await_node,
    set_up_network,
    set_up_rails,
    set_up_access,
    replace_keys,
    serve_storage,
    mount_storage,
    attach_volumes,
    set_up_logins,
    write_people,
    hold_nodes,
    make_way_for_maintenance,
    remove_slurm,
    await_slurm,
    run_init_script,
    check_passively,
]
PHASES = {phase.__name__: phase for phase in _ALL}
