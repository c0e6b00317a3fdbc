"""What the benchmarks share: a farm of the lab's BMCs, a real control plane, and ways to measure and report."""

import multiprocessing
import os
import re
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NoReturn

from dcsuite_lab.certificates import Certificates
from dcsuite_lab.client import Client
from dcsuite_lab.control_plane import ControlPlane
from dcsuite_lab.hardware import Chassis, Spec
from dcsuite_lab.memory import Memory
from dcsuite_lab.redfish import trees
from dcsuite_lab.redfish.faults.sessions import latency
from dcsuite_lab.redfish.server import BmcServer
from dcsuite_lab.redfish.service import Service
from dcsuite_lab.simulation.farm import record_empty_images

LOGIN = {"bmc_username": "admin", "bmc_password": "secret"}
DISKS = [{"serial": "D0", "size_bytes": 1 << 40, "sector_bytes": 512, "rotational": False}]


def _serve(pipe: Connection, directory: Path, count: int, seconds: float) -> None:
    context = Certificates(directory).context
    services = [Service(trees.generate(Spec("", n)), Chassis(), "admin", "secret") for n in range(count)]
    for service in services:
        latency(service, seconds)
    pipe.send([BmcServer(service, context).address for service in services])
    while order := pipe.recv():
        pipe.send(sum(service.chassis.is_on for service in services))
        for service in services:
            service.chassis.power_off()
        for service in services[::20] if order == "hang" else []:
            latency(service, 3600)


@contextmanager
def farm(directory: Path, count: int, seconds: float) -> Iterator[tuple[list[str], Connection]]:
    """Each order is answered with the number of running hosts, which are then powered off."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.Process(target=_serve, args=(theirs, directory, count, seconds), daemon=True)
    process.start()
    try:
        yield ours.recv(), ours
    finally:
        process.kill()


@contextmanager
def running_site(directory: Path, **more: Any) -> Iterator[ControlPlane]:
    """Yield a control plane that has a tenant, the profile gpu and empty images, and whose records are open."""
    chosen: dict[str, Any] = {
        "sweep_interval_seconds": 3600,
        "health_interval_seconds": 3600,
        "requests_per_minute": 10**6,
    }
    chosen |= {"bmc_ca_path": str(Certificates(directory).ca_path)} | more
    with ControlPlane(directory, Memory(directory), **chosen) as running:
        api = running.client()
        api.post("/v1/orgs", {"name": "org"})
        api.post("/v1/orgs/org/tenants", {"name": "team"})
        api.post("/v1/profiles", {"name": "gpu", "image": "base", "gpu_count": 4, "gpu_model": "L40S"})
        record_empty_images(running, "base")
        yield running


@contextmanager
def control_plane(directory: Path, **more: Any) -> Iterator[tuple[Client, int]]:
    """Yield the API and the process id of such a site."""
    with running_site(directory, **more) as running:
        assert running.process
        yield running.client(), running.process.pid


def import_machines(api: Client, rows: list[dict[str, Any]]) -> None:
    lines = [",".join(map(str, line)) for line in (rows[0], *(row.values() for row in rows))]
    api.send("POST", "/v1/machines/import", data="\n".join(lines)).raise_for_status()


def finish(api: Client, operation_id: str) -> None:
    if (operation := api.wait(operation_id))["status"] != "COMPLETED":
        sys.exit(f"{operation['kind']} failed: {operation['reason']}")


def _read(path: Path) -> str:
    """Return nothing for a process that has ended meanwhile."""
    try:
        return path.read_text()
    except (FileNotFoundError, ProcessLookupError):
        return ""


def family(pid: int) -> list[Path]:
    """Return the directories of a process and its living descendants."""
    found = [Path(f"/proc/{pid}")]
    with suppress(FileNotFoundError, ProcessLookupError):
        for task in list(Path(f"/proc/{pid}/task").iterdir()):
            for child in _read(task / "children").split():
                found += family(int(child))
    return found


def cpu_seconds(pid: int) -> float:
    """Return the CPU time of a process and its descendants, living or ended."""
    ticks = (tick for path in family(pid) for tick in _read(path / "stat").rpartition(")")[2].split()[11:15])
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def memory_mb(pid: int) -> float:
    """Return the proportional memory of a process and its descendants."""
    shares = (kib for path in family(pid) for kib in re.findall(r"(?m)^Pss:\s*(\d+)", _read(path / "smaps_rollup")))
    return sum(map(int, shares)) * 1024 / 1e6


def timed(work: Callable[[], object]) -> float:
    began = time.monotonic()
    work()
    return time.monotonic() - began


def spread(seconds: list[float]) -> str:
    return f"{statistics.median(seconds):.1f} s ({min(seconds):.1f} to {max(seconds):.1f})"


def judge(text: str, is_met: bool) -> bool:
    print(f"  {text}: {'met' if is_met else 'MISSED'}", flush=True)
    return is_met


def main(*measures: Callable[[Path], bool]) -> NoReturn:
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))  # a socket for each BMC
    met = []
    for measure in measures:
        with tempfile.TemporaryDirectory() as scratch:
            met.append(measure(Path(scratch)))
    sys.exit(0 if all(met) else "A target was missed.")
