"""What Prometheus reads from us: the nodes to scrape, and the control plane's own metrics."""

import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from peewee import fn
from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from ..clusters.lifecycle import CLUSTER, IN_USE
from ..clusters.models import Cluster, Fault, Member, NodeGroup
from ..core import site
from ..core.database import now, tuples
from ..fleet.isolation.models import Switch
from ..fleet.lifecycle import DECOMMISSIONED, MACHINE, NODE, QUARANTINE
from ..fleet.models import IronicSweep, Machine, Node, Profile, Sweep, is_the_operators
from ..identity.models import Tenant
from ..operations import pause
from ..operations.models import OPEN, Operation
from ..volumes.models import StorageBackend
from ..volumes.usage import promised_gib
from ..webhooks.models import Delivery, Status, Webhook


def targets() -> list[dict[str, Any]]:
    """In the form of Prometheus's HTTP service discovery. Its labels win over any that a node sends."""
    place = Machine.name, Machine.ssh_host, Machine.address
    members = Member.select(Member.hostname, *place, NodeGroup.name, Cluster.id, Tenant.id, Tenant.organization)
    members = members.join(NodeGroup).join(Cluster).join(Tenant).switch(Member)
    members = members.join(Machine, on=Member.machine_id == Machine.id).join(Node)
    found = []
    for hostname, name, ssh_host, address, *owners in tuples(
        members.where(Cluster.state.in_(IN_USE), Node.intended_power == "On")
    ):
        host = Machine(name=name, ssh_host=ssh_host, address=address).login_host
        labels = dict(zip(("node_group", "cluster", "tenant", "organization"), owners, strict=True))
        target = f"{f'[{host}]' if ':' in host else host}:{site.settings.exporter_port}"
        found.append({"targets": [target], "labels": labels | {"node": hostname, "machine": name}})
    return found


def _gauge(name: str, meaning: str, labels: list[str], values: dict[Any, float]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"dcs_{name}", meaning, labels=labels)
    for key, value in values.items():
        family.add_metric(key, value)
    return family


def _counts(rows: Any, *columns: Any) -> dict[Any, float]:
    return {tuple(key): count for *key, count in rows.select(*columns, fn.COUNT(1)).group_by(*columns).tuples()}


def _operations() -> Iterator[GaugeMetricFamily]:
    labels = ["kind", "status"]
    columns = (Operation.kind, Operation.status)
    yield _gauge(
        "operations_open", "Operations", labels, _counts(Operation.select().where(Operation.status.in_(OPEN)), *columns)
    )
    ended = Operation.select(*columns, Operation.created_at, Operation.finished_at)
    times = defaultdict(list)
    for kind, status, begun, finished in tuples(ended.where(Operation.finished_at > now() - timedelta(days=1))):
        times[kind, status].append((finished - begun).total_seconds())
    yield _gauge("operations_finished", "In the last day", labels, {key: len(own) for key, own in times.items()})
    quantiles = {
        (*key, str(share)): sorted(own)[round(share * (len(own) - 1))]
        for key, own in times.items()
        for share in (0.5, 0.9, 1)
    }
    yield _gauge("operation_duration_seconds", "From request to end, in the last day", [*labels, "quantile"], quantiles)


def _storage() -> Iterator[GaugeMetricFamily]:
    backends = list(StorageBackend.select())
    sizes: dict[Any, float] = {}
    for backend in (backend for backend in backends if backend.total_gib is not None):
        for kind, gib in (
            ("total", backend.total_gib),
            ("used", backend.used_gib),
            ("promised", promised_gib(backend)),
        ):
            sizes[backend.name, kind] = (gib or 0) << 30
    yield _gauge("storage_bytes", "Of each storage backend", ["backend", "kind"], sizes)
    errors = {(backend.name,): float(backend.last_error is not None) for backend in backends}
    yield _gauge("storage_errors", "Whether a storage backend has failed to answer", ["backend"], errors)


