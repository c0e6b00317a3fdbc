"""What it costs to watch a running cluster, and how soon a lost GPU is known."""

import time
from pathlib import Path

from dcsuite.clusters.models import Cluster, Member

from .kit import judge, main
from .simulated import Site, simulated_site, wait_until

SIZE = 256
MAX_SECONDS_FOR_A_NODE = 0.05
DRAINED_WITHIN_SECONDS = 30
KNOWN_WITHIN_SECONDS = 60
IDLE_SECONDS = 120
MAX_IDLE_SHARE = 0.02


def _passive_round(site: Site, cluster: Cluster) -> bool:
    before = site.cpu_seconds()
    site.finish(site.api.post(f"/v1/clusters/{cluster.id}/check")["operation_id"])
    each = (site.cpu_seconds() - before) / SIZE
    text = f"a round of passive checks takes {each:.3f} s of CPU for each node; the target is {MAX_SECONDS_FOR_A_NODE}"
    return judge(text, each <= MAX_SECONDS_FOR_A_NODE)


def _lost_gpus(site: Site, cluster: Cluster) -> bool:
    """The nodes play the part of Slurm and its health check here. tests/lab/test_training.py runs the real ones."""
    head, first, second = (site.farm.nodes[member.name].system for member in cluster.members()[:3])
    first.faults.add("gpu")
    known_seconds = wait_until(lambda: Member.get(hostname=first.hostname).fault)
    site.control_plane.stop()
    second.faults.add("gpu")
    drained_seconds = wait_until(lambda: second.hostname in head.drained)
    met = [
        judge(
            f"a lost GPU is known after {known_seconds:.0f} s; the target is {KNOWN_WITHIN_SECONDS}",
            known_seconds < KNOWN_WITHIN_SECONDS,
        ),
        judge(
            f"another drains its node after {drained_seconds:.0f} s while the control plane is stopped; "
            f"the target is {DRAINED_WITHIN_SECONDS}",
            drained_seconds < DRAINED_WITHIN_SECONDS,
        ),
    ]
    return all(met)


def checks(directory: Path) -> bool:
    print(f"A running cluster of {SIZE} simulated nodes:")
    with simulated_site(directory, SIZE) as site:
        site.fill_pool(site.farm.nodes, is_staged=True)
        site.finish(site.start_create(SIZE))
        cluster = Cluster.get()
        met = [_passive_round(site, cluster), _lost_gpus(site, cluster), site.judge_write_lock()]
        return all(met)


def idle(directory: Path) -> bool:
    print(f"An idle control plane with 20 nodes in its pool, which it sweeps each minute, over {IDLE_SECONDS} s:")
    with simulated_site(directory, 20, sweep_interval_seconds=60, health_interval_seconds=300) as site:
        site.fill_pool(site.farm.nodes, is_staged=True)
        wait_until(lambda: site.api.send("GET", "/v1/sweep").json().get("polled"))
        before = site.cpu_seconds()
        time.sleep(IDLE_SECONDS)
        share = (site.cpu_seconds() - before) / IDLE_SECONDS
    return judge(f"{share:.1%} of a core; the target is under {MAX_IDLE_SHARE:.0%}", share < MAX_IDLE_SHARE)


if __name__ == "__main__":
    main(checks, idle)
