"""Clusters, with their node groups, members, mounts and jobs."""

import functools
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

import peewee

from ..core.database import ForeignId, Query, Record, Table, UtcField, now
from ..core.errors import Conflict, NotFound
from ..fleet.driver import OFF, HeldNode, ProfileSpec
from ..fleet.drivers import fleet
from ..identity.models import INSTALLATION, Scope, Tenant, User
from ..images.models import Image
from ..operations.workflows import Context
from .lifecycle import APPLYING, IN_USE, JOINING, LEAVING, PENDING, RESERVED
from .plan import Role


class Cluster(Record):
    name = peewee.TextField()
    tenant = peewee.ForeignKeyField(Tenant, null=True)  # none for a burn-in or a retest
    tenant_id: str | None
    created_by = peewee.ForeignKeyField(User, null=True)  # none for a retest
    state = peewee.TextField(default=PENDING, index=True)
    reason = peewee.TextField(null=True)
    failure_policy = peewee.TextField(default="fail_fast")
    min_nodes = peewee.IntegerField(default=1)
    slurm = peewee.JSONField(null=True, default=dict)  # that template's inputs, or none if it does without
    auto_repair = peewee.BooleanField(default=False)
    checked_at = UtcField(null=True)  # when its latest checks began
    deletion_protection = peewee.BooleanField(default=False)
    shared_storage_quota_gib = peewee.IntegerField()
    ssh_keys = peewee.JSONField(default=list)
    key_owners = peewee.JSONField(default=dict)  # for each of those keys, who had saved it while they had access
    ssh_user = peewee.TextField()
    subnet = peewee.TextField(null=True, unique=True)
    vlan_id = peewee.IntegerField(null=True, unique=True)
    mtu = peewee.IntegerField()
    lives_on_volumes = peewee.BooleanField(default=False)  # so its head node holds nothing that it would miss
    has_logins = peewee.BooleanField(default=False)  # each person has an account of their own
    logins_digest = peewee.TextField(null=True)  # of the accounts that its nodes should have
    spec_version = peewee.IntegerField(default=0)  # counts up whenever the members are configured

    def __str__(self) -> str:
        return self.id

    @property
    def scope(self) -> Scope:
        return self.tenant.scope if self.tenant else INSTALLATION

    @property
    def owner(self) -> Tenant:
        assert self.tenant, "a burn-in or a retest has no tenant"
        return self.tenant

    @property
    def node_groups(self) -> list["NodeGroup"]:
        return list(NodeGroup.select().where(NodeGroup.cluster == self).order_by(NodeGroup.id))

    @property
    def is_in_use(self) -> bool:
        return self.state in IN_USE

    def member_rows(self) -> Query:
        """Return a query for the members, the head node first. Its rows know nothing of their nodes."""
        groups = NodeGroup.select(NodeGroup.id).where(NodeGroup.cluster == self)
        return Member.select().where(Member.group.in_(groups)).order_by(Member.is_head.desc(), Member.id)

    def with_their_nodes(self, rows: Any) -> list["Member"]:
        """Give each of these members its group, and what the fleet knows of its node."""
        members = list(rows)
        if not members:
            return []
        groups = {group.id: group for group in self.node_groups}
        nodes = fleet().observe(self.id, [member.name for member in members])
        members = [member for member in members if member.name in nodes]  # else it has been released just now
        for member in members:
            member.__rel__["group"] = groups[member.group_id]
            member.node = nodes[member.name]
        return members

    def members(self, *states: str) -> list["Member"]:
        """Return all members, or those in these states."""
        rows = self.member_rows()
        return self.with_their_nodes(rows.where(Member.state.in_(states)) if states else rows)

    @property
    def head(self) -> "Member | None":
        return next(iter(self.with_their_nodes(self.member_rows().where(Member.is_head))), None)

    def running_head(self) -> "Member":
        head = self.head
        if head is None or head.is_stopped:
            raise Conflict("the cluster's head node is stopped; start it first")
        if head.is_reimaging:
            raise Conflict("the cluster's head node is being re-imaged, or that has failed on it")
        return head

    def successors(self) -> dict[str, str]:
        """Return, by the host name of each member that is being replaced, the other host name of its spare."""
        rows = self.member_rows().order_by(Member.id)
        leaving = [member.hostname for member in rows.where(Member.state == LEAVING)]
        joining = [member.hostname for member in rows.where(Member.state == JOINING)]
        given_up = [hostname for hostname in leaving if hostname not in joining]
        return dict(zip(given_up, (hostname for hostname in joining if hostname not in leaving), strict=False))

    def member(self, key: str, refusal: Callable[[str], Exception] = NotFound) -> "Member":
        """Find a member by its machine's id or name, or else by its host name."""
        for match in ((Member.machine_id == key) | (Member.name == key), Member.hostname == key):
            for member in self.with_their_nodes(self.member_rows().where(match)):
                return member
        raise refusal(f"the cluster has no node {key!r}")


