"""Power control. The reported state decides success, and a restart whose reply was lost is never sent again.

No power is changed while the BMC is writing firmware: each change waits for that first, within its timeout,
unless it has `interrupt_flash`.
"""

from contextlib import suppress

import jmespath

from ..waiting import attempts
from . import refusals
from .access import BmcError, LostReply
from .flashes import wait_for_flashes
from .session import allowed_values
from .settling import POWER_SECONDS, send_until_taken
from .system import RESET, Host


def reset_types(host: Host) -> list[str] | None:
    """What the BMC advertises, or None if it does not say."""
    return allowed_values(host.session, jmespath.search(RESET, host.system) or {}, "ResetType")


def _offered(host: Host, *preferred: str) -> str | None:
    allowed = reset_types(host)
    return next((kind for kind in preferred if not allowed or kind in allowed), None)


def _target(host: Host) -> str:
    target = jmespath.search(f"{RESET}.target", host.system)
    if target:
        return str(target)
    raise BmcError(f"{host.session.name} offers no power control for {host.uri}")


def _await(host: Host, state: str, timeout_seconds: float) -> None:
    if not any(host.refresh().get("PowerState") == state for _ in attempts(timeout_seconds)):
        raise BmcError(
            f"{host.session.name} still reports power {host.system.get('PowerState')} "
            f"{timeout_seconds:g} s after it was asked for {state}"
        )


def _reset(host: Host, kind: str, timeout_seconds: float, done_when: tuple[str, ...] = ()) -> None:
    """Send a reset until the BMC is ready for it. Some refuse one because the state is already in `done_when`."""
    for _ in attempts(timeout_seconds):
        reply = host.session.request("POST", _target(host), {"ResetType": kind})
        if not reply.ok and host.refresh().get("PowerState") in done_when:
            return
        if not refusals.is_too_soon_for_a_reset(reply):
            break
    host.session.finish(reply, f"carry out {kind}", timeout_seconds)


def _reset_once(host: Host, kind: str, timeout_seconds: float, done_when: tuple[str, ...] = ()) -> None:
    """Use a new connection, since one that was kept open may be dropped just as the reset goes out."""
    host.session.transport.close()
    _reset(host, kind, timeout_seconds, done_when)


def switch(
    host: Host, state: str, timeout_seconds: float, graceful: bool = False, interrupt_flash: bool = False
) -> None:
    """Bring the host to On or Off."""
    if host.system.get("PowerState") != state and not interrupt_flash:
        wait_for_flashes(host, timeout_seconds)
    _switch(host, state, timeout_seconds, graceful)


def _switch(host: Host, state: str, timeout_seconds: float, graceful: bool = False) -> None:
    if host.system.get("PowerState") == state:
        return None
    preferred = ("On", "ForceOn") if state == "On" else ("GracefulShutdown",) if graceful else ("ForceOff",)
    kind = _offered(host, *preferred)
    if kind is None:
        raise BmcError(f"{host.session.name} does not offer {preferred[0]}, only {', '.join(reset_types(host) or [])}")
    taken = (state, f"Powering{state}")
    if kind == "GracefulShutdown":
        with suppress(LostReply):  # the host stays on while it shuts down, so only the end tells
            _reset_once(host, kind, timeout_seconds, taken)
    elif not (state == "On" and host.system.get("PowerState") == "PoweringOn"):
        send_until_taken(
            lambda: _reset(host, kind, timeout_seconds, taken),
            lambda: host.refresh().get("PowerState") in taken,
            timeout_seconds,
            POWER_SECONDS,
        )
    return _await(host, state, timeout_seconds)


def reboot(host: Host, timeout_seconds: float, graceful: bool = False, interrupt_flash: bool = False) -> None:
    if not interrupt_flash:
        wait_for_flashes(host, timeout_seconds)
    kind = _offered(host, "GracefulRestart") if graceful else _offered(host, "ForceRestart", "PowerCycle")
    if host.system.get("PowerState") != "On" or kind is None:
        if host.system.get("PowerState") != "PoweringOn":
            _switch(host, "Off", timeout_seconds, graceful)
        return _switch(host, "On", timeout_seconds)
    try:
        _reset_once(host, kind, timeout_seconds)
    except LostReply as lost:
        raise BmcError(f"{lost}. The host may have restarted, so {kind} was not sent again") from None
    return _await(host, "On", timeout_seconds)


def restart_bmc(host: Host, timeout_seconds: float) -> None:
    """Ask the BMC to restart itself, which leaves the host running. It may go away before it answers."""
    wait_for_flashes(host, timeout_seconds)
    session = host.session
    action = jmespath.search('Actions."#Manager.Reset"', next(host.managers(), {})) or {}
    if not action.get("target"):
        raise BmcError(f"{session.name} offers no way to restart it")
    allowed = allowed_values(session, action, "ResetType") or ["GracefulRestart"]
    kind = "GracefulRestart" if "GracefulRestart" in allowed else "ForceRestart"
    session.transport.close()
    with suppress(LostReply):
        session.expect(session.request("POST", action["target"], {"ResetType": kind}), "restart")
