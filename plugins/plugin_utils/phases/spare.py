"""Phases that make a warm spare: a staged machine that has been booted and checked, and is left running."""

from ...module_utils.checks.merging import check_failures, failing, merged_checks
from ...module_utils.checks.verdicts import HARDWARE_FAULT, QUICK
from ...module_utils.fabrics import ETHERNET
from .. import checking
from ..hosts.failure import HostFailure
from ..reports import Cause
from . import imaging
from .journey import Journey


def start_spare(journey: Journey) -> None:
    imaging.boot_from_disk(journey)


def await_spare(journey: Journey) -> None:
    if not imaging.is_staged_system_untouched(journey):
        raise HostFailure(Cause.NOT_STAGED, "its staged system did not come up")


def check_spare(journey: Journey) -> None:
    """Its rails and the profile's own checks need a cluster, and are checked when it joins one."""
    host = journey.host
    host.begin("Check the node")
    profile = host.value("machine_profile")
    wanted = checking.Wanted(
        gpu_count=profile.get("gpu_count") or 0,
        gpu_model=profile.get("gpu_model") or "",
        interconnect=ETHERNET,
        rails=[],
        expected=profile.get("expected") or {},
        custom_checks=[],
        required_checks=profile.get("required_checks") or [],
    )
    found = checking.check_alone(host, wanted, QUICK, peers=[])
    failed = failing(merged_checks([found["checks"]], wanted.required_checks))
    if any(check["verdict"] == HARDWARE_FAULT for check in failed.values()):
        host.report({"mismatches": [check_failures(failed)]})
    if failed:
        raise HostFailure(Cause.CHECK_FAILED, check_failures(failed))


def record_spare(journey: Journey) -> None:
    """The BMC's time of this start later shows that there has been no other."""
    journey.host.begin("Note when it was started")
    with journey.bmc() as bmc:
        status = bmc.status()
    journey.host.report({"power_state": status["power_state"], "last_reset_time": status["last_reset_time"]})
