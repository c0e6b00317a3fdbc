"""A tenant's external mounts. DC Suite only mounts them: it never writes, erases or removes what they hold."""

from pathlib import PurePosixPath
from typing import Any

from ...core.database import db
from ...core.errors import Conflict
from ...identity.models import Tenant
from ..models import Mount


def add(tenant: Tenant, values: dict[str, Any]) -> Mount:
    with db.atomic():
        path = PurePosixPath(values["path"])
        for other in Mount.select().where(Mount.tenant == tenant):
            if path.is_relative_to(other.path) or PurePosixPath(other.path).is_relative_to(path):
                raise Conflict(f"path: the tenant has a mount at {other.path} already")
        return Mount.create(**values | {"tenant": tenant})
