"""Commands for many machines at once."""

from typing import Any

from marshmallow import ValidationError, fields, validates_schema

from ansible_collections.dcsuite.metal.plugins.module_utils import labels

from ..clusters.health import condition
from ..fleet import decommissioning, labelling, onboarding, registry
from ..fleet.bmc_security.stored import try_passwords
from ..fleet.selection import Outcome, Report
from .fields import Cleaned, several
from .guard import note
from .label_fields import Labels
from .machine_schema import MachineChangesSchema
from .machines import DecommissionSchema, OnboardSchema
from .routing import Routes
from .selection import Json, SelectionSchema, for_many

routes = Routes("many_machines", __name__, url_prefix="/v1/machines")


class OnboardManySchema(SelectionSchema, OnboardSchema):
    pass


class DecommissionManySchema(SelectionSchema, DecommissionSchema):
    pass


class UpdateManySchema(SelectionSchema):
    changes = fields.Nested(MachineChangesSchema(partial=True), required=True)

    @validates_schema
    def changes_something(self, body: Json, **_: Any) -> None:
        if not body["changes"]:
            raise ValidationError("say what to change", "changes")


class LabelManySchema(SelectionSchema):
    add = Labels(load_default=dict, metadata={"description": "A key that a machine has already gets this value."})
    remove = several(Cleaned(labels.check_key), labels.MAX_LABELS, load_default=list, metadata={"description": "Keys."})

    @validates_schema
    def changes_something(self, body: Json, **_: Any) -> None:
        if not (body["add"] or body["remove"]):
            raise ValidationError("say which labels to add, or which to remove", "add")
        if body["add"].keys() & set(body["remove"]):
            raise ValidationError("has a key that is added too", "remove")


def _try_the_password(body: Json, lines: list[Json]) -> None:
    if "bmc_password" not in body["changes"]:
        return
    accepted = [line for line in lines if line["outcome"] != Outcome.REFUSED]
    trials = try_passwords([line["name"] for line in accepted])
    for line in accepted:
        trial = trials[line["name"]]
        line["bmc_password_works"] = trial.works
        line["detail"] = f"the password: {trial.detail}"


@for_many(routes, "/update", "baremetal:write", UpdateManySchema, during_a_pause=True, afterwards=_try_the_password)
def update_machines(body: Json, report: Report) -> None:
    """Give many machines the same settings, or begin or end their maintenance"""
    changes = body["changes"]
    note(fields=sorted(changes), values={name: value for name, value in changes.items() if name != "bmc_password"})
    registry.update_many(report, changes)
    if "maintenance" in changes:
        one_of_each_cluster = {machine.cluster_id: machine.id for machine in report.machines if machine.cluster_id}
        for machine_id in one_of_each_cluster.values():
            condition.follow_machine(machine_id)


@for_many(routes, "/label", "baremetal:write", LabelManySchema, during_a_pause=True)
def label_machines(body: Json, report: Report) -> None:
    """Add labels to many machines, or remove some. Their other labels stay"""
    note(**body)
    labelling.change_labels(report, body["add"], body["remove"])


@for_many(routes, "/onboard", "baremetal:write", OnboardManySchema)
def onboard_machines(_: Json, report: Report) -> None:
    """Inspect and erase many machines, and add them to the pool"""
    onboarding.request_onboarding(report)


@for_many(routes, "/decommission", "baremetal:write", DecommissionManySchema)
def decommission_machines(body: Json, report: Report) -> None:
    """Erase many machines and take them out of the fleet, keeping their records"""
    note(**body)
    decommissioning.request_decommissioning(report, body["erase_disks"])
