"""What was measured on nodes, and who may see it. Each record belongs to one hold, so it shows no other tenant's."""

import json
import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ansible_collections.dcsuite.metal.plugins.module_utils.checks.verdicts import PASSIVE

from ...core.bulk import insert_all, save_all
from ...core.database import Query, batches, db, delete_where_in, where_in
from ...fleet.driver import Tenure
from ...fleet.drivers import fleet
from ...identity.access import Caller
from ...operations.models import NodeProgress, Operation
from ..models import CheckRun, Cluster, FormerMember, Member, RawOutput

Json = dict[str, Any]
MAX_PASSIVE_RUNS = 20
_NODES_IN_A_TRANSACTION = 100


def _runs_by_allocation(allocation_ids: list[str], passive: bool) -> dict[str, list[CheckRun]]:
    """Return the runs of each of these holds, the newest first."""
    has_the_level = CheckRun.level == PASSIVE if passive else CheckRun.level != PASSIVE
    runs = CheckRun.select().where(has_the_level).order_by(CheckRun.created_at.desc())
    found = defaultdict(list)
    for run in where_in(runs, CheckRun.allocation_id, allocation_ids):
        found[run.allocation_id].append(run)
    return found


def _verdicts(run: CheckRun) -> dict[str, str]:
    return {name: check["verdict"] for name, check in run.checks.items()}


def _superseded(new: CheckRun, earlier: list[CheckRun]) -> list[CheckRun]:
    """Return the passive runs that need not be kept: the latest if no verdict has changed since, and the oldest."""
    if earlier and _verdicts(earlier[0]) == _verdicts(new):
        return [earlier[0], *earlier[MAX_PASSIVE_RUNS:]]
    return earlier[MAX_PASSIVE_RUNS - 1 :]


def keep(
    operation: Operation, cluster: Cluster, level: str, members: Sequence[Member], outcomes: dict[str, NodeProgress]
) -> None:
    """Record each member's checks, and move the raw output out of the playbook's results."""
    for some in batches(members, _NODES_IN_A_TRANSACTION):
        earlier = (
            _runs_by_allocation([member.node.allocation_id for member in some], passive=True)
            if level == PASSIVE
            else {}
        )
        runs = []
        raw_outputs = []
        superseded = []
        for member in some:
            outcome = outcomes[member.name]
            checks = outcome.results.get("checks", {})
            raw = {name: check.pop("raw") for name, check in checks.items() if "raw" in check}
            if not raw:  # there are no checks, or this has been done
                continue
            outcome.results = outcome.results | {"checks": checks}
            run = CheckRun(
                allocation_id=member.node.allocation_id,
                machine_id=member.machine_id,
                tenant_id=cluster.tenant_id,
                operation_id=operation.id,
                level=level,
                image=member.image_id or member.group.image_id,
                checks=checks,
            )
            runs.append(run)
            raw_outputs.append(RawOutput(run=run.id, packed=zlib.compress(json.dumps(raw).encode())))
            superseded += _superseded(run, earlier.get(run.allocation_id, []))
        with db.atomic():
            insert_all(runs)
            insert_all(raw_outputs)
            delete_where_in(CheckRun.id, [run.id for run in superseded])
            save_all(outcomes[member.name] for member in some)


def raw_output(run: CheckRun) -> Json:
    kept = RawOutput.get_or_none(run=run)
    return dict(json.loads(zlib.decompress(kept.packed))) if kept else {}


@dataclass(frozen=True)
class NodeReport:
    tenure: Tenure
    member: FormerMember  # or as it would be remembered; it is empty for a node that an earlier release gave back
    is_current: bool
    acceptance: CheckRun | None
    health: CheckRun | None


class Report(NamedTuple):
    nodes: list[NodeReport]  # those that the cluster has, or if it has none any more, all that it had
    former_nodes: list[NodeReport]


def report(cluster: Cluster) -> Report:
    tenures = {tenure.allocation_id: tenure for tenure in fleet().tenures(cluster.id)}
    current = {
        member.node.allocation_id: FormerMember(
            hostname=member.hostname, node_group=member.group.name, fault=member.fault
        )
        for member in cluster.members()
        if member.node.allocation_id in tenures  # else it has joined just now
    }
    former = {one.allocation_id: one for one in where_in(FormerMember.select(), FormerMember.allocation_id, tenures)}
    acceptances = _runs_by_allocation(list(tenures), passive=False)
    passive_runs = _runs_by_allocation(list(tenures), passive=True)

    def of_node(key: str) -> NodeReport:
        return NodeReport(
            tenures[key],
            member=current.get(key) or former.get(key) or FormerMember(),
            is_current=key in current,
            acceptance=next(iter(acceptances[key]), None),
            health=next(iter(passive_runs[key]), None),
        )

    gone = [of_node(key) for key in tenures if key not in current]
    return Report(list(map(of_node, current)), gone) if current else Report(gone, [])


def of_machine(machine_id: str) -> Query:
    return CheckRun.select().where(CheckRun.machine_id == machine_id).order_by(CheckRun.created_at.desc())


def visible(caller: Caller) -> Query:
    is_theirs = caller.in_tenants(CheckRun.tenant_id, "cluster:read") | caller.may(["baremetal:read"])
    return CheckRun.select().where(is_theirs)
