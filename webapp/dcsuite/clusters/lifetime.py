"""Creating and deleting a cluster, step by step."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from ..core import secrets, site, typed_json
from ..core.database import db
from ..core.errors import DcsError
from ..fleet.drivers import fleet
from ..operations.lanes import Priority
from ..operations.models import Operation
from ..operations.workflows import Context, StepKind, Workflow
from . import credits
from .capacity import ends, waiting
from .contracts import Arguments
from .forming import membership, steps
from .forming.placement import Shortage
from .lifecycle import CLUSTER, DELETED, DELETING, FAILED
from .models import Cluster, Job, Member, cluster_of
from .planning import plan_for
from .software import stacks
from .software.inventory import keep_init_script
from .volumes import own

Json = dict[str, Any]


@dataclass(frozen=True)
class Deletion:
    erases: list[Json]  # the members that the cluster had, for a dry run
    volumes: list[Json] = field(default_factory=list)  # likewise, each with its fate


def listed(members: Iterable[Member]) -> list[Json]:
    return [{"name": member.name, "hostname": member.hostname, "is_head": member.is_head} for member in members]


def preview_plan(operation: Operation) -> Json:
    """Return the plan's actions, and the nodes that would be added and erased."""
    cluster = Cluster.get_by_id(operation.subject)
    members = cluster.members()
    planned = plan_for(cluster, typed_json.load(Arguments, operation.arguments), members)
    preview: Json = {"actions": planned.actions()}
    if planned.remove or not planned.add:
        preview["erases"] = listed(member for member in members if member.name in planned.remove)
    if planned.add:
        try:
            preview["adds"] = listed(membership.reserve(cluster, operation))
        except DcsError as error:
            if isinstance(error, Shortage) and waiting.may_wait(operation):
                preview["warning"] = f"It would wait, since there is {error}"
            else:
                preview["problem"] = str(error)
        if end := ends.of(cluster):  # which a reservation may have given it just now
            preview["ends_at"] = end.due_at.isoformat()
    return preview


def _erase(context: Context) -> None:
    """Release the nodes, unless the request to delete has done that, and wait until each is erased or owes it."""
    with db.atomic():
        cluster = cluster_of(context)
        if cluster.is_in_use:  # it was handed over, so only a delete takes its nodes
            return
        if cluster.state not in (DELETING, DELETED):
            CLUSTER.move(cluster, FAILED, reason=context.operation.reason)
            credits.for_a_failed_start(context.operation, cluster, cluster.members())
        membership.release_all(cluster, context)
    fleet().await_release(context, cluster.id)


def _free_network(context: Context) -> None:
    with db.atomic():
        cluster = cluster_of(context)
        if not cluster.member_rows().exists():
            cluster.change(subnet=None, vlan_id=None)


def _close(context: Context) -> None:
    with db.atomic():
        cluster = cluster_of(context)
        if cluster.member_rows().exists():
            raise DcsError("the cluster still holds nodes; delete it again")
        _free_network(context)
        secrets.forget(cluster.id)
        keep_init_script(cluster, None)
        for stack in list(stacks.of(cluster)):
            stacks.forget(stack)
        Job.delete().where(Job.cluster == cluster).execute()
        CLUSTER.move(cluster, DELETED, reason=None)


def _preview_deletion(operation: Operation) -> Json:
    """Say which data goes."""
    deletion = typed_json.load(Deletion, operation.arguments)
    if not deletion.volumes:
        return {"erases": deletion.erases}
    fates = {
        own.Fate.ERASE: "are erased now",
        own.Fate.RECOVERABLE: f"can be recovered for {site.settings.volume_retention_days} days, and are erased then",
        own.Fate.KEEP: "are kept",
    }
    sentences = []
    for fate, words in fates.items():
        names = [volume["name"] for volume in deletion.volumes if volume["fate"] == fate]
        if names:
            sentences.append(f"These volumes {words}: {', '.join(names)}")
    return {"erases": deletion.erases, "volumes": deletion.volumes, "warning": ". ".join(sentences)}


ERASE = StepKind("erase_the_nodes", "Erase the nodes", _erase)
END = [ERASE, own.CLOSE, StepKind("close_the_cluster", "Close the cluster", _close)]

CREATE = Workflow(
    "create_cluster",
    [
        steps.AWAIT_CAPACITY,
        steps.RESERVE,
        own.MAKE,
        *steps.BOOT,
        *steps.JOIN,
        stacks.APPLY,
        StepKind("hand_the_cluster_over", "Hand the cluster over", steps.hand_over),
    ],
    [ERASE, own.DISCARD, StepKind("free_the_network", "Free the network", _free_network)],
    preview_plan,
)
DELETE = Workflow("delete_cluster", END, END, _preview_deletion, Priority.RELEASE)
