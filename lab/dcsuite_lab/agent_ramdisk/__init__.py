"""The ramdisk with ironic-python-agent, from which Ironic cleans and deploys lab machines. A real site has its own."""

import hashlib
import subprocess
import sys
from pathlib import Path

from ..cache import CHECKOUT, made_once

VERSION = "13.0.0"
_HERE = Path(__file__).parent
_SHARED = CHECKOUT / "roles/image_build/files"
_SOURCES = [
    *(_HERE / name for name in ("build.sh", "finish.sh", "init")),
    *(_SHARED / name for name in ("fetch-boot-loader.sh", "service/set-address")),
]


def _build(directory: Path) -> None:
    subprocess.run(["bash", _HERE / "build.sh", directory, sys.executable, VERSION, *_SOURCES], check=True)


def built_agent() -> Path:
    """Return a directory with `vmlinuz`, `initrd` and `efi.img`. It is built anew when its sources change."""
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in _SOURCES)).hexdigest()
    return made_once(f"agent-{VERSION}-{digest[:12]}", _build)
