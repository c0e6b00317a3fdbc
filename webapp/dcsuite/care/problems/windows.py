"""Maintenance windows that are behind, and clusters whose scheduler does not know of one."""

from collections.abc import Iterator

from ...clusters.models import Cluster
from ...core.database import Query
from ...identity.access import Caller
from ...maintenance import troubles
from ...maintenance.models import SchedulerNotice
from ...maintenance.troubles import Cause
from .problem import Problem, Subject, dcs

_ADVICE = {
    Cause.NOT_DRAINED: (
        "Do not power them off yet. Jobs still run, or the head node does not answer. Wait and extend the window,"
        " or set its running_jobs to requeue."
    ),
    Cause.NOT_UPDATED: "See why in the window's list of machines. A later window, or the release, tries again.",
    Cause.NOT_BACK: "See what each machine waits for. An operation on its cluster must end before it is started.",
}


def _of_windows() -> Iterator[Problem]:
    for trouble in troubles.find():
        window = trouble.window
        yield Problem(
            kind=trouble.cause,
            subject=Subject("maintenance", window.id, window.name, f"/maintenance-windows/{window.id}"),
            what=trouble.what,
            since=trouble.since,
            advice=_ADVICE[trouble.cause],
            command=dcs("maintenance", "show", window.id),
        )


def _is_stopped(cluster: Cluster) -> bool:
    head = cluster.head
    return head is None or head.is_stopped


def _of_schedulers(caller: Caller) -> Iterator[Problem]:
    """The cluster's name is its tenant's own affair."""
    is_theirs = caller.in_tenants(Cluster.tenant, "cluster:read")
    failing: Query = SchedulerNotice.select(SchedulerNotice, Cluster, is_theirs.alias("is_theirs")).join(Cluster)
    for notice in failing.where(SchedulerNotice.failing_since.is_null(False)):
        cluster = notice.cluster
        if (notice.is_theirs or caller.may(["baremetal:read"])) and not _is_stopped(cluster):
            name = cluster.name if notice.is_theirs else cluster.id
            page = f"/clusters/{cluster.id}" if notice.is_theirs else "/maintenance-windows"
            yield Problem(
                kind="scheduler_not_told_of_window",
                subject=Subject("cluster", cluster.id, name, page),
                what="Its scheduler could not be brought in line with the planned maintenance.",
                since=notice.failing_since,
                advice="See to it that its head node answers and its scheduler runs. It is tried again by itself.",
                tenant_id=cluster.tenant_id,
                cluster_id=cluster.id,
            )


def find(caller: Caller) -> Iterator[Problem]:
    if caller.may(["baremetal:read"]):
        yield from _of_windows()
    yield from _of_schedulers(caller)
