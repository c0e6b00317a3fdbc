"""Brings the ports of all hosts of a play to what is wanted, with one change at each switch."""

from collections import defaultdict
from dataclasses import asdict
from pathlib import Path

from ..module_utils.bmc.connection import ask_all
from ..module_utils.errors import MetalError
from ..module_utils.isolation.converging import Outcome, converge, port_from
from ..module_utils.isolation.ports import ON_PROVISIONING, Port, Purpose
from ..module_utils.isolation.switches import Switch, networks_from, switches_from
from . import machine_records, reports
from .hosts.crew import Crew
from .hosts.failure import HostFailure
from .hosts.host import Host, Json
from .phases.cabling import cabling_of
from .reports import Cause

_SWITCHES_AT_ONCE = 32


def _state_dir(host: Host) -> Path:
    return Path(host.value("dcs_state_dir")).expanduser()


def _parked(binding: Json) -> Json:
    return {key: binding[key] for key in ("switch", "name", "purpose")}


class Isolating:
    def __init__(self, hosts: list[Host], crew: Crew) -> None:
        first = hosts[0]
        given_networks = first.value("isolation_networks", None)
        self._hosts = hosts
        self._crew = crew
        self._switches = {switch.name: switch for switch in switches_from(first.value("isolation_switches", {}))}
        self._networks = networks_from(given_networks) if given_networks else None
        self._other_ports = first.value("isolation_other_ports", {})
        self._wanted: dict[str, list[tuple[Switch, Port]]] = {}  # by host
        self._outcomes: dict[str, dict[str, Outcome] | MetalError] = {}  # by switch
        self._records_to_clear: set[str] = set()
        self.diff: Json = {"before": {}, "after": {}}

    def _require_unused(self, host: Host, bindings: list[Json]) -> None:
        """Without a control plane an operator chooses the segments, and may choose one twice."""

        def segments_of(some: list[Json]) -> set[tuple[bool, int]]:
            return {(one["name"].startswith("0x"), one["segment"]) for one in some}

        for record in self._records:
            shared = segments_of(record["bindings"] or []) & segments_of(bindings)
            if shared and record["cluster"] != host.value("cluster_id"):
                raise MetalError(f"the cluster {record['cluster']} still has ports in the segment {min(shared)[1]}")

    def _bindings_for_its_cluster(self, host: Host, record: Json) -> list[Json]:
        cabling = cabling_of(host, record["wiring"] or {})
        if record["cluster"] != host.value("cluster_id"):
            raise MetalError("This machine is not in the cluster. Run the provision playbook first.")
        faults = cabling.faults()
        if faults:
            raise HostFailure(Cause.MISWIRED, "; ".join(faults))
        bindings = []
        for cable in cabling.cables():
            if cable.place:
                switch = self._switches[cable.place.switch]
                segment = host.value("cluster_vlan_id" if switch.is_ethernet else "cluster_pkey")
                wanted = {"name": cable.place.port, "purpose": cable.purpose, "segment": segment}
                if cable.purpose in ON_PROVISIONING:
                    wanted |= {"mac": cabling.mac, "address": host.value("machine_address", None)}
                bindings.append({"switch": switch.name} | asdict(port_from(wanted, switch)))
        self._require_unused(host, bindings)
        return bindings

    def _from_its_record(self, host: Host) -> list[Json]:
        """Bindings are stored before they are made, and it is those that are undone."""
        record = machine_records.read(_state_dir(host), host.name)
        stored = record["bindings"] or []
        if host.value("isolation_state") == "detached":
            self._records_to_clear.add(host.name)
            return list(map(_parked, stored))
        if not self._switches:
            return []
        bindings = self._bindings_for_its_cluster(host, record)
        if stored and list(map(_parked, stored)) != list(map(_parked, bindings)):
            raise MetalError("Other ports of this machine are attached. Run the detach playbook first.")
        if not host.check_mode:
            machine_records.update(_state_dir(host), host.name, {"bindings": bindings})
        return bindings

    def _plan(self, host: Host) -> None:
        given = host.value("isolation_ports", None)
        wanted = []
        for port in self._from_its_record(host) if given is None else given:
            if port.get("switch") not in self._switches:
                raise MetalError(f"the switch {port.get('switch')} is not among isolation_switches")
            switch = self._switches[port["switch"]]
            wanted.append((switch, port_from(port, switch)))
        self._wanted[host.name] = wanted
        if wanted:
            host.begin("Set the switch ports and read them back")

    def _converge(self, name: str, ports: list[Port]) -> dict[str, Outcome]:
        switch = self._switches[name]
        others = self._other_ports.get(name)
        other_ports = None if others is None else [port_from(port, switch) for port in others]
        return converge(switch, self._networks, ports, self._hosts[0].check_mode, other_ports)

    def _problem(self, host: Host, switch: Switch, port: Port, outcome: Outcome) -> HostFailure | None:
        if outcome.after.refusal:
            return HostFailure(Cause.MISWIRED, f"{switch}:{port.name} {outcome.problem}")
        if outcome.problem and not host.check_mode:
            return HostFailure(Cause.NOT_READ_BACK, f"{switch}:{port.name} {outcome.problem}")
        is_a_missing_rail = outcome.after.is_absent and port.purpose == Purpose.RAIL and port.segment
        if is_a_missing_rail and host.flag("isolation_requires_links"):
            return HostFailure(Cause.MISWIRED, f"{switch} does not see the port {port.name} in its fabric")
        return None

    def _conclude(self, host: Host) -> None:
        found = []
        problems = []
        for switch, port in self._wanted[host.name]:
            outcomes = self._outcomes[switch.name]
            if isinstance(outcomes, MetalError):
                problems.append(HostFailure(Cause.NOT_READ_BACK, str(outcomes)))
                continue
            outcome = outcomes[port.name]
            found.append({"switch": switch.name, "wanted": asdict(port)} | asdict(outcome))
            problems += filter(None, [self._problem(host, switch, port, outcome)])
            if outcome.before.differences:
                host.changed = True
                self.diff["before"][f"{switch}:{port.name}"] = outcome.as_found
                self.diff["after"][f"{switch}:{port.name}"] = port.in_words
        if found:
            host.report({"ports": found})
        if problems:
            raise HostFailure(problems[0].cause, "; ".join(dict.fromkeys(map(str, problems))))
        if host.name in self._records_to_clear and not host.check_mode:
            machine_records.update(_state_dir(host), host.name, {"bindings": None})
        host.send(reports.Done(host.name))

    def run(self) -> None:
        has_records = self._switches and self._hosts[0].value("dcs_state_dir", None)
        self._records = machine_records.read_all(_state_dir(self._hosts[0])) if has_records else []
        self._crew.for_each(self._hosts, self._plan)
        by_switch = defaultdict(list)
        for wanted in self._wanted.values():
            for switch, port in wanted:
                by_switch[switch.name].append(port)
        answers = ask_all(list(by_switch), lambda name: self._converge(name, by_switch[name]), _SWITCHES_AT_ONCE)
        self._outcomes = dict(zip(by_switch, answers, strict=True))
        self._crew.for_each(self._hosts, self._conclude)
