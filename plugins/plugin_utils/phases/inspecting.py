"""Phases that say what a machine is made of, and neither judge nor record it."""

from ...module_utils.errors import MetalError
from .journey import Journey


def require_no_cluster(journey: Journey) -> None:
    """An inspection restarts the machine, which would end a cluster's work."""
    if journey.record["cluster"]:
        raise MetalError(f"The cluster {journey.record['cluster']} has this machine. Release it first.")


def inspect_hardware(journey: Journey) -> None:
    host = journey.host
    host.begin("Read the hardware from the BMC")
    with journey.bmc() as bmc:
        bmc_view = bmc.describe(["firmware", "security"])
    host.begin("Read the hardware from the host")
    host_view = host.run_module("hardware_info")["hardware"]
    host.begin("Listen for the switches")
    wiring = host.run_module("wiring_info", timeout_seconds=int(host.value("dcs_lldp_seconds", 45)))["wiring"]
    host.report({"inspection": {"bmc": bmc_view, "host": host_view, "wiring": wiring}})
