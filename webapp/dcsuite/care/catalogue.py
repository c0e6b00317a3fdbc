"""Names the modules that define tables and workflows. Each registers its own when it is imported."""

import importlib
from typing import Any

from ..core.database import all_tables

_WITH_TABLES = (
    "billing.models",
    "burn_in.models",
    "care.interventions",
    "clusters.capacity.models",
    "clusters.credits",
    "clusters.outages",
    "clusters.ports.models",
    "events.models",
    "fleet.bmc_security.models",
    "fleet.consoles.models",
    "fleet.firmware.models",
    "fleet.history",
    "fleet.windows.models",
    "fleet.work.models",
    "identity.devices",
    "maintenance.models",
    "templates.catalogue",
    "webhooks.models",
)
_WITH_WORKFLOWS = (
    "burn_in.canary",
    "burn_in.retest",
    "burn_in.swap",
    "burn_in.workflow",
    "care.comparison",
    "clusters.changing.power",
    "clusters.changing.reimaging",
    "clusters.changing.replacing",
    "clusters.health.passive",
    "clusters.volumes.attaching",
    "fleet.bmc_security.host_access",
    "fleet.bmc_security.rotation",
    "fleet.bulk_power",
    "fleet.decommissioning",
    "fleet.firmware.adding",
    "fleet.restaging",
    "fleet.warm_spares",
    "maintenance.tending",
    "templates.applying",
)


def _load(names: tuple[str, ...]) -> None:
    for name in names:
        importlib.import_module(f"dcsuite.{name}")


def load_workflows() -> None:
    _load(_WITH_WORKFLOWS)


def tables() -> list[Any]:
    """Return every model, each after those that it refers to."""
    _load(_WITH_TABLES)
    return all_tables()
