"""Moves a machine's drift record along with its firmware baseline, and with nothing else."""

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from ansible_collections.dcsuite.metal.plugins.module_utils import baselines
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc import firmware, subsets
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.firmware import Component
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.system import Host

from ..models import Machine
from .models import Firmware

Json = dict[str, Any]
# Dell has SecureBoot, HPE SecureBootStatus, Lenovo ..._SecureBootSetting, and Supermicro SecureBootEnable_0122.
_SECURE_BOOT_SETTING = re.compile(r"(?i).*secure_?boot(enable|status|setting)?([_#][0-9a-f]{4})?")


@dataclass(frozen=True)
class Inventory:
    """The same firmware twice: as the drift record lists it, with backup images, and as it can be updated."""

    listed: list[Json]
    components: list[Component]

    @classmethod
    def read(cls, host: Host) -> "Inventory":
        return cls(subsets.firmware(host), firmware.installed(host))

    def ids_of(self, components: list[Component]) -> set[str]:
        """Return the ids under which they are listed. Dell's hold the version, and are part of the URI."""
        names = {name for one in components for name in (one.id, unquote(one.uri.rstrip("/").rpartition("/")[2]))}
        return {item["id"] for item in self.listed} & names

    def ids_as_wanted(self, entries: list[Firmware]) -> set[str]:
        named = [(one, entry) for entry in entries for one in firmware.matching(self.components, entry.component)]
        return self.ids_of([component for component, entry in named if component.version == entry.version])

    def ids_of_copies(self, versions: set[str]) -> set[str]:
        """Return the backup images that have one of these versions."""
        return {item["id"] for item in self.listed if item["version"] in versions} - self.ids_of(self.components)


def follow_firmware(machine_id: str, inventory: Inventory, entries: list[Firmware], flashed: Firmware | None) -> None:
    """Record each component that has its wanted version.

    A flash also changes its component's backup image, to the new version or to the one that it replaced. The latter
    counts as ours only if it was on record, so that a tenant's image which lands there is still drift.
    """
    machine = Machine.get_by_id(machine_id)
    accepted = inventory.ids_as_wanted(entries)
    if flashed:
        replaced = baselines.recorded_versions(machine.baseline, inventory.listed, inventory.ids_as_wanted([flashed]))
        accepted |= inventory.ids_of_copies({flashed.version, *replaced})
    machine.change(
        baseline=baselines.with_firmware(machine.baseline, inventory.listed, accepted),
        latest_baseline=baselines.with_firmware(machine.latest_baseline, inventory.listed, accepted),
    )


def secure_boot_among(settings: Json) -> bool | None:
    """Return whether these BIOS settings turn Secure Boot on, or None if they do not speak of it."""
    values = [value for name, value in settings.items() if _SECURE_BOOT_SETTING.fullmatch(name)]
    return str(values[0]).lower() in ("enabled", "true") if values else None


def follow_secure_boot(machine_id: str, is_on: bool) -> None:
    machine = Machine.get_by_id(machine_id)
    machine.change(
        baseline=baselines.with_secure_boot(machine.baseline, is_on),
        latest_baseline=baselines.with_secure_boot(machine.latest_baseline, is_on),
    )
