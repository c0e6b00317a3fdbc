"""What a BMC takes as a password, and which of several it has."""

import hashlib
import string
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

from .access import Access, BmcError, LoginRefused, PasswordChangeRequired, origin
from .ipmi import Ipmi
from .session import ROOT, Session, link

IPMI_LONGEST = 20  # bytes
_USUAL_LENGTH = 16  # what IPMI 1.5 holds, and within every vendor's limits
_CLASSES = (string.ascii_uppercase, string.ascii_lowercase, string.digits, "-_+.")


class PasswordRejected(BmcError):
    """The new password does not do, and the account still has its old one."""


@dataclass(frozen=True)
class Limits:
    shortest: int = 1
    longest: int = 256

    def require(self, password: str, bmc_name: str) -> None:
        """Refuse before sending, since some BMCs cut a long password short and say nothing."""
        if not self.shortest <= len(password.encode()) <= self.longest:
            raise PasswordRejected(f"{bmc_name} takes passwords of {self.shortest} to {self.longest} characters")


def _suits_every_vendor(password: str) -> bool:
    """Vendors want each class of character and a letter first. Lenovo refuses repeats, and runs such as abc."""
    has_every_class = all(set(password) & set(characters) for characters in _CLASSES)
    has_a_run = any(abs(ord(one) - ord(other)) <= 1 for one, other in pairwise(password.lower()))
    return has_every_class and password[0].isalpha() and not has_a_run


def derive(seed: bytes, limits: Limits) -> str:
    """Return the password for a secret seed. It is always the same one."""
    alphabet = "".join(_CLASSES)
    length = max(min(_USUAL_LENGTH, limits.longest), limits.shortest, len(_CLASSES))
    while True:
        seed = hashlib.sha256(seed).digest()
        password = "".join(alphabet[byte % len(alphabet)] for byte in hashlib.shake_256(seed).digest(length))
        if _suits_every_vendor(password):
            return password


def log_in_once(access: Access, seconds: float) -> None:
    """Log in and out. A wrong password costs the account one refused login."""
    if origin(access.address).startswith("ipmi:"):
        Ipmi(access, seconds, seconds).status()
        return
    with Session(access, seconds, seconds) as session:
        session.request("GET", link(session.root, "Systems") or ROOT)  # without sessions, only a request tells


def find_working(access: Access, candidates: Sequence[str], seconds: float) -> str | None:
    """Return the first of the passwords that the BMC knows, or None if it refuses all. Put the likeliest first."""
    for password in dict.fromkeys(candidates):
        with suppress(LoginRefused):
            with suppress(PasswordChangeRequired):
                log_in_once(replace(access, password=password), seconds)
            return password
    return None
