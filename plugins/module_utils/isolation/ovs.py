"""Open vSwitch, through its own commands over SSH. VLANs are in its database, and filters are OpenFlow rules."""

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from .channels import run_script
from .ethernet import EVERY_VLAN, Config, Link
from .filters import ARP, Filter, Rule
from .ports import SwitchError
from .switches import Switch

Json = dict[str, Any]
_TOP_PRIORITY = 65535
_LOWEST_PRIORITY = 65000  # of our rules; the operator's for the whole bridge must lie below
_PACKET_TABLE = 200
_OFCTL = "ovs-ofctl --protocols=OpenFlow14"
_TABLES = {
    "Bridge": "name,ports,fail_mode",
    "Port": "_uuid,name,interfaces,vlan_mode,tag,trunks",
    "Interface": "_uuid,name,ofport",
}


def _as_list(value: Any) -> list[Any]:
    """The database gives a set of one as its element, and a UUID as a pair."""
    is_a_set = isinstance(value, list) and value[0] == "set"
    return [one[1] if isinstance(one, list) else one for one in (value[1] if is_a_set else [value])]


def _rows(line: str) -> list[Json]:
    table = json.loads(line)
    return [dict(zip(table["headings"], map(_as_list, row), strict=True)) for row in table["data"]]


def _match(rule: Rule, is_for_packets: bool) -> list[str]:
    """Return the fields as `ovs-ofctl dump-flows` spells them."""
    fields = []
    if rule.udp_port:
        fields += ["udp", f"tp_dst={rule.udp_port}"]
    elif rule.protocol == ARP:
        fields.append("arp")
    elif rule.protocol or is_for_packets:
        fields.append("ip")
    values = {
        "dl_vlan": rule.vlan_id,
        "dl_src": rule.source_mac,
        "dl_dst": rule.destination_mac,
        "arp_spa" if rule.protocol == ARP else "nw_src": rule.source,
        "nw_dst": rule.destination,
    }
    return fields + [f"{name}={str(value).removesuffix('/32')}" for name, value in values.items() if value]


def _flow(fields: Sequence[str], actions: str) -> str:
    return f"{','.join(sorted(fields))} actions={actions}"


def _flows(wanted: Filter) -> Iterator[tuple[list[str], str]]:
    """Each port's rules end in a verdict, so they hold whatever else the bridge does."""
    onwards = f"goto_table:{_PACKET_TABLE}" if wanted.packets else "NORMAL"
    for number, rule in enumerate(wanted.frames or [Rule(permits=True)]):
        yield [f"priority={_TOP_PRIORITY - number}", *_match(rule, False)], onwards if rule.permits else "drop"
    table = f"table={_PACKET_TABLE}"
    for number, rule in enumerate(wanted.packets):
        yield [table, f"priority={_TOP_PRIORITY - number}", *_match(rule, True)], "NORMAL" if rule.permits else "drop"
    if wanted.packets:
        yield [table, f"priority={_LOWEST_PRIORITY}"], "NORMAL"


def _flows_by_port(dump: list[str]) -> dict[str, set[str]]:
    """Return them by their OpenFlow port. Those under "" are for any port, and could take the place of ours."""
    found: dict[str, set[str]] = {}
    for line in dump:
        match, _, actions = line.strip().rpartition("actions=")
        fields = [field for field in re.split(r"[, ]+", match) if field]
        values = dict(field.partition("=")[::2] for field in fields)
        is_in_our_tables = values.get("table", "0") in ("0", str(_PACKET_TABLE))
        if is_in_our_tables and int(values.get("priority", 0)) >= _LOWEST_PRIORITY:
            found.setdefault(values.get("in_port", ""), set()).add(_flow(fields, actions))
    return found


