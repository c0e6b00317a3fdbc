"""Reads what a firmware baseline speaks of from a BMC, and says how the machine differs."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from ansible_collections.dcsuite.metal.plugins.module_utils.bmc import bios, firmware
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.firmware import Component
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.system import Host

from ...core.wording import first_few
from .models import Firmware, FirmwareBaseline


class Part(StrEnum):
    FIRMWARE = "firmware"
    BIOS_SETTING = "bios_setting"


@dataclass(frozen=True)
class Reading:
    is_off: bool
    components: list[Component]
    settings: dict[str, Any]
    pending_settings: dict[str, Any]  # they take effect at the next boot


@dataclass(frozen=True)
class Difference:
    part: Part
    name: str
    wanted: Any
    found: Any  # None if the machine has no such component or setting
    can_be_fixed: bool  # by us; a component takes a file for that
    is_pending: bool = False  # the setting is as wanted, and the next boot would change it

    def __str__(self) -> str:
        if self.found is None:
            return f"{self.name} is not shown by its BMC"
        return f"{self.name} {'will become' if self.is_pending else 'is'} {self.found} instead of {self.wanted}"


def in_words(differences: list[Difference], most: int = 5) -> str:
    return "; ".join(first_few([str(difference) for difference in differences], most))


def read(host: Host, baseline: FirmwareBaseline) -> Reading:
    components = firmware.installed(host) if baseline.firmware else []
    settings = bios.read(host) if baseline.bios_settings else bios.Settings({}, {})
    return Reading(host.system.get("PowerState") == "Off", components, settings.current, settings.pending)


def outdated(components: list[Component], entry: Firmware) -> list[Component]:
    """Return the components that the entry names, and that show another version."""
    return [one for one in firmware.matching(components, entry.component) if one.version not in (None, entry.version)]


def hidden(baseline: FirmwareBaseline, reading: Reading) -> list[Firmware]:
    """Return the entries whose versions the BMC does not show. Many hide adapters and GPUs while the host is off."""

    def is_shown(entry: Firmware) -> bool:
        named = firmware.matching(reading.components, entry.component)
        return bool(named) and all(component.version for component in named)

    return [entry for entry in baseline.entries if not is_shown(entry)]


def _firmware_differences(baseline: FirmwareBaseline, reading: Reading) -> list[Difference]:
    missing = [] if reading.is_off else hidden(baseline, reading)
    return [
        Difference(Part.FIRMWARE, component.id, entry.version, component.version, entry.sha256 is not None)
        for entry in baseline.entries
        for component in outdated(reading.components, entry)
    ] + [Difference(Part.FIRMWARE, entry.component, entry.version, None, False) for entry in missing]


def _setting_differences(baseline: FirmwareBaseline, reading: Reading) -> list[Difference]:
    wanted = baseline.bios_settings
    at_present = bios.differences(reading.settings, wanted)
    after_a_boot = bios.differences(reading.settings | reading.pending_settings, wanted)
    return [
        Difference(
            Part.BIOS_SETTING,
            name,
            wanted[name],
            values["found"],
            can_be_fixed=name in reading.settings,
            is_pending=name not in at_present,
        )
        for name, values in sorted((after_a_boot | at_present).items())
    ]


def differences(baseline: FirmwareBaseline, reading: Reading) -> list[Difference]:
    return _firmware_differences(baseline, reading) + _setting_differences(baseline, reading)


def fixable(found: list[Difference]) -> list[Difference]:
    return [difference for difference in found if difference.can_be_fixed]
