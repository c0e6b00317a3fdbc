"""Prices that hold for one organization."""

from decimal import Decimal
from typing import Any

from marshmallow import Schema, ValidationError, fields, validates_schema

from ..billing import models
from ..billing.models import OrganizationRate
from ..core.database import Query
from ..fleet.models import Profile
from ..fleet.profiles import profile_named
from ..identity.models import INSTALLATION, Organization
from .fields import Exact, Moment, RecordSchema, currency
from .guard import caller, note, note_changes, permit
from .routing import Routes
from .tenancy import visible_organization

routes = Routes("organization_rates", __name__, url_prefix="/v1/billing/organization-rates")
Body = dict[str, Any]
_NODE_PRICES = ("node_hour_price", "gpu_hour_price")


class OrganizationRateSchema(RecordSchema):
    organization = fields.Function(lambda rate: rate.organization.name, str, required=True, metadata={"type": "string"})
    organization_id = fields.String(dump_only=True)
    profile = fields.Function(
        lambda rate: rate.profile and rate.profile.name,
        str,
        allow_none=True,
        metadata={"type": "string", "description": "Without one, it is the price of storage."},
    )
    starts_at = Moment(required=True)
    ends_at = Moment(allow_none=True)
    currency = currency(required=True)
    node_hour_price = Exact()
    gpu_hour_price = Exact()
    gib_hour_price = Exact()

    @validates_schema
    def prices_one_thing(self, data: Body, **_: Any) -> None:
        prices_nodes = any(name in data for name in _NODE_PRICES)
        if data.get("profile") and ("gib_hour_price" in data or not prices_nodes):
            raise ValidationError("takes node_hour_price or gpu_hour_price, and no gib_hour_price", "profile")
        if not data.get("profile") and ("gib_hour_price" not in data or prices_nodes):
            raise ValidationError("is required, unless only gib_hour_price is given, for storage", "profile")
        if data.get("ends_at") and data["ends_at"] <= data["starts_at"]:
            raise ValidationError("must be after the start", "ends_at")


class RateEndSchema(Schema):
    ends_at = Moment(required=True, allow_none=True)


def _visible() -> Query:
    rates = OrganizationRate.select(OrganizationRate, Organization, Profile).join(Organization)
    theirs = caller().organizations("billing:read", "billing:write").select(Organization.id)
    return rates.switch(OrganizationRate).left_outer_join(Profile).where(Organization.id.in_(theirs))


def _rate_to_change(rate_id: str) -> OrganizationRate:
    permit(INSTALLATION)
    rate = OrganizationRate.find(rate_id)
    note(**OrganizationRateSchema().dump(rate))
    return rate


@routes.on("GET", "", "billing:read")
@routes.listing(OrganizationRateSchema)
def list_organization_rates() -> Any:
    """List your organizations' own prices, newest first"""
    return _visible().order_by(OrganizationRate.starts_at.desc(), OrganizationRate.id)


@routes.on("POST", "", "billing:write")
@routes.arguments(OrganizationRateSchema)
@routes.response(201, OrganizationRateSchema)
def add_organization_rate(body: Body) -> Any:
    """Price a profile or storage for one organization, in the place of everyone's rate"""
    permit(INSTALLATION)
    free = dict.fromkeys((*_NODE_PRICES, "gib_hour_price"), Decimal())
    profile = profile_named(body["profile"]) if body.get("profile") else None
    whose = {"organization": visible_organization(body["organization"]), "profile": profile}
    rate = models.add(OrganizationRate(**free | body | whose))
    note(**OrganizationRateSchema().dump(rate))
    return rate


@routes.on("PATCH", "/<organization_rate_id>", "billing:write")
@routes.arguments(RateEndSchema)
@routes.response(200, OrganizationRateSchema)
def end_organization_rate(body: Body, organization_rate_id: str) -> Any:
    """Say when an organization's own price ends; null lets it go on"""
    rate = _rate_to_change(organization_rate_id)
    note_changes(RateEndSchema().dump(rate), RateEndSchema().dump(body))
    models.set_end(rate, body["ends_at"])
    return rate


@routes.on("DELETE", "/<organization_rate_id>", "billing:write")
@routes.response(204)
def remove_organization_rate(organization_rate_id: str) -> None:
    """Remove an organization's own price, which changes the reports for its time"""
    models.remove(_rate_to_change(organization_rate_id))
