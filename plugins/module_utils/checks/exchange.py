"""Judges what the burn_in role's exchange program printed. That comes from nodes, so it may be anything."""

import json
from contextlib import suppress
from typing import Any

from .verdicts import IMAGE_FAULT, NOT_MEASURED, Check

Json = dict[str, Any]
EXCHANGE = "exchange"
_MAX_PROBLEMS = 8


def _reports(lines: list[str]) -> dict[str, Json]:
    reports = {}
    for line in lines:
        word, _, rest = line.partition(" ")
        with suppress(ValueError, TypeError, KeyError, RecursionError):
            if word == EXCHANGE:
                report = json.loads(rest)
                reports[str(report["node"])] = report
    return reports


def _problems(report: Json, receiver: str) -> list[str]:
    if "unreached" in report:
        return [f"{receiver} does not answer at its host name: {report['unreached']}"]
    if not isinstance(report.get("problems"), list):
        return ["its report cannot be read"]
    return [str(problem) for problem in report["problems"][:_MAX_PROBLEMS]]


def exchange_verdicts(lines: list[str], ring: list[str]) -> dict[str, Json]:
    """Judge each node of the ring by its exchanges with the node before it and the node after it.

    The hardware is never blamed, since these nodes answer pings. A node that did not take part fails alone.
    """
    reports = _reports(lines)
    checks = {name: Check() for name in ring}
    have_exchanged = set()
    for sender, receiver in zip(ring, ring[1:] + ring[:1], strict=True):
        if sender in reports and receiver in reports:
            have_exchanged |= {sender, receiver}
            for problem in _problems(reports[sender], receiver):
                checks[sender].fail(IMAGE_FAULT, EXCHANGE, f"from {sender}: {problem}")
                checks[receiver].fail(IMAGE_FAULT, EXCHANGE, f"from {sender}: {problem}")
    last_words = " ".join([line for line in lines if not line.startswith((EXCHANGE, "ran on "))][-3:])
    for name, check in checks.items():
        if name not in reports:
            check.fail(NOT_MEASURED, EXCHANGE, f"the program did not run here: {last_words}")
            continue
        check.raw[EXCHANGE] = json.dumps(reports[name])
        check.measured["exchange_nodes"] = len(ring)
        if name not in have_exchanged:
            check.fail(NOT_MEASURED, EXCHANGE, f"the program did not run on its neighbours: {last_words}")
    return {name: check.result() for name, check in checks.items()}
