"""What the checks have measured on a machine, without anything that its tenant could have written."""

import re
from typing import Any
from xml.etree.ElementTree import Element

from ansible_collections.dcsuite.metal.plugins.module_utils.checks import gpu, xid
from ansible_collections.dcsuite.metal.plugins.module_utils.checks.smi_report import values_of
from ansible_collections.dcsuite.metal.plugins.module_utils.checks.verdicts import BUILT_IN, HARDWARE_FAULT

from ...clusters.health import evidence
from ...clusters.models import CheckRun
from ...fleet.models import Machine

Json = dict[str, Any]

MAX_FAULTY_RUNS = 10
_RUNS_LOOKED_AT = 200
_RUNS_SEARCHED_FOR_GPUS = 5
_MAX_GPUS = 64
_MAX_XIDS = 100
_XID_LINE_START = 200  # characters
_SMI = "nvidia-smi -q -x"

_COUNT = r"\d{1,20}"
_VERSION = r"[0-9A-F]{1,4}(\.[0-9A-F]{1,4}){1,5}"
_PCI_ADDRESS = r"[0-9A-Fa-f]{4,8}:[0-9A-Fa-f]{2}:[0-9A-Fa-f]{2}(\.\d)?|\d{1,2}"
_YES_OR_NO = "Yes|No|True|False|Active|Not Active|Enabled|Disabled"
_TROUBLE = "GPU is lost|Unknown Error|GPU requires reset"
_MEMORY = "(s|d)ram_(un)?correctable(_parity|_secded)?|(single|double)_bit/total"
# By its path in nvidia-smi's report, what a value must look like.
_GPU_VALUES = {
    "serial": r"\d{10,16}",
    "uuid": r"GPU-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    "(board|gpu)_part_number": r"[0-9A-Z]{3,4}(-[0-9A-Z]{2,5}){2,3}",
    "vbios_version|gsp_firmware_version": _VERSION,
    "inforom_version/img_version": r"[0-9A-Z]{4}(\.\d{2,4}){3}",
    "(platformInfo/|gpu_)module_id": _COUNT,
    "pci/(pci_device_id|pci_sub_system_id)": "[0-9A-F]{8}",
    "pci/replay_counter": _COUNT,
    "ecc_mode/current_ecc": _YES_OR_NO,
    f"ecc_errors/(volatile|aggregate)/({_MEMORY})": _COUNT,
    "ecc_errors/(aggregate/sram_threshold_exceeded|unrepairable_memory|(channel|tpc)_repair_pending)": _YES_OR_NO,
    "remapped_rows/remapped_row_(corr|unc)": _COUNT,
    "remapped_rows/remapped_row_(pending|failure)|retired_pages/pending_(blacklist|retirement)": _YES_OR_NO,
    "clocks_(event|throttle)_reasons/clocks_(event|throttle)_reason_hw_(thermal_|power_brake_)?slowdown": _YES_OR_NO,
    "temperature/(gpu|memory)_temp": r"\d{1,3} C",
    "gpu_recovery_action": "None|Reset|Reboot|Drain P2P|Drain and Reset",
    "fabric/state": "Completed|In Progress|Not Started",
}
# What a finding may be about.
_TOPICS = (
    *("responding", "driver", "count", "model", "ecc", "row_remapping", "throttling", "recovery_action", "fabric"),
    *("nvlink", "nvswitch", "xid", "ping", "iperf3", "nccl", "dcgm"),
)


def _if_like(pattern: str, value: object) -> str | None:
    return value if isinstance(value, str) and re.fullmatch(pattern, value, re.ASCII) else None


def _may_go_in(path: str, value: str) -> bool:
    return any(_if_like(where, path) and _if_like(f"{form}|{_TROUBLE}", value) for where, form in _GPU_VALUES.items())


def _described(one_gpu: Element) -> Json:
    values = {path: value for path, value in values_of(one_gpu).items() if _may_go_in(path, value)}
    return {"address": _if_like(_PCI_ADDRESS, one_gpu.get("id")), **values}


def _driver_report(raw: Json) -> Json | None:
    report = gpu.parse_report(raw.get(_SMI, ""))
    if report is None:
        return None
    try:
        gpus = [_described(one) for one in report.findall("gpu")[:_MAX_GPUS]]
    except RecursionError:  # no driver has written that
        return None
    return {"driver_version": _if_like(_VERSION, report.findtext("driver_version")), "gpus": gpus}


def _xids(raw: Json) -> list[Json]:
    """The rest of such a line names the tenant's process."""
    starts = (line[:_XID_LINE_START] for line in raw.get("dmesg", "").splitlines())
    matches = filter(None, map(xid.XID_LINE.search, starts))
    found = [{"gpu": _if_like(_PCI_ADDRESS, match[1]), "xid": _if_like(r"\d{1,4}", match[2])} for match in matches]
    return found[-_MAX_XIDS:]


def _finding(finding: Json, is_ours: bool) -> Json:
    told = {"topic": finding["check"] if finding["check"] in _TOPICS else None}
    told["gpu"] = _if_like(_PCI_ADDRESS, finding["gpu"])
    return told | ({"message": finding["message"]} if is_ours else {})


def _faults_in(run: CheckRun) -> dict[str, list[Json]]:
    """Return the findings of hardware faults, by check. In a burn-in or a retest no tenant has had a say in them."""
    is_ours = run.tenant_id is None
    return {
        name: [_finding(one, is_ours) for one in check["findings"] if one["verdict"] == HARDWARE_FAULT]
        for name, check in run.checks.items()
        if name in BUILT_IN and check["verdict"] == HARDWARE_FAULT
    }


def _measured(run: CheckRun) -> Json:
    raw = evidence.raw_output(run).get("gpu", {})
    return {"time": run.created_at.isoformat(), "driver_report": _driver_report(raw), "xids": _xids(raw)}


def _latest_runs(machine: Machine) -> list[CheckRun]:
    return list(evidence.of_machine(machine.id).limit(_RUNS_LOOKED_AT))


def failed_checks(machine: Machine) -> list[Json]:
    """Return the latest runs of checks that found a hardware fault, each with what the GPUs' driver said then."""
    faulty = [run for run in _latest_runs(machine) if _faults_in(run)][:MAX_FAULTY_RUNS]
    return [{"level": run.level, "faults": _faults_in(run)} | _measured(run) for run in faulty]


def last_sound_gpus(machine: Machine) -> Json | None:
    """Return what the driver said when the GPUs last passed. A GPU that has since fallen off the bus is still in it."""
    passed = [run for run in _latest_runs(machine) if run.checks.get("gpu", {}).get("verdict") == "pass"]
    return next((found for found in map(_measured, passed[:_RUNS_SEARCHED_FOR_GPUS]) if found["driver_report"]), None)
