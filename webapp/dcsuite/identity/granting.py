"""Grants, roles and service accounts. Nobody gives, takes or borrows more than they hold."""

import secrets
from typing import Any

from ..core import site
from ..core.database import db
from ..core.errors import Conflict, Invalid
from . import roles
from .access import Caller, reach, reach_of
from .models import INSTALLATION, SERVICE_ISSUER, Grant, Provider, Role, Scope, SshKey, Token, User


def require_holding(caller: Caller, role: str, scope: Scope) -> None:
    for permission in ["grant:write", *sorted(roles.permissions_of(role, scope.kind))]:
        caller.require([permission], scope)


def visible_grants(caller: Caller) -> Any:
    return Grant.select().where(caller.in_scopes(Grant.organization, Grant.tenant, "grant:read", "grant:write"))


def visible_users(caller: Caller) -> Any:
    """Those with a grant that it sees, and those who belong to an organization whose grants it sees."""
    scopes = caller.scopes("grant:read", "grant:write")
    if INSTALLATION in scopes:
        return User.select()
    whole = [scope.organization_id for scope in scopes if not scope.tenant_id]
    granted = visible_grants(caller).select(Grant.user)
    return User.select().where(User.id.in_(granted) | User.organization.in_(whole))


def _grantee(scope: Scope, user_id: str | None, group: str | None, issuer: str | None) -> dict[str, Any]:
    if bool(user_id) == bool(group) or (issuer and not group):
        raise Invalid("user_id", "give either that, or a group and optionally its issuer")
    if user_id:
        user = User.get_or_none(id=user_id)
        if not (user and (most := reach_of(user)) is not None and most.covers(scope)):
            rule = "people have an id once they have signed in, and an organization's own stay inside it"
            raise Invalid("user_id", f"there is no such user for this {scope.kind}; {rule}")
        return {"user": user_id, "group": None, "issuer": None}
    own = Provider.get_or_none(organization=scope.organization_id) if scope.organization_id else None
    issuer = issuer or (own.issuer if own else site.settings.oidc_issuer)
    if issuer == SERVICE_ISSUER or (most := reach(issuer)) is None or not most.covers(scope):
        raise Invalid("issuer", "must be the installation's, or that of the grant's own organization")
    return {"user": None, "group": group, "issuer": issuer}


def grant(caller: Caller, scope: Scope, role: str, user_id: str | None, group: str | None, issuer: str | None) -> Grant:
    with db.atomic():
        definition = roles.definition(role)
        if definition is None:
            raise Invalid("role", "there is no such role; /v1/roles lists them")
        require_holding(caller, role, scope)
        if scope.kind not in definition[1]:
            raise Invalid(
                "role", f"{role} is granted for a whole {' or '.join(definition[1])}, not for this {scope.kind}"
            )
        place = {"organization": scope.organization_id, "tenant": scope.tenant_id}
        return Grant.get_or_create(role=role, **place, **_grantee(scope, user_id, group, issuer))[0]


def add_role(name: str, permissions: list[str]) -> Role:
    with db.atomic():
        if roles.definition(name):
            raise Conflict(f"the role {name} exists already")
        return Role.create(name=name, permissions=sorted(set(permissions)))


def remove_role(name: str) -> None:
    with db.atomic():
        if roles.is_built_in(name) or Grant.get_or_none(role=name):
            raise Conflict(f"the role {name} is built in or still granted")
        Role.find(name).delete_instance()


def add_service_account(name: str, owner_id: str | None) -> User:
    with db.atomic():
        if User.get_or_none(issuer=SERVICE_ISSUER, display_name=name, organization=owner_id):
            raise Conflict(f"the service account {name} exists already")
        return User.create(
            issuer=SERVICE_ISSUER, subject=secrets.token_hex(8), display_name=name, organization=owner_id
        )


def require_control(caller: Caller, account: User) -> None:
    """Its tokens have all its rights."""
    caller.require(["grant:write"], reach_of(account))
    for held, _ in Caller.of(account).held:
        require_holding(caller, held.role, held.scope)


def remove_service_account(account: User) -> None:
    """The row stays for the clusters that it made, and leaves the lists."""
    with db.atomic():
        for model in (Grant, Token, SshKey):
            model.delete().where(model.user == account).execute()
        account.change(issuer=f"{SERVICE_ISSUER} (removed)", organization=None)
