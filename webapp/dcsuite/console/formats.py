"""How values read on a page."""

import shlex
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any
from urllib.parse import quote, urlencode

from flask import request, url_for

from .sessions import may

_TONES = {
    "good": "READY AVAILABLE STABLE COMPLETED APPLIED PASSED pass succeeded rated converted OK On erased confirmed "
    "ATTACHED recovered DELIVERED compliant ready",
    "busy": "PENDING ALLOCATING PROVISIONING CONFIGURING DELETING RUNNING ONBOARDING VALIDATING DECOMMISSIONING "
    "SANITIZING RESERVED IMAGED JOINING LEAVING APPLYING REMOVING CREATING ATTACHING DETACHING FENCING reimaging "
    "SCHEDULED ENDING draining swapping updating busy returning",
    "warn": "READY_DEGRADED CANARY not_measured Warning unrated not_converted stopped maintenance owed not_managed "
    "RECOVERABLE MAINTENANCE SUSPENDED warning cleaned",
    "bad": "FAILED ERROR QUARANTINE hardware_fault image_fault failed denied Critical TIMEOUT NODE_FAIL "
    "OUT_OF_MEMORY BOOT_FAIL DEADLINE LOST differs error failing",
    "used": "IN_CLUSTER ACTIVE",
}
_TONE_OF = {state: tone for tone, states in _TONES.items() for state in states.split()}
_SPELLED = {"gpu": "GPU", "gpus": "GPUs", "cpu": "CPU", "bmc": "BMC", "ssh": "SSH", "gib": "GiB", "url": "URL"}
_SPELLED |= {"nccl": "NCCL", "dcgm": "DCGM", "mac": "MAC", "macs": "MACs", "uri": "URI", "uuid": "UUID", "ok": "OK"}
_SPELLED |= {"dns": "DNS", "id": "ID", "infiniband": "InfiniBand", "nvlink": "NVLink"}
_SPELLED |= {"guids": "GUIDs", "roce": "RoCE"}


def words(name: str) -> str:
    text = " ".join(_SPELLED.get(word, word) for word in str(name).lower().split("_"))
    return text[:1].upper() + text[1:]


def sentence(text: str) -> str:
    """Unless it starts with a name or a field, whose spelling counts."""
    return text[:1].upper() + text[1:] if text.partition(" ")[0].isalpha() else text


def _span(seconds: float) -> str:
    minutes = int(seconds // 60)
    hours = int(seconds // 3600)
    if hours:
        return f"{hours // 24} days" if hours >= 48 else f"{hours} h {minutes % 60} min"
    return f"{minutes} min {seconds % 60:.0f} s" if minutes else f"{max(seconds, 0):.0f} s"


def ago(moment: str) -> str:
    seconds = (datetime.now(UTC) - datetime.fromisoformat(moment)).total_seconds()
    rough = " ".join(_span(abs(seconds)).split()[:2])
    return "just now" if abs(seconds) < 60 else f"{rough} ago" if seconds > 0 else f"in {rough}"


def took(timed: dict[str, Any]) -> str:
    end = datetime.fromisoformat(timed["finished_at"]) if timed["finished_at"] else datetime.now(UTC)
    return _span((end - datetime.fromisoformat(timed["started_at"])).total_seconds()) if timed["started_at"] else ""


def size(count: float) -> str:
    step = min(max(int(count).bit_length() - 1, 0) // 10, 5)
    return f"{count / 1024**step:.4g} {('B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB')[step]}"


def _number(value: float) -> str:
    """Six significant digits, and never fewer than a whole number has."""
    return f"{value:.0f}" if abs(value) >= 100_000 else f"{Decimal(f'{value:g}'):f}"


def shown(value: Any) -> str:
    if isinstance(value, dict):
        if value.keys() == {"least", "median", "most"}:
            least, median, most = (shown(value[key]) for key in ("least", "median", "most"))
            return median if least == most else f"{median} ({least} to {most})"
        if value.keys() == {"old", "new"}:
            return f"{shown(value['old'])} \N{RIGHTWARDS ARROW} {shown(value['new'])}"
        return "; ".join(f"{key.replace('_', ' ')}: {shown(item)}" for key, item in value.items()) or shown(None)
    if isinstance(value, list):
        return ", ".join(map(shown, value)) or shown(None)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return _number(value)
    return "\N{EN DASH}" if value in (None, "") else str(value)


def page_of(kind: str | None, key: str | None) -> str | None:
    """Return the address of a thing's page, if it has one that this person may open."""
    if kind == "cluster" and may("cluster:read"):
        return url_for("clusters.overview", key=key)
    if kind == "volume" and may("cluster:read"):
        return url_for("volumes.volume", key=key)
    if kind == "machine" and may("baremetal:read"):
        return url_for("fleet.machine", key=key)
    if kind == "operation" and (may("cluster:read") or may("baremetal:read")):
        return url_for("overview.operation", key=key)
    if kind == "image" and may("image:read"):
        name, _, version = str(key).partition("/")
        return url_for("catalogue.image", name=name, version=version)
    if kind == "baseline" and may("baremetal:read"):
        profile, _, version = str(key).partition("/")
        return url_for("baselines.baseline", profile=profile, version=version)
    return None


def ssh_command(cluster: dict[str, Any]) -> str:
    head = cluster["head"]
    port = ["-p", str(head["ssh_port"])] if head["ssh_port"] != 22 else []
    return shlex.join(["ssh", *port, f"{cluster['login'] or cluster['ssh_user']}@{head['ssh_host']}"])


def this_page(**changes: Any) -> str:
    """Its address with other parameters. None takes one away."""
    wanted = {name: value for name, value in (request.args.to_dict() | {"page": None} | changes).items() if value}
    return f"{request.script_root}{quote(request.path)}?{urlencode(wanted)}".rstrip("?")


FILTERS: dict[str, Any] = {one.__name__: one for one in (words, sentence, ago, took, size, shown, ssh_command)} | {
    "tone": lambda state: _TONE_OF.get(state, "idle"),
    "utc": lambda moment: f"{datetime.fromisoformat(moment):%Y-%m-%d %H:%M:%S} UTC",
    "amount": lambda number: f"{Decimal(number):,.2f}",
    "count": lambda number, noun: f"{number:,} {noun}{'s' * (number != 1)}",
    "person": lambda user: user["email"] or user["display_name"] or user["subject"],
}
