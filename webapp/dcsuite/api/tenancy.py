"""Organizations and tenants, with their quotas and identity providers."""

from typing import Any

from flask import g
from marshmallow import Schema, fields, pre_dump

from ..care import suspending
from ..clusters import quotas
from ..clusters.changing.ssh_keys import following_access
from ..core.database import db, where_in
from ..core.errors import NotFound
from ..core.settings import SCOPES
from ..identity import providers, tenancy
from ..identity.granting import require_holding
from ..identity.lifecycle import ARCHIVED, TENANCY
from ..identity.models import INSTALLATION, Holder, Organization, Provider, Tenant
from ..identity.roles import ORGANIZATION_ADMIN
from . import versions
from .fields import RecordSchema, label, matching, number, one_of, slug, state_of
from .guard import caller, note, note_changes, permit
from .routing import PageSchema, Routes

routes = Routes("tenancy", __name__, url_prefix="/v1")
Body = dict[str, Any]


class QuotaSchema(Schema):
    """What is null or absent is unlimited."""

    nodes = number(0, 10**9, allow_none=True)
    gpus = number(0, 10**9, allow_none=True)
    clusters = number(0, 10**9, allow_none=True)
    storage_gib = number(0, 10**9, allow_none=True, metadata={"description": "Of volumes and their snapshots."})


def _version(holder: Holder) -> str:
    return versions.version_of(holder.quota)


def _with_usage(tenants: list[Tenant]) -> list[Body]:
    used = quotas.usage_of_tenants([tenant.id for tenant in tenants])
    owner_ids = [tenant.scope.organization_id for tenant in tenants]
    owners = {owner.id: owner for owner in where_in(Organization.select(), Organization.id, set(owner_ids))}
    shown = []
    for tenant in tenants:
        owner = owners[tenant.scope.organization_id]
        of_the_owner = {"organization": owner.name, "organization_id": owner.id, "organization_state": owner.state}
        shown.append(tenant.__data__ | of_the_owner | {"usage": used[tenant.id], "version": _version(tenant)})
    return shown


class TenantSchema(RecordSchema):
    name = slug(required=True)
    version = fields.String(dump_only=True, metadata=versions.SHOWN)
    organization_id = fields.String(dump_only=True)
    organization = fields.String(dump_only=True)
    quota = fields.Nested(QuotaSchema, dump_only=True)
    usage = fields.Dict(dump_only=True)
    state = state_of(TENANCY, dump_only=True)
    state_reason = fields.String(dump_only=True, allow_none=True)
    organization_state = state_of(TENANCY, dump_only=True)

    @pre_dump(pass_collection=True)
    def add_usage(self, tenants: Any, many: bool, **_: Any) -> Any:
        return _with_usage(list(tenants)) if many else _with_usage([tenants])[0]


class OrganizationSchema(RecordSchema):
    name = slug(required=True)
    version = fields.Function(_version, dump_only=True, metadata=versions.SHOWN)
    billing_currency = fields.String(dump_only=True, allow_none=True)
    quota = fields.Nested(QuotaSchema, dump_only=True)
    state = state_of(TENANCY, dump_only=True)
    state_reason = fields.String(dump_only=True, allow_none=True)


class TenancyStateSchema(Schema):
    state = one_of(list(TENANCY.moves), required=True)
    reason = label(load_default=None, metadata={"description": "Its people are told it."})


class TenancyPageSchema(PageSchema):
    with_archived = fields.Boolean(load_default=False)


class ProviderSchema(Schema):
    issuer = matching(r"(?a:https?://[\w.:\[\]-]{1,255}(/[\w./~%-]{0,200})?)", "a URL without a query", required=True)
    client_id = label(required=True)
    client_secret = matching(r"[ -~]{1,500}", "printable ASCII", load_only=True)
    audience = label(load_default=None)
    scopes = label(load_default=SCOPES)
    groups_claim = label(load_default="groups")
    redirect_uri = fields.Function(providers.redirect_uri, dump_only=True, metadata={"type": "string"})


def visible_organization(key: str) -> Organization:
    return Organization.find(key, caller().organizations("tenancy:read", *g.permissions))


def find_organization(key: str) -> Organization:
    """For something that concerns all of it."""
    organization = visible_organization(key)
    permit(organization.scope)
    return organization


def find_tenant(key: str, org_id: str | None = None) -> Tenant:
    """By id, or within an organization also by name."""
    among = caller().tenants("tenancy:read", *g.permissions)
    if org_id:
        organization = visible_organization(org_id)
        named = Tenant.get_or_none(organization=organization, name=key)
        key = named.id if named and among.where(Tenant.id == named.id).exists() else key
        among = among.where(Tenant.organization == organization)
    tenant = Tenant.find(key, among)
    permit(tenant.scope)
    return tenant


def _set_quota(holder: Holder, body: Body) -> Any:
    with db.atomic():
        holder = holder.fresh()
        versions.require_version(_version(holder), "the quota")
        note_changes(holder.quota, dict.fromkeys(holder.quota) | body)
        holder.change(quota={kind: most for kind, most in body.items() if most is not None})
    note(quota=holder.quota)
    return holder


def _set_state(holder: Holder, body: Body) -> Any:
    note(**body)
    note_changes({"state": holder.state}, {"state": body["state"]})
    return suspending.set_state(holder, body["state"], body["reason"], caller().may(g.permissions, INSTALLATION))


