"""Deleting a large cluster while the fleet is busy with onboarding."""

import time
from pathlib import Path

from dcsuite.clusters.models import Cluster
from dcsuite.fleet.models import Machine, Node

from .kit import judge, main
from .simulated import simulated_site, wait_until

CLUSTER_SIZE = 256
ONBOARDED = 200
OFF_WITHIN_SECONDS = 60


def _count_available(names: list[str]) -> int:
    return int(Node.select().join(Machine).where(Machine.name.in_(names), Node.state == "AVAILABLE").count())


def delete(directory: Path) -> bool:
    print(f"A delete of {CLUSTER_SIZE} simulated nodes, one of them slow to erase, while {ONBOARDED} are onboarded:")
    with simulated_site(directory, CLUSTER_SIZE + ONBOARDED) as site:
        names = list(site.farm.nodes)
        members = names[:CLUSTER_SIZE]
        new = names[CLUSTER_SIZE:]
        site.fill_pool(members, is_staged=True)
        site.finish(site.start_create(CLUSTER_SIZE))
        for name in new:
            site.farm.nodes[name].held = {"disk_erase"}  # as on real disks, this outlasts the delete
            site.api.post(f"/v1/machines/{name}/onboard", {"erase_disks": True})
        wait_until(lambda: any(site.farm.nodes[name].is_on for name in new))
        slow = site.farm.nodes[members[0]]
        slow.held = {"disk_erase"}

        began = time.monotonic()
        operation_id = site.api.delete(f"/v1/clusters/{Cluster.get().id}")["operation_id"]
        wait_until(lambda: not any(site.farm.nodes[name].system.is_serving for name in members))
        off_seconds = time.monotonic() - began
        wait_until(lambda: _count_available(members) > 0)
        first_seconds = time.monotonic() - began
        wait_until(lambda: _count_available(members) == CLUSTER_SIZE - 1)
        others_seconds = time.monotonic() - began
        is_still_erasing = bool(slow.system.second_disk)
        for node in site.farm.nodes.values():
            node.held = set()
        site.finish(operation_id)
        wait_until(lambda: _count_available(new) == ONBOARDED)

        text = f"the first was back after {first_seconds:.0f} s, and all but the slow one after {others_seconds:.0f} s"
        met = [
            judge(f"all were off after {off_seconds:.0f} s; the target is 60", off_seconds < OFF_WITHIN_SECONDS),
            judge(text, is_still_erasing),
            site.judge_write_lock(),
        ]
        return all(met)


if __name__ == "__main__":
    main(delete)
