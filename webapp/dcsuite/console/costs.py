"""Costs and rates."""

from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta

from flask import Blueprint, abort, render_template, request

from .gateway import Json, every, get, page
from .moments import moment_asked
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


def _chosen_days() -> Json | None:
    """Return the start and end of the range that was asked for. Its last day belongs to it, and is today by default."""
    first = moment_asked("first_day")
    last = moment_asked("last_day")
    if not first:
        return abort(400, "a range needs its first day") if last else None
    if last and last < first:
        abort(400, "the last day must not be before the first")
    return {"start": first.isoformat(), "end": (last + timedelta(days=1)).isoformat() if last else None}


def _gpu_hours_by_day(period: Json) -> dict[str, float]:
    days = get("obs", "usage", **period) if may("telemetry:read") else []
    is_in_one_year = len({day["day"][:4] for day in days}) == 1
    return {day["day"][5:] if is_in_one_year else day["day"]: float(day["gpu_hours"]) for day in days}


@pages.get("/costs")
def index() -> str:
    month = request.args.get("month") or f"{datetime.now(UTC):%Y-%m}"
    level = request.args.get("group_by") or "cluster"
    period = _chosen_days() or {"month": month}
    report = get("billing", "costs", group_by=level, **period)
    return render_template(
        "costs.html",
        month=month,
        period=period,
        level=level,
        report=report,
        dearest=_dearest(report["rows"], level),
        days=_gpu_hours_by_day(period),
        rates=every("billing", "rates"),
        organization_rates=every("billing", "organization-rates"),
        credits=page("billing", "credits", **period),
        has_ended=datetime.fromisoformat(report["end"]) <= datetime.now(UTC),
        organizations=every("orgs") if may("billing:write", {}) and may("tenancy:read") else [],
        storage_rates=every("billing", "storage-rates"),
        exchange_rates=every("billing", "exchange-rates"),
        profiles=every("profiles") if may("profile:read") else [],
    )