def cluster_of(context: Context) -> Cluster:
    """What runs beside a cluster's operations has a subject of its own, such as ID/health."""
    return Cluster.get_by_id(context.operation.subject.partition("/")[0])


class NodeGroup(Table):
    id = peewee.AutoField()
    cluster = peewee.ForeignKeyField(Cluster)
    cluster_id: str
    name = peewee.TextField()
    profile_id = ForeignId("profile")
    node_count = peewee.IntegerField()
    image = peewee.ForeignKeyField(Image)  # the one that new members get
    image_id: str
    previous_image = peewee.ForeignKeyField(Image, null=True, backref="+")  # the one that a rollback goes to
    previous_image_id: str | None

    @functools.cached_property
    def profile(self) -> ProfileSpec:
        return fleet().profile(self.profile_id)


class Member(Table):
    id = peewee.AutoField()
    group = peewee.ForeignKeyField(NodeGroup)
    group_id: int
    machine_id = ForeignId("machine", unique=True)
    name = peewee.TextField()  # its machine's, which cannot change while it is a member
    hostname = peewee.TextField()
    address = peewee.TextField()
    state = peewee.TextField(default=RESERVED)
    is_head = peewee.BooleanField(default=False)
    host_public_key = peewee.TextField()
    image = peewee.ForeignKeyField(Image, null=True)  # the one that it runs
    image_id: str | None
    applied_version = peewee.IntegerField(default=0)  # the cluster's spec_version when it was last configured
    is_reimaging = peewee.BooleanField(default=False)  # from its shutdown until it has passed its checks
    ssh_keys_confirmed = peewee.BooleanField(default=False)
    logins_digest = peewee.TextField(null=True)  # of the accounts that it has; none before it is configured
    slurm_node = peewee.JSONField(null=True)  # as it described itself, for the time when it is stopped
    fault = peewee.TextField(null=True)  # in its hardware, as it has reported since it was handed over
    alarmed_at = UtcField(null=True, index=True)  # it has asked to be checked, and has not been yet

    node: HeldNode  # `Cluster.with_their_nodes` sets it

    def __str__(self) -> str:
        return self.name

    @property
    def roles(self) -> frozenset[Role]:
        """The head node has them all."""
        return frozenset(Role) if self.is_head else frozenset({Role.COMPUTE})

    @property
    def is_stopped(self) -> bool:
        return self.node.is_stopped

    @property
    def is_down_on_purpose(self) -> bool:
        return self.is_stopped or self.is_reimaging

    @property
    def image_version(self) -> str | None:
        if self.image_id == self.group.image_id:  # as nearly always, which saves a query for each member
            return str(self.group.image.version)
        return self.image.version if self.image else None

    @property
    def may_be_dead(self) -> bool:
        """Say whether it might not answer, so that work on the cluster should not wait for it."""
        return bool(self.fault or (self.node.alert and self.node.observed_power == OFF))


class FormerMember(Table):
    """What a node was in its cluster, for the cluster's report."""

    allocation_id = ForeignId("allocation", primary_key=True)
    hostname = peewee.TextField()
    node_group = peewee.TextField()
    fault = peewee.TextField(null=True)


