"""Organizations, tenants, people and what they hold."""

from typing import NamedTuple

import peewee

from ..core.database import Record, Table, UtcField
from .lifecycle import ACTIVE

SERVICE_ISSUER = "dcsuite"  # of service accounts. A provider's is a URL


class Scope(NamedTuple):
    """With neither, the whole installation. A tenant's scope names its organization too."""

    organization_id: str | None = None
    tenant_id: str | None = None

    @property
    def kind(self) -> str:
        return "tenant" if self.tenant_id else "organization" if self.organization_id else "installation"

    def covers(self, other: "Scope") -> bool:
        return all(mine in (None, theirs) for mine, theirs in zip(self, other, strict=True))


INSTALLATION = Scope()


class Organization(Record):
    name = peewee.TextField(unique=True)
    billing_currency = peewee.TextField(null=True)
    quota = peewee.JSONField(default=dict)
    state = peewee.TextField(default=ACTIVE)
    state_reason = peewee.TextField(null=True)

    @property
    def scope(self) -> Scope:
        return Scope(self.id)


class Tenant(Record):
    organization = peewee.ForeignKeyField(Organization)
    name = peewee.TextField()
    quota = peewee.JSONField(default=dict)  # the most nodes, gpus, clusters and storage_gib; each unlimited if absent
    state = peewee.TextField(default=ACTIVE)  # its own; its organization's holds for it too
    state_reason = peewee.TextField(null=True)
    is_state_the_operators = peewee.BooleanField(default=False)  # so its organization's admins cannot change it

    class Meta:
        indexes = ((("organization", "name"), True),)

    @property
    def scope(self) -> Scope:
        return Scope(self.__data__["organization"], self.id)


Holder = Tenant | Organization


class Provider(Record):
    """An organization's own identity provider. The installation's is in the settings."""

    organization = peewee.ForeignKeyField(Organization, unique=True)
    issuer = peewee.TextField(unique=True)
    client_id = peewee.TextField()
    audience = peewee.TextField(null=True)
    scopes = peewee.TextField()
    groups_claim = peewee.TextField()


class User(Record):
    """Issuer and subject are the identity. The email is stored only if the provider verified it."""

    issuer = peewee.TextField()
    subject = peewee.TextField()
    email = peewee.TextField(null=True)
    display_name = peewee.TextField(null=True)
    groups = peewee.JSONField(default=list)
    groups_seen_at = UtcField(null=True)
    has_groups_only_at_sign_in = peewee.BooleanField(default=False)  # so an access token without them says nothing
    has_too_many_groups = peewee.BooleanField(default=False)  # for the provider to list them
    organization = peewee.ForeignKeyField(Organization, null=True)  # whose provider or service account it is

    class Meta:
        indexes = ((("issuer", "subject"), True),)

    def __str__(self) -> str:
        return self.email or self.display_name or self.subject


class Role(Record):
    """Besides the built-in ones. It never changes, so a grant of it never grows."""

    name = peewee.TextField(unique=True)
    permissions = peewee.JSONField()


class Grant(Record):
    """To a user, or else to a group of an issuer."""

    user = peewee.ForeignKeyField(User, null=True)
    issuer = peewee.TextField(null=True)
    group = peewee.TextField(null=True, index=True)
    role = peewee.TextField()
    organization = peewee.ForeignKeyField(Organization, null=True)
    tenant = peewee.ForeignKeyField(Tenant, null=True)

    @property
    def scope(self) -> Scope:
        return Scope(self.__data__.get("organization"), self.__data__.get("tenant"))


class Token(Record):
    user = peewee.ForeignKeyField(User)
    name = peewee.TextField()
    digest = peewee.TextField(unique=True)
    expires_at = UtcField()


class DeviceCode(Record):
    """A command line that waits for a person to approve its sign-in."""

    digest = peewee.TextField(unique=True)
    user_code = peewee.TextField(unique=True)
    name = peewee.TextField()
    address = peewee.TextField()
    user = peewee.ForeignKeyField(User, null=True)  # who approved it
    is_denied = peewee.BooleanField(default=False)


class SshKey(Record):
    user = peewee.ForeignKeyField(User)
    name = peewee.TextField()
    public_key = peewee.TextField()


class Account(Table):
    """A person's name and uid on clusters that have logins. Neither is ever given to another."""

    user = peewee.ForeignKeyField(User, primary_key=True)
    name = peewee.TextField(unique=True)
    uid = peewee.IntegerField(unique=True)


class AuditEvent(Record):
    """It has no foreign keys, so that it outlasts all that it speaks of."""

    actor_id = peewee.TextField(null=True, index=True)
    actor = peewee.TextField()
    action = peewee.TextField()
    target = peewee.TextField()
    outcome = peewee.TextField()
    status = peewee.IntegerField(null=True)
    request_id = peewee.TextField(index=True)
    organization_id = peewee.TextField(null=True, index=True)
    tenant_id = peewee.TextField(null=True, index=True)
    details = peewee.JSONField(default=dict)

    class Meta:
        indexes = ((("action", "created_at"), False),)
