"""A tenant's external mounts. DC Suite only mounts them: it never writes, erases or removes what they hold."""

from typing import Any

from ...core.database import db
from ...core.errors import Conflict
from ...identity.models import Tenant
from ...volumes.models import Attachment, Volume, open_attachments
from ..models import Mount
from ..volumes.placing import overlap


def add(tenant: Tenant, values: dict[str, Any]) -> Mount:
    with db.atomic():
        path = values["path"]
        for other in Mount.select().where(Mount.tenant == tenant):
            if overlap(path, other.path):
                raise Conflict(f"path: the tenant has a mount at {other.path} already")
        for attachment in open_attachments().where(Volume.tenant == tenant, Attachment.path.is_null(False)):
            if overlap(path, attachment.path):
                raise Conflict(f"path: one of the tenant's clusters has a volume at {attachment.path}")
        return Mount.create(**values | {"tenant": tenant})
