"""Metrics, logs and usage of clusters; and what Prometheus reads from us."""

from typing import Any

from flask import Response
from marshmallow import Schema, ValidationError, fields, validate, validates_schema

from ..billing import metering
from ..core.database import now
from ..telemetry import logs, metrics, scraping
from .clusters import find_cluster
from .fields import Exact, Moment, label, one_of
from .routing import Routes
from .windows import WindowSchema, chosen

routes = Routes("telemetry", __name__)
Body = dict[str, Any]
_POINT = {"time": {"type": "string", "format": "date-time"}, "value": {"type": ["number", "null"]}}
_POINTS = {"type": "array", "items": {"type": "object", "properties": _POINT}}
_WARNINGS = {"description": "The backend's own. With any, the answer may be incomplete."}


class RangeSchema(Schema):
    cluster_id = fields.String(required=True)
    start = Moment(load_default=None)
    end = Moment(load_default=now)

    @validates_schema
    def in_order(self, data: Body, **_: Any) -> None:
        if data["start"] and data["start"] >= data["end"]:
            raise ValidationError("must be after the start", "end")


class MetricsRequestSchema(RangeSchema):
    query = one_of(list(metrics.QUERIES), required=True)
    step_seconds = fields.Integer(load_default=None, validate=validate.Range(1, 10**8))


class LogsRequestSchema(RangeSchema):
    contains = label(load_default=None)
    limit = fields.Integer(load_default=200, validate=validate.Range(1, 5000))


class SeriesSchema(Schema):
    labels = fields.Dict()
    points = fields.Raw(metadata=_POINTS)  # a nested schema would take seconds for the largest answer


class MetricsSchema(Schema):
    query = fields.String()
    unit = fields.String()
    available = fields.Boolean(metadata={"description": "False if the site has no metrics backend."})
    note = fields.String(allow_none=True)
    series = fields.List(fields.Nested(SeriesSchema))
    warnings = fields.List(fields.String(), metadata=_WARNINGS)


class LineSchema(Schema):
    time = fields.DateTime()
    text = fields.String()
    labels = fields.Dict()


class LogsSchema(Schema):
    source = one_of(("loki", "operations"))
    lines = fields.List(fields.Nested(LineSchema))
    warnings = fields.List(fields.String(), metadata=_WARNINGS)


class DaySchema(Schema):
    day = fields.Date()
    node_hours = Exact()
    gpu_hours = Exact()


class TargetSchema(Schema):
    targets = fields.List(fields.String())
    labels = fields.Dict()


@routes.on("GET", "/v1/obs/metrics", "telemetry:read", MetricsRequestSchema)
@routes.response(200, MetricsSchema)
def get_metrics(wanted: Body) -> Any:
    """Run a named query on a cluster: over a range if it has a start, else for one instant"""
    return metrics.read(find_cluster(wanted.pop("cluster_id")), wanted.pop("query"), **wanted)


@routes.on("GET", "/v1/obs/logs", "telemetry:read", LogsRequestSchema)
@routes.response(200, LogsSchema)
def get_logs(wanted: Body) -> Any:
    """Read the last lines of a cluster's logs"""
    return logs.read(find_cluster(wanted.pop("cluster_id")), **wanted)


@routes.on("GET", "/v1/obs/usage", "telemetry:read", WindowSchema)
@routes.response(200, DaySchema(many=True))
def get_usage(wanted: Body) -> Any:
    """Show node-hours and GPU-hours for each day"""
    return metering.by_day(chosen(wanted).allocations, wanted["start"], wanted["end"])


@routes.on("GET", "/v1/obs/targets", "metrics:read")
@routes.whole_list(TargetSchema)
def list_targets() -> Any:
    """Service discovery for Prometheus: the running nodes of all clusters"""
    return scraping.targets()


@routes.on("GET", "/metrics", "metrics:read")
@routes.alt_response(200, description="In Prometheus's text format", content_type="text/plain", success=True)
def get_own_metrics() -> Response:
    """The control plane's own metrics"""
    return Response(scraping.exposition(), content_type="text/plain; version=0.0.4; charset=utf-8")
