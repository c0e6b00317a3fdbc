"""Files in the private state directory: keys, and what is known of each machine."""

import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path


def write_private(path: Path, content: str, replace: bool = True) -> None:
    """All at once, mode 0600. Without `replace`, the first of several writers wins."""
    for parent in reversed(path.parents):
        if not parent.exists():
            parent.mkdir(mode=0o700, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    if replace:
        os.replace(file.name, path)
        return
    with suppress(FileExistsError):
        os.link(file.name, path)
    os.unlink(file.name)


def stored(path: Path, make: Callable[[], str]) -> str:
    if not path.exists():
        write_private(path, make(), replace=False)
    return path.read_text()


def stored_ssh_key(path: Path) -> dict[str, str]:
    # An uploaded template loads this file on a head node, which has no `cryptography`.
    from ..module_utils import keys

    private = stored(path, keys.new_ssh_key)
    return {"file": str(path), "private": private, "public": keys.public_half(private)}
