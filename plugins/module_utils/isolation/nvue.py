"""NVIDIA Cumulus Linux, through NVUE's REST API. One revision holds the whole change."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from ..waiting import attempts
from .channels import Https
from .ethernet import EVERY_VLAN, Config, Link, vlans_in
from .filters import Filter, Rule
from .ports import SwitchError
from .switches import Switch

Json = dict[str, Any]
_APPLY_SECONDS = 300
_WHOLE_MAC = "ff:ff:ff:ff:ff:ff"
_YES = {"auto-prompt": {"ays": "ays_yes"}}
_PEER_LINK = "peerlink"  # the bond between two switches of an MLAG pair


def _at(tree: Json, *keys: str) -> Any:
    for key in keys:
        tree = tree.get(key) or {}
    return tree


def _frame_match(rule: Rule) -> Json:
    match: Json = {"protocol": rule.protocol or "ANY"}
    for side, mac in (("source", rule.source_mac), ("dest", rule.destination_mac)):
        if mac:
            match |= {f"{side}-mac": mac, f"{side}-mac-mask": _WHOLE_MAC}
    return {"mac": match}


def _packet_match(rule: Rule) -> Json:
    match: Json = {"source-ip": str(rule.source or "ANY"), "dest-ip": str(rule.destination or "ANY")}
    if rule.udp_port:
        match |= {"protocol": "udp", "udp": {"dest-port": {str(rule.udp_port): {}}}}
    return {"ip": match}


def _acl(kind: str, rules: Sequence[Rule]) -> Json:
    spelled = {}
    for number, rule in enumerate(rules, start=1):
        match = _frame_match(rule) if kind == "mac" else _packet_match(rule)
        if rule.vlan_id:
            match["vlan"] = rule.vlan_id
        spelled[str(number * 10)] = {"match": match, "action": {"permit" if rule.permits else "deny": {}}}
    return {"type": kind, "rule": spelled}


def _acl_name(link_name: str, kind: str) -> str:
    return f"dcs_{link_name}_{kind}"


def _inbound_acls(interface: Json) -> list[str]:
    """Those for the switch's own control plane do not touch what it forwards."""
    attached = _at(interface, "acl").items()
    return [name for name, use in attached if "inbound" in use and "control-plane" not in _at(use, "inbound")]


