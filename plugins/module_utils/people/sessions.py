"""Ending what a person has running on a node."""

import os
import re
import signal
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from .accounts import Person, subordinate_ids

_ROUNDS = 20  # since a process may fork while the others are ended


def _processes() -> Iterator[tuple[int, int, str]]:
    """Yield each live process's id, real uid and name."""
    for status in Path("/proc").glob("[0-9]*/status"):
        with suppress(OSError):
            fields = dict(re.findall(r"(?m)^(Name|State|Uid):\t(\S*)", status.read_text(errors="replace")))
            if fields["State"] != "Z":
                yield int(status.parent.name), int(fields["Uid"]), fields["Name"]


def _kill(is_meant: Callable[[int, str], bool]) -> None:
    for _ in range(_ROUNDS):
        meant = [pid for pid, uid, name in _processes() if is_meant(uid, name)]
        if not meant:
            return
        for pid in meant:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)


def end_connections(person: Person) -> None:
    """sshd does not say which key a connection has used, so all of the person's end. Their jobs go on."""
    _kill(lambda uid, name: uid == person.uid and name.startswith("sshd"))


def end_everything(person: Person) -> None:
    """Any process of theirs could be a way back in."""
    in_containers = subordinate_ids(person.uid)
    _kill(lambda uid, _: uid == person.uid or uid in in_containers)
