"""Power control. The reported state decides success, and a reset whose reply was lost is never resent."""

import jmespath

from ..waiting import attempts
from .access import BmcError, LostReply
from .system import RESET, Host


def reset_types(host: Host) -> list[str] | None:
    """What the BMC advertises, or None if it does not say."""
    action = jmespath.search(RESET, host.system) or {}
    return action.get("ResetType@Redfish.AllowableValues") or jmespath.search(
        "Parameters[?Name == 'ResetType'] | [0].AllowableValues", host.session.peek(action.get("@Redfish.ActionInfo"))
    )


def _offered(host: Host, *preferred: str) -> str | None:
    allowed = reset_types(host)
    return next((kind for kind in preferred if not allowed or kind in allowed), None)


def _target(host: Host) -> str:
    target = jmespath.search(f"{RESET}.target", host.system)
    if target:
        return str(target)
    raise BmcError(f"{host.session.name} offers no power control for {host.uri}")


def _await(host: Host, state: str, timeout_seconds: float, note: str = "") -> None:
    if not any(host.refresh().get("PowerState") == state for _ in attempts(timeout_seconds)):
        raise BmcError(
            f"{host.session.name} still reports power {host.system.get('PowerState')} "
            f"{timeout_seconds:g} s after it was asked for {state}{note}"
        )


def switch(host: Host, state: str, timeout_seconds: float, graceful: bool = False) -> None:
    """Bring the host to On or Off."""
    if host.system.get("PowerState") == state:
        return None
    preferred = ("On", "ForceOn") if state == "On" else ("GracefulShutdown",) if graceful else ("ForceOff",)
    target = _target(host)
    kind = _offered(host, *preferred)
    if kind is None:
        raise BmcError(f"{host.session.name} does not offer {preferred[0]}, only {', '.join(reset_types(host) or [])}")
    if state == "On" and host.system.get("PowerState") == "PoweringOn":
        return _await(host, state, timeout_seconds)
    try:
        # iDRAC10 answers 409 to On for a while after an Off; others answer 400 or 409 if the state already matches.
        for _ in attempts(timeout_seconds):
            reply = host.session.request("POST", target, {"ResetType": kind})
            if not reply.ok and host.refresh().get("PowerState") == state:
                return None
            if reply.status != 409:
                break
        host.session.finish(reply, f"carry out {kind}", timeout_seconds)
    except LostReply as lost:
        return _await(host, state, timeout_seconds, f"; {lost}")
    return _await(host, state, timeout_seconds)


def reboot(host: Host, timeout_seconds: float, graceful: bool = False) -> None:
    kind = _offered(host, "GracefulRestart") if graceful else _offered(host, "ForceRestart", "PowerCycle")
    if host.system.get("PowerState") != "On" or kind is None:
        if host.system.get("PowerState") != "PoweringOn":
            switch(host, "Off", timeout_seconds, graceful)
        return switch(host, "On", timeout_seconds)
    try:
        reply = host.session.request("POST", _target(host), {"ResetType": kind})
    except LostReply as lost:
        raise BmcError(f"{lost}. The host may have restarted, so {kind} was not sent again") from None
    host.session.finish(reply, f"carry out {kind}", timeout_seconds)
    return _await(host, "On", timeout_seconds)
