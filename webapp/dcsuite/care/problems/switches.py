"""Switches that cannot be read, and ports that are not as they are wanted."""

from collections.abc import Iterator

from peewee import JOIN

from ...clusters.models import Cluster, Member
from ...core.database import Query, tuples
from ...fleet.isolation.models import Binding, Status, Switch
from ...fleet.models import Machine, is_the_operators
from ...identity.access import Caller
from .problem import Problem, Subject, dcs, sentence


def _differing_ports() -> Query:
    ports: Query = Binding.select().join(Machine).join_from(Binding, Switch)
    return ports.where(Binding.status == Status.DIFFERS, ~is_the_operators())


def _unread_switches() -> Iterator[Problem]:
    for switch in Switch.select().where(Switch.last_error.is_null(False)):
        yield Problem(
            "switch_unreadable",
            Subject("switch", switch.id, switch.name, f"/switches/{switch.id}"),
            sentence(f"It cannot be read: {switch.last_error}"),
            switch.last_read_at or switch.created_at,
            "Check its address and login. Until it answers, its nodes can neither join nor leave a cluster's network.",
            dcs("switch", "show", switch.id),
        )


def _ports_for_an_operator() -> Iterator[Problem]:
    columns = Switch.id, Switch.name, Binding.port, Binding.problem, Binding.differs_since, Machine.name
    ports = _differing_ports().select(*columns, Cluster.tenant, Cluster.id)
    ports = ports.join_from(Binding, Cluster, JOIN.LEFT_OUTER, on=Binding.holder == Cluster.id)
    for switch_id, switch_name, port, problem, since, machine_name, tenant_id, cluster_id in tuples(ports):
        yield Problem(
            "port_differs",
            Subject("switch", switch_id, switch_name, f"/switches/{switch_id}"),
            sentence(f"The port {port} of {machine_name} is not as wanted: {problem}"),
            since,
            "Remove what keeps the port from being set. Each sweep tries to restore it.",
            dcs("switch", "ports", switch_id),
            tenant_id=tenant_id,
            cluster_id=cluster_id,
        )


def _ports_for_a_tenant(caller: Caller) -> Iterator[Problem]:
    ports = _differing_ports().select(Cluster.id, Cluster.name, Cluster.tenant, Member.hostname, Binding.differs_since)
    ports = ports.join_from(Binding, Cluster, on=Binding.holder == Cluster.id)
    ports = ports.join_from(Binding, Member, on=Binding.machine == Member.machine_id)
    own = ports.where(caller.in_tenants(Cluster.tenant, "cluster:read"))
    for cluster_id, name, tenant_id, hostname, since in tuples(own):
        yield Problem(
            "port_differs",
            Subject("cluster", cluster_id, name, f"/clusters/{cluster_id}/isolation"),
            f"A switch port of the node {hostname} is not as the cluster needs it.",
            since,
            "The operators see this too. Until it is restored, do not count on that node's network or isolation.",
            dcs("cluster", "isolation", cluster_id),
            tenant_id=tenant_id,
            cluster_id=cluster_id,
        )


def find(caller: Caller) -> Iterator[Problem]:
    if caller.may(["baremetal:read"]):
        yield from _unread_switches()
        yield from _ports_for_an_operator()
    else:
        yield from _ports_for_a_tenant(caller)
