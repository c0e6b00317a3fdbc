"""How fast the fleet inventory loads, from a real control plane on the same cores."""

import json
import os
import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path

from ansible_collections.dcsuite.metal.plugins.module_utils import keys
from dcsuite.clusters.models import Cluster, Member, NodeGroup
from dcsuite.core.database import db
from dcsuite.fleet.models import Allocation, Hold, Machine, Node, Profile
from dcsuite.identity.models import Tenant
from dcsuite.images.models import Image

from .kit import control_plane, cpu_seconds, judge, main

SIZES = (2500, 10_000)
CLUSTER_SIZE = 50
RUNS = 3
TARGET_SECONDS = 10
SOURCE = Path(__file__).parents[1] / "inventory/fleet.yml"


def grow_to(size: int) -> None:
    """Records only. Their addresses are a closed port of this computer."""
    profile = Profile.get()
    image = Image.get()
    key = keys.public_half(keys.new_ssh_key())
    closed = {"bmc_address": "https://127.0.0.1:1", "bmc_username": "none", "ssh_host": "127.0.0.1", "ssh_port": 1}
    shared = {"tenant": Tenant.get(), "state": "READY", "shared_storage_quota_gib": 1, "ssh_user": "user", "mtu": 1500}
    with db.atomic():
        for first in range(Machine.select().count(), size, CLUSTER_SIZE):
            cluster = Cluster.create(name=f"c{first}", **shared)
            group = NodeGroup.create(
                cluster=cluster, name="gpu", profile_id=profile.id, node_count=CLUSTER_SIZE, image=image
            )
            place = {"group": group, "address": "10.128.0.1", "state": "ACTIVE", "host_public_key": key}
            place |= {"ssh_keys_confirmed": True}
            for n in range(first, first + CLUSTER_SIZE):
                machine = Machine.create(name=f"m{n}", profile=profile, state="READY", mac=str(n), **closed)
                hold = {"machine": machine, "holder": cluster.id, "generation": 1}
                Hold.create(purpose="cluster", **hold)
                Allocation.create(tenant=cluster.tenant_id, profile=profile.id, gpu_count=profile.gpu_count, **hold)
                Node.create(machine=machine, state="IN_CLUSTER", holder=cluster.id)
                Member.create(
                    machine_id=machine.id, name=machine.name, hostname=f"gpu-{n}", is_head=n == first, **place
                )


def timed(size: int, server: int, environment: dict[str, str], *command: str) -> list[float]:
    """Seconds by the clock, of Ansible's CPU time and of the control plane's."""

    def clocks() -> tuple[float, ...]:
        return time.monotonic(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), cpu_seconds(server)

    before = clocks()
    done = subprocess.run([*command, "-i", SOURCE], env=environment, input="", capture_output=True, text=True)
    seconds = [end - start for start, end in zip(before, clocks(), strict=True)]
    if done.returncode:
        sys.exit(done.stderr)
    found = len(json.loads(done.stdout)["_meta"]["hostvars"]) if "--list" in command else done.stdout.count("\n") - 1
    if found != size:
        sys.exit(f"{command[0]} found {found} of {size} hosts: {done.stderr}")
    return seconds


def measure(directory: Path) -> bool:
    commands = [("ansible", "all", "--list-hosts"), ("ansible-inventory", "--list", "--export")]
    loading: dict[int, tuple[float, float]] = {}
    with control_plane(directory) as (api, server):
        environment = os.environ | {"DCS_URL": api.url, "DCS_TOKEN": api.token, "LC_ALL": "C.UTF-8", "no_proxy": "*"}
        print(f"The fleet inventory, without a cache, in clusters of {CLUSTER_SIZE}, median of {RUNS}:")
        for size in SIZES:
            grow_to(size)
            for command in commands:
                runs = [timed(size, server, environment, *command) for _ in range(RUNS)]
                clock, ours, theirs = map(statistics.median, zip(*runs, strict=True))
                loading.setdefault(size, (clock, ours + theirs))
                cpu = f"CPU {ours:.1f} s in Ansible and {theirs:.1f} s in the control plane"
                print(f"  {size:6,} hosts, {' '.join(command)}: {clock:.1f} s; {cpu}")
    growth = loading[SIZES[-1]][1] / loading[SIZES[0]][1]
    most = SIZES[-1] / SIZES[0]
    text = f"{most:g} times the hosts take {growth:.1f} times the CPU; the target is {TARGET_SECONDS} s, and linear"
    return judge(text, loading[SIZES[-1]][0] < TARGET_SECONDS and growth <= most * 1.1)


if __name__ == "__main__":
    main(measure)
