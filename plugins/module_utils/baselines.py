"""What a tenant with root could change through the BMC or the firmware, and whether it has changed."""

from typing import Any

Json = dict[str, Any]


def _label(part: Json) -> str:
    """Dell's ids hold the version, so a name stands in for them; elsewhere names repeat and ids tell parts apart."""
    return str(part["name"] if part["version"] in part["id"] else part["id"])


def baseline(machine: Json) -> Json:
    """From bmc_info with the subsets firmware and security."""
    security = machine.get("security") or {}
    accounts = [
        f"{one['username']} ({one['role']}{', disabled' if one['enabled'] is False else ''})"
        for one in security.get("accounts") or []
    ]
    firmware = [f"{_label(one)} {one['version']}" for one in machine.get("firmware") or []]
    return {
        "BMC accounts": sorted(accounts) or None,
        "firmware": sorted(firmware) or None,
        "Secure Boot": security.get("secure_boot"),
        "the host interface": security.get("host_interface"),
    }


def drift(recorded: Json | None, found: Json) -> list[str]:
    """What can no longer be read counts as changed. What could not be read at first has nothing to differ from."""
    changes = []
    for what, before in (recorded or {}).items():
        now = found.get(what)
        if before is None or now == before:
            continue
        if now is None:
            changes.append(f"{what} can no longer be read")
        elif isinstance(before, list):
            parts = [f"gained {item}" for item in now if item not in before]
            parts += [f"lost {item}" for item in before if item not in now]
            changes.append(f"{what} {', '.join(parts) or 'changed in number'}")
        else:
            changes.append(f"{what} was turned {'on' if now else 'off'}")
    return changes


def _recorded_by_label(recorded: Json | None, parts: list[Json], ids: set[str]) -> dict[str, list[str]]:
    """Return the record's lines about the parts with these ids. Those that it cannot tell from others are left out."""
    labels = [_label(part) for part in parts]
    others = {_label(part) for part in parts if part["id"] not in ids}
    lines: dict[str, list[str]] = {label: [] for label in labels}
    for line in (recorded or {}).get("firmware") or []:
        fitting = [label for label in lines if line.startswith(f"{label} ")]
        if fitting:
            lines[max(fitting, key=len)].append(line)
    return {label: own for label, own in lines.items() if label not in others and len(own) == labels.count(label)}


def recorded_versions(recorded: Json | None, parts: list[Json], ids: set[str]) -> set[str]:
    """Return the versions on record for those of bmc_info's firmware `parts` that have these ids."""
    by_label = _recorded_by_label(recorded, parts, ids)
    return {line.removeprefix(f"{label} ") for label, lines in by_label.items() for line in lines}


def with_firmware(recorded: Json | None, parts: list[Json], ids: set[str]) -> Json | None:
    """Return the record with the present versions of the parts that have these ids. No part is added or dropped."""
    by_label = _recorded_by_label(recorded, parts, ids)
    if not (recorded and by_label):
        return recorded
    replaced = {line for lines in by_label.values() for line in lines}
    kept = [line for line in recorded["firmware"] if line not in replaced]
    present = [f"{_label(part)} {part['version']}" for part in parts if _label(part) in by_label]
    return recorded | {"firmware": sorted(kept + present)}


def with_secure_boot(recorded: Json | None, is_on: bool) -> Json | None:
    return recorded | {"Secure Boot": is_on} if recorded and recorded.get("Secure Boot") is not None else recorded


def warnings(machine: Json) -> list[str]:
    security = machine.get("security") or {}
    doors = {
        "host_interface": "the BMC's host interface is enabled, so a tenant with root can reach the BMC from the host",
        "credential_bootstrapping": "credential bootstrapping is enabled, so the host can ask the BMC for an account",
    }
    return [warning for door, warning in doors.items() if security.get(door)]
