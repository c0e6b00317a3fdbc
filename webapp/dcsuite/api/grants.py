"""Users, roles and grants."""

from typing import Any

from marshmallow import Schema, fields

from ..clusters.changing.ssh_keys import following_access
from ..core.errors import Invalid
from ..identity import granting, roles
from ..identity.models import INSTALLATION, Grant, Organization, Role, Tenant, User
from .fields import RecordSchema, label, matching, one_of, several
from .guard import caller, note, permit
from .routing import Routes
from .tenancy import find_organization, find_tenant

routes = Routes("grants", __name__, url_prefix="/v1")


class UserSchema(RecordSchema):
    issuer = fields.String()
    subject = fields.String()
    email = fields.String(allow_none=True)
    display_name = fields.String(allow_none=True)


class RoleSchema(Schema):
    name = matching(r"[a-z][a-z0-9_]{0,39}", "up to 40 lowercase letters, digits and underscores", required=True)
    permissions = several(one_of(list(roles.PERMISSIONS)), 100, least=1, required=True)
    scopes = fields.List(fields.String(), dump_only=True, metadata={"description": "Where it can be granted."})
    built_in = fields.Boolean(dump_only=True)


class GrantSchema(RecordSchema):
    role = fields.String(required=True)
    user_id = fields.String(load_default=None)
    group = label(load_default=None, metadata={"description": "Instead of a user: all in this group at a provider."})
    issuer = fields.String(load_default=None, metadata={"description": "The group's; by default the organization's."})
    organization_id = fields.String(load_default=None)
    tenant_id = fields.String(load_default=None, metadata={"description": "With neither, the whole installation."})
    scope = fields.String(attribute="scope.kind", dump_only=True)


def _holder(grant: Grant) -> str:
    return str(grant.user) if grant.user else f"group {grant.group}"


def _place(grant: Grant) -> str:
    if grant.tenant:
        return f"{grant.tenant.organization.name}/{grant.tenant.name}"
    return grant.organization.name if grant.organization else "the installation"


class NamedGrantSchema(GrantSchema):
    holder_name = fields.Function(_holder, dump_only=True, metadata={"type": "string"})
    scope_name = fields.Function(_place, dump_only=True, metadata={"type": "string"})


def _shown(name: str) -> dict[str, Any]:
    permissions, scopes = roles.definition(name) or (set(), ())
    return {"name": name, "permissions": sorted(permissions), "scopes": scopes, "built_in": roles.is_built_in(name)}


@routes.on("GET", "/users", "grant:read")
@routes.listing(UserSchema)
def list_users() -> Any:
    """List the people and service accounts of your scope"""
    return granting.visible_users(caller()).order_by(User.created_at)


@routes.on("GET", "/roles", "grant:read")
@routes.whole_list(RoleSchema)
def list_roles() -> Any:
    """List roles, with their permissions"""
    return list(
        map(
            _shown,
            [*filter(roles.is_built_in, roles.BUILT_IN), *(role.name for role in Role.select().order_by(Role.name))],
        )
    )


@routes.on("POST", "/roles", "grant:write")
@routes.arguments(RoleSchema)
@routes.response(201, RoleSchema)
def add_role(body: dict[str, Any]) -> Any:
    """Add a role of your own"""
    permit(INSTALLATION)
    note(**body)
    return _shown(granting.add_role(**body).name)


@routes.on("DELETE", "/roles/<name>", "grant:write")
@routes.response(204)
def remove_role(name: str) -> None:
    """Remove a role that is not granted"""
    permit(INSTALLATION)
    granting.remove_role(name)


@routes.on("GET", "/grants", "grant:read")
@routes.listing(NamedGrantSchema)
def list_grants() -> Any:
    """List the grants of your scope"""
    grants = granting.visible_grants(caller()).select_extend(User, Organization, Tenant)
    for table in (User, Organization, Tenant):
        grants = grants.left_outer_join(table).switch(Grant)
    return grants.order_by(Grant.created_at)


@routes.on("POST", "/grants", "grant:write")
@routes.arguments(GrantSchema)
@routes.response(201, NamedGrantSchema)
def add_grant(body: dict[str, Any]) -> Any:
    """Give a user or a group a role that you hold yourself"""
    note(**{name: value[:200] for name, value in body.items() if value})
    org_id = body.pop("organization_id")
    tenant_id = body.pop("tenant_id")
    if "" in (org_id, tenant_id):  # an unset variable must not widen the grant
        raise Invalid("tenant_id" if tenant_id == "" else "organization_id", "is empty; leave it out if you mean that")
    holder = find_tenant(tenant_id, org_id) if tenant_id else find_organization(org_id) if org_id else None
    grant = granting.grant(caller(), holder.scope if holder else INSTALLATION, **body)
    note(holder=_holder(grant), place=_place(grant))
    return grant


@routes.on("DELETE", "/grants/<grant_id>", "grant:write")
@routes.response(204)
def remove_grant(grant_id: str) -> None:
    """Take a role away. Who loses a tenant by that loses their saved keys in its clusters"""
    with following_access():
        grant = Grant.find(grant_id, granting.visible_grants(caller()))
        permit(grant.scope)
        granting.require_holding(caller(), grant.role, grant.scope)
        note(role=grant.role, user_id=grant.__data__["user"], group=grant.group)
        note(holder=_holder(grant), place=_place(grant))
        grant.delete_instance()
