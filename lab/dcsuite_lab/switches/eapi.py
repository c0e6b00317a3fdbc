"""A front for Arista's eAPI. It knows the commands for VLANs, ports and access lists, and refuses any other."""

import copy
import re
import ssl

from flask import request

from .front import Front, Json

Sections = dict[str, list[str]]
_MAX_PENDING_SESSIONS = 5
_MAC = r"(any|(\w\w:){5}\w\w (\w\w:){5}\w\w)"
_NETWORK = r"(any|host [\d.]+|[\d.]+/\d+)"
_RULES = {
    "mac": rf"\d+ (permit|deny) {_MAC} {_MAC}( ip| arp)?( vlan \d+ 0x000)?",
    "ip": rf"\d+ (permit|deny)( vlan \d+ 0x000)? (ip {_NETWORK} {_NETWORK}|udp {_NETWORK} {_NETWORK} eq boot(ps|pc))",
}
# Each command of an interface: the part by which a later one replaces it, and the values that it takes.
_SETTINGS = {
    "switchport mode": "access|trunk",
    "switchport access vlan": r"\d+",
    "switchport trunk native vlan": r"\d+|tag",
    "switchport trunk allowed vlan": r"none|[\d,-]+",
    "switchport trunk group": r"\w+",
    "mac access-group": r"\w+ in",
    "ip access-group": r"\w+ in",
}
_DEFAULTS = ("switchport mode access", "switchport access vlan 1")  # which a configuration does not show


class _Invalid(Exception):
    pass


def _set_on_interface(lines: list[str], command: str) -> None:
    plain = command.removeprefix("no ")
    setting = next((setting for setting in _SETTINGS if plain.startswith(setting)), None)
    mapping = re.fullmatch(r"(vxlan vlan \d+) vni \d+", command)
    if mapping:
        lines[:] = [line for line in lines if not line.startswith(f"{mapping[1]} ")] + [command]
    elif setting and plain != command:
        lines[:] = [line for line in lines if not line.startswith(plain)]
    elif setting and re.fullmatch(f"{setting} ({_SETTINGS[setting]})", command):
        lines[:] = [line for line in lines if not line.startswith(setting)]
        if command not in _DEFAULTS:
            lines.append(command)
    else:
        raise _Invalid


class EapiFront(Front):
    driver = "eapi"

    def __init__(self, context: ssl.SSLContext, ports: list[str]) -> None:
        """Each port starts as a trunk of every VLAN."""
        super().__init__(context)
        sections = {f"interface {port}": ["switchport mode trunk"] for port in ports}
        sections["interface Vxlan1"] = []
        self.state = {"running": sections, "saved": copy.deepcopy(sections)}
        self.sessions: dict[str, Sections] = {}  # those that are pending
        self._session = ""
        self._heading = ""
        self.app.add_url_rule("/command-api", view_func=self._run_commands, methods=["POST"])

    def _commit(self) -> None:
        self.changes += 1
        staged = self.sessions.pop(self._session)
        for port in self.stuck_ports:
            staged[f"interface {port}"] = self.state["running"][f"interface {port}"]
        self.state["running"] = staged

    def _configure(self, command: str) -> None:
        staged = self.sessions[self._session]
        if command == "exit":
            self._heading = ""
        elif self._heading.startswith("interface"):
            _set_on_interface(staged[self._heading], command)
        elif "access-list" in self._heading and re.fullmatch(_RULES[self._heading.split()[0]], command):
            staged[self._heading].append(command)
        elif re.fullmatch(r"vlan \d+|(mac|ip) access-list \w+", command) or command in staged:
            self._heading = command
            staged.setdefault(command, [])
        elif re.fullmatch(r"no (mac|ip) access-list \w+", command):
            staged.pop(command.removeprefix("no "), None)
        else:
            raise _Invalid

    def _run(self, command: str) -> str:
        shown = {"show running-config": "running", "show startup-config": "saved"}.get(command)
        if shown:
            blocks = ("\n   ".join([heading, *lines]) for heading, lines in self.state[shown].items())
            return "".join(f"{block}\n!\n" for block in blocks)
        if command.startswith("configure session ") and len(self.sessions) < _MAX_PENDING_SESSIONS:
            self._session = command
            self.sessions.setdefault(command, copy.deepcopy(self.state["running"]))
        elif command == "copy running-config startup-config":
            self.state["saved"] = copy.deepcopy(self.state["running"])
        elif self._session not in self.sessions:
            raise _Invalid
        elif command == "commit":
            self._commit()
        elif command == "abort":
            del self.sessions[self._session]
        else:
            self._configure(command)
        return ""

    def _run_commands(self) -> Json:
        asked = request.get_json()
        commands = asked["params"]["cmds"]
        self._session = self._heading = ""
        results = []
        for number, command in enumerate(commands, start=1):
            try:
                results.append({"output": "" if command == "enable" else self._run(command)})
            except _Invalid:
                message = f"CLI command {number} of {len(commands)} '{command}' failed: invalid command"
                return {"jsonrpc": "2.0", "id": asked["id"], "error": {"code": 1002, "message": message}}
        return {"jsonrpc": "2.0", "id": asked["id"], "result": results}
