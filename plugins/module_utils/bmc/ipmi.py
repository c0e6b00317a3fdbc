"""Power and boot device over IPMI 2.0, through ipmitool, for machines without Redfish.

IPMI runs over UDP, so replies get lost. ipmitool sends each packet once, and this file decides what is safe to repeat.
"""

import re
import uuid
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import urlsplit

from .. import lease
from ..commands import run
from ..errors import MetalError
from ..waiting import attempts
from .access import Access, BmcError, Json, LoginRefused, LostReply, StillBusy, Unreachable, origin
from .inventory import positive, text
from .session import BUSY_SECONDS, MAX_HANDSHAKES, MAX_LOST_REPLIES
from .settling import POWER_SECONDS, SETTING_SECONDS, send_until_taken

_DEVICES = {"network": 0x04, "disk": 0x08, "cd": 0x14}
_VALID = 0x80
_LASTING = 0x40
_UEFI = 0x20

_GET_POWER_READING = ("0x2c", "0x02", "0xdc", "0x01", "0x00", "0x00")
_GET_INLET_TEMPERATURE = ("0x2c", "0x10", "0xdc", "0x01", "0x40", "0x01", "0x00")
_MEASURING = 0x40
_BELOW_ZERO = 0x80

_WRONG_CREDENTIALS = re.compile(
    r"(?i)RAKP \d HMAC|unauthorized (name|role)|invalid (role|name length|integrity check)|insufficient privilege"
)
_NO_ROOM_FOR_A_SESSION = re.compile(r"(?i)insufficient resources|node busy|out of space")
# Completion codes. These say that nothing was done: busy, updating, starting, and not in this state.
_TRY_LATER = (0xC0, 0xD0, 0xD1, 0xD2, 0xD5)
# These leave it open: a timeout inside the BMC, and no response to be had.
_NO_ANSWER = (0xC3, 0xCE)
# The byte of a chassis status, its bit, and what that means.
_FAULTS = (
    (0, 0x02, "the power supply was overloaded"),
    (0, 0x08, "the main power supply has a fault"),
    (0, 0x10, "the power control has a fault"),
    (2, 0x08, "a fan or the cooling has a fault"),
)


