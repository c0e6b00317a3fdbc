"""The phases that use a machine's BMC or the service image, by name, and how a list of them is run.

The control plane stores the name of the phase in which a machine is booting, so those that await a boot keep theirs.
"""

import time
from collections.abc import Callable

from .. import reports
from ..hosts.failure import HOST_ERRORS, as_failure
from ..hosts.host import Host
from . import cabling, imaging, inspecting, pool, power, service_boot, spare
from .journey import Arrived, Booting, Journey

Phase = Callable[[Journey], None]

# These change nothing in check mode. The first other phase counts as a change, and ends the list.
_SAFE_IN_CHECK_MODE: list[Phase] = [
    inspecting.require_no_cluster,
    pool.require_consent_to_onboard,
    pool.require_consent_to_release,
    pool.require_idle,
    pool.take_for_cluster,
    power.ask_to_shut_down,
    power.power_off,
    power.set_wanted_power,
    power.start_from_disk,
]
_OTHERS: list[Phase] = [
    service_boot.start_service_image,
    service_boot.await_service_image,
    inspecting.inspect_hardware,
    pool.validate_hardware,
    cabling.learn_wiring,
    cabling.validate_wiring,
    cabling.require_unmoved_cables,
    pool.require_recorded_disks,
    pool.erase_disks,
    pool.record_onboarding,
    pool.record_release,
    pool.forget_what_is_staged,
    imaging.start_staged_system,
    imaging.await_staged_system,
    imaging.write_image,
    imaging.start_installed_system,
    imaging.await_installed_system,
    imaging.record_provisioning,
    imaging.stage_image,
    imaging.stage_image_if_wanted,
    imaging.record_what_is_staged,
    imaging.require_staged,
    spare.start_spare,
    spare.await_spare,
    spare.check_spare,
    spare.record_spare,
    power.power_off_if_started,
]
PHASES = {phase.__name__: phase for phase in _SAFE_IN_CHECK_MODE + _OTHERS}


def _follow(journey: Journey, names: list[str]) -> None:
    for name in names:
        if journey.host.check_mode and PHASES[name] not in _SAFE_IN_CHECK_MODE:
            journey.host.changed = True
            return
        journey.bookmark.phase = name
        try:
            PHASES[name](journey)
        except Arrived:
            return


def run(host: Host, names: list[str], on_failure: list[str]) -> Journey:
    """Run the phases in order, or from the bookmark on if an earlier run has paused."""
    journey = Journey(host)
    first = names.index(journey.resumes_at) if journey.resumes_at else 0
    try:
        _follow(journey, names[first:])
    except Booting:
        seconds_left = journey.bookmark.deadline - time.time()
        host.send(reports.Paused(host.name, journey.bookmark.phase, journey.as_json(), seconds_left))
    except HOST_ERRORS as error:
        host.fail(as_failure(error))
        service_boot.withdraw_boot_medium_if_possible(journey)
        _follow(journey, on_failure)
    else:
        host.send(reports.Done(host.name))
    return journey
