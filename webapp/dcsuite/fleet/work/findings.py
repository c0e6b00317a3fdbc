"""What a playbook's findings mean for a machine's facts."""

from typing import Any

from ansible_collections.dcsuite.metal.plugins.plugin_utils.reports import Findings

from ..isolation import bindings, cabling
from ..lifecycle import Disks
from ..models import Erasure, Machine
from ..standing import FOUND_RUNNING, Standing
from .jobs import place_of
from .models import Work


def record_power(standing: Standing, work: Work, findings: Findings) -> None:
    """Record what a playbook has seen of the power. That counts even if its job has been called off."""
    if findings.get("powered_on"):
        work.has_booted = True
        standing.record_start()
    if findings.get("power_state") == "Off":
        work.last_reset_time = findings.get("last_reset_time")
        standing.record_power_off(work.last_reset_time)
    elif "power_state" in findings:
        standing.record_power(findings["power_state"])
        work.last_reset_time = findings.get("last_reset_time", work.last_reset_time)


def _record_erasure(standing: Standing, work: Work, erased_disks: list[dict[str, Any]]) -> None:
    Erasure.create(machine=standing.machine.id, operation_id=work.operation_id, disks=erased_disks)
    if standing.node:
        standing.node.attachment = None  # it has left its cluster's system for good
        if erased_disks and all(disk["result"] == "erased" for disk in erased_disks):
            standing.mark_erased()


def record(standing: Standing, work: Work, findings: Findings) -> None:
    was_running = findings.get("switched") and findings.get("power_state") == "Off"
    is_a_strangers_start = was_running and not standing.machine.is_started_by_us
    record_power(standing, work, findings)
    if findings.get("power_state") == "Off":  # Called-off work does not get here, since it may have started it again.
        standing.end_allocation_if_released()
    if is_a_strangers_start and standing.node and standing.node.disks != Disks.DIRTY:
        standing.leave_to_an_operator(FOUND_RUNNING)
    if "hardware" in findings:
        inspected = {"hardware": findings["hardware"], "latest_baseline": findings["baseline"], "bmc_refused_at": None}
        Machine.update(**inspected).where(Machine.id == standing.machine.id).execute()
    if "inspection" in findings:
        standing.effects.journal.keep_results(place_of(standing, work), {"inspection": findings["inspection"]})
    if "wiring" in findings:
        cabling.record_wiring(standing.machine.id, findings["wiring"])
    if "ports" in findings:
        bindings.record(standing.machine.id, findings["ports"])
    if findings.get("mismatches") and standing.node:
        standing.set_suspicion("; ".join(findings["mismatches"]))
    if "erased_disks" in findings:
        _record_erasure(standing, work, findings["erased_disks"])
    if "staged_sha256" in findings and not findings["staged_sha256"]:
        work.staging_image_id = None
