"""A machine as the playbooks want it: the same variables as in a static inventory."""

from typing import Any

from ansible_collections.dcsuite.metal.plugins.module_utils.machine_fields import FIELDS

from .models import Machine, Profile

Json = dict[str, Any]

_PROFILE_FIELDS = (
    "gpu_model",
    "gpu_count",
    "memory_gib",
    "root_size_gib",
    "local_scratch",
    "firmware_erase",
    "interconnect",
    "fabric",
    "expected",
    "custom_checks",
    "required_checks",
)
_MACHINE_FIELDS = [field.name for field in FIELDS if field.is_host_variable]
_SWITCH_FIELDS = ("mac", "cluster_mac", "rack", "fabric_domain", "switch_ports")


def profile_variables(profile: Profile | None) -> Json:
    return {name: getattr(profile, name) for name in _PROFILE_FIELDS} if profile else {}


def host_variables(machine: Machine) -> Json:
    """Return them without BMC credentials, so that they are fit for a run against a tenant's nodes."""
    return {
        "ansible_host": machine.login_host,
        "ansible_port": machine.ssh_port,
        "machine_profile": profile_variables(machine.profile),
        "machine_leaf": machine.leaf,
        **{f"machine_{name}": getattr(machine, name) for name in _MACHINE_FIELDS},
    }


def switch_variables(machine: Machine) -> Json:
    """Return what the operator's playbooks for switch ports are told of a machine."""
    return {f"machine_{name}": getattr(machine, name) for name in _SWITCH_FIELDS}
