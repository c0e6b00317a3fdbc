"""Judges the NVIDIA driver's lines about GPUs and NVSwitches in the kernel log, which reaches back to the boot."""

import re

from .verdicts import HARDWARE_FAULT, NOT_MEASURED, PASS, Check

# Those for which NVIDIA's catalogue demands a reset or a restart, and double-bit ECC, power cable and NVLink errors.
_FAULTS = {46, 48, 54, 62, 64, 74, 79, 95, 109, 110, 119, 120, 136, 140, 143, 155, 156, 158}
_FAULTS_IF_FATAL = range(144, 151)
XID_LINE = re.compile(r"NVRM: Xid \((?:PCI:)?([0-9A-Fa-f:.]+)[^)]*\): (\d+),?(.*)")
# A fault's words reach operators and their webhooks, and which program ran is the tenant's affair.
_PROCESS = re.compile(r"\b(pid|name)=[^,]*,? ?")
_SXID = re.compile(r"SXid \((?:PCI:)?([0-9A-Fa-f:.]+)\): (\d+),?(.*)")
# An NVSwitch reports an error in several lines. One has the word, and another the severity, which is 1 for a fatal one.
_SXID_IS_FATAL = re.compile(r"(?i)^(fatal\b|severity 1\b)")
_ADDRESS = re.compile(r"[0-9A-Fa-f]{4,8}:[0-9A-Fa-f]{2}:[0-9A-Fa-f]{2}")


def _judge_switches(check: Check, lines: list[str]) -> None:
    """A fatal error takes links or the whole switch down until a reset. The switch recovers from the others."""
    texts: dict[tuple[str, str], list[str]] = {}
    for match in filter(None, map(_SXID.search, lines)):
        texts.setdefault((match[1], match[2]), []).append(match[3].strip())
    for (switch, code), told in texts.items():
        fatal = sorted(filter(_SXID_IS_FATAL.search, told))  # that with the word, which also has the cause, comes first
        if fatal:
            check.fail(HARDWARE_FAULT, "nvswitch", f"NVSwitch {switch}: SXid {code}: {fatal[0][:200]}")
        else:
            check.note(PASS, "nvswitch", f"NVSwitch {switch}: SXid {code}, which is not fatal: {told[0][:200]}")


def is_fault(code: int, text: str) -> bool:
    """Return whether an Xid with this text is a sign of bad hardware."""
    return code in _FAULTS or (code in _FAULTS_IF_FATAL and bool(re.search(r"(?i)(?<![\w-])fatal", text)))


def check_kernel_log(check: Check) -> None:
    output = check.shell(["dmesg"], 60)
    if output.status:
        return check.note(NOT_MEASURED, "xid", output.problem)
    # The other lines are the tenant's affair.
    lines = [line for line in output.text.splitlines() if "NVRM" in line or "SXid" in line]
    check.raw["dmesg"] = "\n".join(lines[-500:])
    _judge_switches(check, lines)
    first: dict[tuple[str, int, bool], str] = {}
    for line in lines:
        match = XID_LINE.search(line)
        if match:
            code = int(match[2])
            text = _PROCESS.sub("", match[3]).strip()
            first.setdefault((match[1], code, is_fault(code, text)), text)
        elif "fallen off the bus" in line:
            address = _ADDRESS.search(line)
            check.fail(HARDWARE_FAULT, "xid", "a GPU has fallen off the bus", address[0] if address else None)
    for (gpu, code, is_hardware), text in first.items():
        if is_hardware:
            check.fail(HARDWARE_FAULT, "xid", f"Xid {code}: {text[:200]}", gpu)
        else:
            check.note(PASS, "xid", f"Xid {code}, which is no sign of bad hardware by itself", gpu)
    return None
