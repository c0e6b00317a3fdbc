"""Nodes that are faulty or lost in a cluster. Their tenant and the operators each get their own words."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime

from ...clusters.lifecycle import IN_USE, LEAVING
from ...clusters.models import Cluster, Fault, Member, NodeGroup
from ...core.database import Condition, Query, tuples, where_in
from ...fleet import history
from ...fleet.driver import OFF, ON
from ...fleet.models import MISSES_UNTIL_GONE, Machine, Node, Profile, is_the_operators, unit_name
from ...identity.access import Caller
from ...identity.models import Tenant
from .problem import Button, Problem, cluster_subject, dcs, machine_subject, sentence

_HOLDS_THE_ONLY_COPY = "The head node's disk holds the cluster's only copy of its data, so it is not replaced."
_IS_IN_MAINTENANCE = "It is in maintenance. If the fault outlasts that, it can be replaced then."


@dataclass(frozen=True)
class Seat:
    """A node's place in a tenant's cluster that is in use."""

    machine_id: str
    name: str
    hostname: str
    state: str
    fault: str | None
    cluster_id: str
    tenant_id: str
    lives_on_volumes: bool
    alert: str | None
    intended_power: str
    power_state: str | None
    health: str | None
    missed_polls: int
    is_in_maintenance: bool
    is_beside_the_head: bool  # it is the head node, or can only be replaced together with that

    @property
    def is_replaceable(self) -> bool:
        return self.lives_on_volumes or not self.is_beside_the_head

    @property
    def is_unseen(self) -> bool:
        return self.missed_polls >= MISSES_UNTIL_GONE

    @property
    def has_bmc_trouble(self) -> bool:
        return self.is_unseen or self.health == "Critical"


def has_bmc_trouble() -> Condition:
    return (Machine.missed_polls >= MISSES_UNTIL_GONE) | (Machine.health == "Critical")


def _members(*columns: object) -> Query:
    """Return a query for these columns of members, followed by what names each one's allocation unit."""
    unit = Member.group, Profile.allocation_unit, Machine.name, Machine.unit_id, Machine.rack
    members: Query = Member.select(*columns, *unit).join(NodeGroup).join(Cluster)
    members = members.join_from(Member, Machine, on=Member.machine_id == Machine.id)
    members = members.join_from(Machine, Node).join_from(Machine, Profile)
    return tuples(members.where(Cluster.state.in_(IN_USE), Cluster.tenant.is_null(False)))


def seats(condition: Condition) -> list[Seat]:
    columns = (
        *(Member.machine_id, Member.name, Member.hostname, Member.state, Member.fault),
        *(Cluster.id, Cluster.tenant, Cluster.lives_on_volumes, Node.alert, Node.intended_power),
        *(Machine.power_state, Machine.health, Machine.missed_polls, is_the_operators()),
    )
    rows = list(_members(*columns).where(condition))
    if not rows:
        return []
    units_of_heads = {(group_id, unit_name(*unit)) for group_id, *unit in _members().where(Member.is_head)}
    found = []
    for row in rows:
        group_id, *unit = row[len(columns) :]
        is_beside_the_head = (group_id, unit_name(*unit)) in units_of_heads
        found.append(Seat(*row[: len(columns)], is_beside_the_head))  # type: ignore[call-arg]
    return found


def with_replacing_by_an_operator(problem: Problem, seat: Seat, caller: Caller) -> Problem:
    """Make the replacing of the node the problem's next step, where it can be replaced."""
    if seat.state == LEAVING:
        return replace(problem, advice="It is being taken out of its cluster.")
    if seat.is_in_maintenance:
        return replace(problem, advice=_IS_IN_MAINTENANCE)
    if not seat.is_replaceable:
        return replace(
            problem, advice=f"{_HOLDS_THE_ONLY_COPY} Agree on a time with the tenant, and repair it in place."
        )
    question = f"A spare takes the place of {seat.name} in its tenant's cluster, and the node's own disks are erased."
    button = Button("Replace", f"/v1/nodes/{seat.machine_id}/replace", question)
    return replace(
        problem,
        advice="Swap a spare in for it. It is then erased, and waits in quarantine for its retest.",
        command=dcs("node", "replace", seat.name),
        button=button if caller.may(["baremetal:write"]) else None,
    )


def _with_replacing_by_the_tenant(problem: Problem, seat: Seat, may_change: bool) -> Problem:
    if seat.state == LEAVING:
        return replace(problem, advice="It is being taken out of the cluster.")
    if seat.is_in_maintenance:
        return replace(problem, advice=_IS_IN_MAINTENANCE)
    if not seat.is_replaceable:
        return replace(problem, advice=f"{_HOLDS_THE_ONLY_COPY} Ask the operators to repair it in place.")
    question = f"A spare takes the place of {seat.hostname}, whose own disks are erased."
    button = Button("Replace", f"/v1/clusters/{seat.cluster_id}/nodes/{seat.machine_id}/replace", question)
    return replace(
        problem,
        advice="Swap a spare in for it. Batch jobs that have not ended there are queued again.",
        command=dcs("cluster", "replace", seat.cluster_id, seat.hostname),
        button=button if may_change else None,
    )


