"""A provisioning network with a real dnsmasq, in a network namespace that has no way out. It needs root."""

import ctypes
import os
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from ansible_collections.dcsuite.metal.plugins.module_utils.commands import run
from ansible_collections.dcsuite.metal.plugins.module_utils.waiting import attempts

from . import processes
from .virtual_machine import VirtualMachine

HOST = "10.77.0.1"
_CLONE_NEWNET = 0x40000000


def ip(*commands: str) -> None:
    run("ip", "-batch", "-", stdin="".join(f"{command}\n" for command in commands))


def enter_new_namespace() -> None:
    """The calling thread, and all that it starts later, get a network of their own with only loopback in it."""
    if ctypes.CDLL(None, use_errno=True).unshare(_CLONE_NEWNET):
        raise OSError(f"no network namespace can be made: {os.strerror(ctypes.get_errno())}")
    ip("link set lo up")


class Segment(ExitStack):
    """Enter it before any other part of the lab. The calling thread, and all that it starts later, stay inside."""

    def __init__(self, directory: Path) -> None:
        super().__init__()
        self.log = directory / "dnsmasq.log"

    def __enter__(self) -> Self:
        enter_new_namespace()
        ip("link add name segment up type bridge", f"address add {HOST}/24 dev segment")
        return self

    def attach(self, vm: VirtualMachine) -> str:
        """Return the machine's address."""
        tap = vm.taps[0] = f"tap{vm.spec.number}"
        ip(f"tuntap add dev {tap} mode tap", f"link set {tap} up master segment")
        return f"10.77.0.{10 + vm.spec.number}/24"

    def serve(self, configuration: str) -> None:
        """Start dnsmasq, in place of the one before."""
        self.close()
        path = self.log.with_suffix(".conf")
        path.write_text(configuration)
        self.log.write_text("")
        command = ["/usr/sbin/dnsmasq", "--no-daemon", f"--conf-file={path}", "--leasefile-ro", "--log-dhcp"]
        self.callback(processes.stop, processes.start(command, self.log))
        if not any("TFTP root" in self.log.read_text() for _ in attempts(30)):
            raise OSError(f"dnsmasq did not start: {self.log.read_text()}")
