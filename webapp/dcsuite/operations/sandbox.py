"""Confines a playbook that logs in to a tenant's nodes, with bubblewrap.

A tenant is root there, and answers Ansible as it likes. Should that ever get code to run on this host, the code finds
the system's programs, Python, the collection and the run's own directory, and no other process. It shares the network,
which it needs, so a database that trusts connections from this host without a password is not protected.
"""

import shutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ansible_collections.dcsuite.metal.plugins.module_utils import commands, errors
from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError

from ..core import site
from ..core.errors import DcsError
from . import lease, scratch

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib64")
_OF_ETC = (
    *("alternatives", "ansible", "ld.so.cache", "localtime", "os-release"),
    *("passwd", "group", "nsswitch.conf", "hosts", "resolv.conf", "services"),
    *("ssh/ssh_config", "ssh/ssh_known_hosts", "ssl/certs", "ssl/openssl.cnf"),
)
_SSH_DROP_INS = Path("/etc/ssh/ssh_config.d")
_CONFINEMENT = (
    *("--unshare-pid", "--unshare-ipc", "--die-with-parent", "--cap-drop", "ALL"),
    *("--dev", "/dev", "--tmpfs", "/tmp"),  # and no /proc, which could not be mounted inside a container
)


def _readable() -> list[Path]:
    """Python's own path may begin with the directory that the server was started in, which often has its settings."""
    collection = Path(errors.__file__).parents[2]
    paths: list[Path | str] = [
        *_SYSTEM,
        *(f"/etc/{name}" for name in _OF_ETC),
        *(sys.prefix, sys.base_prefix, *sys.path[1:]),
        *((collection / part).resolve() for part in ("plugins", "roles", "playbooks", "meta")),
        Path.home() / ".ssh",  # for a jump host
        site.settings.ansible_config_file,
        *site.settings.sandbox_paths,
        *(Path(file).parent for file in lease.environment().values()),
    ]
    return sorted({Path(path) for path in paths if path and Path(path).is_absolute() and Path(path).exists()})


def _covers(readable: list[Path]) -> list[str]:
    """Return options that hide the site's secrets wherever they lie below what can be read."""
    settings = site.settings
    private: list[Path | str | None] = [
        settings.data_dir,
        scratch.place()[0],
        site.key_file(),
        site.config_file,
        settings.tls_key_file,
    ]
    options = []
    for path in (Path(one).resolve() for one in private if one):
        for place in readable:
            if path.exists() and path.is_relative_to(place.resolve()):
                inside = str(place / path.relative_to(place.resolve()))
                options += ["--tmpfs", inside] if path.is_dir() else ["--ro-bind", "/dev/null", inside]
    return options


def _binding(option: str, paths: Sequence[Path]) -> list[str]:
    return [word for path in paths for word in (option, str(path), str(path))]


def _ssh_drop_ins(directory: Path) -> list[str]:
    """Return options that show copies. In the sandbox root's files seem to be nobody's, and SSH then refuses to run."""
    copies = directory / _SSH_DROP_INS.name
    copies.mkdir()
    for path in _SSH_DROP_INS.glob("*.conf"):
        (copies / path.name).touch(mode=0o600)
        with suppress(OSError):  # which SSH could not read either
            shutil.copyfile(path, copies / path.name)
    return ["--ro-bind", str(copies), str(_SSH_DROP_INS)]


def command(directory: Path, writable: Sequence[Path] = ()) -> list[str]:
    """Return what goes in front of a command to confine it to this directory.

    It can write only to the places that are named. Elsewhere in the directory it could leave a link, through which the
    worker would then write.
    """
    if not site.settings.sandbox:
        return []
    readable = _readable()
    options = [*_CONFINEMENT, "--dir", str(Path.home()), *_binding("--ro-bind", readable), *_covers(readable)]
    options += [*_ssh_drop_ins(directory), *_binding("--ro-bind", [directory]), *_binding("--bind", writable)]
    return ["bwrap", *options, "--chdir", str(directory), "--setenv", "TMPDIR", str(directory / "tmp"), "--"]


def require_it_works() -> None:
    """A worker that could not log in to nodes would take them all for dead, so it does not start."""
    with scratch.private_directory() as directory:
        try:
            commands.run(*command(directory), "ssh", "-G", "node")  # which only reads its settings
        except MetalError as error:
            said = error.words if isinstance(error, commands.CommandFailed) else error
            raise DcsError(
                f"playbooks cannot be confined ({said}). Install bubblewrap and allow it user namespaces, "
                "or set sandbox to false"
            ) from None
