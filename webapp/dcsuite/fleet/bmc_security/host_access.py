"""Closes or opens the hosts' ways into their BMCs, and moves the record of drift along."""

from dataclasses import dataclass
from typing import Any

from ansible_collections.dcsuite.metal.plugins.module_utils.bmc import subsets
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.access import Access, BmcError, LoginRefused
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.connection import Redfish, connect
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.host_access import Way, set_host_access
from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError

from ...core.database import db, now
from ...operations.lanes import Lane
from ...operations.models import Operation
from ...operations.workflows import Context, StepKind, Workflow
from .. import bmcs, history
from ..models import Machine
from ..selection import Report
from . import doubts, locks, shared
from .shared import PATIENCE_SECONDS, SharedBmc

Json = dict[str, Any]
_IN_THE_BASELINE = "the host interface"


@dataclass(frozen=True)
class _Arguments:
    closed: bool


@dataclass(frozen=True)
class _Found:
    ways: list[Way]
    security: Json  # as bmc_info reads it afterwards; IPMI tells nothing


def request_host_access(report: Report, closed: bool) -> Operation | None:
    """Call it in the transaction that accepts the request."""
    return shared.start(HOST_ACCESS, report, _Arguments(closed))


def _in_words(ways: list[Way]) -> str:
    """Such as "host interface: closed; KCS: open (IPMI has no switch for it)"."""
    return "; ".join(
        f"{way.name}: {way.state.replace('_', ' ')}" + (f" ({way.why})" if way.why else "") for way in ways
    )


def _set(bmc: SharedBmc, way_in: Access, closed: bool) -> _Found:
    with connect(way_in, PATIENCE_SECONDS, PATIENCE_SECONDS) as connected:
        bmc.require_serial(connected.identity()["serial"])
        ways = set_host_access(connected, closed)
        return _Found(ways, subsets.security(connected.host) if isinstance(connected, Redfish) else {})


def _move_the_record(machine_id: str, security: Json, closed: bool) -> None:
    """Only what was asked for moves, so that any other change is still drift."""
    machine = Machine.get_by_id(machine_id)
    if security.get("host_interface") is (not closed):
        for name in ("baseline", "latest_baseline"):
            if getattr(machine, name):
                machine.change(**{name: getattr(machine, name) | {_IN_THE_BASELINE: not closed}})
    if security and machine.bmc_view.get("security"):
        doors = {name: security[name] for name in ("host_interface", "credential_bootstrapping")}
        view = machine.bmc_view | {"security": machine.bmc_view["security"] | doors}
        machine.change(hardware=machine.hardware | {"bmc": view})


def _record(context: Context, bmc: SharedBmc, found: _Found, closed: bool) -> None:
    ways = [way.as_json() for way in found.ways]
    words = _in_words(found.ways)
    locks.update(bmc.ids, ways=ways, ways_read_at=now())
    for machine_id in bmc.ids:
        _move_the_record(machine_id, found.security, closed)
        if any(way.changed for way in found.ways):
            text = f"Its host's ways into the BMC were changed. {words}."
            history.record(machine_id, history.Kind.BMC, text, operation_id=context.operation.id)
    if any(way.failed for way in found.ways):
        shared.fail(context, bmc, BmcError(words))
    else:
        shared.complete(context, bmc, words, ways=ways)


def _change(context: Context, locked: list[SharedBmc]) -> None:
    closed = context.arguments(_Arguments).closed
    rows = locks.rows_of([bmc.first.id for bmc in locked])
    in_doubt = [bmc for bmc in locked if rows[bmc.first.id].is_in_doubt]
    for bmc, has in zip(in_doubt, doubts.settle([bmc.machines for bmc in in_doubt], bmcs.access), strict=True):
        if has == doubts.Has.NEITHER:  # a third refused login would lock an iDRAC
            shared.fail(context, bmc, LoginRefused(doubts.REFUSES_BOTH))
            locked = [other for other in locked if other is not bmc]
    answers = shared.ask_each(context, locked, lambda bmc, way_in: _set(bmc, way_in, closed))
    for bmc, found in zip(locked, answers, strict=True):
        if isinstance(found, MetalError):
            shared.fail(context, bmc, found)
        else:
            with db.atomic():
                _record(context, bmc, found, closed)


def _change_all(context: Context) -> None:
    shared.change_each(context, _change)
    shared.conclude(context)
    shared.raise_failures(context)


HOST_ACCESS = Workflow(
    "set_host_access",
    [StepKind("set_the_hosts_ways_in", "Set the hosts' ways in", _change_all, Lane.READING)],
    [shared.LET_GO],
)
