"""Phases that switch a machine's power."""

from contextlib import suppress
from pathlib import Path

from ...module_utils.bmc.access import BmcError, LoginRefused
from ...module_utils.bmc.connection import Bmc
from ...module_utils.errors import MetalError
from ..power import OPTIONS, set_power
from ..reports import Findings
from .journey import Journey

ON = "powered_on"
OFF = "powered_off"
_BOOT_OVERRIDE_SECONDS = 60


def switch(journey: Journey, bmc: Bmc, state: str, graceful: bool = False, timeout_seconds: int = 0) -> None:
    """Bring the machine to a state of the bmc_power module, and report that."""
    host = journey.host
    state_dir = host.value("dcs_state_dir", None)
    usual_rack_dir = f"{state_dir}/racks" if state_dir else OPTIONS["rack_state_dir"]["default"]
    wanted = {
        "state": state,
        "graceful": graceful,
        "interrupt_flash": host.flag("power_interrupt_flash"),
        "timeout_seconds": timeout_seconds or OPTIONS["timeout_seconds"]["default"],
        "rack": str(host.value("machine_rack", "")),
        "rack_state_dir": str(Path(host.value("dcs_rack_state_dir", usual_rack_dir)).expanduser()),
        "rack_interval_seconds": float(
            host.value("dcs_rack_power_on_interval_seconds", OPTIONS["rack_interval_seconds"]["default"])
        ),
    }
    result = set_power(bmc, wanted, host.check_mode)
    host.changed |= result["changed"]
    findings: Findings = {"power_state": result["power_state"], "switched": result["changed"]}
    if state == OFF:
        findings["last_reset_time"] = journey.last_reset_time = bmc.status()["last_reset_time"]
    host.report(findings)


def choose_boot_device(bmc: Bmc, device: str, target: str | None = None, url: str | None = None) -> None:
    override = bmc.override(target)
    wanted = override.wanted(device, True, target, url)
    if not override.holds(wanted):
        override.apply(wanted, _BOOT_OVERRIDE_SECONDS)


def start(journey: Journey, bmc: Bmc) -> None:
    """Power the machine on, having said so first, since whoever stops this run must then power it off."""
    journey.bookmark.was_started = True
    journey.host.report({"powered_on": True})
    switch(journey, bmc, ON)


def start_from_disk(journey: Journey) -> None:
    host = journey.host
    host.begin("Choose the disk for the next boot")
    with journey.bmc() as bmc:
        if not host.check_mode:
            choose_boot_device(bmc, "disk")
        host.begin("Power the machine on")
        switch(journey, bmc, ON)


def ask_to_shut_down(journey: Journey) -> None:
    """Give the system `shutdown_timeout_seconds`, if that is set. The next phase cuts the power anyway."""
    seconds = int(journey.host.value("shutdown_timeout_seconds", 0))
    if not seconds:
        return
    journey.host.begin("Ask the system to shut down")
    try:
        with journey.bmc() as bmc:
            switch(journey, bmc, OFF, graceful=True, timeout_seconds=seconds)
    except LoginRefused:
        raise  # another attempt could lock the account
    except BmcError as error:
        journey.host.say(f"It did not shut down: {error}")


def power_off(journey: Journey) -> None:
    journey.host.begin("Power the machine off")
    with journey.bmc() as bmc:
        switch(journey, bmc, OFF)


def power_off_if_started(journey: Journey) -> None:
    """Power the machine off after a failure, if it was this playbook that started it."""
    if journey.bookmark.was_started:
        with suppress(MetalError):
            power_off(journey)


def set_wanted_power(journey: Journey) -> None:
    """Do what `power_state` and `power_graceful` ask for."""
    host = journey.host
    host.begin("Set the power")
    state = host.value("power_state")
    if state not in OPTIONS["state"]["choices"]:
        raise MetalError(f"power_state must be one of {', '.join(OPTIONS['state']['choices'])}")
    with journey.bmc() as bmc:
        seconds = int(host.value("power_timeout_seconds", 0))
        switch(journey, bmc, state, host.flag("power_graceful"), seconds)
