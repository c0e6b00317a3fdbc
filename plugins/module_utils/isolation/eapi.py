"""Arista EOS, through eAPI. The change is staged in a configuration session, so it is committed whole or not at all."""

import re
import secrets
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import IPv4Network

from .channels import Https
from .ethernet import EVERY_VLAN, Config, Link, vlans_in
from .filters import ARP, IPV4, Filter, Rule
from .ports import SwitchError
from .switches import Switch

Sections = dict[str, list[str]]
Lists = dict[str, list[str]]  # the rules of the kinds "mac" and "ip"
_KINDS = ("mac", "ip")
_PROTOCOLS = {ARP: "arp", IPV4: "ip"}
_UDP_PORTS = {68: "bootpc"}  # EOS shows it by name
_VXLAN = "interface Vxlan1"


def _sections(text: str) -> Sections:
    """Return each line at the left margin, with the lines that are indented below it."""
    sections: Sections = {}
    lines: list[str] = []
    for line in text.splitlines():
        if line.startswith(" "):
            lines.append(line.strip())
        else:
            lines = sections.setdefault(line.strip(), [])
    return sections


def _values(lines: list[str], command: str) -> list[str]:
    return [line.removeprefix(command).strip() for line in lines if line.startswith(f"{command} ")]


def _frame_rule(rule: Rule) -> list[str]:
    words = [f"{mac} 00:00:00:00:00:00" if mac else "any" for mac in (rule.source_mac, rule.destination_mac)]
    if rule.protocol:
        words.append(_PROTOCOLS[rule.protocol])
    if rule.vlan_id:
        words.append(f"vlan {rule.vlan_id} 0x000")
    return words


def _network(network: IPv4Network | None) -> str:
    if network is None:
        return "any"
    return f"host {network.network_address}" if network.prefixlen == 32 else str(network)


def _packet_rule(rule: Rule) -> list[str]:
    words = [f"vlan {rule.vlan_id} 0x000"] if rule.vlan_id else []
    words += ["udp" if rule.udp_port else "ip", _network(rule.source), _network(rule.destination)]
    if rule.udp_port:
        words.append(f"eq {_UDP_PORTS[rule.udp_port]}")
    return words


def _list_name(link_name: str) -> str:
    return f"dcs_{re.sub(r'[^A-Za-z0-9]', '_', link_name)}"


def _allowed_vlans(lines: list[str]) -> frozenset[int]:
    listed = [value.removeprefix("add ") for value in _values(lines, "switchport trunk allowed vlan")]
    if listed == ["none"]:
        return frozenset()
    return vlans_in(",".join(listed)) if listed else EVERY_VLAN


def _link(sections: Sections, name: str, members: tuple[str, ...]) -> Link:
    lines = sections.get(f"interface {name}", [])
    is_the_peer_link = name in _values(sections.get("mlag configuration", []), "peer-link")
    if "no switchport" in lines or is_the_peer_link:
        return Link(name, members, is_routed=True)
    rules = {}
    for kind in _KINDS:
        for attached in _values(lines, f"{kind} access-group"):
            if attached.endswith(" in"):
                rules[kind] = sections.get(f"{kind} access-list {attached.removesuffix(' in')}", [])
    (mode,) = _values(lines, "switchport mode") or ["access"]
    if mode == "access":
        (vlan_id,) = _values(lines, "switchport access vlan") or ["1"]
        return Link(name, members, int(vlan_id), rules=rules)
    # A trunk group adds VLANs to those that are allowed, and other modes carry tags that we cannot tell.
    is_plain = mode == "trunk" and not _values(lines, "switchport trunk group")
    allowed = _allowed_vlans(lines) if is_plain else EVERY_VLAN
    (native,) = _values(lines, "switchport trunk native vlan") or ["1"]
    untagged = int(native) if native.isdecimal() and int(native) in allowed else None
    return Link(name, members, untagged, allowed - {untagged}, rules)


