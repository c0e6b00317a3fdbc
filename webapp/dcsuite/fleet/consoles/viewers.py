"""Read-only connections to a console. Each yields what arrives, and nothing at least every half second."""

import logging
import os
import pty
import select
import socket
import subprocess
import tempfile
from collections.abc import Callable, Generator
from contextlib import closing, suppress

import paramiko

from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.access import Access, BmcError, LoginRefused
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.serial_console import ConsoleWay
from ansible_collections.dcsuite.metal.plugins.module_utils.commands import run

Chunks = Generator[bytes, None, None]
_TICK_SECONDS = 0.5
_CONNECT_SECONDS = 30
_KEEP_ALIVE_SECONDS = 30
_CHUNK_BYTES = 16 * 1024
_SOL_BANNER = b"[SOL Session operational."

logging.getLogger("paramiko").setLevel(logging.CRITICAL)  # it would log a traceback for each BMC that hangs up


class WrongHostKey(BmcError):
    """Trying again cannot help."""


def _ipmitool(way: ConsoleWay, access: Access) -> list[str]:
    """-E takes the password from the environment."""
    command = ["ipmitool", "-I", "lanplus", "-H", way.host, "-p", str(way.port), "-U", access.username, "-E"]
    is_a_suite = access.ciphers and access.address.startswith("ipmi:")  # else they are for TLS
    return [*command, "-C", str(access.ciphers)] if is_a_suite else command


def _read_terminal(terminal: int) -> Chunks:
    """Yield from the end of ipmitool's own first line on, until ipmitool ends."""
    before: bytes | None = b""
    with suppress(OSError), select.epoll() as waiting:
        waiting.register(terminal, select.EPOLLIN)
        while True:
            more = os.read(terminal, _CHUNK_BYTES) if waiting.poll(_TICK_SECONDS) else b""
            if before is None:
                yield more
                continue
            before += more
            _, found, more = before.partition(_SOL_BANNER)[2].partition(b"\n")
            if found:
                before = None
                yield more or b"\n"
            else:
                yield b""


def view_by_ipmi(way: ConsoleWay, access: Access, may_take_over: bool) -> Chunks:
    """Most BMCs allow one viewer. One that we lost in a crash keeps its place until it is deactivated."""
    environment = {"IPMITOOL_PASSWORD": access.password}
    if may_take_over:
        run(*_ipmitool(way, access), "sol", "deactivate", environment=environment, ok=(0, 1), timeout_seconds=60)
    terminal, its_end = pty.openpty()
    with tempfile.TemporaryFile() as errors:
        try:
            process = subprocess.Popen(
                [*_ipmitool(way, access), "sol", "activate"],
                stdin=its_end,
                stdout=its_end,
                stderr=errors,
                env=os.environ | environment,
                start_new_session=True,
            )
        except OSError:
            os.close(terminal)
            raise
        finally:
            os.close(its_end)
        try:
            yield from _read_terminal(terminal)
        finally:
            os.close(terminal)  # ipmitool then gives its place up and logs out, also if this process is killed
            try:
                process.wait(_CONNECT_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
        errors.seek(0)
        said = " ".join(errors.read(2000).decode(errors="replace").split())
    if "Unable to establish" in said:  # ipmitool says the same of a wrong password, which must not be repeated
        raise LoginRefused(f"ipmitool could not log in to its BMC's port {way.port}. Is IPMI on for this account?")
    raise BmcError(f"ipmitool ended: {said or 'the BMC closed the console'}")


def _log_in(transport: paramiko.Transport, access: Access, check_host_key: Callable[[str], None]) -> None:
    transport.start_client(timeout=_CONNECT_SECONDS)
    check_host_key(transport.get_remote_server_key().fingerprint)
    try:
        transport.auth_password(access.username, access.password)
    except (paramiko.SSHException, OSError, EOFError):  # a BMC that hangs up instead has counted it too
        raise LoginRefused(f"its BMC's SSH refused the user {access.username!r}") from None
    transport.set_keepalive(_KEEP_ALIVE_SECONDS)


def _read_channel(channel: paramiko.Channel) -> Chunks:
    channel.settimeout(_TICK_SECONDS)
    while True:
        try:
            more = channel.recv(_CHUNK_BYTES)
        except TimeoutError:
            yield b""
            continue
        if not more:
            return
        yield more


def _await_the_prompt(channel: paramiko.Channel) -> None:
    """A BMC's shell drops what is typed before its prompt, which ends what it prints at first."""
    channel.settimeout(_CONNECT_SECONDS)
    channel.recv(_CHUNK_BYTES)
    for _, more in zip(range(100), _read_channel(channel), strict=False):
        if not more:
            return


def view_by_ssh(way: ConsoleWay, access: Access, check_host_key: Callable[[str], None]) -> Chunks:
    try:
        link = socket.create_connection((way.host, way.port), _CONNECT_SECONDS)
        with link, closing(paramiko.Transport(link)) as transport:
            _log_in(transport, access, check_host_key)
            channel = transport.open_session(timeout=_CONNECT_SECONDS)
            channel.get_pty(width=200)
            channel.invoke_shell()
            if way.command:
                _await_the_prompt(channel)
                channel.sendall(f"{way.command}\r".encode())
            yield b"\n"
            yield from _read_channel(channel)
    except (OSError, EOFError, paramiko.SSHException) as error:
        raise BmcError(f"its BMC's SSH on port {way.port} failed ({error})") from None
    raise BmcError("its BMC's SSH closed the console")
