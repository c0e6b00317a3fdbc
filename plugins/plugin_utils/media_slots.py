"""Directories with unguessable names, in which a web server offers one file for one use."""

import re
import secrets
import shutil
from pathlib import Path

from ..module_utils.errors import MetalError


def make(directory: Path, link: Path | None = None) -> Path:
    """Make a slot, whose name is its token. With `link`, it offers that file."""
    target = link.resolve(strict=True) if link else None
    directory.mkdir(mode=0o711, parents=True, exist_ok=True)  # a web server can enter it, and nobody can list it
    slot = directory / secrets.token_hex(16)
    slot.mkdir(mode=0o755)
    if target:
        (slot / target.name).symlink_to(target)
    return slot


def remove(directory: Path, token: str) -> bool:
    """Return whether the slot existed."""
    if not re.fullmatch("[0-9a-f]{32}", token):
        raise MetalError(f"{token!r} is not the token of a slot")
    existed = (directory / token).exists()
    shutil.rmtree(directory / token, ignore_errors=True)
    return existed
