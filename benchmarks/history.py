"""Writes the records of a site that has been busy for a year. Nothing of it has ever run."""

import random
from collections.abc import Iterator
from datetime import datetime, timedelta
from decimal import Decimal

from ansible_collections.dcsuite.metal.plugins.module_utils import keys
from dcsuite.billing.models import ExchangeRate, Rate
from dcsuite.clusters.models import Cluster, Member, NodeGroup
from dcsuite.core import secrets
from dcsuite.core.bulk import insert_all, inserting
from dcsuite.core.database import db, now
from dcsuite.fleet.models import Allocation, Hold, Machine, Node, Profile
from dcsuite.identity.models import AuditEvent, Organization, Tenant
from dcsuite.images.models import Image
from dcsuite.operations.models import LogLine, NodeProgress, Operation, Step
from dcsuite_lab.hardware import Spec

from .kit import DISKS

TENANTS = 50
NODES = 1000
LIVE_CLUSTERS = 100
PAST_CLUSTERS = 10_000
PAST_CLUSTER_SIZE = 16
LINES = 500_000  # of logs, and as many of the audit
STEPS = 10
RUNNING_OPERATIONS = 6
YEAR = timedelta(days=365)


def _moments(count: int) -> Iterator[datetime]:
    began = now() - YEAR
    return (began + YEAR * number / count for number in range(count))


def _tenants() -> list[Tenant]:
    """Every other organization has its costs converted, and prices change each month."""
    owners = [Organization.create(name=f"o{n}", billing_currency="EUR" if n % 2 else None) for n in range(10)]
    for month, moment in enumerate(_moments(12)):
        price = Decimal("1.40") + Decimal(month) / 100
        Rate.create(profile=Profile.get(), starts_at=moment, currency="USD", node_hour_price=0, gpu_hour_price=price)
        ExchangeRate.create(from_currency="USD", to_currency="EUR", starts_at=moment, rate=price - Decimal("0.5"))
    return [Tenant.create(organization=owners[n % len(owners)], name=f"t{n}") for n in range(TENANTS)]


def _machines(silent_port: int) -> list[Machine]:
    """Their BMCs and their SSH accept connections, and never answer."""
    profile = Profile.get()
    machines = [
        Machine(name=f"m{n}", profile=profile, state="READY", disks=DISKS, rack=f"r{n // 20}", mac=Spec("", n).mac(0))
        for n in range(NODES)
    ]
    for machine in machines:
        machine.bmc_address = f"https://127.0.0.1:{silent_port}"
        machine.bmc_system_id = machine.bmc_username = machine.name
        machine.ssh_host = "127.0.0.1"
        machine.ssh_port = silent_port
    insert_all(machines)
    return machines


def _clusters(tenants: list[Tenant], moments: list[datetime], state: str, size: int) -> list[Cluster]:
    usual = {"state": state, "shared_storage_quota_gib": 100, "ssh_user": "cluster", "mtu": 1500, "checked_at": now()}
    clusters = [
        Cluster(name=f"{state.lower()}-{n}", tenant=tenants[n % TENANTS], created_at=moment, **usual)
        for n, moment in enumerate(moments)
    ]
    insert_all(clusters)
    group = {"name": "gpu", "profile_id": Profile.get().id, "node_count": size, "image": Image.get()}
    insert_all([NodeGroup(cluster=cluster, **group) for cluster in clusters])
    return clusters


def _past_holds(clusters: list[Cluster], machines: list[Machine]) -> None:
    chance = random.Random(1)
    profile_id = Profile.get().id
    holds = []
    for number, cluster in enumerate(clusters):
        length = timedelta(hours=chance.uniform(1, 100))
        for index in range(number * PAST_CLUSTER_SIZE, (number + 1) * PAST_CLUSTER_SIZE):
            began = cluster.created_at + timedelta(microseconds=index)
            place = machines[index % NODES].id, index // NODES, cluster.id, cluster.tenant_id, profile_id, 4
            holds.append((f"a{index}", began, *place, began, min(began + length, now())))
    names = "id created_at machine generation holder tenant profile gpu_count allocated_at released_at"
    inserting([getattr(Allocation, name) for name in names.split()], holds).execute()


