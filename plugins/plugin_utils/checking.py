"""The checks of the role burn_in: each node alone, then the nodes together, then the verdicts.

No node's work grows with the cluster. Each pings its neighbours in a ring and a few others, bandwidth is measured in
pairs, and one job passes data around the ring.
"""

import shlex
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Self

from ..module_utils.checks import merging
from ..module_utils.checks.exchange import EXCHANGE, exchange_verdicts
from ..module_utils.checks.verdicts import FULL, HARDWARE_FAULT, IMAGE_FAULT, NOT_MEASURED, PASS, Check
from ..module_utils.fabrics import ETHERNET
from . import reports
from .hosts.crew import Crew
from .hosts.failure import HostFailure
from .hosts.host import Host

Json = dict[str, Any]
PINGED_PEERS = 8


@dataclass(frozen=True)
class Wanted:
    """What a node must have, from the role's variables."""

    gpu_count: int
    gpu_model: str
    interconnect: str
    rails: list[Json]
    expected: Json
    custom_checks: list[Json]
    required_checks: list[str]

    @classmethod
    def of(cls, host: Host) -> Self:
        # The playbooks derive all of this from the profile, so they render it once for each profile.
        is_from_profile = host.flag("__checks_follow_the_profile")

        def value(name: str) -> Any:
            return host.shared_value(name, ["machine_profile"]) if is_from_profile else host.value(name)

        interconnect = value("burn_in_interconnect")
        return cls(
            gpu_count=int(value("burn_in_gpu_count")),
            gpu_model=value("burn_in_gpu_model"),
            interconnect=interconnect,
            rails=[] if interconnect == ETHERNET else host.value("burn_in_rails"),
            expected=value("burn_in_expected"),
            custom_checks=value("burn_in_custom_checks"),
            required_checks=value("burn_in_required_checks"),
        )


def check_alone(host: Host, wanted: Wanted, level: str, peers: list[str], mtu: int = 1500) -> Json:
    return host.run_module(
        "node_check",
        level=level,
        gpu_count=wanted.gpu_count,
        gpu_model=wanted.gpu_model,
        interconnect=wanted.interconnect,
        rails=wanted.rails,
        expected=wanted.expected,
        custom_checks=wanted.custom_checks,
        peers=peers,
        mtu=mtu,
    )


