"""The log of a machine's hardware events, which can be cleared."""

from datetime import UTC, datetime

from ..exchange import Request, Response
from ..service import Service
from ..trees import SYSTEM, Json, collection, to
from . import Feature

_SERVICES = f"{SYSTEM}/LogServices"
LOG = f"{_SERVICES}/SEL"
_ENTRIES = f"{LOG}/Entries"
_CLEAR = f"{LOG}/Actions/LogService.ClearLog"


class EventLog(Feature):
    def __init__(self, service: Service) -> None:
        self._entries: list[Json] = service.tree[_ENTRIES]["Members"]

    def add(self, message: str, severity: str = "Critical", created: str | None = None) -> None:
        """Ids start at 1 again after a clearing, as on most BMCs."""
        entry_id = str(len(self._entries) + 1)
        told = {"Id": entry_id, "Name": "Log entry", "EntryType": "SEL", "Severity": severity, "Message": message}
        when = created or datetime.now(UTC).isoformat(timespec="seconds")
        self._entries.append(to(f"{_ENTRIES}/{entry_id}") | told | {"Created": when})

    def answer(self, request: Request) -> Response | None:
        path = request.path.rstrip("/")
        if (request.method, path) == ("POST", _CLEAR):
            self._entries.clear()
            return Response(204)
        if request.method == "GET" and path.startswith(_ENTRIES):
            return next((Response(200, entry) for entry in self._entries if entry["@odata.id"] == path), None)
        return None


def install(service: Service) -> None:
    if SYSTEM not in service.tree or "LogServices" in service.system:
        return
    log = {"Entries": to(_ENTRIES), "Actions": {"#LogService.ClearLog": {"target": _CLEAR}}}
    added = collection(_SERVICES, {"SEL": log}) | collection(_ENTRIES, {})
    service.tree |= {uri: to(uri) | {"Name": uri.rpartition("/")[2]} | body for uri, body in added.items()}
    service.system["LogServices"] = to(_SERVICES)
    service.features.append(EventLog(service))
