"""One machine's way through a list of phases, and how it pauses while its firmware boots."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from ...module_utils.bmc.connection import Bmc, connect
from .. import machine_records
from ..bmc_options import access_from, require_serial, warn_if_unverified
from ..hosts.host import Host
from ..hosts.login import NoAnswer, await_answer

Json = dict[str, Any]
_ANSWERING_SECONDS = 30  # for a login, when the control plane has seen that SSH answers


class Booting(Exception):
    """The machine is booting, and the control plane will run the playbook again."""


class Arrived(Exception):
    """The machine is where the playbook was to bring it, so the remaining phases are left out."""


@dataclass
class Bookmark:
    """All that a later run must know to carry on with a machine that is booting."""

    phase: str = ""
    deadline: float = 0  # of the boot, in seconds since the epoch
    timeout_seconds: int = 0
    was_started: bool = False  # by us, so it is ours to power off
    is_starting_staged: bool = False
    # The boot of the service image.
    boot_method: str = ""
    slot_token: str = ""
    client_key: str = ""
    host_public_key: str = ""
    identity: Json = field(default_factory=dict)


class Journey:
    def __init__(self, host: Host) -> None:
        self.host = host
        given = host.value("dcs_bookmark", {})
        self.bookmark = Bookmark(**given)
        self.resumes_at: str = given.get("phase", "")
        # What one phase leaves for a later one of the same run.
        self.is_newly_taken = False
        self.last_reset_time: str | None = None
        self.found_disks: list[Json] = []
        self.baseline: Json = {}
        self.staged_sha256: str | None = None

    @cached_property
    def state_dir(self) -> Path:
        return Path(self.host.value("dcs_state_dir")).expanduser()

    @property
    def record(self) -> Json:
        return machine_records.read(self.state_dir, self.host.name)

    def update_record(self, **changes: Any) -> None:
        self.host.changed |= machine_records.update(self.state_dir, self.host.name, changes)

    @contextmanager
    def bmc(self, role_variable: str = "") -> Iterator[Bmc]:
        """Open a session, and compare the serial before anything is asked of the BMC.

        A role names its BMC in one variable. The playbooks take the inventory's `bmc_` variables.
        """
        given = self.host.value(role_variable, None)
        access = access_from(given.get if given else lambda option: self.host.value(f"bmc_{option}", None))
        warn_if_unverified(access)
        with connect(access) as bmc:
            require_serial(bmc, self.host.value("machine_serial", None))
            yield bmc

    def expect_boot_within(self, timeout_seconds: int) -> None:
        self.bookmark.timeout_seconds = timeout_seconds
        self.bookmark.deadline = time.time() + timeout_seconds

    def await_system(self, system: str, command: str = "true") -> str:
        """Wait until the login that the host has now works, and return the command's output.

        With `dcs_pause_for_boots` it waits for no firmware: it raises `Booting`, unless a later run has come back here.
        """
        self.host.begin("Wait for the host to answer")
        pauses = self.host.flag("dcs_pause_for_boots")
        if pauses and self.resumes_at != self.bookmark.phase:
            raise Booting
        seconds = self.bookmark.deadline - time.time()
        if pauses:
            seconds = _ANSWERING_SECONDS if self.host.flag("dcs_ssh_answers") else 0
        try:
            return await_answer(self.host.link.connection, system, command, seconds)
        except NoAnswer as silence:
            if pauses and time.time() < self.bookmark.deadline:
                raise Booting from None
            raise silence.as_timeout(system, self.bookmark.timeout_seconds) from None

    def as_json(self) -> Json:
        return asdict(self.bookmark)
