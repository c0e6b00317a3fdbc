"""Turns new events into deliveries.

A webhook gets a few events in a minute one by one. Beyond that they wait, and go as one summary each minute. They also
wait while several of its deliveries are pending, so a receiver that was away finds a summary and no flood.
"""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta

from peewee import fn

from ..core.bulk import insert_all
from ..core.database import Condition, batches, db, now, tuples
from ..events import kinds
from ..events.models import Event, last_number
from ..identity.models import Scope
from . import messages
from .messages import Json
from .models import Delivery, Format, Status, Webhook

STORM_PERIOD = timedelta(minutes=1)
SINGLES_IN_A_PERIOD = 10
MAX_PENDING = 20
GIVE_UP_AFTER = timedelta(days=3)
EVENTS_IN_A_REQUEST = 200  # of a signed summary, which holds them all
_EVENTS_AT_ONCE = 5000


def _counts_by_webhook(*conditions: Condition) -> Counter[str]:
    counts = Delivery.select(Delivery.webhook, fn.COUNT(1)).where(*conditions).group_by(Delivery.webhook)
    return Counter(dict(tuples(counts)))


def _wanted_by(webhook: Webhook, events: Sequence[tuple[str, Json]]) -> list[Json]:
    """Each event comes with the permission that shows it."""
    chosen = {kind for pattern in webhook.kinds for kind in kinds.matching(pattern)}
    scope = webhook.scope
    return [
        event
        for permission, event in events
        if permission in webhook.permissions
        and (event["kind"] in chosen or not webhook.kinds)
        and scope.covers(Scope(event["organization_id"], event["tenant_id"]))
    ]


def _delivery(webhook: Webhook, kind: str, event_count: int, body: str) -> Delivery:
    return Delivery(webhook=webhook, kind=kind, event_count=event_count, body=body, gives_up_at=now() + GIVE_UP_AFTER)


def _singles(webhook: Webhook, events: list[Json]) -> list[Delivery]:
    return [_delivery(webhook, event["kind"], 1, messages.of_event(event)) for event in events]


def _summaries(webhook: Webhook, events: list[Json]) -> list[Delivery]:
    is_signed = webhook.format == Format.SIGNED
    size = EVENTS_IN_A_REQUEST if is_signed else len(events)
    quoted = size if is_signed else messages.EVENTS_IN_WORDS
    return [
        _delivery(webhook, messages.SUMMARY, len(some), messages.of_summary(some, quoted))
        for some in batches(events, size)
    ]


def _gather_for(webhooks: list[Webhook], after: int, singles_lately: Counter[str]) -> None:
    """These webhooks have all considered the events up to the same number."""
    rows = list(Event.select().where(Event.number > after).order_by(Event.number).limit(_EVENTS_AT_ONCE))
    events = [(row.permission, event) for row, event in zip(rows, messages.shown(rows), strict=True)]
    deliveries = {}
    for webhook in webhooks:
        wanted = _wanted_by(webhook, events)
        is_a_storm = len(wanted) > 1 and singles_lately[webhook.id] + len(wanted) > SINGLES_IN_A_PERIOD
        deliveries[webhook.id] = _summaries(webhook, wanted) if is_a_storm else _singles(webhook, wanted)
    for some in batches(deliveries):
        with db.atomic():
            is_unchanged = Webhook.id.in_(some) & (Webhook.last_number == after)
            unchanged = [key for (key,) in tuples(Webhook.select(Webhook.id).where(is_unchanged))]
            insert_all([delivery for key in unchanged for delivery in deliveries[key]])
            Webhook.update(last_number=rows[-1].number).where(is_unchanged).execute()


def gather() -> None:
    behind = list(Webhook.select().where(Webhook.is_enabled, Webhook.last_number < last_number()))
    if not behind:
        return
    is_recent = Delivery.created_at > now() - STORM_PERIOD
    singles = _counts_by_webhook(is_recent, Delivery.kind.not_in([messages.SUMMARY, messages.TEST]))
    summaries = _counts_by_webhook(is_recent, Delivery.kind == messages.SUMMARY)
    pending = _counts_by_webhook(Delivery.status == Status.PENDING)
    by_number: dict[int, list[Webhook]] = {}
    for webhook in behind:
        is_in_a_storm = summaries[webhook.id] or singles[webhook.id] >= SINGLES_IN_A_PERIOD
        if not is_in_a_storm and pending[webhook.id] < MAX_PENDING:
            by_number.setdefault(webhook.last_number, []).append(webhook)
    for number, webhooks in by_number.items():
        _gather_for(webhooks, number, singles)
