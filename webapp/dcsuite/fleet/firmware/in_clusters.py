"""Brings a cluster's drained nodes to their firmware baseline."""

from collections.abc import Collection

from ...core.database import batches
from ...operations.failures import Failure
from ...operations.workflows import Context
from ..lifecycle import Purpose
from ..standing import changing_held
from ..work import following, jobs
from ..work.models import Job

_NODES_IN_A_TRANSACTION = 250


def update_firmware(context: Context, holder: str, names: Collection[str]) -> list[Failure]:
    for some in batches(following.not_begun(context, names), _NODES_IN_A_TRANSACTION):
        with changing_held(holder, Purpose.CLUSTER, names=some) as standings:
            for standing in standings:
                jobs.start(standing, Job.UPDATE_FIRMWARE, context)
    return following.await_jobs(context)
