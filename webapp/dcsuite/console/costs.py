"""Costs and rates."""

from collections import Counter, defaultdict
from datetime import UTC, datetime

from flask import Blueprint, render_template, request

from .gateway import Json, every, get, page
from .sessions import may

pages = Blueprint("costs", __name__)


def _labels(rows: list[Json], level: str) -> dict[str, str]:
    """Name each id. Names that are not unique get their owners, and if need be the start of their ids."""
    owners = {"organization": [], "tenant": ["organization"], "cluster": ["organization", "tenant"]}[level]
    by_id = {row[f"{level}_id"]: row for row in rows}
    labels = {key: row[level] or "Volumes" for key, row in by_id.items()}
    counts = Counter(labels.values())
    for key, row in by_id.items():
        if counts[labels[key]] > 1:
            labels[key] = "/".join(row[name] for name in (*owners, level))
    counts = Counter(labels.values())
    return {key: f"{label} ({key[:6]})" if counts[label] > 1 else label for key, label in labels.items()}


def _dearest(rows: list[Json], level: str) -> dict[str, dict[str, float]]:
    """The eight largest in each currency."""
    labels = _labels(rows, level)
    sums: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for row in (row for row in rows if row["amount"]):
        sums[row["currency"]][labels[row[f"{level}_id"]]] += float(row["amount"])
    return {code: dict(sorted(names.items(), key=lambda pair: -pair[1])[:8]) for code, names in sums.items()}


@pages.get("/costs")
def index() -> str:
    month = request.args.get("month") or f"{datetime.now(UTC):%Y-%m}"
    level = request.args.get("group_by") or "cluster"
    report = get("billing", "costs", month=month, group_by=level)
    return render_template(
        "costs.html",
        month=month,
        level=level,
        report=report,
        dearest=_dearest(report["rows"], level),
        days={day["day"][5:]: float(day["gpu_hours"]) for day in get("obs", "usage", month=month)}
        if may("telemetry:read")
        else {},
        rates=every("billing", "rates"),
        organization_rates=every("billing", "organization-rates"),
        credits=page("billing", "credits", month=month),
        has_ended=datetime.fromisoformat(report["end"]) <= datetime.now(UTC),
        organizations=every("orgs") if may("billing:write", {}) and may("tenancy:read") else [],
        storage_rates=every("billing", "storage-rates"),
        exchange_rates=every("billing", "exchange-rates"),
        profiles=every("profiles") if may("profile:read") else [],
    )
