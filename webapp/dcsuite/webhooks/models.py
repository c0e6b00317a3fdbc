"""Webhooks and their deliveries."""

from enum import StrEnum

import peewee

from ..core.database import EnumField, Record, UtcField, now
from ..identity.models import Organization, Scope, Tenant


class Format(StrEnum):
    SIGNED = "signed"  # a request that follows Standard Webhooks
    APPRISE = "apprise"  # a message for people


class Webhook(Record):
    """With neither an organization nor a tenant, it is the installation's. A tenant's names its organization too."""

    name = peewee.TextField()
    organization = peewee.ForeignKeyField(Organization, null=True)
    organization_id: str | None
    tenant = peewee.ForeignKeyField(Tenant, null=True)
    tenant_id: str | None
    format = EnumField(Format)
    target = peewee.TextField()  # the part of its URL that is no secret
    kinds = peewee.JSONField(default=list)  # names and patterns; with none, all
    permissions = peewee.JSONField()  # those of its maker that show events
    is_enabled = peewee.BooleanField(default=True)
    last_number = peewee.BigIntegerField()  # of the events that it has considered
    old_secret_ends_at = UtcField(null=True)  # until then the secret from before a rotation signs too
    last_delivered_at = UtcField(null=True)
    failing_since = UtcField(null=True)
    last_error = peewee.TextField(null=True)

    def __str__(self) -> str:
        return self.name

    @property
    def scope(self) -> Scope:
        return Scope(self.organization_id, self.tenant_id)


class Status(StrEnum):
    PENDING = "PENDING"
    DELIVERED = "DELIVERED"
    FAILED = "FAILED"  # it was given up, and is sent again only on request


class Delivery(Record):
    """One message to one webhook. Its id is the header webhook-id."""

    webhook = peewee.ForeignKeyField(Webhook, index=False)
    webhook_id: str
    kind = peewee.TextField()  # an event's, or that of a summary or a test
    event_count = peewee.IntegerField()
    body = peewee.TextField()
    status = EnumField(Status, default=Status.PENDING)
    attempts = peewee.IntegerField(default=0)  # since it was made, or sent again
    next_attempt_at = UtcField(null=True, default=now)
    gives_up_at = UtcField()
    last_attempt_at = UtcField(null=True)
    last_error = peewee.TextField(null=True)

    class Meta:
        indexes = ((("webhook", "created_at"), False), (("status", "next_attempt_at"), False))
