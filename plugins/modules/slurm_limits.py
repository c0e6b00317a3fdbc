#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: slurm_limits
short_description: Set the limits of Slurm's QOS, all or none
description:
  - Runs on the head node. It makes each QOS, sets its options and lets the user ask for it.
  - An option that it set before and that is no longer given is cleared. What was set by hand stays.
  - If Slurm refuses one, the earlier limits are put back, and the task fails with Slurm's message.
author: [DC Suite maintainers]
options:
  limits:
    description: For each QOS, its options as sacctmgr names them.
    type: dict
    required: true
  user:
    description: Who may use these QOS.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Let no user hold more than 16 GPUs
  dcsuite.metal.slurm_limits:
    limits:
      normal: {MaxTRESPerUser: gres/gpu=16}
    user: cluster
"""

import json
from pathlib import Path
from typing import Any

from ..module_utils.commands import capture
from ..module_utils.errors import MetalError
from ..module_utils.node_module import run_module

Limits = dict[str, dict[str, str]]
APPLIED = Path("/var/lib/dcsuite/slurm-limits.json")
_TRIAL = "dcsuite-trial"
# What clears an option that is not a plain number or a time.
_CLEARED = {"flags": "-1", "preempt": "", "preemptmode": "cluster", "description": "none", "priority": "0"}


def sacctmgr(*words: str) -> str:
    output = capture(["sacctmgr", "--immediate", "--noheader", "--parsable2", *words], 120)
    had_nothing_to_do = "Nothing modified" in output.text or "Nothing new added" in output.text
    if output.status and not had_nothing_to_do:
        raise MetalError(" ".join(output.text.split())[-500:] or output.problem)
    return output.text


def cleared(key: str, value: str) -> str:
    if "tres" in key.lower():
        return ",".join(f"{part.partition('=')[0]}=-1" for part in value.split(","))
    return _CLEARED.get(key.lower(), "-1")


def set_options(qos: str, options: dict[str, str]) -> None:
    if options:
        sacctmgr("modify", "qos", "where", f"name={qos}", "set", *(f"{key}={value}" for key, value in options.items()))


def try_limits(limits: Limits) -> None:
    """Set each on a QOS that no job has."""
    try:
        for qos, options in limits.items():
            try:
                set_options(_TRIAL, options)
            except MetalError as error:
                raise MetalError(f"Slurm refuses the limits of {qos}: {error}") from None
    finally:
        sacctmgr("delete", "qos", "where", f"name={_TRIAL}")


def change(before: Limits, after: Limits) -> None:
    for qos in before | after:
        old = before.get(qos, {})
        new = after.get(qos, {})
        set_options(qos, {key: cleared(key, value) for key, value in old.items() if new.get(key) != value})
        set_options(qos, new)


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    wanted = {qos: {key: str(value) for key, value in options.items()} for qos, options in params["limits"].items()}
    before: Limits = json.loads(APPLIED.read_text()) if APPLIED.exists() else {}
    if wanted == before or check_mode:
        return {"changed": wanted != before}

    known = sacctmgr("show", "qos", "format=name").split()
    for qos in (_TRIAL, *wanted):
        if qos not in known:
            sacctmgr("add", "qos", qos)
    before = {qos: options for qos, options in before.items() if qos in known}
    try_limits(wanted)
    try:
        change(before, wanted)
    except MetalError as error:  # such as two QOS that preempt each other
        change(wanted, before)
        raise MetalError(f"Slurm refuses the limits: {error}") from None

    for sign, names in (("+", wanted.keys() - before), ("-", before.keys() - wanted.keys() - {"normal"})):
        if names:
            sacctmgr("modify", "user", "where", f"name={params['user']}", "set", f"qos{sign}={','.join(names)}")
    APPLIED.write_text(json.dumps(wanted))
    return {"changed": True}


def main() -> None:
    run_module({"limits": {"type": "dict", "required": True}, "user": {"required": True}}, act)


if __name__ == "__main__":
    main()
