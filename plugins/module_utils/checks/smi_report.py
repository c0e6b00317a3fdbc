"""Judges one GPU's part of `nvidia-smi -q -x`. Any value there may be N/A or an error text.

PCIe width, generation and replays are not judged: healthy GPUs narrow their link when idle, and count replays.
"""

import re
from xml.etree.ElementTree import Element

from .verdicts import HARDWARE_FAULT, IMAGE_FAULT, NOT_MEASURED, Check

BROKEN = re.compile(r"GPU is lost|Unknown Error|GPU requires reset|fallen off the bus", re.I)
_ABSENT = re.compile(r"|\[?(N/A|Not Supported|Insufficient Permissions)\]?|.*deprecated.*", re.I)

# For each topic: where to look, and the values that are a fault. Names differ between drivers.
_FAULTS = {
    "ecc": {
        r"ecc_errors/volatile/(\w*uncorrectable\w*|double_bit/total)": r"[1-9]\d*",
        r"ecc_errors/.*(sram_threshold_exceeded|unrepairable_memory|_repair_pending)": "Yes",
    },
    "row_remapping": {r"remapped_rows/\w*(pending|failure)|retired_pages/pending_\w+": "Yes"},
    "throttling": {r"clocks_\w+_reasons/\w+_reason_hw_\w*slowdown": "Active"},
    "recovery_action": {"gpu_recovery_action": "(?!None$).*", r"gpu_reset_status/\w+": "Yes"},
    "fabric": {
        "fabric/status": "(?!Success$).*",
        "fabric/health/(summary|bandwidth)": "Unhealthy|Degraded",
        "fabric/health/route_unhealthy": "True",
    },
}


def same_model(wanted: str, found: str) -> bool:
    """Every word of the wanted name must appear: L40S matches NVIDIA L40S, and L40 does not."""
    wanted_words, found_words = (set(re.findall(r"[a-z0-9]+", name.lower())) for name in (wanted, found))
    return wanted_words - {"nvidia"} <= found_words


def values_of(element: Element, prefix: str = "") -> dict[str, str]:
    """By path, without those that the GPU does not report."""
    found: dict[str, str] = {}
    for child in element:
        found |= values_of(child, f"{prefix}{child.tag}/")
        if not _ABSENT.fullmatch(text := (child.text or "").strip()):
            found[prefix + child.tag] = text
    return found


def judge_gpu(check: Check, gpu: str | None, values: dict[str, str], model: str | None) -> None:
    # Single fields give "Unknown Error" on sound GPUs too, such as a fan that is not there.
    broken = [match[0] for value in values.values() if (match := BROKEN.search(value))]
    if len(broken) > 2 or {text.lower() for text in broken} - {"unknown error"}:
        return check.fail(HARDWARE_FAULT, "responding", f"the driver reports '{broken[0]}'", gpu)
    name = values.get("product_name", "nameless GPU")
    if model and not same_model(model, name):
        check.fail(HARDWARE_FAULT, "model", f"it is a {name}, not a {model}", gpu)
    state = values.get("fabric/state", "Completed")
    if state != "Completed":
        check.fail(IMAGE_FAULT, "fabric", f"its fabric state is {state}; is Fabric Manager running?", gpu)
        values = {path: value for path, value in values.items() if not path.startswith("fabric/")}
    if values.get("ecc_mode/current_ecc") == "Disabled":  # as some cards come
        check.note(NOT_MEASURED, "ecc", "ECC is turned off", gpu)
    for topic, faults in _FAULTS.items():
        if topic == "throttling" and values.get("utilization/gpu_util") == "0 %":  # under load, this one is ordinary
            faults = faults | {r"clocks_\w+_reasons/\w+_reason_sw_thermal_slowdown": "Active"}
        seen = [
            (path, values[path], bad) for where, bad in faults.items() for path in values if re.fullmatch(where, path)
        ]
        if not seen and topic != "fabric":  # most GPUs have none
            check.note(NOT_MEASURED, topic, f"it does not report {topic.replace('_', ' ')}", gpu)
        for path, value, bad in seen:
            if re.fullmatch(bad, value) or BROKEN.search(value):
                check.fail(HARDWARE_FAULT, topic, f"{path} is {value}", gpu)
    return None
