"""Judges the NVIDIA driver's lines in the kernel log, which covers the time since the node booted."""

import re

from .verdicts import HARDWARE_FAULT, NOT_MEASURED, PASS, Check

# Those for which NVIDIA's catalogue demands a reset or a restart, and double-bit ECC, power cable and NVLink errors.
_FAULTS = {46, 48, 54, 62, 64, 74, 79, 95, 109, 110, 119, 120, 136, 140, 143, 155, 156, 158}
_FAULTS_IF_FATAL = range(144, 151)
_XID = re.compile(r"NVRM: Xid \((?:PCI:)?([0-9A-Fa-f:.]+)[^)]*\): (\d+),?(.*)")
_ADDRESS = re.compile(r"[0-9A-Fa-f]{4,8}:[0-9A-Fa-f]{2}:[0-9A-Fa-f]{2}")


def check_kernel_log(check: Check) -> None:
    output = check.shell(["dmesg"], 60)
    if output.status:
        return check.note(NOT_MEASURED, "xid", output.problem)
    lines = [line for line in output.text.splitlines() if "NVRM" in line]  # the rest is the tenant's affair
    check.raw["dmesg"] = "\n".join(lines[-500:])
    first: dict[tuple[str, int, bool], str] = {}
    for line in lines:
        match = _XID.search(line)
        if match:
            code = int(match[2])
            text = match[3].strip()
            is_fault = code in _FAULTS or (code in _FAULTS_IF_FATAL and bool(re.search(r"(?i)(?<![\w-])fatal", text)))
            first.setdefault((match[1], code, is_fault), text)
        elif "fallen off the bus" in line:
            address = _ADDRESS.search(line)
            check.fail(HARDWARE_FAULT, "xid", "a GPU has fallen off the bus", address[0] if address else None)
    for (gpu, code, is_fault), text in first.items():
        if is_fault:
            check.fail(HARDWARE_FAULT, "xid", f"Xid {code}: {text[:200]}", gpu)
        else:
            check.note(PASS, "xid", f"Xid {code}, which is no sign of bad hardware by itself", gpu)
    return None
