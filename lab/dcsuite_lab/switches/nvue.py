"""A front for Cumulus Linux's NVUE API."""

import copy
import ssl
from typing import Any

from flask import abort, request

from .front import Front, Json


def _patched(tree: Json, patch: Json) -> Json:
    """A null unsets a key, and everything else merges."""
    result = dict(tree)
    for key, value in patch.items():
        if value is None:
            result.pop(key, None)
        else:
            result[key] = _patched(result.get(key, {}), value) if isinstance(value, dict) else value
    return result


class NvueFront(Front):
    driver = "nvue"

    def __init__(self, context: ssl.SSLContext, ports: list[str]) -> None:
        super().__init__(context)
        self._ports: list[str] = []
        tree: Json = {"bridge": {"domain": {"br_default": {"vlan": {"1": {}}}}}, "interface": {}}
        self.state = {"running": tree, "saved": copy.deepcopy(tree)}
        for port in ports:
            self.add_port(port)
        self._pending: dict[str, Json] = {}
        self._states: dict[str, list[Json]] = {}  # what a revision will say of itself, one answer after another
        self.app.add_url_rule("/nvue_v1/", view_func=self._root, methods=["GET", "PATCH"])
        self.app.add_url_rule("/nvue_v1/revision", view_func=self._new_revision, methods=["POST"])
        self.app.add_url_rule("/nvue_v1/revision/<path:key>", view_func=self._revision, methods=["GET", "PATCH"])

    def add_port(self, port: str) -> None:
        """It starts as a trunk of every VLAN of the bridge."""
        self._ports.append(port)
        for tree in self.state.values():
            tree["interface"][port] = {"type": "swp", "bridge": {"domain": {"br_default": {}}}}

    def _new_revision(self) -> Json:
        key = f"changeset/cumulus/{len(self._states) + 1}"
        self._pending[key] = copy.deepcopy(self.state["running"])
        self._states[key] = [{"state": "pending"}]
        return {key: self._states[key][0]}

    def _root(self) -> Any:
        key = request.args["rev"]
        if request.method == "GET":
            return self.state[{"applied": "running", "startup": "saved"}[key]]
        self._pending[key] = _patched(self._pending[key], request.get_json())
        return request.get_json()

    def _faults(self, tree: Json) -> list[str]:
        faults = []
        defined = tree["bridge"]["domain"]["br_default"]["vlan"]
        for name, interface in tree["interface"].items():
            own = interface.get("bridge", {}).get("domain", {}).get("br_default", {})
            used = [*own.get("vlan", {}), *(str(own[key]) for key in ("access", "untagged") if key in own)]
            faults += [f"{name} has the VLAN {one}, and its bridge has not" for one in set(used) - {*defined, "none"}]
            faults += [f"the ACL {acl} does not exist" for acl in interface.get("acl", {}) if acl not in tree["acl"]]
            if "access" in own and len(used) > 1:
                faults.append(f"{name} is both an access port and a trunk")
            if name.startswith("swp") and name not in self._ports:
                faults.append(f"{name} is not a port of this platform")
        return faults

    def _apply(self, key: str) -> None:
        self.changes += 1
        tree = self._pending.pop(key)
        faults = self._faults(tree)
        if faults:
            issues = {str(index): {"severity": "error", "message": text} for index, text in enumerate(faults)}
            self._states[key] = [{"state": "invalid", "transition": {"issue": issues}}]
            return
        for port in self.stuck_ports:
            tree["interface"][port] = self.state["running"]["interface"][port]
        self.state["running"] = tree
        self._states[key] = [{"state": "apply"}, {"state": "applied"}]

    def _revision(self, key: str) -> Json:
        if request.method == "GET":
            answers = self._states[key]
            return answers.pop(0) if len(answers) > 1 else answers[0]
        wanted = request.get_json()["state"]
        if (key, wanted) == ("applied", "save"):
            self.state["saved"] = copy.deepcopy(self.state["running"])
        elif wanted == "apply" and key in self._pending:
            self._apply(key)
        else:
            abort(400)
        return {"state": wanted}
