"""All-reduce bandwidth, from the nccl-tests. The largest size counts, since their average depends on the sweep."""

import re
from typing import NamedTuple

from ..commands import Shell, capture
from .verdicts import HARDWARE_FAULT, IMAGE_FAULT, NOT_MEASURED, Check

SECONDS = 900
LARGE_BYTES = 256 << 20
# These lines may land in the middle of a row.
_CHATTER = re.compile(r"(\[[-\d :]+\] )?[\w.-]+:\d+:\d+ \[\d+\] (\S+ )?NCCL (INFO|WARN).*\n")


class Table(NamedTuple):
    gbyte_per_second: float | None  # at the largest size, if that is large
    is_wrong: bool
    hosts: set[str]  # of the ranks of the one run; none if several ran side by side


def command(gpu_count: int) -> list[str]:
    """The tool lowers the largest size to what the GPUs' memory holds."""
    return ["all_reduce_perf", "-b", "512M", "-e", "8G", "-f", "2", "-g", str(gpu_count)]


def parse(text: str) -> Table:
    text = _CHATTER.sub("", text)
    columns = []
    speeds = {}
    is_wrong = bool(re.search(r"Out of bounds values : [1-9]", text))
    for words in map(str.split, text.splitlines()):
        if words[:2] == ["#", "size"]:
            columns = words[1:]
        elif "busbw" in columns and len(words) > columns.index("busbw") and words[0].isdecimal():
            row = list(zip(columns, words, strict=False))
            is_wrong |= any(name == "#wrong" and re.fullmatch(r"[1-9][\d.e+]*", value) for name, value in row)
            if re.fullmatch(r"\d+(\.\d+)?", speed := words[columns.index("busbw")]):
                speeds[int(words[0])] = float(speed)
    hosts = set(re.findall(r"Rank +\d+ .*? on +(\S+)", text)) if text.count("# nThread") == 1 else set()
    largest = max(speeds, default=0)
    return Table(speeds[largest] if largest >= LARGE_BYTES else None, is_wrong, hosts)


def check_within_node(gpu_count: int, least: float | None, shell: Shell = capture) -> Check:
    """Slowness alone may be the image's. It becomes the node's when identical ones are fast."""
    check = Check(shell)
    key = "nccl_node_gbyte_per_second"
    output = check.run(*command(gpu_count), timeout_seconds=SECONDS)
    table = parse(output.text)
    if table.is_wrong:
        check.fail(HARDWARE_FAULT, "nccl", "the all-reduce gave wrong values")
    elif output.status or not table.gbyte_per_second:
        check.gave_nothing("nccl", output)
    else:
        check.measured[key] = table.gbyte_per_second
        if not least:
            check.note(NOT_MEASURED, "nccl", f"the profile expects no {key}")
            return check
        check.expected[key] = least
        if table.gbyte_per_second < least:
            check.fail(IMAGE_FAULT, "nccl", f"{table.gbyte_per_second:g} GB/s within the node, not {least:g}")
    return check
