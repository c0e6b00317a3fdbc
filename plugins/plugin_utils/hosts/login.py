"""Logging in as root with pinned keys, and waiting until that works."""

import hashlib
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError

from ...module_utils.ssh import pinned_options
from ...module_utils.waiting import attempts
from ..reports import Cause
from .failure import HostFailure

_CONNECT_SECONDS = 6


@dataclass(frozen=True)
class Login:
    client_key_file: str
    host_public_key: str

    def variables(self) -> dict[str, Any]:
        """Write a known_hosts file beside the client key, and return Ansible's variables for this login."""
        name = hashlib.sha256(self.host_public_key.encode()).hexdigest()[:16]
        known_hosts = Path(f"{self.client_key_file}.{name}.known_hosts")
        options = [*pinned_options(known_hosts, self.host_public_key), "-oControlMaster=auto", "-oControlPersist=60s"]
        return {
            "ansible_user": "root",
            "ansible_ssh_private_key_file": self.client_key_file,
            "ansible_ssh_args": shlex.join(options),
            # A shared connection is not checked again, so each host key gets a socket of its own.
            "ansible_control_path": f"%(directory)s/{name}",
            "ansible_ssh_host_key_checking": True,
            "ansible_ssh_timeout": 60,
            "ansible_pipelining": True,
            "ansible_python_interpreter": "/usr/bin/python3",
        }


class NoAnswer(Exception):
    """Its text is what the last attempt to log in said."""

    def as_timeout(self, system: str, timeout_seconds: int) -> HostFailure:
        text = f"{system} did not boot within {timeout_seconds} s. Look at the console. Last: {self}"
        return HostFailure(Cause.BOOT_TIMEOUT, text)


def await_answer(connection: Any, system: str, command: str, seconds: float) -> str:
    """Try a command until it succeeds, and return what it printed. `system` names what should answer."""
    usual_timeout = connection.get_option("timeout")
    said = ""
    try:
        for attempt in attempts(seconds, longest_pause=1):
            is_patient = attempt % 3 == 2  # now and then, a slow host gets enough time for its handshake
            connection.set_option("timeout", _CONNECT_SECONDS + (5 * attempt if is_patient else 0))
            try:
                status, output, errors = connection.exec_command(command, sudoable=False)
            except AnsibleError as error:
                said = str(error)
            else:
                if status == 0:
                    return str(output.decode(errors="replace")[-1000:].strip())
                said = errors.decode(errors="replace")
            if "Host key verification failed" in said:  # ssh has no other way to tell
                text = f"another system answers in place of {system}: it does not have the host key we gave"
                raise HostFailure(Cause.WRONG_MACHINE, text)
    finally:
        connection.set_option("timeout", usual_timeout)
    raise NoAnswer(" ".join(said.split())[-200:])
