"""Costs, rates and currencies."""

from decimal import Decimal
from typing import Any

from flask import Response, jsonify
from marshmallow import Schema, ValidationError, fields, validates_schema

from ..billing import costs, models, prices
from ..billing.models import AnyRate, ExchangeRate, Rate, StorageRate
from ..billing.spreadsheet import as_csv
from ..fleet.profiles import profile_named
from ..identity.models import INSTALLATION
from .fields import Exact, Moment, RecordSchema, currency, one_of
from .guard import note, note_changes, permit
from .routing import Routes
from .tenancy import OrganizationSchema, find_organization
from .windows import WindowSchema, chosen

routes = Routes("billing", __name__, url_prefix="/v1")
Body = dict[str, Any]


class RateSchema(RecordSchema):
    profile = fields.Function(
        lambda rate: rate.profile.name, lambda name: str(name), required=True, metadata={"type": "string"}
    )
    starts_at = Moment(required=True)
    currency = currency(required=True)
    node_hour_price = Exact()
    gpu_hour_price = Exact()

    @validates_schema
    def has_a_price(self, data: Body, **_: Any) -> None:
        if not data.keys() & {"node_hour_price", "gpu_hour_price"}:
            raise ValidationError("is required, unless gpu_hour_price is given", "node_hour_price")


class ExchangeRateSchema(RecordSchema):
    from_currency = currency(required=True)
    to_currency = currency(required=True)
    starts_at = Moment(required=True)
    rate = Exact(required=True)

    @validates_schema
    def converts(self, data: Body, **_: Any) -> None:
        if data["from_currency"] == data["to_currency"] or not data["rate"]:
            raise ValidationError("must be above 0, and between two different currencies", "rate")


class StorageRateSchema(RecordSchema):
    starts_at = Moment(required=True)
    currency = currency(required=True)
    gib_hour_price = Exact(required=True)


class CurrencySchema(Schema):
    code = fields.String()
    has_rates = fields.Boolean(metadata={"description": "Whether some profile is priced in it."})
    converts_from = fields.List(fields.String())


class BillingCurrencySchema(Schema):
    currency = currency(required=True, allow_none=True)


class CostRequestSchema(WindowSchema):
    group_by = one_of(costs.LEVELS, load_default="cluster")


class CostRowSchema(Schema):
    organization_id = fields.String()
    organization = fields.String()
    tenant_id = fields.String()
    tenant = fields.String()
    cluster_id = fields.String()
    cluster = fields.String()
    node_hours = Exact()
    gpu_hours = Exact()
    status = one_of(prices.STATUSES)
    amount = Exact(allow_none=True)
    currency = fields.String(allow_none=True)
    rated_amount = Exact(allow_none=True)
    rated_currency = fields.String(allow_none=True)
    note = fields.String(allow_none=True)
    # Only the rows for storage have these. By cluster, one that was made for none has an empty cluster.
    gib_hours = Exact()
    volume_id = fields.String()
    volume = fields.String()
    # Only rows with a credit have these. The hours are among the node hours, and the amount is not in the amount.
    credited_node_hours = Exact()
    credited_amount = Exact()


class CostReportSchema(Schema):
    start = fields.DateTime()
    end = fields.DateTime()
    is_closed = fields.Boolean(metadata={"description": "Whether all of that time lies in closed months."})
    rows = fields.List(fields.Nested(CostRowSchema))
    node_hours = Exact()
    gpu_hours = Exact()
    gib_hours = Exact()
    credited_node_hours = Exact()
    unrated_node_hours = Exact()
    unrated_gpu_hours = Exact()
    totals = fields.Dict(fields.String(), Exact(), metadata={"description": "By currency."})


def _report(wanted: Body) -> Body:
    return costs.report(chosen(wanted), wanted["start"], wanted["end"], wanted["group_by"])


def _add(row: AnyRate, schema: Schema) -> Any:
    permit(INSTALLATION)
    note(**schema.dump(models.add(row)))
    return row


def _remove(model: Any, key: str, schema: Schema) -> None:
    permit(INSTALLATION)
    note(**schema.dump(row := model.find(key)))
    models.remove(row)


