"""A node as Ironic has it, and whose it is.

Our claim is the node's `instance_uuid`, which Ironic gives to one caller only, and which Nova, Metal3 and allocations
respect. It follows from the site and the node, so one that a crash or a restore has left behind is known again.
A claim does not stop a person from deploying the node, so a deployment is ours only if it also has our image.
"""

import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from ...core import site
from ..driver import OFF, ON
from ..lifecycle import IronicStatus
from . import api
from .api import Json

AVAILABLE = "available"
MANAGEABLE = "manageable"
ACTIVE = "active"
DEPLOYING = ("deploying", "wait call-back", "deploy hold")
CLEANING = ("deleting", "cleaning", "clean wait", "clean hold")
# In all other states it has somebody's deployment, or what is left of one.
_UNDEPLOYED = (
    *(AVAILABLE, MANAGEABLE, *CLEANING, "clean failed"),
    *("enroll", "verifying", "inspecting", "inspect wait", "inspect failed"),
)
POWER_STATES = {"power on": ON, "power off": OFF}

_NEVER = "1970-01-01T00:00:00+00:00"
_OUR_IMAGE = "dcsuite_image_source"  # in instance_info, beside an image_source that we have set
_FIELDS_OF_A_LIST = (
    *("uuid", "name", "resource_class", "properties", "instance_uuid", "automated_clean", "retired"),
    *("provision_state", "provision_updated_at", "power_state", "target_power_state"),
    *("maintenance", "maintenance_reason", "last_error"),
)
_FIELDS_OF_ONE = (*_FIELDS_OF_A_LIST, "instance_info", "driver_internal_info")


def _claim_on(node_id: str) -> str:
    site_id = (site.settings.data_dir / "site-id").read_text()
    return str(uuid.uuid5(uuid.UUID(node_id), f"dcsuite {site_id}"))


def _gib(told: object) -> int | None:
    return int(str(told)) if str(told).isdecimal() and int(str(told)) else None


@dataclass(frozen=True)
class IronicNode:
    id: str
    name: str | None
    resource_class: str | None
    boot_disk_gib: int | None
    state: str
    changed_at: str  # when it got that state, by Ironic's clock
    power: str | None
    is_switching: bool
    is_claimed_by_us: bool
    is_claimed_by_another: bool
    is_in_maintenance: bool
    is_retired: bool
    is_never_cleaned: bool
    maintenance_reason: str | None
    last_error: str | None
    # A list leaves these empty.
    instance_info: Json
    clean_steps: list[str]  # while it is being cleaned

    @classmethod
    def of(cls, told: Json) -> Self:
        is_ours = told["instance_uuid"] is not None and told["instance_uuid"] == _claim_on(told["uuid"])
        steps = told.get("driver_internal_info", {}).get("clean_steps") or []
        return cls(
            id=told["uuid"],
            name=told["name"],
            resource_class=told["resource_class"],
            boot_disk_gib=_gib(told["properties"].get("local_gb")),
            state=told["provision_state"],
            changed_at=told["provision_updated_at"] or _NEVER,
            power=POWER_STATES.get(told["power_state"]),
            is_switching=told["target_power_state"] is not None,
            is_claimed_by_us=is_ours,
            is_claimed_by_another=told["instance_uuid"] is not None and not is_ours,
            is_in_maintenance=told["maintenance"],
            is_retired=bool(told["retired"]),
            is_never_cleaned=told["automated_clean"] is False,
            maintenance_reason=told["maintenance_reason"],
            last_error=told["last_error"],
            instance_info=told.get("instance_info") or {},
            clean_steps=[step["step"] for step in steps],
        )

    @property
    def is_deployed(self) -> bool:
        return self.state not in _UNDEPLOYED

    @property
    def has_our_image(self) -> bool:
        ours = self.instance_info.get(_OUR_IMAGE)
        return ours is not None and ours == self.instance_info.get("image_source")

    @property
    def is_our_deployment(self) -> bool:
        return self.is_deployed and self.is_claimed_by_us and self.has_our_image

    @property
    def can_be_claimed(self) -> bool:
        is_claimed = self.is_claimed_by_us or self.is_claimed_by_another
        return self.state == AVAILABLE and not (is_claimed or self.is_in_maintenance)

    def status(self, resource_class: str | None, mac: str) -> IronicStatus:
        """Say what keeps it from the pool of the profile with this resource class, while no cluster has it."""
        objections = {
            IronicStatus.LEFT_DEPLOYED: self.is_deployed and self.is_claimed_by_us,
            IronicStatus.OTHER_CLASS: self.resource_class != resource_class,
            IronicStatus.FAILED: self.state == "error" or self.state.endswith(" failed"),
            IronicStatus.MAINTENANCE: self.is_in_maintenance,
            IronicStatus.ELSEWHERE: self.is_deployed or self.is_claimed_by_another,
            IronicStatus.CLEANING: self.state in CLEANING,
            IronicStatus.RETIRED: self.is_retired,
            IronicStatus.NOT_PROVIDED: self.state != AVAILABLE,
            IronicStatus.CLEANING_OFF: self.is_never_cleaned,
            IronicStatus.NO_MAC: not mac,
        }
        return next((status for status, holds in objections.items() if holds), IronicStatus.OK)


def listed(**filters: str) -> Iterator[IronicNode]:
    return map(IronicNode.of, api.list_all("/nodes", fields=",".join(_FIELDS_OF_A_LIST), **filters))


def read(node_id: str) -> IronicNode:
    return IronicNode.of(api.call("GET", f"/nodes/{node_id}", fields=",".join(_FIELDS_OF_ONE)))


def _patch(node: IronicNode, *changes: Json) -> IronicNode:
    return IronicNode.of(api.call("PATCH", f"/nodes/{node.id}", list(changes)))


def give_back(node: IronicNode) -> IronicNode:
    """Remove our claim, and the orders for a deployment that never began."""
    changes: list[Json] = [{"op": "remove", "path": "/instance_uuid"}]
    if node.has_our_image and not node.is_deployed:
        changes.append({"op": "add", "path": "/instance_info", "value": {}})
    return _patch(node, *changes)


def claim(node: IronicNode) -> IronicNode:
    """Claim the node if it is free, and return it as it is then. Ironic answers 409 if another was quicker."""
    if not node.can_be_claimed:
        return node
    claimed = _patch(node, {"op": "add", "path": "/instance_uuid", "value": _claim_on(node.id)})
    return give_back(claimed) if claimed.is_deployed else claimed  # a person may have deployed it without a claim


def order_image(node: IronicNode, instance_info: Json) -> IronicNode:
    """The node is also told to be cleaned, whatever its conductor is told later.

    Ironic drops our claim when it undeploys a node, so one that skipped its cleaning could go to anybody.
    """
    value = instance_info | {_OUR_IMAGE: instance_info["image_source"]}
    changes: list[Json] = [{"op": "add", "path": "/instance_info", "value": value}]
    if not node.is_never_cleaned:
        changes.append({"op": "add", "path": "/automated_clean", "value": True})
    return _patch(node, *changes)


def forget_config_drive(node: IronicNode) -> None:
    """It holds the node's private host key, and Ironic would keep it until the node is undeployed."""
    if "configdrive" in node.instance_info:
        _patch(node, {"op": "remove", "path": "/instance_info/configdrive"})


def move(node: IronicNode, target: str, **more: Json) -> None:
    api.call("PUT", f"/nodes/{node.id}/states/provision", {"target": target, **more})


def switch(node: IronicNode, target: str, **more: int) -> None:
    api.call("PUT", f"/nodes/{node.id}/states/power", {"target": target, **more})
