#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: slurm_maintenance
short_description: Say at which times Slurm nodes are out for planned work
description:
  - Runs on the head node. It makes a maintenance reservation for each window, so that Slurm starts no job on those
    nodes whose time limit reaches into it. A job without a time limit always does.
  - The reservations' names begin with C(dcsuite-maintenance-). Those of windows that are not given are deleted, and
    all other reservations are left alone.
  - Jobs that run already are left alone too. M(dcsuite.metal.slurm_drain) can end them.
author: [DC Suite maintainers]
options:
  windows:
    description: One that is over, or has no node that Slurm knows, is passed over.
    type: list
    elements: dict
    default: []
    suboptions:
      nodes:
        description: Slurm's names for them.
        type: list
        elements: str
        required: true
      starts_at:
        description: A time in ISO 8601, with its offset from UTC. The head node's own time zone plays no part.
        type: str
        required: true
      ends_at:
        description: Likewise.
        type: str
        required: true
"""

EXAMPLES = r"""
- name: Cancel all planned work
  dcsuite.metal.slurm_maintenance:
    windows: []
"""

import hashlib
import re
import time
from datetime import datetime
from typing import Any, NamedTuple

from ..module_utils.commands import run
from ..module_utils.errors import MetalError
from ..module_utils.node_module import run_module
from ..module_utils.slurm_nodes import await_controller

PREFIX = "dcsuite-maintenance-"
_SHORTEST_SECONDS = 5  # or it might be over before Slurm hears of it
_WINDOW = {
    "nodes": {"type": "list", "elements": "str", "required": True},
    "starts_at": {"required": True},
    "ends_at": {"required": True},
}


class Reservation(NamedTuple):
    nodes: str
    starts_at: float  # in seconds since 1970
    ends_at: float

    @property
    def name(self) -> str:
        """It follows from the terms, since Slurm lets little be changed in a reservation that has begun."""
        terms = f"{self.nodes} {self.starts_at} {self.ends_at}"
        return PREFIX + hashlib.sha256(terms.encode()).hexdigest()[:8]


def read_time(text: str) -> float:
    try:
        return datetime.strptime(text, "%Y-%m-%dT%H:%M:%S%z").timestamp()
    except ValueError:
        raise MetalError(f"windows: {text!r} is not a time such as 2026-12-01T08:00:00+00:00") from None


def in_utc(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))


def wanted_reservations(windows: list[dict[str, Any]]) -> dict[str, Reservation]:
    known = set(run("sinfo", "--all", "--noheader", "--Node", "--format=%N").split())
    wanted = {}
    for window in windows:
        nodes = ",".join(sorted(known.intersection(window["nodes"])))
        reservation = Reservation(nodes, read_time(window["starts_at"]), read_time(window["ends_at"]))
        if nodes and reservation.ends_at > time.time() + _SHORTEST_SECONDS:
            wanted[reservation.name] = reservation
    return wanted


def present_names() -> set[str]:
    shown = run("scontrol", "--oneliner", "show", "reservations")
    return set(re.findall(rf"(?m)^ReservationName=({PREFIX}\S+)", shown))


def create(reservation: Reservation) -> None:
    """Slurm refuses a start that lies well in the past, and reads a time in the zone of whoever gives it."""
    run(
        "scontrol",
        "create",
        f"ReservationName={reservation.name}",
        f"Nodes={reservation.nodes}",
        f"StartTime={in_utc(max(reservation.starts_at, time.time()))}",
        f"EndTime={in_utc(reservation.ends_at)}",
        "Flags=MAINT,IGNORE_JOBS",
        "Users=root",
        environment={"TZ": "UTC0"},
    )


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    await_controller()
    wanted = wanted_reservations(params["windows"])
    present = present_names()
    if not check_mode:
        for name in sorted(wanted.keys() - present):  # first, so that no job starts between an old one and the new
            create(wanted[name])
        for name in sorted(present - wanted.keys()):
            run("scontrol", "delete", f"ReservationName={name}")
    return {"changed": wanted.keys() != present}


def main() -> None:
    run_module({"windows": {"type": "list", "elements": "dict", "default": [], "options": _WINDOW}}, act)


if __name__ == "__main__":
    main()
