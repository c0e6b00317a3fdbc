"""A SATA disk's own commands, through hdparm."""

import re
from contextlib import suppress
from typing import NamedTuple

from .commands import capture
from .errors import MetalError
from .waiting import UNTIL_THE_TASK_ENDS_SECONDS, attempts

PASSWORD = "dcsuite"  # set only for the length of a security erase, which removes it

# hdparm 9.65 cannot read sense data in the fixed format, in which Linux and many HBAs report a refused command.
# It prints the bytes and exits with 0. The third byte ends in the sense key, and keys above 1 are errors.
_UNREAD_REFUSAL = re.compile(r"bad/missing sense data, sb\[\]: +([7f]0 00 .[2-9a-f]( ..){0,11})")


class Security(NamedTuple):
    supported: bool
    has_password: bool
    frozen: bool
    has_enhanced_erase: bool


def _hdparm(*arguments: str, timeout_seconds: float = 300) -> str:
    output = capture(["hdparm", *arguments], timeout_seconds)
    if output.status:
        raise MetalError(output.problem)
    refusal = _UNREAD_REFUSAL.search(output.text)
    if refusal:
        raise MetalError(f"the disk refused hdparm {' '.join(arguments)} with the sense data {refusal[1]}")
    return output.text


def identify(path: str) -> str:
    """Return what `hdparm -I` prints, or nothing behind a RAID controller that passes no ATA command through."""
    try:
        return _hdparm("-I", path)
    except MetalError:
        return ""


def security(identity: str) -> Security:
    """Read the section in which each state has a line, with "not" before one that does not hold."""
    lines = {" ".join(line.split()) for line in identity.partition("\nSecurity:")[2].splitlines()}
    return Security(
        supported="supported" in lines,
        has_password="enabled" in lines or "locked" in lines,
        frozen="frozen" in lines,
        has_enhanced_erase="supported: enhanced erase" in lines,
    )


def remove_our_password(path: str) -> None:
    """Unlock a disk that an unfinished erase left with our password. A disk with another one stays as it is."""
    if security(identify(path)).has_password:
        with suppress(MetalError):
            _hdparm("--user-master", "u", "--security-disable", PASSWORD, path)


def security_erase(path: str, enhanced: bool) -> None:
    option = "--security-erase-enhanced" if enhanced else "--security-erase"
    _hdparm("--user-master", "u", "--security-set-pass", PASSWORD, path)
    try:
        _hdparm("--user-master", "u", option, PASSWORD, path, timeout_seconds=UNTIL_THE_TASK_ENDS_SECONDS)
    finally:
        remove_our_password(path)  # or the disk locks at the next power-off


def await_sanitize(path: str) -> str:
    """Wait while a sanitize runs, and return the status of the latest one."""
    for _ in attempts(UNTIL_THE_TASK_ENDS_SECONDS):
        status = _hdparm("--sanitize-status", path)
        if "In Process" not in status:
            break
    return " ".join(status.split())


def sanitize(path: str, kind: str) -> None:
    _hdparm("--yes-i-know-what-i-am-doing", f"--sanitize-{kind}", path)
    status = await_sanitize(path)
    if "Completed Without Error" not in status:
        raise MetalError(f"the sanitize status says: {status}")
