"""Power and boot device over IPMI 2.0, through ipmitool, for machines without Redfish."""

import re
import uuid
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import urlsplit

from .. import lease
from ..commands import run
from ..errors import MetalError
from ..waiting import attempts
from .access import Access, BmcError, Json, LoginRefused, LostReply, Unreachable, origin
from .inventory import text

_DEVICES = {"network": 0x04, "disk": 0x08, "cd": 0x14}
_VALID = 0x80
_LASTING = 0x40
_UEFI = 0x20


class Ipmi:
    def __init__(self, access: Access, read_seconds: float = 10) -> None:
        url = urlsplit(origin(access.address))
        self.name = f"BMC {url.geturl()}"
        self._access = access
        # -E takes the password from the environment. -R 1 sends each packet once.
        self._command = ["ipmitool", "-v", "-I", "lanplus", "-H", str(url.hostname), "-p", str(url.port or 623)]
        self._command += ["-U", access.username, "-E", "-R", "1", "-N", str(int(min(read_seconds, 3)))]
        self._command += ["-C", access.ciphers] if access.ciphers else []

    def _run(self, *words: str) -> str:
        lease.require()
        try:
            return run(
                *self._command, *words, environment={"IPMITOOL_PASSWORD": self._access.password}, timeout_seconds=60
            )
        except MetalError as error:
            said = str(error).split(": ", 1)[-1]
        if re.search(r"RAKP \d (HMAC|message ind)|unauthorized name|insufficient privilege", said, re.I):
            raise LoginRefused(
                f"{self.name} refused the user {self._access.username!r}. Check the username and password"
            )
        if "Unable to establish" in said:
            raise Unreachable(f"{self.name} cannot be reached, or opens no session ({said})")
        refused = re.search(r"rsp=0x\w+\): (.*)", said)
        if refused:
            raise BmcError(f"{self.name} did not carry out the command: {refused[1]}")
        raise (LostReply if "Unable to send" in said else BmcError)(f"{self.name}: {said}")

    def raw(self, *request: int) -> bytes:
        return bytes.fromhex(self._run("raw", *map(hex, request)))

    def status(self) -> Json:
        power, _, state = self.raw(0x00, 0x01)[:3]
        faulty = power & 0x1A or state & 0x08  # a fault of power, its control or cooling
        return {
            "system_uri": None,
            "power_state": "On" if power & 1 else "Off",
            "last_reset_time": None,
            "health": "Critical" if faulty else None,
        }

    def optional(self, *words: str) -> str:
        try:
            return self._run(*words)
        except (LoginRefused, Unreachable):
            raise
        except BmcError:
            return ""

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
        return self.status() | self.identity() | unknown | {"macs": []}

    def power_state(self) -> str:
        return str(self.status()["power_state"])

    def _await(self, state: str, timeout_seconds: float) -> None:
        if not any(self.power_state() == state for _ in attempts(timeout_seconds)):
            raise BmcError(f"{self.name} does not report power {state} after {timeout_seconds:g} s")

    def switch(self, state: str, timeout_seconds: float, graceful: bool = False) -> None:
        with suppress(LostReply):  # the state tells
            self.raw(0x00, 0x02, 1 if state == "On" else 5 if graceful else 0)
        self._await(state, timeout_seconds)

    def reboot(self, timeout_seconds: float, graceful: bool = False) -> None:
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
        self.boot: Json = {"device": device, "once": not flags & _LASTING}

    def wanted(self, device: str, once: bool, target: str | None = None, url: str | None = None) -> Json:
        if target or url:
            raise BmcError(f"{self._bmc.name} speaks IPMI, which takes neither a target nor a URL")
        return {"device": device, "once": once}

    def holds(self, wanted: Json) -> bool:
        return self.boot == wanted

    def apply(self, wanted: Json, timeout_seconds: float) -> None:
        self._bmc.optional("raw", "0x00", "0x08", "3", "8")  # or the BMC forgets the choice after a minute
        with suppress(LostReply):
            self._bmc.raw(
                0x00, 0x08, 5, _VALID | _UEFI | (0 if wanted["once"] else _LASTING), _DEVICES[wanted["device"]], 0, 0, 0
            )
        self._read()
        if not self.holds(wanted):
            raise BmcError(f"{self._bmc.name} accepted the boot device but did not apply it: it shows {self.boot}")
