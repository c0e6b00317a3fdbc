"""What a playbook tells the control plane about each host, while it runs.

The control plane names a directory in the environment. Tasks append their reports to a file in it, one line of JSON
each, and stop working on a host when a file of the host's name appears in its folder `call-off`. Without that
variable a playbook reports to its operator only, through Ansible's own output and `set_stats`.

No program reads the words in a report. What it must decide on is a `Cause` or a key of `Findings`.
"""

import json
import os
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any, TypedDict

VARIABLE = "DCS_RUN_DIR"
Json = dict[str, Any]


class Cause(StrEnum):
    """Why the work on a host failed."""

    BMC_UNREACHABLE = "bmc_unreachable"
    BMC_REFUSED_LOGIN = "bmc_refused_login"
    BMC_FAILED = "bmc_failed"
    WRONG_MACHINE = "wrong_machine"  # the BMC or the host is not the one on record
    FOUND_RUNNING = "found_running"
    HAS_RUN = "has_run"  # it is off, and its BMC has seen a start that we did not cause
    BOOT_TIMEOUT = "boot_timeout"
    NODE_UNREACHABLE = "node_unreachable"
    ERASE_FAILED = "erase_failed"
    HARDWARE_MISMATCH = "hardware_mismatch"
    DRIFT = "drift"
    FIRMWARE_FAILED = "firmware_failed"  # a version or a BIOS setting of its firmware baseline does not read back
    MISWIRED = "miswired"  # a cable has moved, or leads to a port that cannot be isolated
    NOT_STAGED = "not_staged"
    CHECK_FAILED = "check_failed"
    TASK_FAILED = "task_failed"  # anything else that went wrong on the host
    # The others come from outside the host.
    CALLED_OFF = "called_off"  # by a cancel, or because something more urgent needs the machine
    FORCED_STOP = "forced_stop"
    BUSY = "busy"  # other work on the machine comes first
    BYSTANDER = "bystander"  # the playbook was stopped because another host failed
    DEADLINE = "deadline"
    PLAYBOOK_DIED = "playbook_died"
    NO_SERVICE_IMAGE = "no_service_image"
    SWITCH_FAILED = "switch_failed"  # the operator's own playbook
    NOT_READ_BACK = "not_read_back"  # a switch is down, or does not have what it was told
    IN_MAINTENANCE = "in_maintenance"


class Findings(TypedDict, total=False):
    """Everything that a playbook may report of a host. Operators get the same keys through `set_stats`."""

    powered_on: bool  # it is being started, so a playbook that dies may leave it running
    power_state: str  # as its BMC reported after it was switched
    switched: bool  # its power was not as wanted before
    last_reset_time: str | None  # as its BMC reported once it was off
    hardware: Json  # the views of "bmc" and "host"
    inspection: Json  # those views and the "wiring", of a machine that is not yet proved to be the one meant
    baseline: Json
    mismatches: list[str]  # how the hardware differs from its profile
    wiring: Json  # as the service image heard it
    ports: list[Json]  # each as it was wanted, with what its switch read back
    erased_disks: list[Json]
    staged_sha256: str | None
    slurm_node: Json
    checks: Json
    busy: list[str]  # host names of nodes that run jobs
    output: str  # of a tenant's script or template, for the log
    changes: list[str]  # in words, what differed from the declared state


@dataclass(frozen=True)
class Began:
    host: str
    title: str


@dataclass(frozen=True)
class Said:
    host: str
    text: str


@dataclass(frozen=True)
class Found:
    host: str
    findings: Findings


@dataclass(frozen=True)
class Paused:
    """The host is booting. Run the playbook again with the bookmark when it answers, or at the deadline."""

    host: str
    phase: str
    bookmark: Json  # it holds the keys of this boot
    seconds_left: float


@dataclass(frozen=True)
class Done:
    host: str


@dataclass(frozen=True)
class Failed:
    host: str
    cause: Cause
    text: str


Report = Began | Said | Found | Paused | Done | Failed
_KINDS = {kind.__name__: kind for kind in (Began, Said, Found, Paused, Done, Failed)}


def report_file(directory: Path) -> Path:
    return directory / "reports.jsonl"


def call_off_folder(directory: Path) -> Path:
    return directory / "call-off"


def run_directory() -> Path | None:
    """Return the directory that the control plane has named, if it is the one that runs this playbook."""
    return Path(os.environ[VARIABLE]) if VARIABLE in os.environ else None


def append(directory: Path, report: Report) -> None:
    """One unbuffered write keeps the lines of several threads apart."""
    line = json.dumps([type(report).__name__, vars(report)]) + "\n"
    with report_file(directory).open("ab", buffering=0) as file:
        file.write(line.encode())


def parse(line: bytes) -> Report:
    kind, values = json.loads(line)
    if kind == Failed.__name__:
        values["cause"] = Cause(values["cause"])
    return _KINDS[kind](**values)
