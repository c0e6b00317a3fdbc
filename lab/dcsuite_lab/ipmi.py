"""An IPMI BMC on loopback: pyghmi's simulator, wired to a lab machine."""

import functools
import threading
import uuid
from typing import Any

from pyghmi.ipmi.bmc import Bmc
from pyghmi.ipmi.command import boot_devices

from .hardware import Chassis, Spec
from .ipmi_sel import SystemEventLog
from .readings import INLET_CELSIUS, watts_drawn
from .redfish.service import Service
from .serial_port import SerialPort

_BOOT_FLAGS = 5
_LASTING = 0x40
_APPLICATION = 0x06
_GET_USER_ACCESS = 0x44
_GET_USER_NAME = 0x46
_SET_USER_PASSWORD = 0x47
_GET_POWER_READING = (0x2C, 0x02)
_GET_TEMPERATURES = (0x2C, 0x10)
_DCMI = 0xDC
_MEASURING = 0x40
_USER_SLOTS = 4
_OWN_SLOT = 2  # the first has no name
_INVALID_DATA = 0xCC
_SOL_PACKET_BYTES = 200


@functools.cache
def _listen() -> None:
    """pyghmi serves all simulators of a process from one loop, which has no end."""
    threading.Thread(target=Bmc.listen, args=(0.1,), daemon=True).start()


class IpmiBmc(Bmc):
    def __init__(self, chassis: Chassis, spec: Spec, username: str, password: str) -> None:
        super().__init__({username: password}, port=0, address="127.0.0.1")
        self.username = username
        self.serial: SerialPort | None = None
        self.chassis = chassis
        self.spec = spec
        self.port = self.serversocket.getsockname()[1]
        self.address = f"ipmi://127.0.0.1:{self.port}"
        self.boot_device = "default"
        self.boot_flags = 0
        self.boots: list[str] = []
        self.sel = SystemEventLog()
        _listen()

    @property
    def password(self) -> str:
        return str(self.authdata.get(self.username))

    def handle_raw_request(self, request: dict[str, Any], session: Any) -> None:
        command = request["command"] if request["netfn"] == _APPLICATION else None
        data = bytes(request["data"])
        if command == _GET_USER_ACCESS:
            session.send_ipmi_response(data=[_USER_SLOTS, 1, 1, 0x34])
        elif command == _GET_USER_NAME:
            name = self.username.encode() if data[0] == _OWN_SLOT else b""
            session.send_ipmi_response(data=list(name.ljust(16, b"\0")))
        elif command == _SET_USER_PASSWORD:
            self._set_password(data, session)
        elif (request["netfn"], request["command"]) == _GET_POWER_READING:
            watts = watts_drawn(self.chassis).to_bytes(2, "little")  # now, and as the least, the most and the mean
            session.send_ipmi_response(data=[_DCMI, *watts * 4, *bytes(8), _MEASURING])
        elif (request["netfn"], request["command"]) == _GET_TEMPERATURES:
            session.send_ipmi_response(data=[_DCMI, 1, 1, INLET_CELSIUS, 1])
        elif not self.sel.answer(request, session):
            super().handle_raw_request(request, session)

    def _set_password(self, data: bytes, session: Any) -> None:
        user, _, *padded = data
        if user & 0x3F != _OWN_SLOT or len(padded) != (20 if user & 0x80 else 16):
            session.send_ipmi_response(code=_INVALID_DATA)
            return
        self.authdata[self.username] = bytes(padded).rstrip(b"\0").decode()
        session.send_ipmi_response()

    def attach(self, serial: SerialPort) -> None:
        """Offer the port over serial-over-LAN, to one viewer at a time."""
        self.serial = serial
        self.iohandler = self._hear

    def _hear(self, typed: bytes | dict[str, str]) -> None:
        if self.serial and isinstance(typed, bytes):  # pyghmi tells of a lost viewer in the same way
            self.serial.typed += typed

    def is_active(self) -> bool:
        return True

    def activate_payload(self, request: dict[str, Any], session: Any) -> None:
        was_active = self.activated
        super().activate_payload(request, session)
        if self.activated and not was_active:
            threading.Thread(target=self._send_the_console, args=(self.sol,), daemon=True).start()

    def _send_the_console(self, viewer: Any) -> None:
        """A viewer that has vanished keeps its place, as on real BMCs, until somebody deactivates it."""
        assert self.serial
        for printed in self.serial.follow(lambda: viewer.activated and not viewer.broken):
            for start in range(0, len(printed), _SOL_PACKET_BYTES):
                viewer.send_data(printed[start : start + _SOL_PACKET_BYTES])

    def get_system_guid(self) -> uuid.UUID:
        return uuid.UUID(self.spec.uuid)

    def get_power_state(self) -> int:
        return int(self.chassis.is_on)

    def power_on(self) -> None:
        if not self.chassis.is_on:
            self.chassis.power_on({"network": "Pxe", "optical": "Cd"}.get(self.boot_device))
            self.boots.append(self.boot_device)
            self.boot_device = "default"

    def power_off(self) -> None:
        self.chassis.power_off()

    def power_shutdown(self) -> None:
        self.chassis.shut_down()

    def set_system_boot_options(self, request: dict[str, Any], session: Any) -> None:
        if request["data"][0] == _BOOT_FLAGS:
            self.boot_flags = request["data"][1] & ~_LASTING  # it knows only the next boot
        super().set_system_boot_options(request, session)

    def get_system_boot_options(self, request: dict[str, Any], session: Any) -> None:
        """Answer with the flags that were set, as a BMC does. pyghmi would always name a legacy boot."""
        device = boot_devices[self.boot_device]
        session.send_ipmi_response(data=[1, _BOOT_FLAGS, self.boot_flags, device, 0, 0, 0])

    def set_boot_device(self, device: str) -> None:
        self.boot_device = device


class _RedfishLogins:
    """Gives pyghmi the password that the Redfish service has now."""

    def __init__(self, service: Service) -> None:
        self._service = service

    def get(self, username: str) -> str | None:
        return self._service.password if username == self._service.username else None


def add_serial_over_lan(service: Service, spec: Spec, serial: SerialPort) -> IpmiBmc:
    """Give a Redfish BMC an IPMI side that shows the console, and announce it."""
    bmc = IpmiBmc(service.chassis, spec, service.username, service.password)
    bmc.authdata = _RedfishLogins(service)
    bmc.attach(serial)
    service.system["SerialConsole"] = {"IPMI": {"ServiceEnabled": True, "Port": bmc.port}, "MaxConcurrentSessions": 1}
    return bmc
