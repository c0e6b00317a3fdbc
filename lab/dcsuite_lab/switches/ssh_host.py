"""A real sshd on loopback, through which a driver reaches a switch's commands."""

import getpass
import os
import shlex
import socket
from contextlib import ExitStack
from pathlib import Path

from ansible_collections.dcsuite.metal.plugins.module_utils import keys
from ansible_collections.dcsuite.metal.plugins.module_utils.waiting import attempts

from .. import processes
from ..ports import free_port


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def serve_ssh(stack: ExitStack, directory: Path, environment: dict[str, str]) -> dict[str, str]:
    """Start it until the stack closes, and return a switch's settings that log in. Commands get this environment."""
    port = free_port()
    host_key = keys.new_ssh_key()
    login_key = keys.new_ssh_key()
    (directory / "host_key").touch(mode=0o600)
    (directory / "host_key").write_text(host_key)
    (directory / "authorized_keys").write_text(keys.public_half(login_key))
    assignments = shlex.join(f"{name}={value}" for name, value in environment.items())
    settings = {
        "ListenAddress": f"127.0.0.1:{port}",
        "HostKey": directory / "host_key",
        "AuthorizedKeysFile": directory / "authorized_keys",
        "StrictModes": "no",
        "PidFile": "none",
        "PasswordAuthentication": "no",
        "ForceCommand": f'exec env {assignments} sh -c "$SSH_ORIGINAL_COMMAND"',
        "SetEnv": f"HOME={directory}",  # so that no file of the user's own is read at each login
    }
    (directory / "sshd_config").write_text("".join(f"{name} {value}\n" for name, value in settings.items()))
    if os.getuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    log = directory / "sshd.log"
    stack.callback(
        processes.stop, processes.start(["/usr/sbin/sshd", "-De", "-f", str(directory / "sshd_config")], log)
    )
    if not any(_answers(port) for _ in attempts(60)):
        raise OSError(f"sshd did not start: {log.read_text()}")
    login = {"username": getpass.getuser(), "private_key": login_key, "host_key": keys.public_half(host_key)}
    return {"address": f"127.0.0.1:{port}"} | login
