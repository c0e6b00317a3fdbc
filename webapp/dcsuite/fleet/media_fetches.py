"""How much of its boot medium a machine has fetched. The note lies beside the medium, and is withdrawn with it."""

from contextlib import suppress
from pathlib import Path

from .standing import media_dir_of

NOTE = ".fetched"
_MAX_NOTE_BYTES = 1 << 20  # a BMC reads a medium in thousands of ranges


def note_fetch(machine_dir: Path, size_bytes: int) -> None:
    """A medium that has just been withdrawn, or a full disk, must not fail the download."""
    with suppress(OSError), (machine_dir / NOTE).open("ab", buffering=0) as note:
        if note.tell() < _MAX_NOTE_BYTES:
            note.write(b"%d\n" % size_bytes)


def bytes_fetched(machine_id: str) -> int:
    try:
        return sum(map(int, (media_dir_of(machine_id) / NOTE).read_bytes().split()))
    except FileNotFoundError:
        return 0
