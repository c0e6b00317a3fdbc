"""The checks that a node can make alone."""

from functools import partial
from typing import Any

from ..commands import Shell, capture
from ..errors import MetalError
from ..fabrics import ETHERNET, ROCE, Rail
from . import custom, dcgm, gpu, infiniband, nccl
from .rails import RailCheck
from .verdicts import FULL, LEVELS, PASSIVE, Check

LINK_TRAINING_SECONDS = 60

# Unfragmented and as large as the MTU allows, which also finds a switch port with a smaller one.
_PING = """size=$1; shift; printf '%s\\n' "$@" |
xargs -n 1 -P 32 sh -c 'ping -q -c 1 -w 10 -M do -s "$0" "$1" >/dev/null 2>&1 && echo "$1"; true' "$size" """


def _check_interconnect(given: dict[str, Any], shell: Shell) -> Check:
    interconnect = given["interconnect"]
    expected = given["expected"]
    level = given["level"]
    rate = float(expected.get(f"{interconnect}_gbit_per_second") or 0)
    if given.get("rails"):
        rails = [Rail(**rail) for rail in given["rails"]]
        patience_seconds = 0 if level == PASSIVE else LINK_TRAINING_SECONDS
        return RailCheck(interconnect, rails, rate, shell).run(given["peers"], level == FULL, patience_seconds)
    if interconnect == ROCE:
        raise MetalError(f"the interconnect {ROCE} needs its rails listed")
    return infiniband.check_ports(int(expected.get("infiniband_ports") or 1), rate, after_load=level == FULL)


def check_node(given: dict[str, Any], shell: Shell = capture) -> dict[str, Any]:
    """`given` are the parameters of the node_check module."""
    count = given["gpu_count"]
    expected = given["expected"]
    checks = {}
    links = expected.get("nvlinks")
    check_gpus = partial(gpu.check_gpus, count, given["gpu_model"], None if links is None else int(links), shell)
    if given["interconnect"] != ETHERNET:
        checks["interconnect"] = _check_interconnect(given, shell)
    if count and given["level"] == FULL:
        check_gpus(restores_ecc=True)  # the load needs ECC, and an NVLink fabric that has started
        checks["dcgm"] = dcgm.check_dcgm(int(expected.get("dcgm_level") or 3), shell)
        if count > 1:
            checks["nccl"] = nccl.check_within_node(
                count, float(expected.get("nccl_node_gbyte_per_second") or 0), shell
            )
    for wanted in given["custom_checks"]:
        if LEVELS.index(wanted["level"]) <= LEVELS.index(given["level"]):
            checks[wanted["name"]] = custom.check_script(wanted, shell)
    if count:  # last, so that it sees the errors that the load brought out
        checks["gpu"] = check_gpus(restores_ecc=given["level"] != PASSIVE)
    peers = given["peers"]
    reached = shell(["sh", "-c", _PING, "ping", str(given["mtu"] - 28), *peers], 60 + len(peers)).text if peers else ""
    return {"checks": {name: check.result() for name, check in checks.items()}, "reached": reached.split()}