def _trouble_of(seat: Seat) -> tuple[str, str]:
    """Return the problem's kind, and what is wrong in words that tell nothing of the BMC."""
    if seat.fault:
        return "node_faulty", f"has a fault: {seat.fault}"
    if seat.is_unseen:
        return "node_lost", "can be neither seen nor switched on and off"
    if seat.health == "Critical":
        return "node_faulty", "reports a critical condition of its hardware"
    if seat.intended_power == ON and seat.power_state == OFF:
        return "node_lost", "has lost its power"
    return "node_alert", f"has an alert: {seat.alert}"


def _for_its_tenant(seat: Seat, cluster_name: str, since: datetime | None, may_change: bool) -> Problem:
    kind, trouble = _trouble_of(seat)
    subject = cluster_subject(seat.cluster_id, cluster_name)
    what = sentence(f"The node {seat.hostname} {trouble}")
    command = dcs("cluster", "nodes", seat.cluster_id)
    problem = Problem(kind, subject, what, since, "Look at it.", command, None, seat.tenant_id, seat.cluster_id)
    if kind == "node_faulty":
        return _with_replacing_by_the_tenant(problem, seat, may_change)
    otherwise = "replace it" if seat.is_replaceable else "ask the operators to repair it in place"
    if seat.is_unseen:
        return replace(problem, advice=f"The operators see this too. Its jobs may run on. If they do not, {otherwise}.")
    action = "start" if seat.intended_power == ON else "stop"
    advice = f"{action.capitalize()} it again. If that does not work, {otherwise}."
    return replace(problem, advice=advice, command=dcs("cluster", action, seat.cluster_id, seat.hostname))


def _for_an_operator(seat: Seat, since: datetime | None, caller: Caller) -> Problem:
    kind, trouble = _trouble_of(seat)
    subject = machine_subject(seat.machine_id, seat.name)
    what = sentence(f"It is in a cluster, and {trouble}")
    advice = "Its tenant sees this too. Look into it."
    command = dcs("machine", "history", seat.name)
    problem = Problem(kind, subject, what, since, advice, command, None, seat.tenant_id, seat.cluster_id)
    if kind == "node_lost":  # a tenant's own shutdown looks the same, and must not cost it the node's disks
        replacing = f"replace it with {dcs('node', 'replace', seat.name)}"
        advice = f"Start it. If it does not stay on, {replacing if seat.is_replaceable else 'repair it in place'}."
        return replace(problem, advice=advice, command=dcs("machine", "power", "start", seat.name))
    return with_replacing_by_an_operator(problem, seat, caller) if kind == "node_faulty" else problem


def _onsets(troubled: list[Seat]) -> dict[str, datetime]:
    """A cluster's ledger has its faults. The sweep's other alerts are only in the machines' histories."""
    onsets = history.onsets(history.ALERTED, [seat.machine_id for seat in troubled])
    open_faults = tuples(Fault.select(Fault.name, Fault.created_at).where(Fault.ended_at.is_null()))
    by_name = dict(where_in(open_faults, Fault.cluster, {seat.cluster_id for seat in troubled}))
    return onsets | {seat.machine_id: by_name[seat.name] for seat in troubled if seat.name in by_name}


def find(caller: Caller) -> Iterator[Problem]:
    """Who is both an operator and of the tenant gets the operator's problem. `machines` has those of BMCs."""
    is_an_operator = caller.may(["baremetal:read"])
    is_troubled = Member.fault.is_null(False) | (Node.alert.is_null(False) & ~is_the_operators())
    troubled = seats(is_troubled if is_an_operator else is_troubled & caller.in_tenants(Cluster.tenant, "cluster:read"))
    if not troubled:
        return
    onsets = _onsets(troubled)
    if is_an_operator:
        for seat in troubled:
            if seat.fault or not seat.has_bmc_trouble:
                yield _for_an_operator(seat, onsets.get(seat.machine_id), caller)
        return
    names = dict(
        where_in(tuples(Cluster.select(Cluster.id, Cluster.name)), Cluster.id, {seat.cluster_id for seat in troubled})
    )
    changeable = {tenant_id for (tenant_id,) in tuples(caller.tenants("cluster:write").select(Tenant.id))}
    for seat in troubled:
        yield _for_its_tenant(seat, names[seat.cluster_id], onsets.get(seat.machine_id), seat.tenant_id in changeable)
