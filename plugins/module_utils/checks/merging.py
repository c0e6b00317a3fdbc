"""Puts the parts of a node's checks together, on the controller. A node may send anything, so it is cut to shape."""

import math
from typing import Any

from .exchange import EXCHANGE
from .verdicts import HARDWARE_FAULT, IMAGE_FAULT, NOT_MEASURED, PASS, WORST_FIRST, Check, worst

Json = dict[str, Any]
MAX_CHECKS = 40
MAX_FINDINGS = 64
MAX_VALUES = 16
MAX_RAW_CHARACTERS = 2 << 20


def _items(value: Any, most: int) -> list[tuple[str, Any]]:
    return [(str(key)[:200], item) for key, item in list(value.items())[:most]] if isinstance(value, dict) else []


def _verdict(value: Any) -> str:
    return str(value) if value in WORST_FIRST else NOT_MEASURED


def _value(value: Any) -> Any:
    return value if isinstance(value, int | float) and abs(value) < 1e15 and math.isfinite(value) else str(value)[:200]


def _add(check: Check, part: Any) -> None:
    part = part if isinstance(part, dict) else {}
    check.verdict = worst((check.verdict, _verdict(part.get("verdict"))))
    findings = part["findings"] if isinstance(part.get("findings"), list) else []
    for finding in (one for one in findings[:MAX_FINDINGS] if isinstance(one, dict)):
        text = {key: finding.get(key) and str(finding[key])[:500] for key in ("check", "gpu", "message")}
        clean = {"verdict": _verdict(finding.get("verdict"))} | text
        if clean not in check.findings:
            check.findings.append(clean)
    for name in ("measured", "expected"):
        getattr(check, name).update({key: _value(item) for key, item in _items(part.get(name), MAX_VALUES)})


def merged_checks(parts: list[Any], required: list[str] | None = None) -> dict[str, Json]:
    """Each part maps names of checks to results. Of one check's results, the worst verdict counts."""
    checks: dict[str, Check] = {}
    room = MAX_RAW_CHARACTERS
    for name, part in (item for mapping in parts for item in _items(mapping, MAX_CHECKS)):
        check = checks.setdefault(name, Check())
        _add(check, part)
        for source, text in _items(part.get("raw") if isinstance(part, dict) else None, MAX_VALUES):
            check.raw[source] = str(text)[: min(room, MAX_RAW_CHARACTERS // 2)]
            room -= len(check.raw[source])
    gating = {*(required or checks), EXCHANGE}  # no profile can accept a cluster whose jobs would hang
    return {name: check.result() | {"required": name in gating} for name, check in checks.items()}


def failing(checks: dict[str, Json]) -> dict[str, Json]:
    """Only required checks gate."""
    return {name: check for name, check in checks.items() if check["required"] and check["verdict"] != PASS}


def check_failures(checks: dict[str, Json]) -> str:
    """In words; empty if there are none."""

    def causes(check: Json) -> str:
        messages = [str(finding["message"]) for finding in check["findings"] if finding["verdict"] == check["verdict"]]
        return "; ".join(messages[:3]) + f"; and {len(messages) - 3} more" * (len(messages) > 3)

    return ", ".join(f"the {name} check says {one['verdict']} ({causes(one)})" for name, one in failing(checks).items())


def interconnect_verdicts(reached: dict[str, list[str]], asked: dict[str, list[str]] | None = None) -> dict[str, Json]:
    """Judge each node from the peers that each reached. A node is to blame only where the others agree.

    `asked` names the peers that each node tried. Without it, each tried all.
    """
    cut_off = {name for name, peers in reached.items() if not any(peer in reached for peer in set(peers) - {name})}
    connected = reached.keys() - cut_off
    checks = {node: Check() for node in reached}
    for node, check in checks.items():
        tried = {peer for peer in (asked[node] if asked else reached) if peer in reached}
        expected = tried & connected or tried
        missed = sorted(expected - {node, *reached[node]})
        if len(reached) < 2:
            check.fail(NOT_MEASURED, "ping", "there is no other node to reach")
        elif missed:
            verdict = HARDWARE_FAULT if node in cut_off and tried & connected else IMAGE_FAULT
            check.fail(verdict, "ping", f"it does not reach {', '.join(missed)}")
    return {node: check.result() for node, check in checks.items()}
