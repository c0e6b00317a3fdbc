"""What a machine's BMC shows after a swap, and whether that is the machine that was meant."""

from dataclasses import dataclass, field
from typing import Any

from ansible_collections.dcsuite.metal.plugins.module_utils import baselines
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.access import PasswordChangeRequired
from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError

from ...core import secrets
from ...core.errors import Conflict, Invalid
from .. import bmcs, registry_rules
from ..bmc_security.models import PASSWORD
from ..lifecycle import DECOMMISSIONED
from ..models import Machine
from . import parts
from .parts import Change, Json, NotAsSaid, Part

_WAY_IN = (
    *("bmc_address", "bmc_system_id", "bmc_username", "bmc_validate_certs"),
    *("bmc_fingerprint", "bmc_pin_on_first_contact", "bmc_ciphers"),
)
# The settings that a new board may change.
BOARD_SETTINGS = (*_WAY_IN, "serial", "mac", "cluster_mac", "rail_guids", "ssh_host")
_READ_SECONDS = 30


@dataclass(frozen=True)
class Swap:
    """What an operator says has been done."""

    part: Part
    ticket: str | None = None
    old_disks: list[str] = field(default_factory=list)  # the serials of the drives that were taken out
    settings: Json = field(default_factory=dict)  # of BOARD_SETTINGS
    bmc_password: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Sighting:
    settings: Json  # those that change, with their new values
    changes: list[Change]


def settings_of(machine: Machine) -> Json:
    return {name: getattr(machine, name) for name in BOARD_SETTINGS}


def require_own(machine: Machine, settings: Json) -> None:
    """Refuse settings that contradict each other, or that are another machine's."""
    changed = Machine(**machine.__data__ | settings)
    change = registry_rules.Change(registry_rules.Entry(settings), changed, False, {})
    problems = [f"{name}: {text}" for name, text in registry_rules.find_contradictions(changed)]
    if problems:
        raise Invalid.of(problems)
    for clash in registry_rules.find_clashes([change]):
        raise NotAsSaid(f"this is not {machine} with a new board. {clash}")


def _way_in(machine: Machine, swap: Swap) -> Machine:
    """Return a machine that is stored nowhere and reaches the new BMC, whose certificate it has pinned if it may."""
    probe = Machine(name=machine.name, **{name: swap.settings.get(name, getattr(machine, name)) for name in _WAY_IN})
    if probe.bmc_pin_on_first_contact and "bmc_fingerprint" not in swap.settings:
        probe.bmc_fingerprint = None
        for error in bmcs.pin([probe]).values():
            raise Conflict(f"{machine}: {error}")
    if not swap.bmc_password:
        for name in ("bmc_address", "bmc_fingerprint", "bmc_validate_certs"):
            if getattr(probe, name) != getattr(machine, name):
                raise Invalid(
                    "bmc_password", f"is needed, since the stored one is not sent to a BMC with another {name}"
                )
    return probe


def _read(machine: Machine, password: str | None, advice: str) -> Json:
    passwords = {machine.name: password} if password else None
    (found,) = bmcs.read(
        [machine], lambda bmc: bmc.describe(["firmware", "security"]), passwords, busy_seconds=_READ_SECONDS
    )
    if isinstance(found, PasswordChangeRequired):
        raise Conflict(f"{machine}: {found}. Then give the swap that password")
    if isinstance(found, MetalError):
        raise Conflict(f"{machine}: {found}. {advice}")
    return found


def _require_no_other_machines(machine: Machine, found: Json) -> None:
    """Some boards share one UUID, so it counts only without a serial."""
    is_theirs: Any = Machine.mac.in_(found["macs"]) | Machine.cluster_mac.in_(found["macs"])
    if found["serial"]:
        is_theirs |= Machine.serial == found["serial"]
    elif found["uuid"]:
        is_theirs |= Machine.hardware["bmc"]["uuid"] == found["uuid"]
    other = Machine.select(Machine.name).where(is_theirs, Machine.id != machine.id, Machine.state != DECOMMISSIONED)
    for one in other.limit(1):
        advice = f"If the board really came from there, decommission {one} first"
        raise NotAsSaid(f"the BMC of {machine} shows the serial or a MAC of the machine {one}. {advice}")


