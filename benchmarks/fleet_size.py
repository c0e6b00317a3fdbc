"""Ten thousand nodes against one thousand, through the API of a whole control plane on SQLite.

The nodes are records whose BMCs are closed ports, so each create fails once its nodes are reserved.
"""

import random
import statistics
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from ansible_collections.dcsuite.metal.plugins.module_utils.waiting import attempts
from dcsuite.core.database import db
from dcsuite.fleet.models import Erasure, Machine, Node
from dcsuite_lab.client import Client
from dcsuite_lab.hardware import Spec

from .kit import DISKS, LOGIN, control_plane, import_machines, judge, main, memory_mb, timed

SIZES = (1000, 10_000)
READS = 300
CREATES = 40
MAX_MB = 500


def fill(api: Client, size: int) -> None:
    closed = {"profile": "gpu", "bmc_address": "https://127.0.0.1:1"} | LOGIN
    own = ({"name": f"m{n}", "mac": Spec("", n).mac(0), "rack": f"r{n // 20}"} for n in range(size))
    import_machines(
        api, [row | closed | {"bmc_address": f"https://127.0.{n >> 7}.{n % 128 + 1}:1"} for n, row in enumerate(own)]
    )
    with db.atomic():
        Machine.update(state="READY", disks=DISKS).execute()
        for machine in Machine.select(Machine.id):
            Node.create(machine=machine, state="AVAILABLE", disks="clean")
            Erasure.create(machine=machine, operation_id="0", disks=[{"serial": "D0", "result": "erased"}])


def p95(seconds: list[float]) -> float:
    return statistics.quantiles(seconds, n=20)[-1] * 1000


def create(api: Client) -> float:
    request = {"name": "c", "profile": "gpu", "node_count": 2}
    accepted = {}
    seconds = timed(lambda: accepted.update(api.post("/v1/clusters", request)))
    api.wait(accepted["operation_id"])
    return seconds


def latencies(directory: Path) -> bool:
    small, large = (_at(directory / str(size), size) for size in SIZES)
    print(
        f"{SIZES[1]:,} nodes against {SIZES[0]:,}, p95 of {READS} reads of any page of 100, and of {CREATES} creates:"
    )
    texts = {
        name: f"{large[name]:.1f} ms against {ms:.1f} ms, {large[name] / ms:.2f} times" for name, ms in small.items()
    }
    met = [judge(f"{name} {text}; at most 2", large[name] <= 2 * small[name]) for name, text in texts.items()]
    return all(met)


def _at(directory: Path, size: int) -> dict[str, float]:
    directory.mkdir()
    pages = random.Random(1)
    with control_plane(directory) as (api, _):
        fill(api, size)
        reads: dict[str, Callable[[], object]] = {
            "a list page": lambda: api.get(f"/v1/nodes?page={pages.randint(1, size // 100)}"),
            "availability": lambda: api.get("/v1/profiles"),
        }
        found = {name: p95([timed(read) for _ in range(READS)]) for name, read in reads.items()}
        found["accepting a create"] = p95([create(api) for _ in range(CREATES)])
        return found


def memory(directory: Path) -> bool:
    def work() -> None:
        fill(api, SIZES[1])
        for page in range(1, 11):
            api.get(f"/v1/nodes?per_page=1000&page={page}")
        create(api)
        for _ in attempts(600):
            if api.send("GET", "/v1/sweep").json().get("polled") == SIZES[1]:
                return
        sys.exit("no sweep has ended")

    with control_plane(directory, sweep_interval_seconds=5) as (api, pid), ThreadPoolExecutor(1) as pool:
        working = pool.submit(work)
        peak = 0.0
        while wait([working], timeout=0.1).not_done:
            peak = max(peak, memory_mb(pid))
        working.result()
    print(f"All processes' proportional memory while {SIZES[1]:,} nodes are imported, listed, reserved and swept:")
    return judge(f"at most {peak:.0f} MB; the target is {MAX_MB}", peak < MAX_MB)


if __name__ == "__main__":
    main(latencies, memory)