@routes.on("GET", "/orgs", "tenancy:read")
@routes.listing(OrganizationSchema, TenancyPageSchema)
def list_organizations(with_archived: bool) -> Any:
    """List organizations"""
    organizations = caller().organizations("tenancy:read").order_by(Organization.name)
    return organizations if with_archived else organizations.where(Organization.state != ARCHIVED)


@routes.on("POST", "/orgs", "tenancy:write")
@routes.arguments(OrganizationSchema)
@routes.response(201, OrganizationSchema)
def add_organization(body: Body) -> Any:
    """Add an organization"""
    permit(INSTALLATION)
    note(**body)
    return tenancy.add_organization(body["name"])


@routes.on("GET", "/orgs/<org_id>", "tenancy:read")
@routes.response(200, OrganizationSchema)
def get_organization(org_id: str) -> Any:
    """Show an organization, by id or name"""
    return visible_organization(org_id)


@routes.on("PUT", "/orgs/<org_id>/quota", "quota:write", is_conditional=True)
@routes.arguments(QuotaSchema)
@routes.response(200, OrganizationSchema)
def set_organization_quota(body: Body, org_id: str) -> Any:
    """Limit what an organization's tenants may have together"""
    return _set_quota(find_organization(org_id), body)


@routes.on("PUT", "/orgs/<org_id>/state", "tenancy:write")
@routes.arguments(TenancyStateSchema)
@routes.response(200, OrganizationSchema)
def set_organization_state(body: Body, org_id: str) -> Any:
    """Suspend an organization with all its tenants, archive it once it holds nothing, or resume it"""
    organization = visible_organization(org_id)
    caller().require(g.permissions, INSTALLATION)
    permit(organization.scope)
    return _set_state(organization, body)


@routes.on("GET", "/tenants", "tenancy:read|cluster:read|cluster:write")
@routes.listing(TenantSchema, TenancyPageSchema)
def list_all_tenants(with_archived: bool) -> Any:
    """List your tenants in every organization"""
    tenants = caller().tenants(*g.permissions).order_by(Tenant.name, Tenant.id)
    return tenants if with_archived else tenants.where(~tenancy.is_archived())


@routes.on("GET", "/orgs/<org_id>/tenants", "tenancy:read")
@routes.listing(TenantSchema, TenancyPageSchema)
def list_tenants(org_id: str, with_archived: bool) -> Any:
    """List an organization's tenants"""
    tenants = caller().tenants("tenancy:read").where(Tenant.organization == visible_organization(org_id))
    return (tenants if with_archived else tenants.where(Tenant.state != ARCHIVED)).order_by(Tenant.name)


@routes.on("POST", "/orgs/<org_id>/tenants", "tenancy:write")
@routes.arguments(TenantSchema)
@routes.response(201, TenantSchema)
def add_tenant(body: Body, org_id: str) -> Any:
    """Add a tenant"""
    note(**body)
    return tenancy.add_tenant(find_organization(org_id), body["name"])


@routes.on("GET", "/orgs/<org_id>/tenants/<tenant_id>", "tenancy:read")
@routes.response(200, TenantSchema)
def get_tenant(org_id: str, tenant_id: str) -> Any:
    """Show a tenant, by id or name"""
    return find_tenant(tenant_id, org_id)


@routes.on("PUT", "/orgs/<org_id>/tenants/<tenant_id>/quota", "quota:write", is_conditional=True)
@routes.arguments(QuotaSchema)
@routes.response(200, TenantSchema)
def set_tenant_quota(body: Body, org_id: str, tenant_id: str) -> Any:
    """Limit a tenant's nodes, GPUs and clusters. What it has already stays"""
    return _set_quota(find_tenant(tenant_id, org_id), body)


@routes.on("PUT", "/orgs/<org_id>/tenants/<tenant_id>/state", "tenancy:write")
@routes.arguments(TenancyStateSchema)
@routes.response(200, TenantSchema)
def set_tenant_state(body: Body, org_id: str, tenant_id: str) -> Any:
    """Suspend a tenant, archive it once it holds nothing, or resume it"""
    tenant = find_tenant(tenant_id, org_id)
    caller().require(g.permissions, tenant.organization.scope)
    return _set_state(tenant, body)


def _provider(org_id: str) -> Provider:
    provider = Provider.get_or_none(organization=find_organization(org_id))
    if provider:
        return provider
    raise NotFound("the organization has no identity provider of its own")


@routes.on("GET", "/orgs/<org_id>/provider", "grant:read")
@routes.response(200, ProviderSchema)
def get_provider(org_id: str) -> Any:
    """Show an organization's own identity provider"""
    return _provider(org_id)


@routes.on("PUT", "/orgs/<org_id>/provider", "tenancy:write")
@routes.arguments(ProviderSchema)
@routes.response(200, ProviderSchema)
def set_provider(body: Body, org_id: str) -> Any:
    """Let an organization's people sign in through its own provider"""
    organization = find_organization(org_id)
    require_holding(caller(), ORGANIZATION_ADMIN, organization.scope)  # its provider can speak for any of its people
    note(issuer=body["issuer"])
    earlier = Provider.get_or_none(organization=organization)
    note_changes(earlier.__data__ if earlier else {}, {name: body[name] for name in body.keys() - {"client_secret"}})
    return providers.set_provider(organization, body)


@routes.on("DELETE", "/orgs/<org_id>/provider", "tenancy:write")
@routes.response(204)
def remove_provider(org_id: str) -> None:
    """Stop trusting it, which ends its people's access"""
    provider = _provider(org_id)
    require_holding(caller(), ORGANIZATION_ADMIN, provider.organization.scope)
    with following_access():
        providers.remove_provider(provider)
