"""Adding organizations and tenants, and what their states allow."""

from ..core.database import Condition, db
from ..core.errors import Conflict
from .lifecycle import ACTIVE, ARCHIVED
from .models import Holder, Organization, Scope, Tenant


def add_organization(name: str) -> Organization:
    with db.atomic():
        if Organization.get_or_none(name=name):
            raise Conflict(f"the organization {name} exists already")
        return Organization.create(name=name)


def add_tenant(organization: Organization, name: str) -> Tenant:
    with db.atomic():
        require_active(organization.scope)
        if Tenant.get_or_none(organization=organization, name=name):
            raise Conflict(f"{organization.name} has a tenant {name} already")
        return Tenant.create(organization=organization, name=name)


def in_words(holder: Holder) -> str:
    return f"the {type(holder).__name__.lower()} {holder.name}"


def is_archived() -> Condition:
    """Return the condition that a tenant is archived, itself or with its organization."""
    archived = Organization.select(Organization.id).where(Organization.state == ARCHIVED)
    return (Tenant.state == ARCHIVED) | Tenant.organization.in_(archived)


def require_active(scope: Scope) -> None:
    """Refuse if the scope's organization or its tenant is suspended or archived."""
    organization = Organization.get_or_none(Organization.id == scope.organization_id, Organization.state != ACTIVE)
    holder = organization or Tenant.get_or_none(Tenant.id == scope.tenant_id, Tenant.state != ACTIVE)
    if holder:
        state = holder.state.lower()
        why = f" ({holder.state_reason})" if holder.state_reason else ""
        raise Conflict(f"{in_words(holder)} is {state}{why}, so it can only look and give back", code=state)
