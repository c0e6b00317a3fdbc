"""An IPMI BMC on loopback: pyghmi's simulator, wired to a lab machine."""

import functools
import threading
import uuid

from pyghmi.ipmi.bmc import Bmc

from .hardware import Chassis, Spec


@functools.cache
def _listen() -> None:
    """pyghmi serves all simulators of a process from one loop, which has no end."""
    threading.Thread(target=Bmc.listen, args=(0.1,), daemon=True).start()


class IpmiBmc(Bmc):
    def __init__(self, chassis: Chassis, spec: Spec, username: str, password: str) -> None:
        super().__init__({username: password}, port=0, address="127.0.0.1")
        self.chassis = chassis
        self.spec = spec
        self.port = self.serversocket.getsockname()[1]
        self.address = f"ipmi://127.0.0.1:{self.port}"
        self.boot_device = "default"
        self.boots: list[str] = []
        _listen()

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

    def get_boot_device(self) -> str:
        return self.boot_device

    def set_boot_device(self, device: str) -> None:
        self.boot_device = device
