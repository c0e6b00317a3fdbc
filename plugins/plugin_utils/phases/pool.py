"""Phases by which a machine enters and leaves the pool: the guards, the erase and the validation."""

import json

from ...module_utils import baselines, disks, profiles
from ...module_utils.errors import MetalError
from ..hosts.failure import HostFailure
from ..reports import Cause
from .journey import Arrived, Journey


def _require_no_cluster(journey: Journey, but: str | None = None) -> None:
    cluster = journey.record["cluster"]
    if cluster not in (None, but):
        raise MetalError(f"The cluster {cluster} has this machine. Release it first.")


def _require_cold(journey: Journey, otherwise: str) -> None:
    journey.host.begin("Require that it is still powered off")
    with journey.bmc() as bmc:
        status = bmc.status()
    if status["power_state"] != "Off":
        raise HostFailure(Cause.FOUND_RUNNING, otherwise)
    journey.last_reset_time = status["last_reset_time"]
    known = journey.host.value("machine_last_reset_time", None)
    if known and journey.last_reset_time != known:
        raise HostFailure(Cause.HAS_RUN, "its BMC has seen a start that we did not cause")


def require_consent_to_onboard(journey: Journey) -> None:
    _require_no_cluster(journey)
    if not journey.host.flag("sanitize_erase_disks"):
        raise MetalError("Onboarding erases every local disk. Set erase_disks to true to go ahead.")


def require_consent_to_release(journey: Journey) -> None:
    if not journey.record["disks"]:
        raise MetalError("This machine is not onboarded, so its disks are not known.")
    if not journey.host.flag("sanitize_erase_disks"):
        raise MetalError("Releasing erases every local disk. Set erase_disks to true to go ahead.")
    if journey.record["bindings"]:
        raise MetalError("Its ports are still in its cluster's network. Run the detach playbook first.")


def require_idle(journey: Journey) -> None:
    refusal = "This machine is not onboarded, is in a cluster, or is running."
    if not journey.record["disks"] or journey.record["cluster"]:
        raise MetalError(refusal)
    _require_cold(journey, refusal)


def take_for_cluster(journey: Journey) -> None:
    """Record that the cluster has the machine. One that runs the cluster's image already has arrived."""
    cluster_id = journey.host.value("cluster_id")
    _require_no_cluster(journey, but=cluster_id)
    record = journey.record
    if not record["disks"]:
        raise MetalError("This machine is not onboarded. Run the onboard playbook first.")
    if record["provisioned"]:
        raise Arrived
    if record["cluster"] is None:
        if not (record["staged"] or {}).get("is_warm"):
            _require_cold(
                journey, "This idle machine is running, which we did not cause. Find out why, then release it."
            )
        journey.is_newly_taken = True
        if not journey.host.check_mode:
            journey.update_record(cluster=cluster_id)


def validate_hardware(journey: Journey) -> None:
    """Compare the hardware with its profile, and what a tenant must not change with the record."""
    host = journey.host
    host.begin("Read the hardware from the BMC")
    with journey.bmc() as bmc:
        bmc_view = bmc.describe(["firmware", "security", "gpus"])
    host.begin("Read the hardware from the host")
    host_view = host.run_module("hardware_info")["hardware"]
    risks = baselines.warnings(bmc_view)
    if risks:
        host.say(f"Warning: {'; '.join(risks)}")

    journey.found_disks = host_view["disks"]
    journey.baseline = baselines.baseline(bmc_view)
    macs = [host.value("machine_mac"), host.value("machine_cluster_mac", "")]
    profile = host.value("machine_profile", {})
    mismatches = profiles.mismatches(profile, bmc_view, host_view, macs, host.value("machine_rail_guids", []))
    hardware = {"bmc": bmc_view, "host": host_view}
    host.report({"hardware": hardware, "baseline": journey.baseline, "mismatches": mismatches})

    host.begin("Compare the hardware with the profile")
    if mismatches:
        raise HostFailure(Cause.HARDWARE_MISMATCH, f"the hardware does not match the profile: {'; '.join(mismatches)}")
    host.begin("Compare accounts, firmware and Secure Boot with the record")
    drift = baselines.drift(journey.record["baseline"], journey.baseline)
    if drift and not host.flag("accept_drift"):
        text = f"changed since it was recorded: {'; '.join(drift)}. If that was you, accept the drift"
        raise HostFailure(Cause.DRIFT, text)


def require_recorded_disks(journey: Journey) -> None:
    journey.host.begin("Require the recorded disks")
    changes = disks.differences(journey.record["disks"], journey.found_disks)
    if changes:
        text = f"its disks are not those recorded at onboarding: {json.dumps(changes)}"
        raise HostFailure(Cause.HARDWARE_MISMATCH, text)


def erase_disks(journey: Journey) -> None:
    """Erase the disks that the role names, or else those just found, or else the recorded ones."""
    host = journey.host
    if not host.flag("sanitize_erase_disks"):
        raise MetalError("This erases every recorded disk. Set erase_disks to true to go ahead.")
    chosen = host.value("sanitize_disks", None)
    host.begin("Erase the disks and verify it")
    erased = host.run_long_module(
        "disk_erase",
        int(host.value("sanitize_timeout_seconds")),
        disks=(journey.found_disks or journey.record["disks"] or []) if chosen is None else chosen,
        firmware_erase=host.flag("sanitize_firmware_erase"),
        full_read_back=host.flag("sanitize_full_read_back"),
    )["disks"]
    host.report({"erased_disks": erased})
    problems = [f"the disk {disk['serial']} {disk.get('reason')}" for disk in erased if disk["result"] != "erased"]
    if problems or not erased:
        host.begin("Require every disk to be erased")
        raise HostFailure(Cause.ERASE_FAILED, "; ".join(problems) or "no disk is recorded")


def record_onboarding(journey: Journey) -> None:
    journey.update_record(disks=journey.found_disks, baseline=journey.baseline, staged=None)


def record_release(journey: Journey) -> None:
    journey.update_record(cluster=None, provisioned=False, staged=None, baseline=journey.baseline)


def forget_what_is_staged(journey: Journey) -> None:
    journey.update_record(staged=None)
