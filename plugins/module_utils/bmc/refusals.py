"""Tells what a Redfish refusal means: that it will pass, that there is no such thing, or that nobody knows."""

from .access import PasswordChangeRequired
from .transport import Reply

SESSION_TABLE_FULL = "RAC0218|SessionLimitExceeded"
# Each says that nothing was carried out, under whichever status the vendor sends it. SYS518 and SWC0700 are Dell's.
_NOT_READY = "TemporarilyUnavailable|ResourceNotReady|UnableToModifyDuringSystemPOST|SYS518|SWC0700"
# The DGX H100 says this of its GPU baseboard, spelled so, for as long as the host is off.
_LASTING = f"{SESSION_TABLE_FULL}|HMCCommuicationFailed"
_FROM_A_FRONT_END = (502, 503, 504)


def says_try_later(reply: Reply) -> bool:
    """Return whether the BMC itself says that it did nothing, and that it will do it later."""
    if reply.ok or reply.mentions(_LASTING):
        return False
    names_a_time = reply.status == 503 and "retry-after" in reply.headers
    return reply.status == 429 or names_a_time or reply.mentions(_NOT_READY)


def is_no_answer(reply: Reply) -> bool:
    """Return whether the BMC's web server gave up on the service behind it, which may have gone ahead all the same."""
    return reply.status in _FROM_A_FRONT_END and not says_try_later(reply) and not reply.mentions(_LASTING)


def is_absent(reply: Reply) -> bool:
    """Return whether the BMC has no such resource, or none that its licence or our account allows."""
    return 400 <= reply.status < 500 or reply.status == 501


def is_too_soon_for_a_reset(reply: Reply) -> bool:
    """For a while after an Off, iDRAC10 answers an On with 409, and iLO with 400."""
    return reply.status == 409 or (not reply.ok and reply.mentions("InvalidOperationForSystemState|ResourceInUse"))


def asked_pause(reply: Reply) -> float:
    """Return the seconds that the BMC asks us to wait, or 0 if it names none."""
    arguments = [argument for message in reply.messages for argument in message.get("MessageArgs") or []]
    numbers = [text for text in map(str, [reply.headers.get("retry-after"), *arguments]) if text.isdecimal()]
    return float(numbers[0]) if numbers else 0


def password_change_required(bmc_name: str, username: str, reply: Reply) -> PasswordChangeRequired:
    """Return the error for a reply with that message, whose argument is the account to change."""
    error = PasswordChangeRequired(f"{bmc_name} wants the password of {username!r} changed before it is used")
    arguments = [str(argument) for message in reply.messages for argument in message.get("MessageArgs") or []]
    error.account_uri = next((argument for argument in arguments if argument.startswith("/redfish/")), None)
    return error