class Ipmi:
    def __init__(self, access: Access, read_seconds: float = 10, busy_seconds: float = BUSY_SECONDS) -> None:
        url = urlsplit(origin(access.address))
        self.name = f"BMC {url.geturl()}"
        self._access = access
        self._busy_seconds = busy_seconds
        self._has_answered = False
        # -E takes the password from the environment. -R 1 sends each packet once.
        self._command = ["ipmitool", "-I", "lanplus", "-H", str(url.hostname), "-p", str(url.port or 623)]
        self._command += ["-U", access.username, "-E", "-R", "1", "-N", str(int(min(read_seconds, 3)))]
        self._command += ["-C", access.ciphers] if access.ciphers else []

    def _explain(self, said: str) -> BmcError:
        if _WRONG_CREDENTIALS.search(said):
            user = self._access.username
            return LoginRefused(f"{self.name} refused the user {user!r}. Check the username and password")
        if "Unable to establish" in said:
            kind = StillBusy if _NO_ROOM_FOR_A_SESSION.search(said) else Unreachable
            return kind(f"{self.name} cannot be reached, or opens no session ({said})")
        refused = re.search(r"rsp=(0x\w+)\): (.*)", said)
        if not refused:
            return LostReply(f"{self.name} did not answer ({said})")
        code = int(refused[1], 16)
        if code in _NO_ANSWER:
            return LostReply(f"{self.name} did not answer ({refused[2]})")
        return (StillBusy if code in _TRY_LATER else BmcError)(
            f"{self.name} did not carry out the command: {refused[2]}"
        )

    def _run_once(self, *words: str, stdin: str = "") -> str:
        lease.require()
        environment = {"IPMITOOL_PASSWORD": self._access.password}
        # -v tells why a session failed. With it, ipmitool 1.8.19 prints no time of day for the log. -Z means UTC.
        manner = "-Z" if words[0] == "sel" else "-v"
        try:
            printed = run(*self._command, manner, *words, stdin=stdin, environment=environment, timeout_seconds=60)
        except MetalError as error:
            if str(error).endswith("is not installed"):
                raise BmcError(f"{self.name}: {error}") from None
            raise self._explain(str(error).split(": ", 1)[-1]) from None
        self._has_answered = True
        return printed

    def _run(self, *words: str, is_repeatable: bool = True) -> str:
        """Run a command until a refusal has passed. One whose reply was lost runs again only if it is repeatable."""
        lost_replies = 0
        for attempt in attempts(self._busy_seconds):
            try:
                return self._run_once(*words)
            except StillBusy as error:
                last: BmcError = error
            except Unreachable as error:
                last = error
                if not self._has_answered and attempt + 1 >= MAX_HANDSHAKES:
                    break
            except LostReply as error:
                last = error
                lost_replies += 1
                if not is_repeatable or lost_replies == MAX_LOST_REPLIES:
                    break
        raise last

    def raw(self, *request: int, is_repeatable: bool = True) -> bytes:
        return bytes.fromhex(self._run("raw", *map(hex, request), is_repeatable=is_repeatable))

    def raw_with_a_secret(self, *request: int) -> None:
        """Send a request once, and keep its bytes off the command line and out of errors, where ipmitool puts them."""
        try:
            self._run_once("exec", "/dev/stdin", stdin=" ".join(["raw", *map(hex, request)]) + "\n")
        except LostReply:
            raise LostReply(f"{self.name} did not answer") from None

    def _read_chassis(self) -> tuple[str, list[str]]:
        """Return the power state and the faults."""
        told = self.raw(0x00, 0x01)
        return "On" if told[0] & 1 else "Off", [meaning for byte, bit, meaning in _FAULTS if told[byte] & bit]

    def status(self) -> Json:
        power, faults = self._read_chassis()
        health = "Critical" if faults else None
        return {"system_uri": None, "power_state": power, "last_reset_time": None, "health": health}

    def health_cause(self) -> str | None:
        _, faults = self._read_chassis()
        return "; ".join(faults) or None

    def optional(self, *words: str) -> str:
        """Run a command that a BMC need not know. Some refuse such a one, and some never answer it."""
        try:
            return self._run(*words)
        except (LoginRefused, Unreachable, StillBusy):
            raise
        except BmcError:
            return ""

    def meters(self) -> Json:
        """Read the power draw and the inlet's temperature through DCMI, which not every BMC has."""
        power = bytes.fromhex(self.optional("raw", *_GET_POWER_READING))
        is_measuring = len(power) >= 18 and power[17] & _MEASURING
        watts = int.from_bytes(power[1:3], "little") if is_measuring else None
        inlet = bytes.fromhex(self.optional("raw", *_GET_INLET_TEMPERATURE))
        celsius = inlet[3] if len(inlet) >= 5 and not inlet[3] & _BELOW_ZERO else None
        return {"power_watts": positive(watts), "inlet_celsius": positive(celsius)}

    def list_sel(self, most: int) -> str:
        """Return the newest entries of the system event log, a line each, or nothing if the BMC keeps none."""
        has_a_log = self.optional("raw", "0x0a", "0x40")  # which also finds wrong credentials, at the first attempt
        return self._run("sel", "list", "last", str(most)) if has_a_log else ""

    def identity(self) -> Json:
        fields = {
            key.strip(): value
            for key, _, value in (line.partition(":") for line in self.optional("fru", "print", "0").splitlines())
        }
        guid = bytes.fromhex(self.optional("raw", "0x06", "0x37"))
        return {
            "manufacturer": text(fields.get("Product Manufacturer")),
            "model": text(fields.get("Product Name")),
            "serial": text(fields.get("Product Serial")),
            "uuid": str(uuid.UUID(bytes_le=guid)) if len(guid) == 16 else None,
        }

    def describe(self, subsets: Iterable[str] = ()) -> Json:
        unknown = dict.fromkeys(("cpu_sockets", "memory_gib", "gpu_count", "gpu_model", *subsets))
        status = self.status()
        cause = self.health_cause() if status["health"] else None
        return status | self.identity() | unknown | {"macs": [], "health_cause": cause}

    def power_state(self) -> str:
        return str(self.status()["power_state"])

    def _await(self, state: str, timeout_seconds: float) -> None:
        if not any(self.power_state() == state for _ in attempts(timeout_seconds)):
            raise BmcError(f"{self.name} does not report power {state} after {timeout_seconds:g} s")

    def switch(self, state: str, timeout_seconds: float, graceful: bool = False, interrupt_flash: bool = False) -> None:
        """IPMI shows no flash, so nothing waits for one, with or without `interrupt_flash`."""

        def send(control: int) -> None:
            self.raw(0x00, 0x02, control, is_repeatable=False)

        if state == "Off" and graceful:
            with suppress(LostReply):  # the host stays on while it shuts down, so only the end tells
                send(5)
        else:
            control = int(state == "On")
            send_until_taken(lambda: send(control), lambda: self.power_state() == state, timeout_seconds, POWER_SECONDS)
        self._await(state, timeout_seconds)

    def reboot(self, timeout_seconds: float, graceful: bool = False, interrupt_flash: bool = False) -> None:
        """Off and on, since each of those can be confirmed."""
        if self.power_state() == "On":
            self.switch("Off", timeout_seconds, graceful)
        self.switch("On", timeout_seconds)

    def boot_methods(self) -> list[str]:
        return ["network"]

    def override(self, target: str | None = None) -> "BootFlags":
        return BootFlags(self)


class BootFlags:
    """Used like boot.Override."""

    def __init__(self, bmc: Ipmi) -> None:
        self._bmc = bmc
        self._read()

    def _read(self) -> None:
        flags, code = self._bmc.raw(0x00, 0x09, 5, 0, 0)[2:4]
        device = next((name for name, known in _DEVICES.items() if code & 0x3C == known and flags & _VALID), None)
        self.boot: Json = {"device": device, "once": not flags & _LASTING, "uefi": bool(flags & _UEFI)}

    def wanted(self, device: str, once: bool, target: str | None = None, url: str | None = None) -> Json:
        if target or url:
            raise BmcError(f"{self._bmc.name} speaks IPMI, which takes neither a target nor a URL")
        return {"device": device, "once": once, "uefi": True}

    def holds(self, wanted: Json) -> bool:
        return self.boot == wanted

    def apply(self, wanted: Json, timeout_seconds: float) -> None:
        self._bmc.optional("raw", "0x00", "0x08", "3", "8")  # or the BMC forgets the choice after a minute
        flags = _VALID | _UEFI | (0 if wanted["once"] else _LASTING)

        def send() -> None:
            self._bmc.raw(0x00, 0x08, 5, flags, _DEVICES[wanted["device"]], 0, 0, 0, is_repeatable=False)

        def reads_back() -> bool:
            self._read()
            return self.holds(wanted)

        send_until_taken(send, reads_back, timeout_seconds, SETTING_SECONDS)
        # A BMC whose host knows only UEFI need not keep that bit.
        if not reads_back() and self.boot | {"uefi": True} != wanted:
            raise BmcError(f"{self._bmc.name} accepted the boot device but did not apply it: it shows {self.boot}")
