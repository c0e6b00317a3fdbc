"""A BMC's SSH on loopback, which leads to the serial console: at once as on OpenBMC, or after a vendor's command."""

import socket
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import paramiko

from .ports import free_port
from .redfish import trees
from .redfish.service import Service
from .serial_port import SerialPort

_COMMANDS = {"Dell": b"connect com2", "Hpe": b"vsp", "Lenovo": b"console 1"}
_PROMPT = b"\r\nbmc-> "


class _Login(paramiko.ServerInterface):
    def __init__(self, service: Service) -> None:
        self._service = service
        self.wants_a_shell = threading.Event()

    def check_auth_password(self, username: str, password: str) -> int:
        with self._service.lock:
            is_right = self._service.accepts_login(username, password)
        return paramiko.common.AUTH_SUCCESSFUL if is_right else paramiko.common.AUTH_FAILED

    def check_channel_request(self, kind: str, chanid: int) -> int:
        return paramiko.common.OPEN_SUCCEEDED

    def check_channel_pty_request(self, *_: Any, **__: Any) -> bool:
        return True

    def check_channel_shell_request(self, channel: paramiko.Channel) -> bool:
        self.wants_a_shell.set()
        return True


class BmcSsh:
    """It shares the Redfish service's accounts, and is announced in its tree as the vendor would."""

    def __init__(self, service: Service, serial: SerialPort, vendor: str | None = None) -> None:
        self._service = service
        self._serial = serial
        self._command = _COMMANDS[vendor] if vendor else None
        self.host_key = paramiko.ECDSAKey.generate()
        self.port = free_port()
        self._listener = socket.create_server(("127.0.0.1", self.port))
        if vendor:
            service.tree[trees.MANAGER]["Oem"] = {vendor: {}}
            _network_protocols(service)["SSH"] = {"ProtocolEnabled": True, "Port": self.port}
        else:
            service.system["SerialConsole"] = {"SSH": {"ServiceEnabled": True, "Port": self.port}}
        threading.Thread(target=self._accept, daemon=True).start()

    def keep_host_key_in(self, file: Path) -> None:
        """Have the same key at the lab's next start."""
        if file.exists():
            self.host_key = paramiko.ECDSAKey.from_private_key_file(str(file))
        else:
            self.host_key.write_private_key_file(str(file))

    def stop(self) -> None:
        with suppress(OSError), self._listener:
            self._listener.shutdown(socket.SHUT_RDWR)

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=self._listener.accept()[:1], daemon=True).start()

    def _serve(self, link: socket.socket) -> None:
        with suppress(OSError, EOFError, paramiko.SSHException), paramiko.Transport(link) as transport:
            transport.add_server_key(self.host_key)
            login = _Login(self._service)
            transport.start_server(server=login)
            channel = transport.accept(30)
            if channel and login.wants_a_shell.wait(30) and self._await_the_command(channel):
                self._show_the_console(channel)

    def _await_the_command(self, channel: paramiko.Channel) -> bool:
        if self._command is None:
            return True
        channel.sendall(_PROMPT)
        typed = b""
        while more := channel.recv(256):
            typed += more
            if typed == self._command + b"\r":
                return True
            if typed.endswith(b"\r"):
                channel.sendall(b"\r\nUnknown command." + _PROMPT)
                typed = b""
        return False

    def _show_the_console(self, channel: paramiko.Channel) -> None:
        def is_watching() -> bool:
            if channel.recv_ready():
                self._serial.typed += channel.recv(256)
            return not channel.closed

        for printed in self._serial.follow(is_watching):
            channel.sendall(printed)


def _network_protocols(service: Service) -> trees.Json:
    uri = f"{trees.MANAGER}/NetworkProtocol"
    service.tree[trees.MANAGER]["NetworkProtocol"] = trees.to(uri)
    return service.tree.setdefault(uri, trees.to(uri) | {"Id": "NetworkProtocol", "Name": "Network protocols"})
