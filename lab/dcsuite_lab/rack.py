"""A rack of virtual machines, each behind its BMC, on one switch. Disks and ports outlast a restart."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from .bmc_ssh import BmcSsh
from .certificates import Certificates
from .hardware import Spec
from .memory import Memory
from .redfish import trees
from .redfish.server import BmcServer
from .redfish.service import Service
from .switch import Switch
from .virtual_machine import GUEST_MEDIA_URL, GUEST_S3_URL, VirtualMachine


@dataclass
class Machine:
    vm: VirtualMachine
    bmc: BmcServer

    def registration(self) -> dict[str, Any]:
        """The body for POST /v1/machines. Even machines use DHCP and odd ones a static address."""
        spec = self.vm.spec
        service = self.bmc.service
        body = {
            "name": spec.name,
            "bmc_address": self.bmc.address,
            "bmc_username": service.username,
            "bmc_password": service.password,
            "mac": spec.mac(0),
            "ssh_host": "127.0.0.1",
            "ssh_port": self.vm.ssh_port,
        }
        if spec.nic_count > 1 and not spec.has_lacp:
            body["cluster_mac"] = spec.mac(1)
        if spec.number % 2:
            body["address"] = str(self.vm.address)
        return body


@contextmanager
def _remembering_its_last_start(service: Service, file: Path) -> Iterator[None]:
    """Keep the BMC's time of the last start while the lab is down. Another time would mean that the machine has run."""
    if file.exists():
        service.system["LastResetTime"] = file.read_text()
    try:
        yield
    finally:
        if "LastResetTime" in service.system:
            file.write_text(service.system["LastResetTime"])


class Rack(ExitStack):
    def __init__(self, directory: Path, specs: list[Spec]) -> None:
        super().__init__()
        self.directory = directory
        self._specs = specs
        self.memory = Memory(directory)
        self.certificates = Certificates(directory / "tls")
        self.media_port = self.memory.port("media")
        self.s3_port = self.memory.port("s3")
        self.machines: dict[str, Machine] = {}

    def _remember_the_password(self, name: str, service: Service) -> None:
        self.memory.change_password(name, service.password)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            sockets = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="dcs-lab-")))  # must be a short path
            switch = stack.enter_context(Switch())
            forwards = {GUEST_MEDIA_URL: self.media_port, GUEST_S3_URL: self.s3_port}
            for spec in self._specs:
                ssh_port, bmc_port = (self.memory.port(f"{spec.name} {part}") for part in ("ssh", "bmc"))
                vm = VirtualMachine(spec, self.directory / spec.name, sockets, switch, ssh_port, forwards)
                stack.callback(vm.unplug)
                vm.plug_in()
                service = Service(trees.generate(spec), vm, "admin", self.memory.password(spec.name))
                stack.enter_context(_remembering_its_last_start(service, vm.directory / "last-reset-time"))
                stack.callback(self._remember_the_password, spec.name, service)
                console = BmcSsh(service, vm.serial)
                console.keep_host_key_in(vm.directory / "bmc-host-key")
                stack.callback(console.stop)
                self.machines[spec.name] = Machine(vm, BmcServer(service, self.certificates.context, bmc_port))
                stack.callback(self.machines[spec.name].bmc.stop)
            self.push(stack.pop_all())
        return self
