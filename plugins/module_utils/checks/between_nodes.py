"""Bandwidth between nodes, driven from one of them as the cluster's user: iperf3 over SSH, NCCL through Slurm."""

import json
import random
import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from ..commands import MISSING, Output, Shell, capture
from . import nccl
from .pairing import Sample, compare
from .verdicts import FULL, NOT_MEASURED, Check

ETHERNET = "ethernet_gbit_per_second"
NCCL = "nccl_pair_gbyte_per_second"
_NOT_THERE = re.compile(r"execve\(\)|Invalid MPI type|error while loading shared libraries")


@dataclass
class _Meter:
    nodes: dict[str, dict[str, Any]]
    user: str
    seconds: int
    shell: Shell

    def least(self, key: str, *names: str) -> float:
        return min(float(self.nodes[name]["expected"].get(key) or 0) for name in names)

    def _run(self, tool: str, argv: list[str], timeout_seconds: float) -> Output:
        return self.shell(["runuser", "-u", self.user, "--", *argv], timeout_seconds)._replace(tool=tool)

    def _iperf(self, node: str, options: str) -> Output:
        ssh = ["ssh", "-oBatchMode=yes", "-oConnectTimeout=60", node, f"iperf3 {options}"]
        return self._run("iperf3", ssh, self.seconds + 180)

    def _rated(self, sample: Sample, key: str, value: float, unit: str) -> Sample:
        least = self.least(key, *sample.pair)
        sample.value = value
        if value < least or not value:
            sample.problem = f"{value:g} {unit}" + f", not {least:g}" * bool(least)
        return sample

    def ethernet(self, client: str, server: str) -> Sample:
        """Both directions at once; the slower one counts."""
        port = random.randrange(20000, 30000)
        output = self._iperf(server, f"--server --one-off --daemon --idle-timeout 120 --port {port}")
        for _ in range(0 if output.status else 3):
            options = f"--port {port} --bidir --parallel 4 --time {self.seconds} --interval 0 --connect-timeout 20000"
            output = self._iperf(client, f"--client {server} {options} --json")
            if "Connection refused" not in output.text:  # else the server was not listening yet
                break
        sample = Sample((client, server), output.text, is_the_images=output.status == MISSING)
        try:
            report = json.JSONDecoder().raw_decode(output.text, output.text.index("{"))[0]
            if "error" in report:
                sample.problem = f"iperf3: {report['error']}"
                return sample
            speed = min(report["end"][key]["bits_per_second"] for key in ("sum_received", "sum_received_bidir_reverse"))
        except (ValueError, LookupError):
            sample.problem = output.problem
            return sample
        return self._rated(sample, ETHERNET, float(f"{speed / 1e9:.4g}"), "Gb/s")

    def all_reduce(self, *pair: str) -> Sample:
        """As a ring, since the tree that NCCL picks for two nodes can exceed the network's rate."""
        node = self.nodes[pair[0]]
        srun = ["env", "NCCL_ALGO=RING", "SLURM_QOS=dcsuite-check"]
        srun += ["srun", "--job-name=dcsuite-check", "--mpi=pmix", "--kill-on-bad-exit"]
        srun += [f"--partition={node['partition']}", f"--nodelist={','.join(pair)}", "--nodes=2", "--ntasks=2"]
        srun += ["--exclusive", "--cpu-bind=none", f"--gres=gpu:{node['gpu_count']}", f"--time={nccl.SECONDS // 60}"]
        output = self._run("all_reduce_perf", srun + nccl.command(node["gpu_count"]), nccl.SECONDS + 120)
        table = nccl.parse(output.text)
        sample = Sample((pair[0], pair[1]), output.text)
        if table.is_wrong:
            sample.problem = "the all-reduce gave wrong values"
        elif output.status:
            sample.problem = output.problem
            sample.is_the_images = bool(_NOT_THERE.search(output.text))
        elif len(table.hosts) != 2 or table.gbyte_per_second is None:
            sample.problem = "all_reduce_perf did not run as one job on both nodes; build it with MPI"
            sample.is_the_images = True
        else:
            return self._rated(sample, NCCL, table.gbyte_per_second, "GB/s")
        return sample


def _with_expectation(check: Check, topic: str, key: str, least: float) -> dict[str, Any]:
    if least:
        check.expected[key] = least
    else:
        check.note(NOT_MEASURED, topic, f"its profile, or its partner's, expects no {key}")
    return check.result()


def check_pairs(given: dict[str, Any], shell: Shell = capture) -> dict[str, dict[str, Any]]:
    """`given` are the parameters of the pair_check module. A node that is alone in its partition borrows a partner."""
    is_full = given["level"] == FULL
    nodes = {node["name"]: node for node in given["nodes"]}
    meter = _Meter(nodes, given["user"], 10 if is_full else 2, shell)
    partitions = defaultdict(list)
    for name, node in nodes.items():
        if not node["is_bystander"]:
            partitions[node["partition"]].append(name)
    results: dict[str, dict[str, Any]] = {name: {} for name in nodes}
    for names in partitions.values():
        first = nodes[names[0]]
        if first["interconnect"] == "ethernet":
            partners = [other for other in nodes if other not in names][: len(names) == 1]
            checks = compare(names + partners, meter.ethernet, "iperf3", ETHERNET)
            for name in names:
                least = meter.least(ETHERNET, name, *partners)
                results[name]["interconnect"] = _with_expectation(checks[name], "iperf3", ETHERNET, least)
        if is_full and first["gpu_count"] and len(names) > 1:
            for name, check in compare(names, meter.all_reduce, "nccl", NCCL).items():
                results[name]["nccl"] = _with_expectation(check, "nccl", NCCL, meter.least(NCCL, name))
    return results
