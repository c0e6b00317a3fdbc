"""Credits, and the closing of months."""

from typing import Any

from marshmallow import Schema, fields

from ..billing import crediting, months
from ..billing.metering import MICROSECOND, hours
from ..billing.models import ClosedMonth
from ..clusters.credits import Credit, CreditCause
from ..clusters.models import Cluster
from ..core.database import Query
from ..identity.models import INSTALLATION
from .fields import Exact, RecordSchema, choice_shown, label
from .guard import note, permit
from .routing import PageSchema, Routes
from .windows import WindowSchema, chosen, month_name

routes = Routes("settling", __name__, url_prefix="/v1/billing")
Body = dict[str, Any]


class CreditSchema(RecordSchema):
    cluster_id = fields.String()
    cluster = fields.String(attribute="cluster.name")
    tenant_id = fields.String(attribute="cluster.tenant_id")
    node = fields.String()
    cause = choice_shown(CreditCause)
    reason = fields.String()
    began_at = fields.DateTime()
    ended_at = fields.DateTime(allow_none=True)
    node_hours = Exact()
    withdrawal_reason = fields.String(allow_none=True)

    def get_attribute(self, credit: Any, name: str, default: Any) -> Any:
        """A credit is shown as far as it lies within its allocation."""
        start, end = crediting.span_of(credit)
        match name:
            case "began_at":
                return start
            case "ended_at":
                return crediting.end_of(credit)
            case "node_hours":
                return hours((end - start) // MICROSECOND)
        return super().get_attribute(credit, name, default)


class CreditRequestSchema(WindowSchema, PageSchema):
    pass


class WithdrawalSchema(Schema):
    reason = label(required=True)


class ClosedMonthSchema(Schema):
    month = month_name(attribute="name", required=True)
    allow_unpriced = fields.Boolean(
        load_only=True, load_default=False, metadata={"description": "Also if hours lack a rate or an exchange rate."}
    )
    closed_at = fields.DateTime(attribute="created_at", dump_only=True)


def _credits() -> Query:
    return crediting.with_allocations().select_extend(Cluster).join(Cluster)


@routes.on("GET", "/credits", "billing:read")
@routes.listing(CreditSchema, CreditRequestSchema)
def list_credits(**wanted: Any) -> Any:
    """List the times in which a node was not paid for, newest first"""
    credits = _credits().where(chosen(wanted).allocations, crediting.overlapping(wanted["start"], wanted["end"]))
    return credits.order_by(Credit.began_at.desc(), Credit.id)


@routes.on("POST", "/credits/<credit_id>/withdraw", "billing:write")
@routes.arguments(WithdrawalSchema)
@routes.response(200, CreditSchema)
def withdraw_credit(body: Body, credit_id: str) -> Any:
    """Have the tenant pay after all, as for a fault that it has caused"""
    permit(INSTALLATION)
    note(**body)
    crediting.withdraw(Credit.find(credit_id), body["reason"])
    return _credits().where(Credit.id == credit_id).get()


@routes.on("GET", "/closed-months", "billing:read")
@routes.listing(ClosedMonthSchema)
def list_closed_months() -> Any:
    """List the months whose costs are final, newest first"""
    columns = ClosedMonth.name, ClosedMonth.created_at
    return ClosedMonth.select(*columns).order_by(ClosedMonth.starts_at.desc())


@routes.on("POST", "/closed-months", "billing:write")
@routes.arguments(ClosedMonthSchema)
@routes.response(201, ClosedMonthSchema)
def close_month(body: Body) -> Any:
    """Make a month's costs final. It cannot be undone"""
    permit(INSTALLATION)
    note(month=body["name"], allow_unpriced=body["allow_unpriced"])
    return months.close_month(body["name"], body["allow_unpriced"])
