"""The ways by which a host reaches its own BMC, each vendor's switches for them, and those that must stay open.

A "way" is one setting. KCS is the IPMI interface that root uses with no password, and the host interface is a
network link over USB. The lockdown of Dell and Supermicro also blocks boot, BIOS and password changes from outside,
so it is set only when asked for by name, and last.
"""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from enum import StrEnum
from functools import reduce
from typing import Any

import jmespath

from ..waiting import attempts
from .access import BmcError, Json, LoginRefused
from .connection import Bmc, Redfish
from .session import Session, link, links
from .settling import SETTING_SECONDS, send_until_taken
from .system import Host

HOST_INTERFACE = "host interface"
BOOTSTRAPPING = "credential bootstrapping"
KCS = "KCS"
LOCKDOWN = "lockdown"

_GRACE_NEEDS_IT = "a Grace board's firmware needs it, and cannot boot from the network without it"
_AMI_NEEDS_IT = "AMI's BIOS takes its settings through it"
_ONLY_BY_LOCKDOWN = "only the lockdown closes it, which blocks changes to boot, BIOS and passwords too"
_NO_SWITCH = "this BMC offers no switch for it"


class State(StrEnum):
    OPEN = "open"
    CLOSED = "closed"
    OPENS_AT_NEXT_BOOT = "opens_at_next_boot"
    CLOSES_AT_NEXT_BOOT = "closes_at_next_boot"


@dataclass(frozen=True)
class Way:
    name: str
    state: State
    changed: bool = False
    why: str | None = None  # it is not as wanted
    failed: bool = False  # the BMC has a switch for it, which did not work

    def as_json(self) -> Json:
        return asdict(self) | {"state": self.state.value}


def _value_in(resource: Any, keys: tuple[str, ...]) -> Any:
    for key in keys:
        resource = (resource or {}).get(key)
    return resource


@dataclass(frozen=True)
class _Switch:
    name: str
    uri: str
    keys: tuple[str, ...]  # that lead to the value in the resource
    when_open: Any
    when_closed: Any
    effective_uri: str | None = None  # where the value shows after the next boot, if it waits for one
    needed_for: str | None = None  # why it is never closed

    def read(self, session: Session) -> State:
        is_closed = _value_in(session.get(self.effective_uri or self.uri), self.keys) == self.when_closed
        pending = _value_in(session.get(self.uri), self.keys) if self.effective_uri else None
        if pending is not None and is_closed != (pending == self.when_closed):
            return State.OPENS_AT_NEXT_BOOT if is_closed else State.CLOSES_AT_NEXT_BOOT
        return State.CLOSED if is_closed else State.OPEN


def _offered(name: str, resource: Json, keys: tuple[str, ...], *values: Any, **more: Any) -> Iterator[_Switch]:
    """Yield the switch if the resource has that setting."""
    if _value_in(resource, keys) is not None:
        yield _Switch(name, resource["@odata.id"], keys, *values, **more)


def _is_grace(host: Host) -> bool:
    """NVIDIA makes no other CPU. Not every tree names the model."""
    processors = host.session.members(link(host.system, "Processors"))
    cpu = next((one for one in processors if one.get("ProcessorType") == "CPU"), {})
    is_nvidias = "nvidia" in str(cpu.get("Manufacturer")).lower() or "Grace" in str(cpu.get("Model"))
    return is_nvidias or any("OpenBmc" in oem and "Nvidia" in oem for oem in _oem_parts(host))


def _oem_parts(host: Host) -> Iterator[Json]:
    return (manager.get("Oem") or {} for manager in host.managers())


def _standard(host: Host, manager: Json) -> Iterator[_Switch]:
    needed_for = None
    if "Ami" in (manager.get("Oem") or {}):
        needed_for = _AMI_NEEDS_IT
    elif _is_grace(host):
        needed_for = _GRACE_NEEDS_IT
    for interface in host.session.members(link(manager, "HostInterfaces")):
        for name, key in ((f"{BOOTSTRAPPING} after a reset", "EnableAfterReset"), (BOOTSTRAPPING, "Enabled")):
            yield from _offered(name, interface, ("CredentialBootstrapping", key), True, False, needed_for=needed_for)
        yield from _offered(HOST_INTERFACE, interface, ("InterfaceEnabled",), True, False, needed_for=needed_for)


def _dell(host: Host, manager: Json) -> Iterator[_Switch]:
    for group in map(host.session.peek, links(manager, "Links.Oem.Dell.DellAttributes")):
        yield from _offered(HOST_INTERFACE, group, ("Attributes", "OS-BMC.1.AdminState"), "Enabled", "Disabled")
        yield from _offered("RACADM", group, ("Attributes", "Racadm.1.Enable"), "Enabled", "Disabled")
        # This one is the switch "Disable iDRAC Local Configuration using RACADM".
        local = ("Attributes", "LocalSecurity.1.LocalConfig")
        yield from _offered("local configuration", group, local, "Disabled", "Enabled")
        yield from _offered(LOCKDOWN, group, ("Attributes", "Lockdown.1.SystemLockdown"), "Disabled", "Enabled")


def _hpe(host: Host, manager: Json) -> Iterator[_Switch]:
    yield from _offered(HOST_INTERFACE, manager, ("Oem", "Hpe", "VirtualNICEnabled"), True, False)
    protocols = host.session.peek(link(manager, "NetworkProtocol"))
    yield from _offered(KCS, protocols, ("Oem", "Hpe", "KcsEnabled"), True, False)  # from iLO 6 1.40


