"""What a BMC has logged about its host's hardware, in one form for Redfish and for IPMI."""

from collections.abc import Iterator
from datetime import UTC, datetime

from .access import Json
from .connection import Bmc, Redfish
from .inventory import parts_of, text
from .ipmi import Ipmi
from .subsets import entry_message, event_logs, own_chassis
from .system import Host

MAX_ENTRIES = 500  # of each log, the newest
_IPMI_COLUMNS = 3  # at least, after the id: a day, a time, and what happened
_PANIC = "Linux kernel panic"  # these records hold the host's own words, which are a tenant's


def _newest(entries: list[Json]) -> list[Json]:
    """Ids count up, while a BMC's clock may jump and vendors list in either order."""
    return sorted(entries, key=lambda entry: (len(str(entry.get("Id"))), str(entry.get("Id"))))[-MAX_ENTRIES:]


def _event(owner: Json, log: str, entry: Json) -> Json:
    return {
        "log": f"{owner.get('Id') or 'BMC'}/{log}",
        "id": str(entry.get("Id")),
        "created": text(entry.get("Created")),
        "severity": text(entry.get("Severity")),
        "message": entry_message(entry),
    }


def _from_redfish(host: Host) -> Iterator[Json]:
    for owner in (host.system, *parts_of(host), *own_chassis(host)):
        for log, entries in event_logs(host, owner):
            yield from (_event(owner, log, entry) for entry in _newest(entries))
    for manager in host.managers():
        for log, entries in event_logs(host, manager):
            # Beside its SEL, a manager logs each login with its account and address, ours among them.
            kept = [one for one in entries if log.lower() == "sel" or one.get("Severity") in ("Warning", "Critical")]
            yield from (_event(manager, log, entry) for entry in _newest(kept))


def _ipmi_time(day: str, time: str) -> str | None:
    """Return the time that ipmitool prints as 12/31/26 and 08:00:00 UTC. A BMC without a clock gives Pre-Init."""
    try:
        return datetime.strptime(f"{day} {time[:8]}", "%m/%d/%y %H:%M:%S").replace(tzinfo=UTC).isoformat()
    except ValueError:
        return None


def _from_ipmi(bmc: Ipmi) -> Iterator[Json]:
    for line in bmc.list_sel(MAX_ENTRIES).splitlines():
        entry_id, *columns = (column.strip() for column in line.split("|"))
        if len(columns) < _IPMI_COLUMNS or columns[0].startswith(_PANIC):
            continue
        day, time, *words = columns
        event = {"log": "SEL", "id": entry_id, "created": _ipmi_time(day, time), "severity": None}
        yield event | {"message": ", ".join(filter(None, words))}


def hardware_events(bmc: Bmc) -> list[Json]:
    """Return the entries, each with `log`, `id`, `created`, `severity` and `message`."""
    return list(_from_redfish(bmc.host) if isinstance(bmc, Redfish) else _from_ipmi(bmc))
