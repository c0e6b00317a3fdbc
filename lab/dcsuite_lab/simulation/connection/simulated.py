"""Takes the place of SSH. It sends a module's name and parameters, or a raw command, to a simulated node."""

DOCUMENTATION = r"""
name: simulated
short_description: Reach the lab's simulated nodes
description: Like SSH, it names the host key that it expects and the key that it logs in with.
author: [DC Suite maintainers]
extends_documentation_fragment: [connection_pipelining]
options:
  port: {description: On loopback., type: int, vars: [{name: ansible_port}]}
  private_key_file: {description: The login key., vars: [{name: ansible_ssh_private_key_file}]}
  ssh_args: {description: Where the known hosts are., vars: [{name: ansible_ssh_args}]}
  timeout: {description: Unused., type: int}
"""

import ast
import json
import re
import socket
from pathlib import Path
from typing import Any, NoReturn

from ansible.errors import AnsibleConnectionFailure
from ansible.plugins.connection import ConnectionBase

from ansible_collections.dcsuite.metal.plugins.module_utils.keys import public_half


class Connection(ConnectionBase):
    transport = "simulated"
    has_pipelining = True

    def _connect(self) -> "Connection":
        return self

    def exec_command(self, cmd: str, in_data: bytes | None = None, sudoable: bool = True) -> tuple[int, bytes, bytes]:
        (known_hosts,) = re.findall(r'UserKnownHostsFile="(.*?)"', self.get_option("ssh_args"))
        request: dict[str, Any] = {
            "host_key": Path(known_hosts).read_text().removeprefix("node ").strip(),
            "login_key": public_half(Path(self.get_option("private_key_file")).read_text()),
            "command": cmd,
        }
        for name, literal in re.findall(rb"(?m)^(module_fqn|params)=(.*),$", in_data or b""):
            request[name.decode()] = ast.literal_eval(literal.decode())
        try:
            with (
                socket.create_connection(("127.0.0.1", self.get_option("port"))) as link,
                link.makefile("rw") as stream,
            ):
                if not stream.readline():
                    raise ConnectionRefusedError("Connection refused")
                print(json.dumps(request), file=stream, flush=True)
                status, output = json.loads(stream.readline())
        except (OSError, ValueError) as error:
            raise AnsibleConnectionFailure(f"Failed to connect to the host: {error}") from None
        if status == 255:
            raise AnsibleConnectionFailure(output)
        return status, output.encode(), b""

    def put_file(self, in_path: str, out_path: str) -> NoReturn:
        raise AnsibleConnectionFailure("a simulated node takes no files")

    fetch_file = put_file

    def close(self) -> None:
        pass