def _require_the_same_kind(machine: Machine, found: Json) -> None:
    for what in ("manufacturer", "model", "gpu_model"):
        before = machine.bmc_view.get(what)
        if parts.are_known_to_differ(before, found[what]):
            advice = "For another kind of machine, correct its settings and onboard it again"
            raise NotAsSaid(f"the {what} of {machine} was {before}, and is {found[what]}. {advice}")


def _identity_changes(machine: Machine, found: Json) -> list[Change]:
    """What either side does not know is no change."""
    known = machine.bmc_view | ({"serial": machine.serial} if machine.serial else {})
    changes = [
        Change(title, known[what], found[what])
        for what, title in (("serial", "serial"), ("uuid", "UUID"))
        if parts.are_known_to_differ(known.get(what), found[what])
    ]
    if known.get("macs") and found["macs"] and not set(known["macs"]) <= set(found["macs"]):
        changes += parts.changes_between({"MACs": known["macs"]}, {"MACs": found["macs"]})
    return changes


def _macs_after(machine: Machine, swap: Swap, found: Json) -> Json:
    own = {name: getattr(machine, name) for name in ("mac", "cluster_mac") if getattr(machine, name)}
    macs = {}
    for name, old in own.items():
        if name not in swap.settings:
            macs[name] = parts.successor_of(old, machine.hardware or {}, found["macs"])
            if macs[name] is None:
                listed = ", ".join(found["macs"]) or "none"
                raise Invalid(
                    name, f"is needed, since the BMC does not tell what has become of {old}. It lists {listed}"
                )
    return macs


def _sight_a_board(machine: Machine, swap: Swap) -> Sighting:
    require_own(machine, swap.settings)  # before any password is sent
    probe = _way_in(machine, swap)
    advice = "A new BMC needs its own bmc_password, and its bmc_fingerprint or else bmc_pin_on_first_contact"
    found = _read(probe, swap.bmc_password or secrets.get(machine.id, PASSWORD), advice)
    _require_no_other_machines(machine, found)
    _require_the_same_kind(machine, found)
    if parts.are_known_to_differ(swap.settings.get("serial"), found["serial"]):
        raise NotAsSaid(f"the BMC of {machine} reports the serial {found['serial']}, not {swap.settings['serial']}")
    if probe.bmc_address != machine.bmc_address and found["power_state"] != "Off":
        advice = "With a mistyped address that would be somebody's work, so power it off yourself first"
        raise NotAsSaid(f"the machine at the new bmc_address is running. {advice}")
    identity = _identity_changes(machine, found)
    wanted = _macs_after(machine, swap, found) | swap.settings
    wanted |= {"bmc_fingerprint": probe.bmc_fingerprint, "serial": found["serial"] or swap.settings.get("serial")}
    if not (identity or wanted.get("mac") != machine.mac or "serial" in swap.settings):
        advice = "If the vendor has carried them over to the new board, give its serial"
        raise NotAsSaid(
            f"{machine} has the same serial, UUID and MACs as before, so its board seems the same. {advice}"
        )
    before = settings_of(machine)
    settings = {name: value for name, value in wanted.items() if value != before[name]}
    changes = [
        *identity,
        *parts.changes_between(before, {name: value for name, value in settings.items() if name != "serial"}),
        *parts.changes_between(machine.baseline or {}, baselines.baseline(found)),
    ]
    return Sighting(settings, changes)


def _sight_the_old_board(machine: Machine) -> Sighting:
    found = _read(machine, None, "A disk swap needs the BMC as it was")
    _require_the_same_kind(machine, found)
    for change in _identity_changes(machine, found):
        advice = "If its board was swapped too, ask for a board swap, and name the disk"
        raise NotAsSaid(f"more of {machine} has changed than a disk: its {change.what} {change.worded}. {advice}")
    return Sighting({}, [])


def sight(machine: Machine, swap: Swap) -> Sighting:
    """Read the BMC, and change nothing. Call it outside any transaction."""
    recorded = parts.drives_in(machine.disks)
    if not set(swap.old_disks) <= set(recorded):
        raise Invalid.unknown("old_disks", recorded)
    return _sight_a_board(machine, swap) if swap.part == Part.BOARD else _sight_the_old_board(machine)
