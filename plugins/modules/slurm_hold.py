#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: slurm_hold
short_description: Say which Slurm nodes are kept for their checks
description:
  - Runs on the head node. It puts the nodes into the reservation C(dcsuite-check), where only the checks' jobs run.
  - They have a new system, so a drain by DC Suite or by the health check ends. One that a person has made stays.
  - Jobs that were requeued may start at once. Slurm would let them wait for two minutes.
author: [DC Suite maintainers]
options:
  nodes:
    description: Slurm's names for them. All others leave the reservation.
    type: list
    elements: str
    default: []
  user:
    description: Who runs the checks' jobs.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Let all nodes take jobs
  dcsuite.metal.slurm_hold:
    user: cluster
"""

import re
from typing import Any

from ..module_utils.commands import capture, run
from ..module_utils.node_module import run_module
from ..module_utils.slurm_nodes import await_controller, resume

RESERVATION = "dcsuite-check"
_OUR_REASONS = re.compile(r".*\(DC Suite\)|health check: .*|Not responding.*|Node unexpectedly rebooted.*")


def reserved_nodes() -> set[str]:
    shown = run("scontrol", "--oneliner", "show", "reservations")
    found = re.search(rf"(?m)^ReservationName={RESERVATION} .*? Nodes=(\S+)", shown)
    return set(run("scontrol", "show", "hostnames", found[1]).split()) if found else set()


def reserve(nodes: set[str], exists: bool, user: str) -> None:
    name = f"ReservationName={RESERVATION}"
    listed = f"Nodes={','.join(sorted(nodes))}"
    if not nodes:
        run("scontrol", "delete", name)
    elif exists:
        run("scontrol", "update", name, listed)
    else:
        terms = ("StartTime=now", "Duration=infinite", "Flags=MAINT,IGNORE_JOBS", f"Users={user}")
        run("scontrol", "create", name, listed, *terms)


def held_back_by_us(nodes: set[str]) -> set[str]:
    rows = (line.split("|", 1) for line in run("sinfo", "--all", "--noheader", "--Node", "--format=%N|%E").splitlines())
    return {name for name, reason in rows if name in nodes and _OUR_REASONS.fullmatch(reason)}


def waiting_after_a_requeue() -> list[str]:
    listed = run("squeue", "--all", "--noheader", "--states=PENDING", "--Format=JobID: ,RestartCnt: ,Reason:")
    return re.findall(r"(?m)^([0-9]+) +[1-9][0-9]* +(?:BeginTime|None)", listed)


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    await_controller()
    wanted = set(params["nodes"])
    reserved = reserved_nodes()
    to_resume = held_back_by_us(wanted)
    to_start = waiting_after_a_requeue()
    if not check_mode:
        if wanted != reserved:
            reserve(wanted, bool(reserved), params["user"])
        if to_resume:
            resume(to_resume)
        for job in to_start:
            capture(["scontrol", "update", f"JobId={job}", "StartTime=now"], 60)  # it may have started meanwhile
    return {"changed": wanted != reserved or bool(to_resume or to_start)}


def main() -> None:
    run_module({"nodes": {"type": "list", "elements": "str", "default": []}, "user": {"required": True}}, act)


if __name__ == "__main__":
    main()
