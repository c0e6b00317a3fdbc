"""The steps for nodes that come with a new system under a name that the scheduler knows.

They stay in their partitions, since Slurm would drop the queued jobs of one that vanishes. A reservation keeps users'
jobs off them until they have passed their checks.
"""

from collections.abc import Sequence
from dataclasses import replace

from ...core.errors import DcsError
from ...operations.failures import CANCELLED, NodesFailed
from ...operations.workflows import Context
from ..contracts import Progress
from ..forming import steps
from ..health import acceptance
from ..models import Cluster, Member, cluster_of
from ..software.scheduler import scheduler_of


def cluster_in_use(context: Context) -> Cluster:
    cluster = cluster_of(context)
    if not cluster.is_in_use:
        raise DcsError(CANCELLED)
    return cluster


def mark(context: Context, members: Sequence[Member]) -> None:
    context.keep_state(replace(context.state(Progress), renewed=[member.name for member in members]))


def marked(context: Context) -> list[Member]:
    names = context.state(Progress).renewed
    return [member for member in cluster_in_use(context).members() if member.name in names]


def run_init_script(context: Context) -> None:
    NodesFailed.raise_for(steps.run_init_script(context, cluster_of(context), marked(context), fail_fast=True))


def check(context: Context) -> None:
    members = marked(context)
    if members:
        NodesFailed.raise_for(acceptance.check_nodes(context, cluster_of(context), members))


def open_to_jobs(context: Context) -> None:
    scheduler_of(cluster_in_use(context)).open_checked_nodes(context)
