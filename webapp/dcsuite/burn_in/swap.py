"""After a board or disk swap: inspect, record, erase, validate, and burn in.

From the erase on it is a retest, in the same cluster of no tenant. The node is a suspect from the request on, so
whatever becomes of this operation, only a passed burn-in returns it to the pool.
"""

from dataclasses import replace

from ..core import secrets, typed_json
from ..core.database import db, now
from ..core.errors import Busy, Conflict, Stale
from ..fleet import quarantine, sanitizing
from ..fleet.bmc_security import doubts, locks
from ..fleet.bmc_security.models import PASSWORD
from ..fleet.consoles.recorder import forget_host_key
from ..fleet.lifecycle import IN_CLUSTER, RESERVED, Disks, Purpose
from ..fleet.models import Machine, Node
from ..fleet.standing import Standing, changing_one
from ..fleet.swaps import parts, recording, removed_disks, sighting
from ..fleet.swaps.parts import Change, Json, NotAsSaid, Part
from ..fleet.swaps.recording import Said
from ..fleet.swaps.sighting import Sighting, Swap
from ..fleet.work import following, jobs
from ..fleet.work.endings import retry_erase_later
from ..fleet.work.models import Job
from ..operations.failures import Cause, Failure, NodesFailed, Stop
from ..operations.lanes import Priority
from ..operations.models import NodeProgress, Operation, Step
from ..operations.workflows import Context, StepKind, Workflow
from . import retest

_FORMER_PASSWORD = "former_bmc_password"  # a secret of the operation's cluster, until the new parts are recorded
_HAS_NO_TROUBLE = {"bmc_refused_at": None, "bmc_system_uri": None, "bmc_error": None, "missed_polls": 0}
_AFTER_A_NEW_BOARD = (
    "Its BMC has the password that you gave, and the host's ways into it are as the factory left them. "
    "Use `dcs machine rotate-passwords` and `dcs machine close-host-access`"
)


def require_swappable(machine: Machine) -> None:
    """Refuse a node that is in use. Call it before the BMC is asked, and again in the transaction."""
    quarantine.require_our_bmc(machine, "keeps the record of its parts. Inspect it there, and then sanitize it")
    node = quarantine.find_node(machine.id)
    if node.state in (RESERVED, IN_CLUSTER):
        raise Conflict(f"{machine} is {node.state}, held by {node.holder}. Replace it in that cluster first")
    user = quarantine.user_of(machine)
    if user:
        raise Busy(f"the operation {user} is using {machine}; wait for it, or cancel it")
    if machine.id in retest.machines_under_retest():
        raise Busy(f"{machine} is being retested; wait for that")
    if machine.id in locks.locked_since(now()):
        raise Busy(f"the BMC of {machine} is being changed; wait for that")
    retest.image_for_retest(node)


def _take_over(standing: Standing, holder: str) -> None:
    """Make way for a new hold. `end_hold` would give the node back to an open maintenance window."""
    standing.take(holder, Purpose.NONE)


def _store_password(machine: Machine, holder: str, password: str) -> None:
    secrets.put(holder, _FORMER_PASSWORD, secrets.get(machine.id, PASSWORD))
    secrets.put(machine.id, PASSWORD, password)
    doubts.end_doubt([machine.id])  # a rotation that is in doubt was the old BMC's


def request_swap(seen: Machine, swap: Swap, sighted: Sighting, actor: str) -> Operation:
    """`seen` is the machine as it was when its BMC was read. Call it in the transaction that accepts the request."""
    machine = seen.fresh()
    if sighting.settings_of(machine) != sighting.settings_of(seen):
        raise Stale(f"the settings of {machine} were changed while its BMC was being read; try again")
    require_swappable(machine)
    sighting.require_own(machine, sighted.settings)
    node = Node.get(machine=machine)
    settings = sighted.settings | {"maintenance": False}
    said = Said(
        machine_id=machine.id,
        part=swap.part,
        ticket=swap.ticket,
        actor=actor,
        old_disks=sorted(set(swap.old_disks)),
        was_clean=node.disks != Disks.DIRTY,
        former_settings={name: getattr(machine, name) for name in settings},
        changes=[list(change) for change in sighted.changes],
    )
    operation = SWAP.start(retest.record_cluster(node, retest.image_for_retest(node)).id, said)
    machine.change(**settings, **_HAS_NO_TROUBLE)
    if swap.bmc_password:
        _store_password(machine, operation.subject, swap.bmc_password)
    if swap.part == Part.BOARD:
        forget_host_key(machine)  # of its BMC's SSH, so that this boot's console is recorded too
    with changing_one(machine.id) as standing:
        _take_over(standing, operation.subject)
        standing.take(operation.subject, Purpose.ONBOARDING)
        standing.leave_to_an_operator("its swap has not finished")
        standing.set_suspicion(standing.facts.suspicion or f"its {swap.part} was swapped")
        jobs.start(standing, Job.INSPECT, SWAP.begin_step(operation, _INSPECT))
    return operation


def _said_in(operation: Operation) -> Said:
    return typed_json.load(Said, operation.arguments)


def _is_recorded(operation: Operation) -> bool:
    return "swapped" in operation.result


def _inspect(context: Context) -> None:
    NodesFailed.raise_for(following.await_jobs(context))


