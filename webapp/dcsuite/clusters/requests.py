"""Accepting a request to create, retry or delete a cluster. The work happens in its operation.

A function that takes a cluster is called in the transaction that read it.
"""

from typing import Any

from ..core import site
from ..core.database import db
from ..core.errors import Busy, Conflict, Invalid, NotFound
from ..fleet.driver import ProfileSpec
from ..fleet.drivers import fleet
from ..identity.models import Tenant, User
from ..identity.people import saved_keys
from ..images.models import image_for_cluster
from ..operations.models import Operation, occupant, open_operation, open_operations
from ..operations.workflows import Workflow, request_cancel
from ..volumes import backends
from ..volumes.lifecycle import Kind, Purpose
from ..volumes.requests import find_among
from . import credits, lifetime, quotas
from .capacity import ends, waiting
from .changing import key_owners
from .contracts import Arguments
from .forming import membership
from .lifecycle import CLUSTER, DELETED, DELETING, FAILED, IN_USE, NEW, PENDING
from .logins.people import subject as logins_subject
from .models import Cluster, Member, NodeGroup
from .ports import publishing
from .software.inventory import keep_init_script
from .volumes import own, placing

Json = dict[str, Any]
VOLUMES = "volumes"
HEAD_NODE = "head_node"


def record_cluster(groups: list[NodeGroup], **values: Any) -> Cluster:
    cluster = Cluster.create(ssh_user=site.settings.cluster_user, mtu=site.settings.mtu, **values)
    for group in groups:
        fleet().require_bootable(group.profile_id, group.image_id)
        group.cluster = cluster
        group.save()
    return cluster


def require_whole_units(profile: ProfileSpec, node_count: int, field: str) -> None:
    if node_count % profile.allocation_unit:
        raise Invalid(field, f"{profile.name} is given out in units of {profile.allocation_unit} nodes")


def _read_group(wanted: Json, prefix: str, name: str | None) -> NodeGroup:
    """`prefix` is the group's place in the request, for messages."""
    try:
        profile = fleet().profile(wanted["profile"])
    except NotFound as error:
        raise Invalid(f"{prefix}profile", str(error)) from None
    name = name or profile.name
    if name == "default":
        raise Invalid(f"{prefix}name", "Slurm keeps the word default for itself; give the node group another name")
    require_whole_units(profile, wanted["node_count"], f"{prefix}node_count")
    image = image_for_cluster(profile.image, wanted.get("image_version"), f"{prefix}image_version")
    return NodeGroup(name=name, profile_id=profile.id, node_count=wanted["node_count"], image=image)


def _read_groups(request: Json) -> list[NodeGroup]:
    if not request.get("node_groups"):
        return [_read_group(request, "", None)]
    groups: list[NodeGroup] = []
    for index, wanted in enumerate(request["node_groups"]):
        group = _read_group(wanted, f"node_groups.{index}.", wanted.get("name"))
        if any(other.name == group.name for other in groups):
            raise Invalid(f"node_groups.{index}.name", f"two node groups are called {group.name}")
        groups.append(group)
    return groups


def _lives_on_volumes(request: Json) -> bool:
    if request.get("storage") == HEAD_NODE and request.get("shared_volume"):
        raise Invalid("shared_volume", "does not go with the storage head_node")
    if request.get("storage") or request.get("shared_volume"):
        return request.get("storage") != HEAD_NODE
    return backends.default() is not None


def _require_a_head_node_that_holds(groups: list[NodeGroup], size_gib: int) -> None:
    """What no node could ever hold is refused at once. Placement then picks a head node that can."""
    most_gib = fleet().can_hold({group.profile_id for group in groups}, size_gib)
    if most_gib:
        raise Invalid("shared_storage_quota_gib", f"the head node's disk holds at most {most_gib} GiB")


def _give_volumes(cluster: Cluster, request: Json) -> None:
    if request.get("shared_volume"):
        volume = find_among(cluster.owner, request["shared_volume"], "shared_volume")
        if volume.kind != Kind.FILE:
            raise Invalid("shared_volume", f"{volume} is a block volume, and /shared needs a file volume")
        placing.place(cluster, volume, own.PATHS[Purpose.SHARED], purpose=Purpose.SHARED)
        cluster.change(shared_storage_quota_gib=volume.size_gib)
    for index, wanted in enumerate(request.get("volumes", [])):
        volume = find_among(cluster.owner, wanted["volume"], f"volumes.{index}.volume")
        placing.place(cluster, volume, wanted["path"], is_read_only=wanted["read_only"])
    own.record(cluster)


