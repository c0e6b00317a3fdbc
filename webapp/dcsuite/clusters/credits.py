"""The ledger of the time for which a tenant does not pay, though it has a node."""

from collections.abc import Collection, Sequence
from enum import StrEnum
from typing import Any

import peewee

from ..core.bulk import insert_all
from ..core.database import EnumField, ForeignId, Record, UtcField, batches, now, tuples
from ..operations.failures import CANCELLED
from ..operations.models import FAILED, Operation, Step
from .models import Cluster, Fault, Member, Stack


class CreditCause(StrEnum):
    FAULT = "fault"
    FAILED_START = "failed_start"  # the node was never handed over, through no doing of the tenant
    MAINTENANCE = "maintenance"


class Credit(Record):
    """It counts only within its allocation, and several that overlap count once."""

    cluster = peewee.ForeignKeyField(Cluster)
    allocation_id = ForeignId("allocation")
    allocation: Any  # the record, where a query has joined it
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


def _is_stopped_by_choice(member: Member) -> bool:
    return member.is_stopped and not member.node.is_in_maintenance


def follow_faults(cluster: Cluster, members: Sequence[Member]) -> None:
    """Begin and end these members' credits as their faults do. Call it in a transaction.

    No check can clear a fault while its node or the head node is stopped, so that time is paid for. The credit of a
    node that has left stays open: it is metered until it is known to be off, which takes long if its BMC is dead.
    """
    faults = Fault.select(Fault.allocation_id, Fault.cause).where(Fault.cluster == cluster, Fault.ended_at.is_null())
    causes = dict(tuples(faults))
    is_open = (Credit.cause == CreditCause.FAULT) & Credit.ended_at.is_null()
    credited = {key for (key,) in tuples(Credit.select(Credit.allocation_id).where(Credit.cluster == cluster, is_open))}
    is_head_stopped = any(member.is_head and _is_stopped_by_choice(member) for member in members)
    for member in members:
        key = member.node.allocation_id
        is_owed = key in causes and not (is_head_stopped or _is_stopped_by_choice(member))
        if is_owed and key not in credited:
            begin(cluster, [member], CreditCause.FAULT, causes[key])
        elif key in credited and not is_owed:
            end([key], CreditCause.FAULT)


def _is_the_tenants_doing(step: Step, cluster: Cluster) -> bool:
    """Say whether the step was cancelled, or failed in code that did not come with the product."""
    if step.reason == CANCELLED:
        return True
    if step.key == "apply_the_templates":
        return bool(Stack.select().where(Stack.cluster == cluster, Stack.archive.is_null(False)).exists())
    return step.key == "run_the_init_script"


def for_a_failed_start(operation: Operation, cluster: Cluster, members: Sequence[Member]) -> None:
    """Credit the new members of an operation that has failed. Call it in the transaction that releases them."""
    failed = Step.select().where(Step.operation == operation, Step.round == operation.round, Step.status == FAILED)
    step = failed.order_by(Step.id).first()
    if step:
        for_a_failed_step(step, operation, cluster, members)


def for_a_failed_step(step: Step, operation: Operation, cluster: Cluster, members: Sequence[Member]) -> None:
    """Credit all the time of the members that are given up after this step, unless the tenant was the cause."""
    if _is_the_tenants_doing(step, cluster):
        return
    credits = _credits(cluster, members, CreditCause.FAILED_START, f"the step {step.name!r} failed")
    for credit in credits:
        credit.began_at = operation.created_at
    insert_all(credits)
