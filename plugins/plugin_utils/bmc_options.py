"""How a BMC is named in options and variables, and the guards that come before any command to it."""

from collections.abc import Callable
from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.utils.display import Display

from ..module_utils.bmc.access import Access
from ..module_utils.bmc.connection import Bmc
from ..module_utils.errors import MetalError
from .hosts.failure import HostFailure
from .reports import Cause

CONNECTION_OPTIONS: dict[str, dict[str, Any]] = {
    "address": {"required": True},
    "username": {"required": True},
    "password": {"required": True, "no_log": True},
    "validate_certs": {"type": "bool", "default": True},
    "ca_path": {"type": "path"},
    "fingerprint": {},
    "system_id": {},
    "ciphers": {},
}
_VALIDATOR = ArgumentSpecValidator(CONNECTION_OPTIONS)


def access_from(look_up: Callable[[str], Any]) -> Access:
    """Ask `look_up` for each connection option, and validate the answers."""
    given = {option: look_up(option) for option in CONNECTION_OPTIONS}
    checked = _VALIDATOR.validate({option: value for option, value in given.items() if value not in ("", None)})
    if checked.error_messages:
        raise MetalError(f"the settings of its BMC do not do: {checked.error_messages[0]}")
    return Access(**checked.validated_parameters)


def warn_if_unverified(*accesses: Access) -> None:
    for access in accesses:
        if access.address.lower().startswith("http:") or not (access.validate_certs or access.fingerprint):
            Display().warning("A BMC is used without verified TLS, so its password could be read on the way.")


def require_serial(bmc: Bmc, expected: object) -> None:
    """Refuse a BMC that belongs to another machine, which a mistyped address would otherwise power off or erase."""
    if not expected:
        return
    reported = bmc.identity()["serial"]
    if reported and reported.lower() != str(expected).lower():
        text = f"its BMC reports the serial {reported}, not {expected}. Correct the BMC's address, or the serial"
        raise HostFailure(Cause.WRONG_MACHINE, text)