def _lenovo(host: Host, manager: Json) -> Iterator[_Switch]:
    is_a_word = isinstance(jmespath.search("Oem.Lenovo.KCSEnabled", manager), str)  # in later releases
    values = ("Enabled", "Disabled") if is_a_word else (True, False)
    yield from _offered(KCS, manager, ("Oem", "Lenovo", "KCSEnabled"), *values)
    for interface in host.session.members(link(manager, "HostInterfaces")):
        to_host = host.session.peek(link(interface, "ManagerEthernetInterface"))
        yield from _offered(HOST_INTERFACE, to_host, ("InterfaceEnabled",), True, False)


def _supermicro(host: Host, manager: Json) -> Iterator[_Switch]:
    yield from _standard(host, manager)
    kcs = host.session.peek(link(manager, "Oem.Supermicro.KCSInterface"))
    yield from _offered(KCS, kcs, ("Privilege",), "Administrator", "Callback")
    lockdown = host.session.peek(link(manager, "Oem.Supermicro.SysLockdown"))
    yield from _offered(LOCKDOWN, lockdown, ("SysLockdownEnabled",), False, True)


def _ami(host: Host, manager: Json) -> Iterator[_Switch]:
    yield from _standard(host, manager)
    bios = host.session.peek(link(host.system, "Bios"))
    pending_uri = link(bios, '"@Redfish.Settings".SettingsObject')
    keys = ("Attributes", "KcsInterfaceDisable")
    if pending_uri and keys[1] in (bios.get("Attributes") or {}):
        yield _Switch(KCS, pending_uri, keys, "Allow All", "Deny All", effective_uri=bios["@odata.id"])


_BY_VENDOR = {"Dell": _dell, "Hpe": _hpe, "Lenovo": _lenovo, "Supermicro": _supermicro, "Ami": _ami}


def _switches(host: Host) -> list[_Switch]:
    manager = next(host.managers(), {})
    find = next((_BY_VENDOR[vendor] for vendor in manager.get("Oem") or {} if vendor in _BY_VENDOR), _standard)
    return list(find(host, manager))


def is_closing(state: State) -> bool:
    return state in (State.CLOSED, State.CLOSES_AT_NEXT_BOOT)


def _send(session: Session, switch: _Switch, closed: bool) -> None:
    value = switch.when_closed if closed else switch.when_open
    body = reduce(lambda inner, key: {key: inner}, reversed(switch.keys), value)

    def send() -> None:
        session.finish(session.patch(switch.uri, body), "change it", SETTING_SECONDS)

    def reads_back() -> bool:
        return is_closing(switch.read(session)) == closed

    send_until_taken(send, reads_back, 2 * SETTING_SECONDS, SETTING_SECONDS)
    if not any(reads_back() for _ in attempts(SETTING_SECONDS)):
        raise BmcError(f"{session.name} accepted the change but did not apply it")


def _set(session: Session, switch: _Switch, closed: bool, check_mode: bool) -> Way:
    before = switch.read(session)
    if is_closing(before) == closed:
        return Way(switch.name, before)
    if closed and switch.needed_for:
        return Way(switch.name, before, why=switch.needed_for)
    if check_mode:
        return Way(switch.name, State.CLOSED if closed else State.OPEN, changed=True)
    try:
        _send(session, switch, closed)
    except LoginRefused:
        raise
    except BmcError as error:
        return Way(switch.name, before, why=str(error), failed=True)
    return Way(switch.name, switch.read(session), changed=True)


def _would_change(session: Session, switches: list[_Switch], closed: bool) -> bool:
    return any(_set(session, switch, closed, check_mode=True).changed for switch in switches)


def set_host_access(bmc: Bmc, closed: bool, lockdown: bool | None = None, check_mode: bool = False) -> list[Way]:
    """Close or open each way, and say of each what became of it. One that fails does not stop the others.

    With `lockdown` left out, the lockdown stays as it is. Else it is lifted for the other changes, and then set so.
    """
    if not isinstance(bmc, Redfish):
        return [Way(KCS, State.OPEN, why="IPMI has no switch for it" if closed else None)]
    session = bmc.host.session
    offered = _switches(bmc.host)
    switches = [switch for switch in offered if switch.name != LOCKDOWN]
    lock = next((switch for switch in offered if switch.name == LOCKDOWN), None)
    if lock and lockdown is not None and not check_mode and _would_change(session, switches, closed):
        lifted = _set(session, lock, False, check_mode)
    else:
        lifted = None
    ways = [_set(session, switch, closed, check_mode) for switch in switches]
    is_locked = False
    if lock and lockdown is not None:
        locked = _set(session, lock, lockdown, check_mode)
        ways.append(lifted if lifted and not lockdown else locked)
        is_locked = locked.state == State.CLOSED
    elif lock:
        is_locked = lock.read(session) == State.CLOSED
    elif lockdown:
        ways.append(Way(LOCKDOWN, State.OPEN, why=_NO_SWITCH))
    if all(switch.name != KCS for switch in switches):
        why = _ONLY_BY_LOCKDOWN if lock else _NO_SWITCH
        ways.append(Way(KCS, State.CLOSED) if is_locked else Way(KCS, State.OPEN, why=why if closed else None))
    return ways
