"""A simulated node as its BMC and the connection plugin see it."""

import json
import re
import socket
import threading
import time
from contextlib import suppress
from typing import Any

from ansible_collections.dcsuite.metal.plugins.module_utils.keys import public_half

from ..hardware import Chassis, Spec, open_loopback
from ..ports import free_port
from ..serial_port import SerialPort
from .system import System


class SimulatedNode(Chassis):
    def __init__(self, spec: Spec, neighbours: list["SimulatedNode"], firmware_seconds: float = 0) -> None:
        self.system = System(spec)
        self.serial = SerialPort()
        self.firmware_seconds = firmware_seconds  # from power-on until the system answers
        self._neighbours = neighbours
        self.powered_on_at = 0.0
        self.first_powered_on_at = 0.0
        self.held: set[str] = set()  # modules that do not return while they are named here
        self.calls: list[str] = []
        self.port = free_port()
        self._listener = socket.create_server(("127.0.0.1", self.port))
        neighbours.append(self)
        threading.Thread(target=self._accept, daemon=True).start()

    @property
    def is_on(self) -> bool:
        return self.system.is_on

    def power_on(self, boot_target: str | None, boot_url: str | None = None) -> None:
        self.powered_on_at = time.monotonic()
        self.first_powered_on_at = self.first_powered_on_at or self.powered_on_at
        if boot_target == "BiosSetup":
            self.system.is_on = True
            return
        self.system.boot(from_cd=boot_target == "Cd")
        self.serial.repeat(self._screen())

    def _screen(self) -> bytes:
        """Return what its console keeps showing, with the escapes that firmware uses."""
        if self.system.running is None:
            return b"\x1b[2J\x1b[1;1HBdsDxe: No bootable option or device was found.\r\n"
        return f"\r\n{self.system.hostname or self.system.running} login: ".encode()

    def power_off(self) -> None:
        self.serial.repeat(b"")
        self.system.halt()

    def insert(self, url: str) -> None:
        """The keys lie in the medium uncompressed."""
        with open_loopback(url) as source:
            medium = source.read().decode("latin-1")
        (host_key,) = re.findall(r"(?s)-----BEGIN OPENSSH PRIVATE KEY-----.*?KEY-----\n", medium)
        self.system.medium_keys = public_half(host_key), re.findall(r"ssh-ed25519 \S+", medium)[0]

    def eject(self) -> None:
        self.system.medium_keys = None

    def stop(self) -> None:
        self.held.clear()
        with suppress(OSError), self._listener:
            self._listener.shutdown(socket.SHUT_RDWR)

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=self._listener.accept()[:1], daemon=True).start()

    def _serve(self, link: socket.socket) -> None:
        with suppress(OSError), link, link.makefile("rw") as stream:
            if not self.system.keys or time.monotonic() < self.powered_on_at + self.firmware_seconds:
                return
            print("SSH-2.0-simulated", file=stream, flush=True)
            line = stream.readline()
            if line:
                print(json.dumps(self._answer(json.loads(line))), file=stream, flush=True)

    def _answer(self, request: dict[str, Any]) -> tuple[int, str]:
        name = request.get("module_fqn", "raw").rsplit(".", 1)[-1]
        self.calls.append(name)
        keys_at_login = self.system.keys
        while name in self.held and self.system.keys is keys_at_login:
            time.sleep(0.05)
        system = self.system
        others = [node.system for node in self._neighbours]
        if not system.keys or system.keys is not keys_at_login:
            return 255, "Connection reset by peer"
        if system.keys[0] != request["host_key"]:
            return 255, "Host key verification failed."
        if system.keys[1] != request["login_key"]:
            return 255, "Permission denied (publickey)."
        if name == "raw":
            return system.raw(request["command"], others)
        return 0, json.dumps(system.module(name, json.loads(request["params"])["ANSIBLE_MODULE_ARGS"], others))
