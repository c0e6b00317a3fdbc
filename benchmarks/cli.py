"""How long `dcs` takes to start, beside an empty Python. CPU time is the steadier figure on a busy machine."""

import os
import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path

RUNS = 15
TARGET_SECONDS = 0.3
DCS = str(Path(sys.executable).with_name("dcs"))
COMPLETING = {"_DCS_COMPLETE": "bash_complete", "COMP_WORDS": "dcs clu", "COMP_CWORD": "1"}


def _cpu_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def measure(name: str, command: list[str], environment: dict[str, str] | None = None) -> float:
    """Return the median time. The first run is left out, since it may compile."""
    runs = []
    for _ in range(RUNS + 1):
        start = time.perf_counter()
        cpu = _cpu_seconds()
        subprocess.run(command, env=os.environ | (environment or {}), stdout=subprocess.DEVNULL, check=True)
        runs.append((time.perf_counter() - start, _cpu_seconds() - cpu))
    wall, cpu = map(statistics.median, zip(*runs[1:], strict=True))
    print(f"{name:22} {wall:6.3f} s {cpu:6.3f} s of CPU")
    return float(wall)


def main() -> None:
    print(f"Medians of {RUNS} runs, on {os.cpu_count()} cores with a load of {os.getloadavg()[0]:.1f}")
    measure("python -c pass", [sys.executable, "-c", "pass"])
    seconds = measure("dcs --help", [DCS, "--help"])
    measure("dcs clu<Tab>", [DCS], COMPLETING)
    measure("dcs cluster --help", [DCS, "cluster", "--help"])
    print(f"dcs --help {'meets' if seconds < TARGET_SECONDS else 'MISSES'} its target of {TARGET_SECONDS} s")


if __name__ == "__main__":
    main()