class Fault(Record):
    """A time in which one of a cluster's nodes could not work. It begins when it is recorded."""

    cluster = peewee.ForeignKeyField(Cluster)
    allocation_id = ForeignId("allocation")
    name = peewee.TextField()  # its machine's
    hostname = peewee.TextField()
    cause = peewee.TextField()
    ended_at = UtcField(null=True)
    outcome = peewee.TextField(null=True)

    @property
    def lost_node_hours(self) -> float:
        return float(round(((self.ended_at or now()) - self.created_at) / timedelta(hours=1), 3))


class CheckRun(Record):
    """One node's checks at one time. Of the passive ones, only the latest and a few that changed a verdict are kept."""

    allocation_id = ForeignId("allocation")
    machine_id = peewee.TextField(index=True)
    tenant_id = peewee.TextField(null=True)  # whose node it was then
    operation_id = peewee.TextField()
    level = peewee.TextField()
    image = peewee.ForeignKeyField(Image)
    checks = peewee.JSONField()


class RawOutput(Table):
    run = peewee.ForeignKeyField(CheckRun, primary_key=True, on_delete="CASCADE")
    packed = peewee.BlobField()


class Stack(Record):
    """A template as it was applied to a cluster. Its secret inputs and its outputs are among the secrets."""

    cluster = peewee.ForeignKeyField(Cluster)
    name = peewee.TextField()
    manifest = peewee.JSONField()
    archive = peewee.BlobField(null=True)  # none for a built-in one, which follows upgrades
    inputs = peewee.JSONField()
    nodes = peewee.JSONField(null=True)  # the host names of those that were chosen for it, or none for all
    state = peewee.TextField(default=APPLYING)
    reason = peewee.TextField(null=True)
    is_active = peewee.BooleanField(default=False)  # it was applied once, so it follows the cluster
    is_behind = peewee.BooleanField(default=False)  # a node was stopped when it last ran

    class Meta:
        indexes = ((("cluster", "name"), True),)

    def __str__(self) -> str:
        return self.name


class Mount(Record):
    """Storage outside DC Suite that all clusters of a tenant get."""

    tenant = peewee.ForeignKeyField(Tenant)
    path = peewee.TextField()
    source = peewee.TextField()
    type = peewee.TextField()
    options = peewee.TextField()


class Job(Table):
    """A job as the scheduler last showed it. An array is one job, whose progress sums up that of its tasks."""

    id = peewee.AutoField()
    cluster = peewee.ForeignKeyField(Cluster)
    number = peewee.BigIntegerField()
    name = peewee.TextField()
    user = peewee.TextField(null=True)
    state = peewee.TextField()
    exit_code = peewee.IntegerField(null=True)
    nodes = peewee.TextField(null=True)
    submitted_at = UtcField(null=True)
    started_at = UtcField(null=True)
    ended_at = UtcField(null=True)
    task_counts = peewee.JSONField(null=True)  # by state; none for a job that is no array
    output_path = peewee.TextField(null=True)  # a file name pattern, as sbatch takes it
    output = peewee.TextField(default="")

    is_stale = False  # the head node could not be asked just now

    class Meta:
        indexes = ((("cluster", "number"), True),)

    def __str__(self) -> str:
        return str(self.number)

    @property
    def is_array(self) -> bool:
        return self.task_counts is not None


class JobTask(Table):
    """One task of an array."""

    id = peewee.AutoField()
    job = peewee.ForeignKeyField(Job, on_delete="CASCADE")
    position = peewee.IntegerField()  # its index in the array
    number = peewee.BigIntegerField(null=True)  # Slurm's own job id for it, from its start on
    state = peewee.TextField()
    exit_code = peewee.IntegerField(null=True)
    nodes = peewee.TextField(null=True)
    started_at = UtcField(null=True)
    ended_at = UtcField(null=True)
    output = peewee.TextField(default="")

    is_stale = False  # the head node could not be asked just now

    class Meta:
        indexes = ((("job", "position"), True),)

    def __str__(self) -> str:
        return f"{self.job.number}_{self.position}"

    @property
    def name(self) -> str:
        return self.job.name

    @property
    def user(self) -> str | None:
        return self.job.user

    @property
    def submitted_at(self) -> datetime | None:
        return self.job.submitted_at