def _config(sections: Sections) -> Config:
    members_by_link: dict[str, list[str]] = {}
    vnis: dict[int, int | None] = {1: None}
    for heading, lines in sections.items():
        if heading.startswith("interface Ethernet"):
            port = heading.removeprefix("interface ")
            groups = [f"Port-Channel{value.split()[0]}" for value in _values(lines, "channel-group")]
            members_by_link.setdefault(groups[0] if groups else port, []).append(port)
        elif re.fullmatch(r"vlan [\d,-]+", heading):
            vnis |= dict.fromkeys(vlans_in(heading.removeprefix("vlan ")))
    for mapping in _values(sections.get(_VXLAN, []), "vxlan vlan"):
        found = re.fullmatch(r"([\d,-]+) vni ([\d,-]+)", mapping)
        if found:
            pairs = zip(sorted(vlans_in(found[1])), sorted(vlans_in(found[2])), strict=False)
            vnis |= {vlan_id: vni for vlan_id, vni in pairs if vlan_id in vnis}
    links = [_link(sections, name, tuple(members)) for name, members in members_by_link.items()]
    return Config({member: link for link in links for member in link.members}, vnis)


def _membership_commands(link: Link) -> list[str]:
    if not link.tagged:
        return [
            "switchport mode access",
            f"switchport access vlan {link.untagged}",
            "switchport trunk allowed vlan none",
        ]
    allowed = ",".join(map(str, sorted(link.tagged | ({link.untagged} if link.untagged else set()))))
    return [
        "switchport mode trunk",
        "no switchport trunk group",
        "no switchport trunk native vlan tag" if link.untagged else "no switchport trunk native vlan",
        f"switchport trunk native vlan {link.untagged or 'tag'}",
        f"switchport trunk allowed vlan {allowed}",
    ]


class Eapi:
    defines_vlans = True

    def __init__(self, switch: Switch) -> None:
        self._switch = switch
        self._https = Https(switch, 443)
        self._running: Sections = {}

    def _run(self, *commands: str) -> list[str]:
        """Return each command's output. A failure comes as HTTP 200."""
        parameters = {"version": 1, "format": "text", "cmds": ["enable", *commands]}
        request = {"jsonrpc": "2.0", "id": 1, "method": "runCmds", "params": parameters}
        answer = self._https.send("POST", "/command-api", request)
        if "error" in answer:
            raise SwitchError(f"the switch {self._switch} refuses: {answer['error'].get('message')}")
        return [result["output"] for result in answer["result"][1:]]

    def configs(self, port_names: Sequence[str]) -> tuple[Config, Config]:
        self._running, startup = map(_sections, self._run("show running-config", "show startup-config"))
        return _config(self._running), _config(startup)

    def spell(self, link: Link, wanted: Filter) -> Lists:
        lists: Lists = {}
        packets = (*wanted.packets, Rule(permits=True)) if wanted.packets else ()  # EOS denies what matches no rule
        for kind, rules, words_of in (("mac", wanted.frames, _frame_rule), ("ip", packets, _packet_rule)):
            for number, rule in enumerate(rules, start=1):
                words = [str(number * 10), "permit" if rule.permits else "deny", *words_of(rule)]
                lists.setdefault(kind, []).append(" ".join(words))
        return lists

    def _link_commands(self, link: Link) -> list[str]:
        name = _list_name(link.name)
        commands = []
        for kind in _KINDS:
            if f"{kind} access-list {name}" in self._running:
                commands.append(f"no {kind} access-list {name}")
            if kind in link.rules:
                commands += [f"{kind} access-list {name}", *link.rules[kind], "exit"]
        commands += [f"interface {link.name}", *_membership_commands(link)]
        for kind in _KINDS:
            attached = _values(self._running.get(f"interface {link.name}", []), f"{kind} access-group")
            commands += [f"no {kind} access-group {one}" for one in attached if one.endswith(" in")]
            if kind in link.rules:
                commands.append(f"{kind} access-group {name} in")
        return [*commands, "exit"]

    def apply(self, links: Sequence[Link], vnis: dict[int, int | None]) -> None:
        session = f"configure session dcs-{secrets.token_hex(4)}"
        commands = []
        for vlan_id, vni in vnis.items():
            commands += [f"vlan {vlan_id}", "exit"]
            if vni:
                commands += [_VXLAN, f"vxlan vlan {vlan_id} vni {vni}", "exit"]
        for link in links:
            commands += self._link_commands(link)
        try:
            self._run(session, *commands, "commit")
        except SwitchError:
            with suppress(SwitchError):  # EOS keeps only a few sessions pending
                self._run(session, "abort")
            raise
        self._run("copy running-config startup-config")

    def concerns(self) -> list[str]:
        self.configs([])
        if self._switch.vni_offset is not None and _VXLAN not in self._running:
            return [f"it has a vni_offset, and no {_VXLAN}"]
        return []
