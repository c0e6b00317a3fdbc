"""Which host names the proxy may order a certificate for, if it uses ACME.

A CA limits the new certificates of a whole domain. So strangers can have none ordered, and each organization has a
share. An organization's admins can add tenants at will, so the share is not a tenant's.
"""

from datetime import timedelta

from ...core import site
from ...core.database import db, now
from .models import PortCertificate, PublishedPort

DOCTORS_LABEL = "doctor"  # which no port has, since theirs end in an id
DOCTORS_ANSWER = "This is the gate of DC Suite's published ports."
_WEEK = timedelta(days=7)


def is_held_back(port: PublishedPort) -> bool:
    """Say whether it needs a new certificate, and its organization has had its share. Renewals count for nothing."""
    if PortCertificate.get_or_none(label=port.label):
        return False
    recent = PortCertificate.select().where(
        PortCertificate.organization == port.cluster.scope.organization_id, PortCertificate.created_at > now() - _WEEK
    )
    return bool(recent.count() >= site.settings.ports_certificates_per_week)


def claim(label: str) -> bool:
    """Say whether this label may have a certificate, and count it if it is new."""
    if label == DOCTORS_LABEL:
        return True
    port = PublishedPort.with_label(label)
    if not (port and port.is_enabled) or is_held_back(port):  # a stranger's question takes no write lock
        return False
    with db.atomic():
        if is_held_back(port):
            return False
        PortCertificate.get_or_create(label=label, organization=port.cluster.scope.organization_id)
        return True
