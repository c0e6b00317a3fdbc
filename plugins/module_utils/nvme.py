"""An NVMe disk's own commands, through nvme-cli."""

import json
from typing import Any, TypedDict

from .commands import run
from .errors import MetalError
from .waiting import UNTIL_THE_TASK_ENDS_SECONDS, attempts

# The specification's numbers for the actions of Sanitize, and for the erase settings of Format.
SANITIZE_BLOCK = 2
SANITIZE_CRYPTO = 4
NO_ERASE = 0
USER_DATA_ERASE = 1
CRYPTO_ERASE = 2

# How the status in the sanitize log begins. The second success is one that deallocated nothing.
_SUCCEEDED = ("(1)", "(4)")
_IN_PROGRESS = "(2)"
_FORMAT_TIMEOUT_MILLISECONDS = 24 * 3600 * 1000


class LbaFormat(TypedDict):
    """All that a Format command sets. The index picks the sizes of a sector and its metadata from the disk's list."""

    index: int
    extended_metadata: bool
    protection_type: int
    protection_first: bool


def _ask(command: str, path: str) -> dict[str, Any]:
    output = run("nvme", command, path, "--output-format=json")
    try:
        return dict(json.loads(output))
    except ValueError:
        raise MetalError(f"nvme {command} printed no JSON: {' '.join(output.split())[:200]}") from None


def identify_controller(path: str) -> dict[str, Any]:
    return _ask("id-ctrl", path)


def current_format(path: str) -> LbaFormat:
    namespace = _ask("id-ns", path)
    formatted = namespace["flbas"]
    protection = namespace["dps"]
    low_bits = formatted & 0x0F
    high_bits = (formatted & 0x60) >> 1
    return LbaFormat(
        index=high_bits | low_bits,
        extended_metadata=bool(formatted & 0x10),
        protection_type=protection & 0x07,
        protection_first=bool(protection & 0x08),
    )


def plain_format(path: str, sector_bytes: int) -> LbaFormat:
    """Return the disk's first format with sectors of that size and no metadata."""
    for index, offered in enumerate(_ask("id-ns", path)["lbafs"]):
        if 1 << offered["ds"] == sector_bytes and not offered["ms"]:
            return LbaFormat(index=index, extended_metadata=False, protection_type=0, protection_first=False)
    raise MetalError(f"it offers no format with sectors of {sector_bytes} bytes")


def format_as(path: str, wanted: LbaFormat, erase_setting: int) -> None:
    """Name the whole format: nvme-cli would turn protection off, and pick format 0 where namespaces share one."""
    run(
        "nvme",
        "format",
        path,
        f"--lbaf={wanted['index']}",
        f"--ms={int(wanted['extended_metadata'])}",
        f"--pi={wanted['protection_type']}",
        f"--pil={int(wanted['protection_first'])}",
        f"--ses={erase_setting}",
        "--force",
        f"--timeout={_FORMAT_TIMEOUT_MILLISECONDS}",
        timeout_seconds=UNTIL_THE_TASK_ENDS_SECONDS,
    )


def erase_by_format(path: str, erase_setting: int) -> None:
    format_as(path, current_format(path), erase_setting)


def await_sanitize(path: str) -> str:
    """Wait while a sanitize runs, and return the status of the latest one."""
    for _ in attempts(UNTIL_THE_TASK_ENDS_SECONDS):
        (log,) = _ask("sanitize-log", path).values()  # its one key is the device's name
        status: str = log["sstat"]["status"]
        if not status.startswith(_IN_PROGRESS):
            break
    return status


def sanitize(path: str, action: int) -> None:
    run("nvme", "sanitize", path, f"--sanact={action}")
    status = await_sanitize(path)
    if not status.startswith(_SUCCEEDED):
        raise MetalError(f"the sanitize log says: {status}")
