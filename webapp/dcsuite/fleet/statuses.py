"""Reads machines' power and the time of their last start, from their BMCs or from Ironic."""

from typing import Any

from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError

from . import bmcs
from .ironic import api, nodes
from .ironic.api import IronicError
from .ironic.nodes import IronicNode
from .models import Machine

Status = dict[str, Any] | MetalError
_MAX_ASKED_ALONE = 32  # for more, a list is cheaper


def _read_nodes(node_ids: list[str]) -> list[IronicNode | IronicError]:
    if len(node_ids) <= _MAX_ASKED_ALONE:
        return api.ask_each(node_ids, nodes.read)
    try:
        claimed = {node.id: node for node in nodes.listed(associated="true")}
    except IronicError as error:
        return [error for _ in node_ids]
    return [claimed.get(node_id) or IronicError("Ironic does not list it as claimed") for node_id in node_ids]


def _status_of(answer: IronicNode | IronicError) -> Status:
    """What a node does for somebody else is not ours to tell."""
    if isinstance(answer, IronicError):
        return answer
    if not answer.is_claimed_by_us:
        return IronicError("Ironic does not have it under our claim")
    if answer.power is None:
        return IronicError("Ironic does not know its power")
    return {"power_state": answer.power, "last_reset_time": answer.changed_at}


def read_statuses(machines: list[Machine], with_meters: bool = False) -> dict[str, Status]:
    """Return them by the machine's id. Ironic has no meters, and tells the power as it last read it."""
    native = [machine for machine in machines if not machine.is_in_ironic]
    in_ironic = {machine.id: machine.ironic_id for machine in machines if machine.ironic_id}
    statuses = dict(zip((machine.id for machine in native), bmcs.statuses(native, with_meters), strict=True))
    if in_ironic:
        statuses |= zip(in_ironic, map(_status_of, _read_nodes(list(in_ironic.values()))), strict=True)
    return statuses
