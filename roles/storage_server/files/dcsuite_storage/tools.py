"""What the parts of the program share."""

import json
import subprocess
from pathlib import Path
from typing import Any

Json = dict[str, Any]
CONFIG_DIR = Path("/etc/dcsuite-storage")


class Refusal(Exception):
    """The control plane shows its text to people."""


def run(*argv: str | Path, stdin: str = "") -> str:
    done = subprocess.run(argv, input=stdin, capture_output=True, text=True)
    if done.returncode:
        raise Refusal(f"{argv[0]} failed: {done.stderr.strip() or done.stdout.strip()}")
    return done.stdout


def settings() -> Json:
    return dict(json.loads((CONFIG_DIR / "settings.json").read_text()))