def _vlans(port: Json) -> tuple[int | None, frozenset[int]]:
    tag = next(iter(port["tag"]), None)
    (mode,) = port["vlan_mode"] or ["trunk" if tag is None else "access"]
    trunks = frozenset(port["trunks"]) or EVERY_VLAN
    if mode == "access":
        return tag, frozenset()
    if mode == "native-untagged":
        return tag, trunks - {tag}
    return (None, trunks) if mode == "trunk" else (tag, EVERY_VLAN)


def _settings(link: Link) -> list[str]:
    mode = "access"
    if link.tagged:
        mode = "native-untagged" if link.untagged else "trunk"
    trunks = ",".join(map(str, sorted(link.tagged)))
    return ["--", "set", "Port", link.name, f"vlan_mode={mode}", f"tag={link.untagged or '[]'}", f"trunks=[{trunks}]"]


class Ovs:
    defines_vlans = False

    def __init__(self, switch: Switch) -> None:
        self._switch = switch
        self._numbers: dict[str, int] = {}  # each interface's OpenFlow port
        self._fail_mode: list[str] = []

    def configs(self, port_names: Sequence[str]) -> tuple[Config, Config]:
        name = self._switch.bridge
        lists = " ".join(f"-- --columns={columns} list {table}" for table, columns in _TABLES.items())
        script = f"ovs-vsctl --timeout=30 --format=json {lists}\n{_OFCTL} --no-stats --no-names dump-flows {name}"
        lines = run_script(self._switch, script).splitlines()
        bridges, ports, interfaces = map(_rows, lines[: len(_TABLES)])
        flows = _flows_by_port(lines[len(_TABLES) :])
        if "" in flows:
            raise SwitchError(
                f"the switch {self._switch} has a flow for all ports at a priority of {_LOWEST_PRIORITY} or more"
            )
        (bridge,) = (one for one in bridges if one["name"] == [name])
        self._fail_mode = bridge["fail_mode"]
        names = {interface["_uuid"][0]: interface["name"][0] for interface in interfaces}
        self._numbers = {one["name"][0]: one["ofport"][0] for one in interfaces if min(one["ofport"], default=0) > 0}
        links: dict[str, Link] = {}
        for port in ports:
            members = tuple(names[key] for key in port["interfaces"])
            if port["_uuid"][0] in bridge["ports"] and all(member in self._numbers for member in members):
                rules = {flow for member in members for flow in flows.get(str(self._numbers[member]), ())}
                links |= dict.fromkeys(members, Link(port["name"][0], members, *_vlans(port), rules))
        return Config(links), Config(links)

    def spell(self, link: Link, wanted: Filter) -> set[str]:
        return {
            _flow([f"in_port={self._numbers[member]}", *fields], actions)
            for member in link.members
            for fields, actions in _flows(wanted)
        }

    def apply(self, links: Sequence[Link], vnis: dict[int, int | None]) -> None:
        """The ports carry nothing while their VLANs change, so a change that is cut short leaves them closed."""
        numbers = [self._numbers[member] for link in links for member in link.members]
        clearing = [f"delete table={table},in_port={number}" for number in numbers for table in (0, _PACKET_TABLE)]
        closing = [f"add priority={_TOP_PRIORITY},in_port={number} actions=drop" for number in numbers]
        opening = [f"add {flow}" for link in links for flow in sorted(link.rules)]
        change_flows = f"{_OFCTL} --bundle add-flows {self._switch.bridge} -"
        change_vlans = shlex.join(["ovs-vsctl", "--timeout=30", *(word for link in links for word in _settings(link))])
        run_script(self._switch, f"{change_flows}\n{change_vlans}", "\n".join([*clearing, *closing, ""]))
        run_script(self._switch, change_flows, "\n".join([*clearing, *opening, ""]))

    def concerns(self) -> list[str]:
        self.configs([])
        found = []
        if self._fail_mode != ["secure"]:
            found.append(
                "its fail_mode is not secure, so after a restart its ports have no filters until the next sweep"
            )
        if self._switch.vni_offset is not None:
            found.append("it has a vni_offset, and Open vSwitch speaks no EVPN")
        return found
