"""A burn-in at a glance, and that of the current STABLE image beside it."""

import statistics
from collections import Counter, defaultdict
from typing import Any

from ansible_collections.dcsuite.metal.plugins.module_utils.checks.verdicts import worst

from ..images.models import STABLE, Image
from .models import BurnIn
from .promotion import proof

Json = dict[str, Any]


def _spread(values: list[Any]) -> Json | list[str]:
    """Sum numbers up by their range and median, and anything else by its different values."""
    if all(isinstance(value, int | float) for value in values):
        return {"least": min(values), "median": statistics.median(values), "most": max(values)}
    return sorted(set(map(str, values)))


def _over_nodes(results: list[Json]) -> Json:
    measured = defaultdict(list)
    for result in results:
        for key, value in result["measured"].items():
            measured[key].append(value)
    verdicts = Counter(result["verdict"] for result in results)
    return {
        "verdict": worst(verdicts),
        "nodes": verdicts,
        "measured": {key: _spread(values) for key, values in measured.items()},
        "expected": results[0]["expected"],
    }


def summary(burn_in: BurnIn) -> Json:
    """Return each check's results over all nodes."""
    by_check = defaultdict(list)
    for checks in burn_in.checks.values():
        for name, result in checks.items():
            by_check[name].append(result)
    return {name: _over_nodes(results) for name, results in by_check.items()}


def of_stable(burn_in: BurnIn) -> BurnIn | None:
    """Return the burn-in that proved the STABLE version of the same image on the same profile."""
    stable = Image.get_or_none(name=burn_in.image.name, state=STABLE)
    return proof(stable, burn_in.profile) if stable else None
