"""SSH that trusts one host key and no other."""

import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from . import commands
from .errors import MetalError

_CONNECT_SECONDS = 10
_SSH_FAILED = 255


def pinned_options(known_hosts: Path, host_public_key: str) -> list[str]:
    """Write the file, in a private directory, and return ssh's options."""
    known_hosts.write_text(f"node {host_public_key}\n")
    settings = [
        "StrictHostKeyChecking=yes",
        "HostKeyAlias=node",
        f'UserKnownHostsFile="{str(known_hosts).replace("%", "%%")}"',
        "GlobalKnownHostsFile=/dev/null",
        "UpdateHostKeys=no",
        "IdentitiesOnly=yes",
        "ForwardAgent=no",
        "KexAlgorithms=curve25519-sha256",
        "ServerAliveInterval=15",
        "ServerAliveCountMax=8",
    ]
    return [f"-o{setting}" for setting in settings]


def _what_failed(error: MetalError) -> str:
    """Leave out ssh's own words, which have the host's address in them."""
    if not isinstance(error, commands.CommandFailed):
        return "did not answer in time"
    if error.status != _SSH_FAILED:
        return f"says: {error.words}"
    if "Host key verification failed" in error.words:
        return "shows another host key than the pinned one"
    return "refuses our login" if "Permission denied (" in error.words else "cannot be reached"


@dataclass(frozen=True)
class PinnedLogin:
    host: str
    port: int
    username: str
    private_key: str = field(repr=False)
    host_key: str

    def run(self, command: str, stdin: str, timeout_seconds: float) -> str:
        """Return the command's output. An error's text is the rest of a sentence that starts with the host."""
        in_memory = Path("/dev/shm")
        with tempfile.TemporaryDirectory(dir=in_memory if in_memory.is_dir() else None) as directory:
            key_file = Path(directory, "key")
            key_file.touch(mode=0o600)
            key_file.write_text("\n".join(self.private_key.strip().splitlines()) + "\n")
            options = pinned_options(Path(directory, "known_hosts"), self.host_key)
            options += ["-oBatchMode=yes", "-oLogLevel=ERROR", f"-oConnectTimeout={_CONNECT_SECONDS}"]
            login = ["-i", str(key_file), "-p", str(self.port), "-l", self.username, "--", self.host]
            try:
                return commands.run("ssh", *options, *login, command, stdin=stdin, timeout_seconds=timeout_seconds)
            except MetalError as error:
                raise MetalError(_what_failed(error)) from None
