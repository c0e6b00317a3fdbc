"""The ledger of the time for which a tenant does not pay, though it has a node."""

from collections.abc import Collection, Sequence
from enum import StrEnum

import peewee

from ..core.bulk import insert_all
from ..core.database import EnumField, ForeignId, Record, UtcField, batches, now
from ..operations.models import FAILED, Operation, Step
from .models import Cluster, Member

# The steps that run what the tenant has chosen or written.
_TENANTS_STEPS = ("run_the_init_script", "apply_the_templates", "restore_the_templates")


class CreditCause(StrEnum):
    FAULT = "fault"
    FAILED_START = "failed_start"  # the node was never handed over, through no doing of the tenant
    MAINTENANCE = "maintenance"


class Credit(Record):
    """It counts only within its allocation, and several that overlap count once."""

    cluster = peewee.ForeignKeyField(Cluster)
    allocation_id = ForeignId("allocation")
    node = peewee.TextField()  # its machine's name
    cause = EnumField(CreditCause)
    reason = peewee.TextField()  # in words fit for the tenant
    began_at = UtcField(default=now)
    ended_at = UtcField(null=True)
    withdrawn_from = UtcField(null=True)  # what lies before that was in a closed month, and stays
    withdrawal_reason = peewee.TextField(null=True)


def _credits(cluster: Cluster, members: Sequence[Member], cause: CreditCause, reason: str) -> list[Credit]:
    if cluster.tenant_id is None:
        return []
    return [
        Credit(cluster=cluster, allocation_id=member.node.allocation_id, node=member.name, cause=cause, reason=reason)
        for member in members
    ]


def begin(cluster: Cluster, members: Sequence[Member], cause: CreditCause, reason: str) -> None:
    """Credit these members' time from now on."""
    insert_all(_credits(cluster, members, cause, reason))


def end(allocation_ids: Collection[str], cause: CreditCause) -> None:
    """End the open credits of that cause."""
    for some in batches(allocation_ids):
        is_open = Credit.allocation_id.in_(some) & (Credit.cause == cause) & Credit.ended_at.is_null()
        Credit.update(ended_at=now()).where(is_open).execute()


def _failed_step(operation: Operation) -> Step | None:
    failed = Step.select().where(Step.operation == operation, Step.round == operation.round, Step.status == FAILED)
    return failed.order_by(Step.id).first()


def for_a_failed_start(operation: Operation, cluster: Cluster, members: Sequence[Member]) -> None:
    """Credit all the time of new members that an operation gives up, unless the tenant was the cause.

    Call it after the step has failed, in the transaction that releases them.
    """
    step = _failed_step(operation)
    if step and not operation.cancel_requested:
        for_a_failed_step(step, operation, cluster, members)


def for_a_failed_step(step: Step, operation: Operation, cluster: Cluster, members: Sequence[Member]) -> None:
    if step.key in _TENANTS_STEPS:
        return
    credits = _credits(cluster, members, CreditCause.FAILED_START, f"the step {step.name!r} failed")
    for credit in credits:
        credit.began_at = operation.created_at
    insert_all(credits)