def _record(context: Context) -> None:
    operation = context.operation
    if _is_recorded(operation):
        return
    inspected = NodeProgress.select().join(Step).where(Step.operation == operation, Step.key == _INSPECT.key).get()
    said = _said_in(operation)
    with db.atomic():
        try:
            result = recording.record(said, inspected.results["inspection"], operation.id)
        except NotAsSaid as refusal:
            text = f"nothing was erased or recorded, since {refusal}"
            raise NodesFailed([Failure(inspected.name, Cause.WRONG_MACHINE, text)]) from None
        if said.part == Part.BOARD:
            result["advice"] = {inspected.name: _AFTER_A_NEW_BOARD}
        for verdict in result["not_erased"].values():
            context.log(verdict)
        secrets.forget(operation.subject, _FORMER_PASSWORD)
        operation.change(result=result)


def _why_it_must_wait(node: Node) -> str | None:
    """Say why a node that is erased and validated cannot be burned in now."""
    if not node.retest_at:
        return "its maintenance is over"
    return None if retest.has_its_partner(node) else "another node of its profile is free to be its partner"


def _erase(context: Context) -> None:
    operation = context.operation
    said = _said_in(operation)
    with changing_one(said.machine_id) as standing:
        if not following.has_begun(context):
            quarantine.allow_return([standing])
            _take_over(standing, operation.subject)
            sanitizing.begin_erasing(standing, operation.subject, context)
    NodesFailed.raise_for(following.await_jobs(context))
    with db.atomic():
        node = Node.get(machine=said.machine_id)
        if said.part == Part.BOARD and not node.needs_partner:  # its NICs may be new, and only a partner tries them
            node.needs_partner = True
            node.change(needs_partner=retest.has_its_partner(node))
        wait = _why_it_must_wait(node)
        if wait:
            text = f"It goes to nobody until it has passed its burn-in, which starts by itself once {wait}"
            operation.change(result=operation.result | {"burn_in_owed": {str(node): text}})


def _burns_in_now(operation: Operation) -> bool:
    return "burn_in_owed" not in operation.result


def _put_the_settings_back(operation: Operation) -> None:
    said = _said_in(operation)
    Machine.update(**said.former_settings, **_HAS_NO_TROUBLE).where(Machine.id == said.machine_id).execute()
    for password in secrets.get_named(operation.subject, [_FORMER_PASSWORD]).values():
        secrets.put(said.machine_id, PASSWORD, password)


def _give_up(context: Context) -> None:
    """End the hold that the inspection took. From the erase on, the node's own work and the retest see to the rest."""
    operation = context.operation
    following.call_off_and_await(context)
    reason = f"its swap has failed: {operation.reason}"
    with db.atomic():
        with changing_one(_said_in(operation).machine_id) as standing:
            if (standing.hold.holder, standing.hold.purpose) != (operation.subject, Purpose.ONBOARDING):
                return
            standing.condemn_hardware(reason)
            standing.leave_to_an_operator(str(standing.facts.hardware_note))
            if standing.machine.is_started_by_us:
                retry_erase_later(standing, Stop(Cause.TASK_FAILED, reason))
        if not _is_recorded(operation):
            _put_the_settings_back(operation)
        with changing_one(standing.machine.id) as standing:
            standing.end_hold()


def _warnings(said: Said, machine: Machine) -> list[str]:
    may_have_left = said.old_disks or (parts.drives_in(machine.disks) if said.part == Part.DISK else [])
    removed = [removed_disks.judge(machine.id, serial, said.was_clean) for serial in may_have_left]
    if said.old_disks:
        warnings = [disk.verdict for disk in removed]
    else:
        unerased = ", ".join(disk.serial for disk in removed if not disk.is_erased)
        warnings = [f"If one of {unerased} was taken out, it was NOT erased"] if unerased else []
    if said.former_settings["maintenance"]:
        warnings.append("Its maintenance ends")
    if "mac" in said.former_settings and (machine.allow_network_boot or not machine.address):
        warnings.append(f"Your DHCP server must know {machine.mac} by now")
    return warnings


def _preview(operation: Operation) -> Json:
    said = _said_in(operation)
    machine = Machine.get_by_id(said.machine_id)
    leaving = [disk for disk in machine.disks if parts.drive_of(disk) in said.old_disks]
    changes = [*map(Change._make, said.changes)]
    if leaving or said.part == Part.DISK:
        old = parts.described(leaving) or f"one of {parts.described(machine.disks)}"
        changes.append(Change("disk", old, "read when it has booted"))
    return {
        "changes": [change._asdict() for change in changes],
        "erases": [{"name": machine.name}],
        "warning": ". ".join(_warnings(said, machine)) or None,
    }


_INSPECT = StepKind("inspect_the_machine", "Inspect the machine", _inspect)
SWAP = Workflow(
    retest.SWAP_KIND,
    [
        _INSPECT,
        StepKind("record_the_new_parts", "Record the new parts", _record),
        StepKind("erase_and_validate_the_node", "Erase and validate the node", _erase),
        *(replace(step_kind, applies_to=_burns_in_now) for step_kind in retest.TEST),
        *retest.END,
        retest.REPORT,
    ],
    [StepKind("let_the_machine_go", "Let the machine go", _give_up), *retest.END],
    _preview,
    Priority.BACKGROUND,
)