@routes.on("GET", "/billing/costs", "billing:read", CostRequestSchema)
@routes.response(200, CostReportSchema)
def get_costs(wanted: Body) -> Any:
    """Show hours and cost, by organization, tenant or cluster"""
    report = _report(wanted)
    # The rows have the schema's form already, and it would take longer over a year's than all the rest.
    return jsonify(CostReportSchema(exclude=["rows"]).dump(report) | {"rows": report["rows"]})


@routes.on("GET", "/billing/costs.csv", "billing:read", CostRequestSchema)
@routes.alt_response(200, description="The rows", content_type="text/csv", success=True)
def get_costs_csv(wanted: Body) -> Response:
    """The same rows, for a spreadsheet"""
    schema = CostRowSchema(many=True)
    name = f"costs-{wanted['start']:%Y-%m-%d}.csv"
    text = as_csv(list(schema.fields), schema.dump(_report(wanted)["rows"]))
    return Response(text, mimetype="text/csv", headers={"Content-Disposition": f'attachment; filename="{name}"'})


@routes.on("GET", "/billing/rates", "billing:read")
@routes.listing(RateSchema)
def list_rates() -> Any:
    """List the profiles' prices, newest first"""
    return Rate.select().order_by(Rate.starts_at.desc(), Rate.id)


@routes.on("POST", "/billing/rates", "billing:write")
@routes.arguments(RateSchema)
@routes.response(201, RateSchema)
def add_rate(body: Body) -> Any:
    """Price a profile from some time on. The two prices add up"""
    free = {"node_hour_price": Decimal(), "gpu_hour_price": Decimal()}
    return _add(Rate(**free | body | {"profile": profile_named(body["profile"])}), RateSchema())


@routes.on("DELETE", "/billing/rates/<rate_id>", "billing:write")
@routes.response(204)
def remove_rate(rate_id: str) -> None:
    """Remove a price, which changes the reports for its time"""
    _remove(Rate, rate_id, RateSchema())


@routes.on("GET", "/billing/storage-rates", "billing:read")
@routes.listing(StorageRateSchema)
def list_storage_rates() -> Any:
    """List the prices of volumes and snapshots, newest first"""
    return StorageRate.select().order_by(StorageRate.starts_at.desc(), StorageRate.id)


@routes.on("POST", "/billing/storage-rates", "billing:write")
@routes.arguments(StorageRateSchema)
@routes.response(201, StorageRateSchema)
def add_storage_rate(body: Body) -> Any:
    """Price volumes and snapshots from some time on"""
    return _add(StorageRate(**body), StorageRateSchema())


@routes.on("DELETE", "/billing/storage-rates/<storage_rate_id>", "billing:write")
@routes.response(204)
def remove_storage_rate(storage_rate_id: str) -> None:
    """Remove a price of storage, which changes the reports for its time"""
    _remove(StorageRate, storage_rate_id, StorageRateSchema())


@routes.on("GET", "/billing/exchange-rates", "billing:read")
@routes.listing(ExchangeRateSchema)
def list_exchange_rates() -> Any:
    """List exchange rates, newest first"""
    return ExchangeRate.select().order_by(ExchangeRate.starts_at.desc(), ExchangeRate.id)


@routes.on("POST", "/billing/exchange-rates", "billing:write")
@routes.arguments(ExchangeRateSchema)
@routes.response(201, ExchangeRateSchema)
def add_exchange_rate(body: Body) -> Any:
    """Enter an exchange rate, for this direction only"""
    return _add(ExchangeRate(**body), ExchangeRateSchema())


@routes.on("DELETE", "/billing/exchange-rates/<rate_id>", "billing:write")
@routes.response(204)
def remove_exchange_rate(rate_id: str) -> None:
    """Remove an exchange rate"""
    _remove(ExchangeRate, rate_id, ExchangeRateSchema())


@routes.on("GET", "/billing/currencies", "billing:read")
@routes.whole_list(CurrencySchema)
def list_currencies() -> Any:
    """List the currencies in which costs can be shown"""
    return models.currencies()


@routes.on("PATCH", "/orgs/<org_id>/billing-currency", "billing:write")
@routes.arguments(BillingCurrencySchema)
@routes.response(200, OrganizationSchema)
def set_billing_currency(body: Body, org_id: str) -> Any:
    """Choose the currency of an organization's reports; null leaves each rate's own"""
    organization = find_organization(org_id)
    note(**body)
    note_changes({"currency": organization.billing_currency}, body)
    organization.change(billing_currency=body["currency"])
    return organization
