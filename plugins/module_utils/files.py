"""Writing a file on a node so that a reader, or a power cut, finds either the old one or the new one."""

import os
import tempfile
from pathlib import Path


def write_atomically(path: Path, text: str, mode: int = 0o644, user_id: int = -1) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".", delete=False) as new:
        new.write(text.encode())
        new.flush()
        os.fchown(new.fileno(), user_id, -1)
        os.fchmod(new.fileno(), mode)
        os.fsync(new.fileno())
    os.replace(new.name, path)
