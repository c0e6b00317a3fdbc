"""The check of a node's GPUs that disturbs no job. Only `nvidia-smi -q -x` is needed; the rest adds to it."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

from .. import sysfs
from ..commands import TIMED_OUT, Output, Shell, capture
from ..waiting import attempts
from . import ecc, fabric_manager, nvlink, peer_traffic, xid
from .smi_report import BROKEN, judge_gpu, values_of
from .verdicts import HARDWARE_FAULT, IMAGE_FAULT, NOT_MEASURED, PASS, Check

FABRIC_SECONDS = 240  # how long a fabric may take to start after a boot or a reset
_ON_A_BOARD = re.compile(r"SXM|HBM3$|\b(H200|G?B[23]00)$")


@dataclass
class _Look:
    """One look at the GPUs: its judgement, and each GPU's values by its address."""

    check: Check
    gpus: dict[str | None, dict[str, str]] = field(default_factory=dict)
    is_fabric_starting: bool = False

    def having(self, path: str, *values: str) -> list[str | None]:
        return [gpu for gpu, own in self.gpus.items() if own.get(path) in values]


def parse_report(text: str) -> ElementTree.Element | None:
    """Return the report in what `nvidia-smi -q -x` has printed. Its document type is left out, with any entities."""
    _, start, rest = text.partition("<nvidia_smi_log")
    body, end, _ = rest.rpartition("</nvidia_smi_log>")
    try:
        return ElementTree.fromstring(start + body + end)
    except ElementTree.ParseError:
        return None


def _judge_no_gpus(check: Check, output: Output, count: int, sys: Path) -> None:
    if BROKEN.search(output.text):
        check.fail(HARDWARE_FAULT, "responding", output.problem)
    elif output.status in (0, TIMED_OUT):
        check.fail(NOT_MEASURED, "driver", output.problem)
    else:
        check.fail(IMAGE_FAULT, "driver", output.problem)
    if sysfs.pci_devices(sys) and (on_bus := sysfs.count_gpus(sys)) < count:
        check.fail(HARDWARE_FAULT, "count", f"{on_bus} of {count} GPUs are on the PCI bus")


def _judge_fabric(look: _Look, driver: str, sys: Path) -> None:
    reports_fabric = any("fabric/state" in values for values in look.gpus.values())
    is_needed = fabric_manager.has_nvswitches(sys, reports_fabric)
    state = fabric_manager.check_service(look.check, driver, is_needed)
    if state in ("activating", "inactive"):  # at boot it is inactive until the units before it have started
        look.is_fabric_starting = True
    elif state == "active" or not is_needed:  # in a rack such as the GB200's, it runs on the switches
        look.is_fabric_starting = bool(look.having("fabric/state", "In Progress", "Not Started"))


def _look(count: int, model: str | None, nvlinks: int | None, shell: Shell, sys: Path) -> _Look:
    wanted = {"gpu_count": count, "gpu_model": model, "nvlinks": nvlinks}
    check = Check(shell, expected={name: value for name, value in wanted.items() if value})
    output = check.run("nvidia-smi", "-q", "-x")
    xid.check_kernel_log(check)
    report = parse_report(output.text)
    if report is None or not report.findall("gpu"):
        _judge_no_gpus(check, output, count, sys)
        return _Look(check)
    gpus = [(gpu.get("id"), values_of(gpu)) for gpu in report.findall("gpu")]
    look = _Look(check, dict(gpus))
    first = gpus[0][1]
    name = first.get("product_name", "")
    driver = (report.findtext("driver_version") or "").strip()
    check.measured |= {"gpu_count": len(gpus), "gpu_model": name, "driver_version": driver}
    if len(gpus) != count:
        message = f"the driver sees {len(gpus)} GPUs, not {count}; {sysfs.count_gpus(sys)} are on the PCI bus"
        check.fail(HARDWARE_FAULT, "count", message)
    for topic, obstacle in peer_traffic.obstacles(sys).items():
        check.note(PASS, topic, obstacle)
    for gpu, values in gpus:
        judge_gpu(check, gpu, values, model)
    _judge_fabric(look, driver, sys)
    if look.having("mig_mode/current_mig", "Enabled"):
        check.note(NOT_MEASURED, "nvlink", "MIG is on, which may turn NVLinks off")
    elif any(finding["verdict"] == IMAGE_FAULT for finding in check.findings):  # it trains the links of an A100 board
        check.note(NOT_MEASURED, "nvlink", "NVLinks are not judged without a working Fabric Manager")
    else:
        nvlink.check_links(check, nvlinks, count > 1 and bool(_ON_A_BOARD.search(name) or "fabric/state" in first))
    return look


def _look_when_settled(look_once: Callable[[], _Look]) -> _Look:
    for _ in attempts(FABRIC_SECONDS):
        look = look_once()
        if not look.is_fabric_starting:
            break
    if {found["check"] for found in look.check.findings if found["verdict"] == HARDWARE_FAULT} == {"throttling"}:
        time.sleep(2)  # a slowdown also shows for a moment while clocks change
        return look_once()
    return look


def _without_ecc(look: _Look) -> list[str | None]:
    return look.having("ecc_mode/current_ecc", "Disabled") or look.having("ecc_mode/pending_ecc", "Disabled")


def check_gpus(
    count: int,
    model: str | None = None,
    nvlinks: int | None = None,
    shell: Shell = capture,
    sys: Path = sysfs.SYS,
    restores_ecc: bool = False,
) -> Check:
    """Judge the GPUs once their fabric has started. To restore ECC, it resets GPUs that are idle."""
    look_once = partial(_look, count, model, nvlinks, shell, sys)
    look = _look_when_settled(look_once)
    if not (restores_ecc and _without_ecc(look)) or look.check.verdict == HARDWARE_FAULT:  # a reset would hide a fault
        return look.check
    restoring = Check(shell)
    problem = ecc.turn_on(restoring, needs_reset=bool(look.having("ecc_mode/current_ecc", "Disabled")))
    look = _look_when_settled(look_once)
    look.check.raw |= {command: text for command, text in restoring.raw.items() if command.startswith("nvidia-smi")}
    if not _without_ecc(look):
        look.check.note(PASS, "ecc", "ECC was off, and has been turned on")
    for gpu in _without_ecc(look):
        cause = problem or "the reset changed nothing"
        look.check.fail(IMAGE_FAULT, "ecc", f"ECC is off and was not turned on ({cause}); reboot the node", gpu)
    return look.check