def _live_holds(clusters: list[Cluster], machines: list[Machine]) -> None:
    key = keys.new_ssh_key()
    size = NODES // LIVE_CLUSTERS
    for number, cluster in enumerate(clusters):
        secrets.put(cluster.id, "admin", key)
        group = NodeGroup.get(cluster=cluster)
        for index, machine in enumerate(machines[number * size : (number + 1) * size]):
            hold = {"machine": machine, "holder": cluster.id, "generation": 1000}
            Hold.create(purpose="cluster", **hold)
            Allocation.create(tenant=cluster.tenant_id, profile=group.profile_id, gpu_count=4, **hold)
            Node.create(machine=machine, state="IN_CLUSTER", holder=cluster.id)
            names = {
                "machine_id": machine.id,
                "name": machine.name,
                "hostname": f"gpu-{index}",
                "address": "10.128.0.1",
            }
            Member.create(
                group=group, state="ACTIVE", is_head=not index, host_public_key=keys.public_half(key), **names
            )


def _operations(clusters: list[Cluster], kind: str) -> list[Operation]:
    operations = [
        Operation(kind=kind, subject=one.id, tenant_id=one.tenant_id, status="COMPLETED", created_at=one.created_at)
        for one in clusters
    ]
    for operation in operations:
        operation.started_at = operation.finished_at = operation.created_at
    insert_all(operations)
    return operations


def _steps(operations: list[Operation], machines: list[Machine]) -> None:
    """The newest operations are still in their last steps, and wait, so that no worker takes them."""
    for operation in operations:
        is_running = operation in operations[-RUNNING_OPERATIONS:]
        if is_running:
            operation.change(status="RUNNING", finished_at=None, waiting_for="its nodes")
        for number in range(STEPS):
            status = "RUNNING" if is_running and number == STEPS - 1 else "COMPLETED"
            step = Step.create(operation=operation, round=1, key=str(number), name=f"Step {number}", status=status)
            nodes = machines[: NODES // LIVE_CLUSTERS] if number % 2 else []
            insert_all([NodeProgress(step=step, playbook="p", name=node.name, status=status) for node in nodes])


def _lines(operations: list[Operation]) -> None:
    text = "m1: Configure the cluster's network, its firewall and the hosts' names"
    of_operations = [operations[number * len(operations) // LINES] for number in range(LINES)]
    lines = ((operation.id, operation.created_at, text) for operation in of_operations)
    inserting([LogLine.operation, LogLine.time, LogLine.text], lines).execute()
    names = "id created_at actor action target outcome request_id tenant_id details"
    events: Iterator[tuple[object, ...]] = (
        (f"e{n}", one.created_at, "a", "create_cluster", "/v1/clusters", "succeeded", f"r{n}", one.tenant_id, {})
        for n, one in enumerate(of_operations)
    )
    inserting([getattr(AuditEvent, name) for name in names.split()], events).execute()


def write_a_year(silent_port: int) -> list[Cluster]:
    """Return the clusters that are in use."""
    with db.atomic():
        tenants = _tenants()
        machines = _machines(silent_port)
        past = _clusters(tenants, list(_moments(PAST_CLUSTERS)), "DELETED", PAST_CLUSTER_SIZE)
        _past_holds(past, machines)
        live = _clusters(tenants, [now() for _ in range(LIVE_CLUSTERS)], "READY", NODES // LIVE_CLUSTERS)
        _live_holds(live, machines)
        _lines(_operations(past, "create_cluster") + _operations(past, "delete_cluster"))
        _steps(_operations(live, "create_cluster"), machines)
    db.execute_sql("PRAGMA wal_checkpoint(TRUNCATE)")
    return live