def _faults() -> Iterator[GaugeMetricFamily]:
    machines = {(state,): 0.0 for state in MACHINE.moves} | _counts(Machine.select(), Machine.state)
    yield _gauge("machines", "Registered machines", ["state"], machines)
    watched = Node.select().join(Machine).where(~is_the_operators())
    waiting = watched.where(Node.state == QUARANTINE, ~Node.may_return, Node.retest_at.is_null())
    yield _gauge(
        "nodes_awaiting_an_operator", "In quarantine, with no way back by themselves", [], {(): waiting.count()}
    )
    owed = watched.where(Node.erase_due_at.is_null(False), Node.erase_attempts > 0)
    yield _gauge("erases_failing", "Nodes whose erase has failed, and is tried again", [], {(): owed.count()})
    faults = Fault.select().where(Fault.ended_at.is_null())
    yield _gauge("node_faults", "Nodes of clusters that cannot work", [], {(): faults.count()})
    errors = {(switch.name,): float(switch.last_error is not None) for switch in Switch.select()}
    yield _gauge("switch_errors", "Whether a switch has failed to answer", ["switch"], errors)
    is_away = IronicSweep.select().where(IronicSweep.error.is_null(False) | IronicSweep.breaker_open).exists()
    yield _gauge("ironic_errors", "Whether the latest sweep of Ironic has failed, or lacked many", [], {(): is_away})


def _webhooks() -> Iterator[GaugeMetricFamily]:
    failing = Webhook.select().where(Webhook.is_enabled, Webhook.failing_since.is_null(False))
    kinds = Counter(webhook.scope.kind for webhook in failing)
    by_scope = {(kind,): float(kinds[kind]) for kind in ("installation", "organization", "tenant")}
    yield _gauge("webhooks_failing", "Webhooks whose deliveries fail", ["scope"], by_scope)
    pending = Delivery.select().join(Webhook).where(Webhook.is_enabled, Delivery.status == Status.PENDING)
    yield _gauge("webhook_deliveries_pending", "Deliveries that have yet to arrive", [], {(): pending.count()})


def _control_plane() -> Iterator[GaugeMetricFamily]:
    settings = site.settings
    yield _gauge("paused", "Whether the site is paused", [], {(): pause.current() is not None})
    yield _gauge("sweep_interval_seconds", "The pause between two sweeps", [], {(): settings.sweep_interval_seconds})
    yield _gauge("data_dir_free_bytes", "The room in data_dir", [], {(): shutil.disk_usage(settings.data_dir).free})


class _FromTheDatabase(Collector):
    """So every API process gives the same answer."""

    def collect(self) -> Iterator[GaugeMetricFamily]:
        none: dict[Any, float] = {(profile.name, state): 0 for profile in Profile.select() for state in NODE.moves}
        nodes = _counts(Node.select().join(Machine).join(Profile), Profile.name, Node.state)
        yield _gauge("nodes", "The pool", ["profile", "state"], none | nodes)
        clusters = _counts(Cluster.select().where(Cluster.tenant.is_null(False)), Cluster.state)
        yield _gauge("clusters", "Tenants' clusters", ["state"], {(state,): 0.0 for state in CLUSTER.moves} | clusters)
        yield from _operations()
        yield from _storage()
        yield from _faults()
        yield from _webhooks()
        yield from _control_plane()
        failing = Machine.select().where(
            Machine.bmc_error.is_null(False), Machine.state != DECOMMISSIONED, ~is_the_operators()
        )
        yield _gauge("bmc_errors", "BMCs whose latest poll failed", [], {(): failing.count()})
        for sweep in Sweep.select():
            yield _gauge(
                "sweep_timestamp_seconds", "When the latest sweep ended", [], {(): sweep.created_at.timestamp()}
            )
            yield _gauge("sweep_duration_seconds", "How long it took", [], {(): sweep.seconds})
            yield _gauge(
                "sweep_breaker_open", "Whether its misses were put down to the network", [], {(): sweep.breaker_open}
            )


def exposition() -> bytes:
    return generate_latest(_FromTheDatabase())
