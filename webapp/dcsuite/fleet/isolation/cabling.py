"""A machine's cables, as the collection's rules for wiring take them."""

from typing import Any

from ansible_collections.dcsuite.metal.plugins.module_utils import wiring
from ansible_collections.dcsuite.metal.plugins.module_utils.isolation.switches import switches_from

from ...core import site
from ..models import Machine, Profile
from .models import Switch
from .switches import without_access

Json = dict[str, Any]


def site_variables() -> Json:
    """Return what a playbook needs to judge a machine's wiring. It has no way into a switch."""
    return {
        "isolation_switches": {switch.name: without_access(switch) for switch in Switch.select()},
        "isolation_networks": site.settings.isolation_networks,
        "dcs_lldp_seconds": site.settings.lldp_seconds,
    }


class Cablings:
    """It reads the switches and the profiles once, for many machines."""

    def __init__(self, isolates_ethernet: bool | None = None) -> None:
        self.switches = {switch.name: switch for switch in Switch.select()}
        self._described = switches_from({name: without_access(one) for name, one in self.switches.items()})
        self._profiles = {profile.id: profile for profile in Profile.select()}
        self._isolates_ethernet = site.settings.isolates_ethernet if isolates_ethernet is None else isolates_ethernet

    @property
    def is_in_use(self) -> bool:
        """Say whether the site isolates anything through our drivers."""
        return self._isolates_ethernet or any(not switch.is_ethernet for switch in self.switches.values())

    def of(self, machine: Machine) -> wiring.Cabling:
        profile = self._profiles.get(str(machine.profile_id)) or Profile()
        return wiring.Cabling(
            wiring=machine.wiring or {},
            mac=machine.mac,
            cluster_mac=machine.cluster_mac,
            typed=wiring.typed_places(machine.cables),
            interconnect=profile.interconnect,
            fabric=profile.fabric,
            rail_guids=machine.rail_guids,
            switches=self._described,
            isolates_ethernet=self._isolates_ethernet,
        )


def wired_machines() -> Any:
    """Return a query of machines with just the columns that `Cablings` and the bindings need."""
    columns = ("id", "name", "profile", "wiring", "mac", "cluster_mac", "cables", "rail_guids")
    return Machine.select(*(getattr(Machine, name) for name in (*columns, "address", "bmc_address")))


def record_wiring(machine_id: str, heard: Json) -> None:
    machine = wired_machines().where(Machine.id == machine_id).get()
    machine.wiring = heard
    Machine.update(wiring=heard, leaf=Cablings().of(machine).leaf()).where(Machine.id == machine_id).execute()
