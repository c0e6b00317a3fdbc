"""What the tools that the checks run would print on a simulated node. The product's own code judges it."""

import json
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ansible_collections.dcsuite.metal.plugins.module_utils.commands import MISSING, Output

if TYPE_CHECKING:
    from .system import System

FORGED_TOOL = "/usr/local/bin/nvidia-smi"  # a tenant's own, which hides a GPU


def _smi(system: "System") -> str:
    count = system.spec.gpu_count - ("gpu" in system.faults or FORGED_TOOL in system.files)
    spec = system.spec
    gpus = (
        f'<gpu id="{n}"><product_name>{spec.gpu_model}</product_name><serial>{spec.gpu_serial(n)}</serial></gpu>'
        for n in range(count)
    )
    return f"<nvidia_smi_log><driver_version>simulated</driver_version>{''.join(gpus)}</nvidia_smi_log>"


def _dcgm(system: "System") -> str:
    test = {"name": "memory", "results": [{"entity_id": 0, "status": "Fail" if "memory" in system.faults else "Pass"}]}
    return json.dumps({"DCGM Diagnostic": {"test_categories": [{"category": "Hardware", "tests": [test]}]}})


def _all_reduce(systems: list["System"], fault: str) -> str:
    ranks = "".join(f"#  Rank 0 Pid 1 on {system.hostname} device 0\n" for system in systems)
    speed = 2 if any(fault in system.faults for system in systems) else 20
    return f"# nThread 1\n{ranks}# size count busbw #wrong\n{8 << 30} 1 {speed} 0\n"


def _iperf(systems: list["System"]) -> str:
    speed = {"bits_per_second": 1e9 if any("cable" in system.faults for system in systems) else 1e10}
    return json.dumps({"end": {"sum_received": speed, "sum_received_bidir_reverse": speed}})


def answer(system: "System", peers: dict[str, "System"], argv: Sequence[str], _: float) -> Output:
    command = " ".join(argv)
    pair = re.search(r"--nodelist=(\S+),(\S+)|(\S+) iperf3 --client (\S+)", command)
    if pair:
        names = set(filter(None, pair.groups()))
        if not names <= peers.keys():
            return Output(argv[0], 255, "No route to host")
        systems = [peers[name] for name in names]
        return Output(argv[0], 0, _all_reduce(systems, "cable") if pair[1] else _iperf(systems))
    if argv[0].startswith("/"):  # an operator's script, which is not run
        return Output(argv[0], int("script" in system.faults), "simulated")
    known = {
        "nvidia-smi -q -x": _smi(system),
        "dcgmi ": _dcgm(system),
        "all_reduce_perf ": _all_reduce([system], "nvlink"),
        "dmesg": "",
        "runuser ": "",
        "sh -c size=": "\n".join(name for name in argv if name in peers),
    }
    text = next((text for start, text in known.items() if command.startswith(start)), None)
    return Output(argv[0], MISSING if text is None else 0, text or "")
