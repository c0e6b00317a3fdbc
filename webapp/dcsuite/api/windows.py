"""Which tenants' use a report covers, and when."""

from datetime import UTC, datetime, timedelta
from typing import Any

from flask import g
from marshmallow import Schema, ValidationError, fields, post_load

from ..core.database import now
from ..fleet.models import Allocation
from ..identity.models import Tenant
from .clusters import find_cluster
from .fields import Moment, matching
from .guard import caller
from .tenancy import find_tenant, visible_organization


class PeriodSchema(Schema):
    month = matching(
        r"2[0-9]{3}-(0[1-9]|1[0-2])", "such as 2026-12", metadata={"description": "In UTC; this one by default."}
    )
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
            data["start"] = datetime.strptime(data.pop("month", f"{now():%Y-%m}"), "%Y-%m").replace(tzinfo=UTC)
            data["end"] = (data["start"] + timedelta(days=32)).replace(day=1)
        if data["end"] <= data["start"]:
            raise ValidationError("must be after the start", "end")
        return data


class WindowSchema(PeriodSchema):
    organization_id = fields.String()
    tenant_id = fields.String()
    cluster_id = fields.String()


def chosen(wanted: dict[str, Any], tenant: Any = Allocation.tenant, cluster: Any = Allocation.holder) -> Any:
    """Return a condition on a ledger that has these two columns."""
    condition = caller().in_tenants(tenant, *g.permissions)
    if "organization_id" in wanted:
        organization = visible_organization(wanted["organization_id"])
        condition &= tenant.in_(Tenant.select(Tenant.id).where(Tenant.organization == organization))
    if "tenant_id" in wanted:
        condition &= tenant == find_tenant(wanted["tenant_id"], wanted.get("organization_id")).id
    if "cluster_id" in wanted:
        condition &= cluster == find_cluster(wanted["cluster_id"]).id
    return condition
