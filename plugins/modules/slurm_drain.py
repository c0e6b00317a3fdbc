#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: slurm_drain
short_description: Say which Slurm nodes take no new jobs
description:
  - Drains the given nodes, and resumes all others that were drained for this reason. Other drains are kept.
  - It does not wait for jobs, so that a run which is stopped leaves nothing behind that could end jobs later.
author: [DC Suite maintainers]
options:
  nodes:
    description: Slurm's names for them. Those that it does not know are passed over.
    type: list
    elements: str
    default: []
  reason:
    description: Slurm shows it, followed by C((DC Suite)).
    type: str
    default: leaving the cluster
  force:
    description: End their jobs now. Slurm queues batch jobs again unless they forbid it.
    type: bool
    default: false
  end_jobs_on:
    description: Do that on these of the nodes only.
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Drain a node
  dcsuite.metal.slurm_drain:
    nodes: [gpu-2]
"""

RETURN = r"""
busy:
  description: The nodes of the whole cluster that run a job.
  returned: success
  type: list
"""

from typing import Any

from ..module_utils.commands import run
from ..module_utils.node_module import run_module
from ..module_utils.slurm_nodes import resume
from ..module_utils.waiting import attempts


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    ours = f"{params['reason']} (DC Suite)"
    listed = run("sinfo", "--all", "--noheader", "--Node", "--format=%N|%T|%E", timeout_seconds=120)
    rows = [line.split("|", 2) for line in listed.splitlines()]
    known = {name for name, _, _ in rows}
    held = {name for name, _, reason in rows if reason == ours}
    drained = {name for name, state, _ in rows if state.startswith("drain")}
    busy = {name for name, state, _ in rows if state.startswith(("alloc", "mix", "comp", "draining"))}
    wanted = known & set(params["nodes"])
    forced = wanted if params["force"] else wanted.intersection(params["end_jobs_on"])
    orders = {"resume": held - wanted, "drain": wanted - drained, "down": forced & busy}
    for state, names in orders.items():
        if check_mode or not names:
            continue
        if state == "resume":
            resume(names)
        else:
            run("scontrol", "update", f"NodeName={','.join(sorted(names))}", f"State={state}", f"Reason={ours}")
    if orders["down"] and not check_mode:  # a job that is still being cleaned up would not survive the node's removal
        any(not run("squeue", "--all", "--noheader", "--states=COMPLETING").strip() for _ in attempts(90))
    # A job may have started between the look and the drain, so those count as busy until the next look.
    return {"changed": any(orders.values()), "busy": sorted(busy | orders["drain"])}


def main() -> None:
    nodes = {"type": "list", "elements": "str", "default": []}
    reason = {"default": "leaving the cluster"}
    force = {"type": "bool", "default": False}
    run_module({"nodes": nodes, "reason": reason, "force": force, "end_jobs_on": nodes}, act)


if __name__ == "__main__":
    main()
