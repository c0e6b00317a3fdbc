"""A front for UFM's REST API."""

import re
import ssl
from typing import Any

from flask import abort, request

from .front import Front, Json

TOKEN = "a-token-of-ufm"


class UfmFront(Front):
    driver = "ufm"

    def __init__(self, context: ssl.SSLContext, guids: list[str]) -> None:
        """Its settings start as UFM's own defaults, but for the default membership."""
        super().__init__(context)
        self._guids = [guid.removeprefix("0x") for guid in guids]
        self.state = {"partitions": {}, "default_membership": "limited"}
        self.smconf = {"m_key": "0x0", "m_key_per_port": False, "sm_key": "0x1", "sa_key": "0x1", "qos": False}
        for base in ("/ufmRest", "/ufmRestV3"):
            self.app.add_url_rule(f"{base}/app/smconf", view_func=self._settings)
            self.app.add_url_rule(f"{base}/resources/ports", view_func=self._ports)
            self.app.add_url_rule(f"{base}/resources/pkeys", view_func=self._list)
            self.app.add_url_rule(f"{base}/resources/pkeys/<pkey>", view_func=self._show)
            self.app.add_url_rule(f"{base}/resources/pkeys", view_func=self._add, methods=["POST"])
            self.app.add_url_rule(f"{base}/actions/remove_guids_from_pkey", view_func=self._remove, methods=["POST"])

    def _credentials(self) -> str:
        return TOKEN if request.path.startswith("/ufmRestV3/") else super()._credentials()

    def _settings(self) -> Json:
        return self.smconf

    def _ports(self) -> Any:
        return [{"guid": guid, "name": f"{guid}_1", "logical_state": "Active"} for guid in self._guids]

    def _show(self, pkey: str) -> Json:
        """A key that does not exist is answered with an empty object."""
        if int(pkey, 16) == 0x7FFF:
            return {"partition": "management", "ip_over_ib": True, "membership": self.state["default_membership"]}
        members = self.state["partitions"].get(int(pkey, 16))
        if not members:
            return {}
        guids = [{"guid": guid} | member for guid, member in members.items()]
        return {"partition": f"api_pkey_{pkey}", "ip_over_ib": True, "guids": guids}

    def _list(self) -> Json:
        return {hex(pkey): self._show(hex(pkey)) for pkey, members in self.state["partitions"].items() if members}

    def _asked(self) -> tuple[Json, list[str]]:
        self.changes += 1
        body = request.get_json()
        if not all(re.fullmatch("[0-9a-f]{16}", guid) for guid in body["guids"]):
            abort(400)
        members = self.state["partitions"].setdefault(int(body["pkey"], 16), {})
        return members, [guid for guid in body["guids"] if f"0x{guid}" not in self.stuck_ports]

    def _add(self) -> str:
        members, guids = self._asked()
        body = request.get_json()
        for guid in guids:
            members[guid] = {"membership": body.get("membership", "full"), "index0": body.get("index0", False)}
        return ""

    def _remove(self) -> str:
        members, guids = self._asked()
        for guid in guids:
            members.pop(guid, None)
        return ""