def create(user: User, tenant: Tenant, request: Json) -> Operation:
    with db.atomic(), quotas.claiming(tenant):
        groups = _read_groups(request)
        lives_on_volumes = _lives_on_volumes(request)
        if not lives_on_volumes:
            _require_a_head_node_that_holds(groups, request["shared_storage_quota_gib"])
        if request["min_nodes"] > sum(group.node_count for group in groups):
            raise Invalid("min_nodes", "is more than the cluster's nodes")
        cluster = record_cluster(
            groups,
            tenant=tenant,
            created_by=user,
            name=request["name"],
            failure_policy=request["failure_policy"],
            min_nodes=request["min_nodes"],
            deletion_protection=request["deletion_protection"],
            auto_repair=request["auto_repair"],
            shared_storage_quota_gib=request["shared_storage_quota_gib"],
            ssh_keys=request["ssh_keys"] if "ssh_keys" in request else saved_keys(user),
            lives_on_volumes=lives_on_volumes,
            has_logins=request["logins"],
        )
        _give_volumes(cluster, request)
        key_owners.record_owners(cluster)
        keep_init_script(cluster, request.get("init_script"))
        if request.get("ends_at"):
            ends.choose_first(cluster, request["ends_at"])
        return _start_forming(cluster, request.get("capacity_wait_seconds", 0))


def _start_forming(cluster: Cluster, wait_seconds: int) -> Operation:
    if not wait_seconds:
        return start(lifetime.CREATE, cluster)
    waiting.require_it_could_fit(cluster, wait_seconds)
    return start(lifetime.CREATE, cluster, Arguments(wait_seconds=wait_seconds))


def start(workflow: Workflow, cluster: Cluster, arguments: object = None) -> Operation:
    return workflow.start(cluster.id, arguments, cluster.tenant_id)


def require_idle(cluster: Cluster, *states: str, is_urgent: bool = False) -> None:
    """Refuse unless no operation is changing the cluster, and it is in one of these states, or else in use.

    What `is_urgent` also goes ahead beside a re-imaging that gives way.
    """
    states = states or IN_USE
    busy = occupant(cluster.id) if is_urgent else open_operation(cluster.id)
    if busy:
        raise Busy(f"the operation {busy.id} ({busy.kind}) is using the cluster; wait for it, or cancel it")
    if cluster.state not in states:
        raise Conflict(f"the cluster is {cluster.state}, and must be {' or '.join(states)} for this")


def require_touchable(member: Member) -> None:
    if member.node.used_by:
        raise Busy(f"the operation {member.node.used_by} is using {member}; wait for it, or cancel it")
    if member.node.is_in_window:
        raise Conflict(f"{member} is in a maintenance window, so it is left alone until that ends")
    if member.node.is_in_maintenance:
        raise Conflict(f"{member} is in maintenance, so it is left alone. End that first")


def require_unprotected(cluster: Cluster) -> None:
    if cluster.deletion_protection:
        raise Conflict("the cluster has deletion_protection; turn that off first")


def retry(cluster: Cluster, changes: Json) -> Operation:
    require_idle(cluster, FAILED)
    if cluster.member_rows().exists():
        raise Conflict("the cluster's nodes could not be released, so it can only be deleted")
    for group in cluster.node_groups:
        version = changes.get("image_version", group.image.version)
        group.change(image=image_for_cluster(group.profile.image, version, "image_version"))
        fleet().require_bootable(group.profile_id, group.image_id)
    if "init_script" in changes:
        keep_init_script(cluster, changes["init_script"])
    with quotas.claiming(cluster.tenant):
        CLUSTER.move(cluster, PENDING, reason=None)
        own.record(cluster)
    return _start_forming(cluster, changes.get("capacity_wait_seconds", 0))


def delete(cluster: Cluster, fate: own.Fate = own.Fate.RECOVERABLE) -> Operation:
    """Cancel the operation that is under way, and release the nodes without waiting for it to end.

    Asking twice gives the same operation.
    """
    if cluster.state == DELETED:
        raise Conflict(f"the cluster {cluster.id} is deleted already")
    under_way = list(open_operations().where(Operation.subject == cluster.id))
    for operation in under_way:
        if operation.kind == lifetime.DELETE.kind:
            return operation
    require_unprotected(cluster)
    for operation in under_way:
        if operation.reason:  # it has failed, and may not have given its new nodes up yet
            credits.for_a_failed_start(operation, cluster, cluster.members(*NEW))
        request_cancel(operation)
    for operation in open_operations().where(Operation.subject == logins_subject(cluster)):
        request_cancel(operation)
    CLUSTER.move(cluster, DELETING)
    ends.forget(cluster)
    publishing.remove_all(cluster)
    deletion = lifetime.Deletion(lifetime.listed(cluster.member_rows()), own.let_go(cluster, fate))
    operation = start(lifetime.DELETE, cluster, deletion)
    membership.release_all(cluster, lifetime.DELETE.begin_step(operation, lifetime.ERASE))
    return operation


def update(cluster: Cluster, changes: Json, is_by_an_operator: bool) -> Cluster:
    if cluster.state in (DELETING, DELETED):
        raise Conflict(f"the cluster is {cluster.state}")
    columns = {name: value for name, value in changes.items() if name != "ends_at"}
    if columns:
        cluster.change(**columns)
    if "ends_at" in changes:
        ends.move(cluster, changes["ends_at"], is_by_an_operator)
    ends.require_no_end_if_protected(cluster)
    return cluster