class Nvue:
    defines_vlans = True

    def __init__(self, switch: Switch) -> None:
        self._switch = switch
        self._bridge = switch.bridge or "br_default"
        self._https = Https(switch, 8765, "/nvue_v1")
        self._applied: Json = {}

    def _link(self, tree: Json, name: str, members: tuple[str, ...]) -> Link:
        interface = _at(tree, "interface", name)
        domains = _at(interface, "bridge", "domain")
        has_an_address = _at(interface, "ip", "address") or _at(interface, "ipv4", "address")
        has_a_bgp_peer = any(name in _at(vrf, "router", "bgp", "neighbor") for vrf in _at(tree, "vrf").values())
        if has_an_address or has_a_bgp_peer or name == _PEER_LINK or domains.keys() - {self._bridge}:
            return Link(name, members, is_routed=True)
        rules = {acl: _at(tree, "acl", acl) for acl in _inbound_acls(interface)}
        if self._bridge not in domains:
            return Link(name, members, rules=rules)
        own = domains[self._bridge] or {}
        if isinstance(own.get("access"), int):
            return Link(name, members, own["access"], rules=rules)
        untagged = own.get("untagged", "auto")
        if untagged == "auto":
            untagged = _at(tree, "bridge", "domain", self._bridge).get("untagged", 1)
        listed = list(_at(own, "vlan"))
        tagged = vlans_in(",".join(listed)) if listed and "all" not in listed else EVERY_VLAN
        return Link(name, members, None if untagged == "none" else untagged, tagged - {untagged}, rules)

    def _config(self, tree: Json, port_names: Sequence[str]) -> Config:
        """A port that nobody has configured yet is not in the tree."""
        bonds = {name: tuple(_at(one, "bond", "member")) for name, one in _at(tree, "interface").items()}
        bond_of = {member: name for name, members in bonds.items() for member in members}
        links = {}
        for port in port_names:
            name = bond_of.get(port, port)
            links[port] = self._link(tree, name, bonds.get(name) or (port,))
        vnis: dict[int, int | None] = {}
        for listed, vlan in _at(tree, "bridge", "domain", self._bridge, "vlan").items():
            vni = next(iter(_at(vlan or {}, "vni")), "")
            vnis |= dict.fromkeys(vlans_in(listed), int(vni) if vni.isdecimal() else None)
        return Config(links, vnis)

    def configs(self, port_names: Sequence[str]) -> tuple[Config, Config]:
        self._applied = self._https.send("GET", "/?rev=applied&filled=false")
        startup = self._https.send("GET", "/?rev=startup&filled=false")
        return self._config(self._applied, port_names), self._config(startup, port_names)

    def spell(self, link: Link, wanted: Filter) -> Json:
        lists = {"mac": wanted.frames, "ipv4": wanted.packets}
        return {_acl_name(link.name, kind): _acl(kind, rules) for kind, rules in lists.items() if rules}

    def _removals(self, links: Sequence[Link], vnis: dict[int, int | None]) -> Json:
        """A patch merges, so what is to be replaced is first unset with null."""
        interfaces = {}
        acls: Json = {}
        for link in links:
            attached = _inbound_acls(_at(self._applied, "interface", link.name))
            interfaces[link.name] = {
                "bridge": {"domain": {self._bridge: {"access": None, "untagged": None, "vlan": None}}},
                "acl": dict.fromkeys(attached),
            }
            ours = (_acl_name(link.name, kind) for kind in ("mac", "ipv4"))
            acls |= dict.fromkeys(name for name in ours if name in _at(self._applied, "acl"))
        vlans = {str(vlan_id): {"vni": None} for vlan_id, vni in vnis.items() if vni}
        return {"interface": interfaces, "acl": acls, "bridge": {"domain": {self._bridge: {"vlan": vlans}}}}

    def _additions(self, links: Sequence[Link], vnis: dict[int, int | None]) -> Json:
        interfaces = {}
        acls: Json = {}
        for link in links:
            membership: Json = {"access": link.untagged}
            if link.tagged:
                listed = sorted(link.tagged | ({link.untagged} if link.untagged else set()))
                membership = {"untagged": link.untagged or "none", "vlan": {str(one): {} for one in listed}}
            interfaces[link.name] = {
                "bridge": {"domain": {self._bridge: membership}},
                "acl": {name: {"inbound": {}} for name in link.rules},
            }
            acls |= link.rules
        vlans: Json = {str(vlan_id): {"vni": {str(vni): {}}} if vni else {} for vlan_id, vni in vnis.items()}
        return {"interface": interfaces, "acl": acls, "bridge": {"domain": {self._bridge: {"vlan": vlans}}}}

    def _await_applied(self, revision: str) -> None:
        for _ in attempts(_APPLY_SECONDS, longest_pause=2):
            found = self._https.send("GET", f"/revision/{revision}")
            if found["state"].startswith("applied"):
                return
            issues = _at(found, "transition", "issue").values()
            errors = [str(issue.get("message")) for issue in issues if issue.get("severity") == "error"]
            if errors or any(word in found["state"] for word in ("fail", "error", "invalid")):
                raise SwitchError(
                    f"the switch {self._switch} refuses the change: {'; '.join(errors) or found['state']}"
                )
        raise SwitchError(f"the switch {self._switch} has not applied the change within {_APPLY_SECONDS} s")

    def apply(self, links: Sequence[Link], vnis: dict[int, int | None]) -> None:
        (revision_id,) = self._https.send("POST", "/revision")
        revision = quote(revision_id, safe="")
        self._https.send("PATCH", f"/?rev={revision}", self._removals(links, vnis))
        self._https.send("PATCH", f"/?rev={revision}", self._additions(links, vnis))
        self._https.send("PATCH", f"/revision/{revision}", {"state": "apply"} | _YES)
        self._await_applied(revision)
        self._https.send("PATCH", "/revision/applied", {"state": "save"} | _YES)

    def concerns(self) -> list[str]:
        self.configs([])
        if self._bridge in _at(self._applied, "bridge", "domain"):
            return []
        return [f"it has no bridge {self._bridge}"]
