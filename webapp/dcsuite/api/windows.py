"""Which tenants' use a report covers, and when."""

from datetime import timedelta
from typing import Any

from flask import g
from marshmallow import Schema, ValidationError, fields, post_load

from ..billing.lines import Chosen
from ..billing.months import edges_of
from ..core.database import now
from ..identity.models import Tenant
from .clusters import find_cluster
from .fields import Moment, matching
from .guard import caller
from .tenancy import find_tenant, visible_organization


def month_name(**options: Any) -> fields.String:
    return matching(r"2[0-9]{3}-(0[1-9]|1[0-2])", "such as 2026-12", **options)


class PeriodSchema(Schema):
    month = month_name(metadata={"description": "In UTC; this one by default."})
    start = Moment()
    end = Moment()
    other_start = Moment(data_key="from")
    other_end = Moment(data_key="to")

    @post_load
    def settle(self, data: dict[str, Any], **_: Any) -> dict[str, Any]:
        """The start belongs to the window, and the end does not."""
        for name, other_name in (("start", "from"), ("end", "to")):
            if f"other_{name}" in data:
                if name in data:
                    raise ValidationError(f"means the same as {name}; give one of them", other_name)
                data[name] = data.pop(f"other_{name}")
        if "start" in data and "month" not in data:
            data.setdefault("end", max(now(), data["start"] + timedelta(seconds=1)))
        elif "start" in data or "end" in data:
            raise ValidationError("give either a month, or a start and optionally an end", "start")
        else:
            data["start"], data["end"] = edges_of(data.pop("month", f"{now():%Y-%m}"))
        if data["end"] <= data["start"]:
            raise ValidationError("must be after the start", "end")
        return data


class WindowSchema(PeriodSchema):
    organization_id = fields.String()
    tenant_id = fields.String()
    cluster_id = fields.String()


def chosen(wanted: dict[str, Any]) -> Chosen:
    tenants = caller().tenants(*g.permissions)
    if "organization_id" in wanted:
        tenants = tenants.where(Tenant.organization == visible_organization(wanted["organization_id"]))
    if "tenant_id" in wanted:
        tenants = tenants.where(Tenant.id == find_tenant(wanted["tenant_id"], wanted.get("organization_id")).id)
    cluster_id = find_cluster(wanted["cluster_id"]).id if "cluster_id" in wanted else None
    return Chosen({tenant.id for tenant in tenants}, cluster_id)
