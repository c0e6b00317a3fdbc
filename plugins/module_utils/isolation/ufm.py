"""NVIDIA UFM, through its REST API."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ..fabrics import guid
from .channels import Https
from .manager_settings import concerns_about
from .opensm import DEFAULT_PKEY
from .ports import Port, Reading
from .switches import Switch


class _Membership(NamedTuple):
    is_full: bool
    is_first: bool


_AS_WE_BIND = _Membership(is_full=True, is_first=True)
_OPEN_BY_DEFAULT = "a full member of the default partition; set default_membership to limited in UFM's gv.cfg"


def _bare(names: Sequence[str]) -> list[str]:
    return [name.removeprefix("0x") for name in names]


class Ufm:
    def __init__(self, switch: Switch) -> None:
        self._https = Https(switch, 443, "/ufmRest" if switch.username else "/ufmRestV3")
        self._memberships: dict[str, dict[int, _Membership]] = {}  # of each port, by P_Key
        self._is_open_by_default = False

    def _read_memberships(self) -> None:
        partitions = self._https.send("GET", "/resources/pkeys?guids_data=true")
        partitions[hex(DEFAULT_PKEY)] = self._https.send("GET", f"/resources/pkeys/{DEFAULT_PKEY:#x}?guids_data=true")
        self._is_open_by_default = partitions[hex(DEFAULT_PKEY)].get("membership") == "full"
        self._memberships = defaultdict(dict)
        for pkey, partition in partitions.items():
            for member in partition.get("guids", []):
                membership = _Membership(member.get("membership") == "full", bool(member.get("index0")))
                self._memberships[guid(member["guid"])][int(pkey, 16)] = membership

    def read(self, ports: Sequence[Port]) -> dict[str, Reading]:
        self._read_memberships()
        present = {guid(port["guid"]) for port in self._https.send("GET", "/resources/ports?sys_type=Computer")}
        readings = {}
        for port in ports:
            own = dict(self._memberships[port.name])
            in_default = own.pop(DEFAULT_PKEY, None)
            differences = []
            if in_default.is_full if in_default else self._is_open_by_default:
                differences.append(f"it is {_OPEN_BY_DEFAULT}")
            if own != ({port.joined_segment: _AS_WE_BIND} if port.joined_segment else {}):
                differences.append("its P_Keys differ")
            readings[port.name] = Reading(sorted(own), differences, is_absent=port.name not in present)
        return readings

    def change(self, ports: Sequence[Port]) -> None:
        """Ports leave before they join, so a change that is cut short leaves none in two partitions."""
        leaving = defaultdict(list)
        joining = defaultdict(list)
        for port in ports:
            own = self._memberships[port.name]
            is_bound = port.joined_segment is not None and own.get(port.joined_segment) == _AS_WE_BIND
            for pkey in own.keys() - {DEFAULT_PKEY, port.joined_segment if is_bound else None}:
                leaving[pkey].append(port.name)
            if port.joined_segment and not is_bound:
                joining[port.joined_segment].append(port.name)
        for pkey, names in leaving.items():
            self._https.send("POST", "/actions/remove_guids_from_pkey", {"pkey": hex(pkey), "guids": _bare(names)})
        for pkey, names in joining.items():
            options = {"membership": "full", "index0": True, "ip_over_ib": True}
            self._https.send("POST", "/resources/pkeys", {"pkey": hex(pkey), "guids": _bare(names)} | options)

    def concerns(self) -> list[str]:
        self._read_memberships()
        found = concerns_about(self._https.send("GET", "/app/smconf"))
        if self._is_open_by_default:
            found.append(f"every port is {_OPEN_BY_DEFAULT}")
        return found
