"""A cluster's metrics, by name. The only value that enters a query is the cluster's id, which is ours."""

import math
from datetime import UTC, datetime
from typing import Any

from ..clusters.models import Cluster
from ..core import site
from ..core.errors import Invalid
from . import backends

MAX_POINTS = 2000  # of one series
# Each with its unit. The metrics are named as by NVIDIA's DCGM exporter and the node exporter.
QUERIES = {
    "gpu_utilization": ("percent", "avg by (node, gpu) (DCGM_FI_DEV_GPU_UTIL{%s})"),
    "gpu_memory_used": ("bytes", "max by (node, gpu) (DCGM_FI_DEV_FB_USED{%s}) * 1048576"),
    "gpu_temperature": ("celsius", "max by (node, gpu) (DCGM_FI_DEV_GPU_TEMP{%s})"),
    "cpu_utilization": ("percent", '100 - 100 * avg by (node) (rate(node_cpu_seconds_total{mode="idle",%s}[5m]))'),
    "memory_available": ("bytes", "max by (node) (node_memory_MemAvailable_bytes{%s})"),
    "slurm_nodes": ("nodes", "max by (state) (slurm_nodes{%s})"),
    "slurm_jobs": ("jobs", "max by (state) (slurm_jobs{%s})"),
}


def _point(seconds: float, text: str) -> dict[str, Any]:
    return {
        "time": datetime.fromtimestamp(seconds, UTC),
        "value": value if math.isfinite(value := float(text)) else None,
    }


def _series(result: list[Any]) -> list[dict[str, Any]]:
    return [
        {"labels": dict(one["metric"]), "points": [_point(*pair) for pair in one.get("values") or [one["value"]]]}
        for one in result
    ]


def read(
    cluster: Cluster, name: str, start: datetime | None, end: datetime, step_seconds: int | None
) -> dict[str, Any]:
    """Without a start, the values at the end."""
    unit, query = QUERIES[name]
    asked: dict[str, Any] = {"query": query % f'cluster="{cluster.id}"'}
    if start:
        seconds = (end - start).total_seconds()
        asked |= {
            "start": start.timestamp(),
            "end": end.timestamp(),
            "step": step_seconds or max(15, math.ceil(seconds / 250)),
        }
        if seconds / asked["step"] > MAX_POINTS:
            raise Invalid("step_seconds", f"would give more than {MAX_POINTS} points; take a larger one")
    else:
        asked["time"] = end.timestamp()
    answer = {"query": name, "unit": unit, "available": bool(site.settings.prometheus_url), "series": [], "note": None}
    if not answer["available"]:
        return answer | {"note": "no metrics backend is configured; an operator can set prometheus_url"}
    return answer | {"series": backends.ask("prometheus", "/api/v1/query" + "_range" * bool(start), asked, _series)}
