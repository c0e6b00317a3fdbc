"""Published ports, and the host names for which the proxy may get a certificate."""

from enum import StrEnum

import peewee

from ...core import site
from ...core.database import EnumField, Record
from ...identity.models import Organization
from ..models import Cluster, Stack


class Access(StrEnum):
    USERS = "users"  # people who may use the cluster, after signing in
    NETWORKS = "networks"  # those, and anyone from the allowed networks
    PUBLIC = "public"


class Interface(StrEnum):
    LOOPBACK = "loopback"  # which also reaches a server that listens on all addresses
    CLUSTER = "cluster"


class PublishedPort(Record):
    cluster = peewee.ForeignKeyField(Cluster)
    cluster_id: str
    name = peewee.TextField()
    port = peewee.IntegerField()
    node = peewee.TextField(null=True)  # a member's host name, or none for the head node
    interface = EnumField(Interface, default=Interface.LOOPBACK)
    access = EnumField(Access, default=Access.USERS)
    allowed_networks = peewee.JSONField(default=list)
    is_enabled = peewee.BooleanField(default=True)
    rewrite_host = peewee.BooleanField(default=False)  # the server is told that it was asked as localhost
    stack = peewee.ForeignKeyField(Stack, null=True, on_delete="CASCADE")  # the template that brought it
    stack_id: str | None
    template_port = peewee.TextField(null=True)  # its name in that template's manifest

    class Meta:
        indexes = ((("cluster", "name"), True),)

    def __str__(self) -> str:
        return self.name

    @property
    def label(self) -> str:
        """Return the first label of its host name. An id has no hyphen, so no two ports have the same."""
        return f"{self.name}-{self.cluster_id}"

    @property
    def url(self) -> str | None:
        return site.settings.url_of_port(self.label) if site.settings.ports_domain else None

    @classmethod
    def with_label(cls, label: str) -> "PublishedPort | None":
        name, _, cluster_id = label.rpartition("-")
        found: PublishedPort | None = cls.get_or_none(cls.cluster == cluster_id, cls.name == name)
        return found


class PortCertificate(Record):
    """The proxy was allowed to order a certificate for this label. It outlasts the port, as the certificate does."""

    label = peewee.TextField(unique=True)
    organization = peewee.ForeignKeyField(Organization)
