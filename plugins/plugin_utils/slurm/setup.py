"""Sets Slurm up on all nodes of a play: ask each what it has, lay the cluster out once, and configure each."""

import shlex
from dataclasses import asdict
from typing import Any

from ...module_utils.errors import MetalError
from ..hosts.crew import Crew
from ..hosts.host import Host
from .layout import lay_out
from .nodes import Node

Json = dict[str, Any]


class SlurmSetup:
    def __init__(self, hosts: list[Host], crew: Crew) -> None:
        self._hosts = hosts
        self._crew = crew
        self._nodes: dict[str, Node] = {}
        self._shared: Json = {}  # the role's variables that are the same on all nodes

    def run(self) -> None:
        """A node that fails ends the whole run, since the others would be configured without it."""
        self._crew.for_each(self._hosts, self._probe)
        if self._has_failed():
            return
        controller = self._hosts[0].value("slurm_controller")
        head = next((host for host in self._hosts if self._nodes[host.name].name == controller), self._hosts[0])
        self._crew.for_each([head], self._lay_out)
        if self._has_failed():
            return
        if head.value("slurm_unchecked_nodes") and not head.check_mode:
            self._crew.for_each([head], self._hold_unchecked_nodes)
        if self._has_failed():
            return
        # The others wait until the head node's controller has heard from them, so it must not queue behind them.
        self._crew.for_each([head, *(host for host in self._hosts if host is not head)], self._configure)
        # A new database learns of GPUs only from a running controller.
        layout = self._shared["__slurm_cluster"]
        if layout["has_accounting"] and layout["limits"] and not head.check_mode:
            self._crew.for_each([head], self._set_limits)

    def _has_failed(self) -> bool:
        return any(host.failure for host in self._hosts)

    def _probe(self, host: Host) -> None:
        host.log_in_to_cluster()
        host.begin("Ask Slurm what the node has")
        answer = host.run_command(shlex.join(["sh", "-c", host.shared_value("__slurm_probe")]))
        if answer["rc"]:
            raise MetalError(" ".join((answer["stdout"] + answer["stderr"]).split())[-500:])
        node = Node.from_probe(answer["stdout"], host.value("__slurm_given"))
        self._nodes[host.name] = node
        host.report({"slurm_node": asdict(node)})

    def _lay_out(self, head: Host) -> None:
        head.begin("Lay out the cluster")
        described = [asdict(node) for node in self._nodes.values()] + head.value("slurm_absent_nodes")
        layout = lay_out(described, head.value("slurm_controller"), head.value("__slurm_inputs"))
        head.define(__slurm_cluster=layout)
        self._shared = {
            "__slurm_cluster": layout,
            "__slurm_conf": head.value("__slurm_conf"),
            "__slurm_topology": head.value("__slurm_topology"),
        }
        if layout["has_new_inputs"]:
            self._try_changes(head)

    def _try_changes(self, head: Host) -> None:
        """Try the tenant's new inputs while the old configuration still runs."""
        head.begin("Start a second controller with the new configuration")
        head.run_module(
            "slurm_trial", slurm_conf=self._shared["__slurm_conf"], topology_conf=self._shared["__slurm_topology"]
        )
        if self._nodes[head.name].runs_accounting:
            self._set_limits(head)

    def _set_limits(self, head: Host) -> None:
        head.begin("Set the tenant's limits")
        limits = self._shared["__slurm_cluster"]["limits"]
        head.run_module("slurm_limits", limits=limits, user=head.value("slurm_user"))

    def _config_of(self, host: Host) -> Json:
        node = self._nodes[host.name]
        host.define(
            **self._shared,
            __slurm_node=asdict(node),
            __slurm_gres=node.gres_lines(self._shared["__slurm_cluster"]["preset"]),
        )
        return dict(host.shared_value("__slurm_config", ["__slurm_is_head", "__slurm_gres"]))

    def _hold_unchecked_nodes(self, head: Host) -> None:
        """A new head node starts its controller alone first, or the queue that it inherits would take it at once."""
        head.begin("Keep users' jobs off the nodes that are yet to be checked")
        if self._nodes[head.name].preset is None:
            config = self._config_of(head)
            commands = [*config["commands"][:-1], ["systemctl", "restart", "slurmctld"]]
            head.run_module("node_config", **config | {"commands": commands, "conditions": {}})
        head.run_module("slurm_hold", nodes=head.value("slurm_unchecked_nodes"), user=head.value("slurm_user"))

    def _configure(self, host: Host) -> None:
        host.begin("Configure and start Slurm")
        until = ["sh", "-c", host.shared_value("__slurm_node_is_up"), "node-is-up", self._nodes[host.name].name]
        host.run_module("node_config", **self._config_of(host), until=until)
