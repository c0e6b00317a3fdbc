"""Which events and deliveries may be pruned."""

from datetime import datetime

from peewee import fn

from ..core.database import Condition
from ..events.models import Event, last_number
from .models import Delivery, Status, Webhook


def old_events(oldest: datetime) -> Condition:
    """Those that a webhook has yet to consider stay. So does the latest, from which the numbers go on."""
    considered = Webhook.select(fn.MIN(Webhook.last_number)).where(Webhook.is_enabled).scalar()
    is_old = (Event.created_at < oldest) & (Event.number < last_number())
    return is_old if considered is None else is_old & (Event.number <= considered)


def old_deliveries(oldest: datetime) -> Condition:
    return (Delivery.created_at < oldest) & (Delivery.status != Status.PENDING)
