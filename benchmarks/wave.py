"""A thousand staged nodes with slow firmware, from the request to READY: on SQLite and on PostgreSQL."""

import sys
import time
from collections.abc import Callable
from pathlib import Path

from dcsuite.clusters.models import Cluster
from dcsuite_lab import processes
from dcsuite_lab.postgres import postgres

from .kit import cpu_seconds, judge, main, memory_mb
from .simulated import Site, simulated_site, slow_steps

SIZE = 1000
FIRMWARE_SECONDS = 120
SECONDS_AFTER_THE_BOOT = 600
MAX_MB = 4000


def _create(site: Site, pids: list[int], allowed_seconds: float, meanwhile: Callable[[], None] = lambda: None) -> bool:
    """`pids` are the control plane's topmost processes."""
    site.fill_pool(site.farm.nodes, is_staged=True)
    for node in site.farm.nodes.values():
        node.firmware_seconds = FIRMWARE_SECONDS
    memory = [0.0]

    def watch() -> None:
        memory.append(sum(map(memory_mb, pids)))
        meanwhile()
        time.sleep(1.5)

    began = time.monotonic()
    operation = site.finish(site.start_create(SIZE), watch)
    seconds = time.monotonic() - began
    print(f"  {slow_steps(operation)}; {sum(map(cpu_seconds, pids)):.0f} s of CPU in the processes that are left")

    starts = [node.first_powered_on_at for node in site.farm.nodes.values()]
    boots = sum(bmc.service.boots for bmc in site.farm.bmcs.values())
    wave_seconds = max(starts) - min(starts)
    cluster = Cluster.get()
    met = [
        judge(
            f"{boots} boots, of which each node's first began within {wave_seconds:.0f} s, so in one wave",
            wave_seconds < FIRMWARE_SECONDS,
        ),
        judge(f"{cluster.state} with {len(cluster.members())} nodes", len(cluster.members()) == SIZE),
        judge(
            f"after {seconds:.0f} s; the target is {allowed_seconds}",
            cluster.state == "READY" and seconds < allowed_seconds,
        ),
        judge(f"at most {max(memory):.0f} MB; the target is {MAX_MB}", max(memory) < MAX_MB),
        site.judge_write_lock(),
    ]
    return all(met)


def on_sqlite(directory: Path) -> bool:
    print(f"A create of {SIZE:,} staged simulated nodes whose firmware takes {FIRMWARE_SECONDS} s:")
    with simulated_site(directory, SIZE) as site:
        return _create(site, [site.pid], FIRMWARE_SECONDS + SECONDS_AFTER_THE_BOOT)


def on_postgresql(directory: Path) -> bool:
    print("The same on PostgreSQL with two workers, of which one is killed inside a shard:")
    with postgres(directory / "postgres.log") as url, simulated_site(directory, SIZE, database_url=url) as site:
        log = directory / "second-worker.log"
        command = [sys.executable, "-m", "dcsuite", "worker", "--config", str(site.control_plane.config)]
        second = processes.start(command, log)
        shards_at_its_death: list[int] = []

        def kill_the_second_worker() -> None:
            """It dies while it gives booted nodes their identity, which is when it could lose the most."""
            lines = log.read_text().splitlines()
            begun = sum('"shard began"' in line and "await_staged_system" in line for line in lines)
            ended = sum('"shard ended"' in line and "await_staged_system" in line for line in lines)
            if begun > ended and not shards_at_its_death:
                shards_at_its_death.append(sum('"shard began"' in line for line in lines))
                second.kill()

        try:
            # The nodes of the interrupted shard are written anew, which takes two more boots.
            allowed_seconds = 3 * FIRMWARE_SECONDS + SECONDS_AFTER_THE_BOOT
            is_met = _create(site, [site.pid, second.pid], allowed_seconds, kill_the_second_worker)
        finally:
            processes.stop(second)
        first_shards = len(site.events("shard began"))
        second_shards = sum(shards_at_its_death)
        text = f"the first worker took {first_shards} shards, and the second {second_shards} before it was killed"
        return judge(text, first_shards > 0 and second_shards > 0) and is_met


if __name__ == "__main__":
    main(on_sqlite, on_postgresql)
