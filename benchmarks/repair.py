"""How long a job waits after it has lost a GPU, where a warm spare is kept."""

import time
from pathlib import Path

from dcsuite.clusters.models import Cluster
from dcsuite.operations.models import Operation

from .kit import judge, main
from .simulated import simulated_site, slow_steps, wait_until

SIZE = 16
FIRMWARE_SECONDS = 300
RUNNING_AGAIN_WITHIN_SECONDS = 120


def with_a_warm_spare(directory: Path) -> bool:
    """The nodes play the part of Slurm, its health check and its queue here."""
    print(f"A job on {SIZE} simulated nodes whose firmware takes {FIRMWARE_SECONDS} s, with one warm spare:")
    with simulated_site(directory, SIZE + 1, sweep_interval_seconds=60, health_interval_seconds=300) as site:
        site.fill_pool(site.farm.nodes, is_staged=True)
        site.finish(site.start_create(SIZE))
        cluster = Cluster.get()
        site.api.patch(f"/v1/clusters/{cluster.id}", {"auto_repair": True})
        site.api.patch("/v1/profiles/gpu", {"warm_spares": 1})
        wait_until(lambda: site.api.get("/v1/profiles/gpu")["warm"])
        for node in site.farm.nodes.values():
            node.firmware_seconds = FIRMWARE_SECONDS
            node.powered_on_at -= FIRMWARE_SECONDS  # so that it holds from the next start on
        members = [site.farm.nodes[member.name].system for member in cluster.members()]
        (spare,) = (node.system for node in site.farm.nodes.values() if node.system not in members)
        for system in members:
            system.has_job = True

        began = time.monotonic()
        members[1].faults.add("gpu")
        known_seconds = wait_until(lambda: Operation.get_or_none(kind="replace_node"))
        wait_until(lambda: spare.has_job)
        seconds = time.monotonic() - began
        repair = site.finish(Operation.get(kind="replace_node").id)
    print(f"  the repair began after {known_seconds:.0f} s; {slow_steps(repair)}")
    text = f"the job runs again after {seconds:.0f} s; the target is {RUNNING_AGAIN_WITHIN_SECONDS}"
    return judge(text, seconds < RUNNING_AGAIN_WITHIN_SECONDS)


if __name__ == "__main__":
    main(with_a_warm_spare)
