"""What a caller may do and see. Rights are read at each request, so a token never has more than its owner has now."""

import functools
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from ..core import site
from ..core.database import now
from ..core.errors import Forbidden, Hidden, Invalid, NotFound
from .models import INSTALLATION, SERVICE_ISSUER, Grant, Organization, Provider, Scope, Tenant, User
from .roles import ADMIN, ORGANIZATION_ADMIN, SELF, permissions_of
from .tenancy import is_archived


def reach(issuer: str, owner_id: str | None = None) -> Scope | None:
    """The most that identities from an issuer can ever hold. None if it is not trusted, or no longer."""
    if issuer == SERVICE_ISSUER:
        return Scope(owner_id)
    if issuer == site.settings.oidc_issuer:
        return INSTALLATION
    provider = Provider.get_or_none(issuer=issuer)
    return Scope(provider.__data__["organization"]) if provider else None


def reach_of(user: User) -> Scope | None:
    return reach(user.issuer, user.__data__.get("organization"))


def _is_first_admin(user: User) -> bool:
    settings = site.settings
    by_email = (user.email or "").lower() in {email.lower() for email in settings.admin_emails if email}
    return user.issuer == settings.oidc_issuer and (user.subject in settings.admin_subjects or by_email)


def _current_groups(user: User) -> list[str]:
    """We hear of groups only from the provider's tokens, so what we heard long ago no longer counts."""
    oldest = now() - timedelta(days=site.settings.group_lifetime_days)
    return list(user.groups) if user.groups_seen_at and user.groups_seen_at > oldest else []


@dataclass
class Caller:
    user: User
    held: list[tuple[Grant, set[str]]]

    @classmethod
    def of(cls, user: User, with_groups: bool = True) -> "Caller":
        through_group = (Grant.issuer == user.issuer) & Grant.group.in_(_current_groups(user) if with_groups else [])
        grants = Grant.select().where((Grant.user == user) | through_group).order_by(Grant.created_at)
        return cls._holding(user, list(grants), reach_of(user), permissions_of)

    @classmethod
    def _holding(
        cls, user: User, grants: list[Grant], most: Scope | None, permissions_in: Callable[[str, str], set[str]]
    ) -> "Caller":
        if _is_first_admin(user):
            grants = [Grant(id=None, created_at=None, user=user, role=ADMIN), *grants]
        usable = (grant for grant in grants if most is not None and most.covers(grant.scope))
        return cls(user, [(grant, permissions_in(grant.role, grant.scope.kind)) for grant in usable])

    @classmethod
    def of_everyone(cls) -> list["Caller"]:
        """Return what `of` would for each user, in a few queries."""
        by_holder: dict[object, list[Grant]] = defaultdict(list)
        for grant in Grant.select():
            by_holder[grant.__data__.get("user") or (grant.issuer, grant.group)].append(grant)
        reach_from = functools.cache(reach)
        permissions_in = functools.cache(permissions_of)
        callers = []
        for user in User.select().order_by(User.created_at):
            holders = [user.id, *((user.issuer, group) for group in _current_groups(user))]
            grants = [grant for holder in holders for grant in by_holder.get(holder, ())]
            most = reach_from(user.issuer, user.__data__.get("organization"))
            callers.append(cls._holding(user, grants, most, permissions_in))
        return callers

    @property
    def is_admin(self) -> bool:
        return any(grant.role == ADMIN for grant, _ in self.held)

    def scopes(self, *permissions: str) -> list[Scope]:
        """Where it has any of them."""
        return [grant.scope for grant, own in self.held if not own.isdisjoint(permissions)]

    def may(self, permissions: Collection[str], scope: Scope | None = None) -> bool:
        """Whether it has any of them there, or without a scope anywhere."""
        return SELF in permissions or any(scope is None or own.covers(scope) for own in self.scopes(*permissions))

    def require(self, permissions: Collection[str], scope: Scope | None = None) -> None:
        if not self.may(permissions, scope):
            where = "" if scope is None else f" for this {scope.kind}"
            raise Forbidden(f"you lack the permission {' or '.join(permissions)}{where}; {self.whom_to_ask()}")

    def whom_to_ask(self) -> str:
        scopes = [reach_of(self.user) or INSTALLATION, *(grant.scope for grant, _ in self.held)]
        own = Grant.organization.in_([scope.organization_id for scope in scopes if scope.organization_id])
        admins = User.select().join(Grant).where(own, Grant.role == ORGANIZATION_ADMIN, User.issuer != SERVICE_ISSUER)
        names = sorted({str(admin) for admin in admins if admin != self.user})[:3]
        settings = site.settings
        who = " or ".join(names) or settings.support_contact or " or ".join(settings.admin_emails[:3])
        advice = f"ask {who or 'an installation admin'} for a grant, and give your user id {self.user.id}"
        if self.user.has_too_many_groups:
            return f"{advice}. You are in more groups than your provider puts in a token, so none of them counts here"
        return advice

    def tenants(self, *permissions: str) -> Any:
        scopes = self.scopes(*permissions)
        if INSTALLATION in scopes:
            return Tenant.select()
        whole = Tenant.organization.in_([scope.organization_id for scope in scopes if not scope.tenant_id])
        return Tenant.select().where(whole | Tenant.id.in_([scope.tenant_id for scope in scopes if scope.tenant_id]))

    def organizations(self, *permissions: str) -> Any:
        """Also those in which it has only a tenant."""
        scopes = self.scopes(*permissions)
        every = Organization.select()
        return every if INSTALLATION in scopes else every.where(Organization.id.in_([one[0] for one in scopes]))

    def in_tenants(self, column: Any, *permissions: str) -> Any:
        if INSTALLATION in self.scopes(*permissions):
            return column.is_null(False)
        return column.in_(self.tenants(*permissions).select(Tenant.id))

    def in_scopes(self, organization: Any, tenant: Any, *permissions: str) -> Any:
        """A condition for rows that have a scope of their own."""
        scopes = self.scopes(*permissions)
        if INSTALLATION in scopes:
            return True
        whole = organization.in_([scope.organization_id for scope in scopes if scope.kind == "organization"])
        return whole | tenant.in_([scope.tenant_id for scope in scopes if scope.tenant_id])

    def tenant(self, key: str | None, permission: str) -> Tenant:
        """By id or name. Without either, the only one that it was granted by name, or else can use."""
        if key:
            is_meant = (Tenant.id == key) | (Tenant.name == key)
            found = list(self.tenants(permission).where(is_meant).limit(2))
            found = found or list(self.tenants("tenancy:read", "cluster:read").where(is_meant).limit(2))
            if not found:
                raise (Hidden if Tenant.get_or_none(is_meant) else NotFound)(f"tenant: you have no tenant {key!r}")
        else:
            named = [scope.tenant_id for scope in self.scopes(permission) if scope.tenant_id]
            usable = self.tenants(permission).where(~is_archived())
            found = list((usable.where(Tenant.id.in_(named)) if named else usable).limit(2))
        if len(found) != 1:
            raise Invalid("tenant", "you have several that fit; give the id of one" if found else "there is none yet")
        self.require([permission], found[0].scope)
        return found[0]