def sample_of_peers(names: list[str], position: int) -> list[str]:
    """Return whom the node at this position pings: itself, its two neighbours, and others spread around the ring."""
    if len(names) <= PINGED_PEERS + 1:
        return names if len(names) > 1 else []
    far_count = PINGED_PEERS - 2
    far_offsets = [1 + (len(names) - 2) * number // (far_count + 1) for number in range(1, far_count + 1)]
    return [names[(position + offset) % len(names)] for offset in (0, 1, -1, *far_offsets)]


def _failed_check(verdict: str, topic: str, message: str) -> Json:
    check = Check()
    check.fail(verdict, topic, message)
    return check.result()


@dataclass
class _Node:
    host: Host
    name: str
    partition: str
    is_bystander: bool  # it only serves as a partner, and is not judged
    wanted: Wanted
    asked: list[str] = field(default_factory=list)
    reached: list[str] = field(default_factory=list)
    own_checks: Json = field(default_factory=dict)
    parts: list[Json] = field(default_factory=list)  # further results, each by the name of its check

    def described(self) -> Json:
        return {
            "name": self.name,
            "partition": self.partition,
            "gpu_count": self.wanted.gpu_count,
            "interconnect": self.wanted.interconnect,
            "expected": self.wanted.expected,
            "is_bystander": self.is_bystander or self.is_kept_from_jobs,  # so it is reached by SSH, and not by Slurm
        }

    @property
    def is_kept_from_jobs(self) -> bool:
        """Say whether it has failed for a GPU. Slurm drains such a node, so a job that asks for it never starts."""
        failed = merging.failing(merging.merged_checks([self.own_checks], self.wanted.required_checks))
        return failed.get("gpu", {}).get("verdict") == HARDWARE_FAULT

    @property
    def own_nccl(self) -> Json:
        found = self.own_checks.get("nccl") if isinstance(self.own_checks, dict) else None
        return found if isinstance(found, dict) else {}


class ClusterCheck:
    def __init__(self, hosts: list[Host], crew: Crew) -> None:
        self._hosts = hosts
        self._crew = crew
        self._nodes: dict[str, _Node] = {}
        self._level = hosts[0].value("burn_in_level")
        self._head_name = hosts[0].value("burn_in_head")
        self._has_slurm = hosts[0].flag("burn_in_has_slurm")
        self._mtu = int(hosts[0].value("burn_in_mtu"))

    def run(self) -> None:
        self._crew.for_each(self._hosts, self._describe)
        names = [node.name for node in self._answering()]
        for position, node in enumerate(self._answering()):
            node.asked = sample_of_peers(names, position)
        self._crew.for_each(self._hosts, self._check_alone)

        connected = self._answering()
        if len(self._hosts) > 1:
            connected = self._compare_pings()
            self._measure_pairs()
            if self._level == FULL:
                self._crew.for_each(self._hosts, self._look_for_port_errors)
        self._find_slow_nodes()
        self._run_job(connected)
        self._crew.for_each(self._hosts, self._judge)

    def _answering(self) -> list[_Node]:
        return [self._nodes[host.name] for host in self._hosts if host.failure is None]

    def _describe(self, host: Host) -> None:
        host.log_in_to_cluster()
        self._nodes[host.name] = _Node(
            host,
            name=host.value("burn_in_node_name"),
            partition=host.value("burn_in_partition"),
            is_bystander=host.flag("burn_in_is_bystander"),
            wanted=Wanted.of(host),
        )

    def _check_alone(self, host: Host) -> None:
        node = self._nodes[host.name]
        host.begin("Check the node")
        if node.is_bystander:  # it only pings, since its peers' verdicts need that
            found = host.run_module("node_check", level=self._level, peers=node.asked, mtu=self._mtu)
        else:
            found = check_alone(host, node.wanted, self._level, node.asked, self._mtu)
        node.own_checks = found["checks"]
        node.reached = [str(name) for name in found["reached"]]

    def _compare_pings(self) -> list[_Node]:
        """Return the nodes that are not cut off. One that is has its verdict, and would keep the job from starting."""
        nodes = self._answering()
        verdicts = merging.interconnect_verdicts(
            reached={node.name: node.reached for node in nodes}, asked={node.name: node.asked for node in nodes}
        )
        for node in nodes:
            node.parts.append({"interconnect": verdicts[node.name]})
        return [node for node in nodes if verdicts[node.name]["verdict"] != HARDWARE_FAULT]

    def _measure_pairs(self) -> None:
        measured: Json = {}

        def measure(head: Host) -> None:
            head.begin("Measure the bandwidth between nodes")
            nodes = [node.described() for node in self._answering()]
            found = head.run_module("pair_check", level=self._level, user=head.value("burn_in_user"), nodes=nodes)
            measured.update(found["nodes"])

        self._crew.for_each([host for host in self._hosts if host.name == self._head_name], measure)
        unmeasured = {"interconnect": _failed_check(NOT_MEASURED, "iperf3", "the head node did not measure it")}
        for node in self._answering():
            node.parts.append(measured.get(node.name, unmeasured))

    def _look_for_port_errors(self, host: Host) -> None:
        node = self._nodes[host.name]
        wanted = node.wanted
        if wanted.interconnect != ETHERNET:
            host.begin("Look for errors that the load left on RDMA ports")
            found = host.run_module(
                "node_check", level=FULL, interconnect=wanted.interconnect, rails=wanted.rails, expected=wanted.expected
            )
            node.parts.append(found["checks"])

    def _find_slow_nodes(self) -> None:
        """A slow all-reduce is the image's fault, unless an identical node does well on the same image."""
        nodes = self._answering()
        passing_partitions = {node.partition for node in nodes if node.own_nccl.get("verdict") == PASS}
        for node in nodes:
            is_slow = node.own_nccl.get("verdict") == IMAGE_FAULT and node.own_nccl.get("measured")
            if is_slow and node.partition in passing_partitions:
                message = "its all-reduce is slow, and an identical node's is not"
                node.parts.append({"nccl": _failed_check(HARDWARE_FAULT, "nccl", message)})

    def _run_job(self, connected: list[_Node]) -> None:
        """A node other than the head submits it where there is one, which proves that users can do that too."""
        ring = [node.name for node in connected] if len(connected) > 1 else []
        lines: list[str] = []

        def submit(host: Host) -> None:
            host.begin("Run a job that exchanges data between the nodes and writes to the shared storage")
            host.define(__burn_in_ring=ring, __burn_in_taking_part=[node.described() for node in connected])
            script = host.value("__burn_in_job")
            command = shlex.join(["runuser", "-u", host.value("burn_in_user"), "--", "sh", "-c", script])
            lines.extend(host.run_command(command)["stdout_lines"])

        if self._has_slurm or ring:
            candidates = sorted((node.host for node in connected), key=lambda host: host.name == self._head_name)
            self._crew.for_each(candidates[:1], submit)
        if len(self._hosts) > 1:
            exchanges = exchange_verdicts(lines, ring)
            left_out = _failed_check(NOT_MEASURED, EXCHANGE, "it reaches no other node")
            for node in self._answering():
                node.parts.append({EXCHANGE: exchanges.get(node.name, left_out)})
        if self._has_slurm:
            self._judge_scheduler([line for line in lines if not line.startswith(f"{EXCHANGE} ")])

    def _judge_scheduler(self, lines: list[str]) -> None:
        sizes = Counter(node.partition for node in self._nodes.values())
        said = set(lines)
        for node in self._answering():
            check = Check()
            check.raw["srun"] = "\n".join(lines[-50:])
            if f"ran on {node.name} with {node.wanted.gpu_count} GPUs" in said:
                check.measured["job_nodes"] = sizes[node.partition]
            elif node.is_kept_from_jobs:
                check.fail(NOT_MEASURED, "job", "it takes no job while a GPU is faulty")
            else:
                check.fail(IMAGE_FAULT, "job", f"the job did not run here: {' '.join(lines[-5:])}")
            node.parts.append({"scheduler": check.result()})

    def _judge(self, host: Host) -> None:
        node = self._nodes[host.name]
        if not node.is_bystander:
            checks = merging.merged_checks([node.own_checks, *node.parts], node.wanted.required_checks)
            host.report({"checks": checks})
            failures = merging.check_failures(checks)
            if failures:
                host.begin("Require every required check to pass")
                raise HostFailure(reports.Cause.CHECK_FAILED, f"not passed: {failures}")
        host.send(reports.Done(host.name))
