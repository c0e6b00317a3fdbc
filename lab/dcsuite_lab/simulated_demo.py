"""A first look: the real control plane and playbooks over simulated nodes, on which nothing boots."""

import os
import shlex
import shutil
import sys
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import click

from .client import Client, Json, LabError
from .control_plane import ControlPlane
from .demo import claim, sign_in
from .memory import Memory
from .narrator import Narrator
from .simulation import STAND_IN_PROGRAMS
from .simulation.farm import NODES_IN_A_RACK, Farm, record_empty_images
from .story import GPU_PROFILE, IMAGE, TRAINING_1, Story

MACHINES = 200
_SHARE_IN_THE_CLUSTER = 0.2
_REPAIR_SECONDS = 1800


def site_directory(directory: Path) -> Path:
    return directory / "simulated"


def _broken_gpus_directory(directory: Path) -> Path:
    """It gets a file, named after the machine, for each GPU that is to break."""
    return site_directory(directory) / "break"


def ask_to_break_a_gpu(directory: Path, machine: str) -> None:
    requests = _broken_gpus_directory(directory)
    if not requests.is_dir():
        raise LabError(f"no simulated demo has a cluster in {directory}; start one with ./run demo --simulated")
    (requests / Path(machine).name).touch()


def _onboard_all(narrator: Narrator, api: Client, farm: Farm) -> None:
    for name in farm.nodes:
        api.post(f"/v1/machines/{name}/onboard", {"erase_disks": True})
    told = ""
    while True:
        machines = api.get("/v1/machines?per_page=1000")
        for machine in machines:
            if machine["state"] == "ERROR":
                raise LabError(f"onboarding {machine['name']} failed: {machine['last_error']}")
        states = Counter(machine["state"] for machine in machines)
        summary = ", ".join(f"{count} {state}" for state, count in sorted(states.items()))
        if summary != told:
            narrator.say(f"  {summary}")
            told = summary
        if states.keys() == {"READY"}:
            return
        time.sleep(5)


def _break_a_gpu(narrator: Narrator, story: Story, farm: Farm, cluster_path: str, name: str) -> None:
    """Take a GPU from the machine, and tell what follows."""
    api = story.api
    members = {node["name"]: node for node in api.get(f"{cluster_path}/nodes?per_page=1000")}
    if name not in members or members[name]["is_head"]:
        narrator.say(f"{name} is not one of the cluster's compute nodes, so nothing was broken.")
        return
    earlier = {operation["id"] for operation in api.get(f"{cluster_path}/operations")}
    with narrator.step(f"A GPU of {name} is lost. Its own health check drains it, and tells the control plane"):
        farm.nodes[name].system.faults.add("gpu")
        deadline = time.monotonic() + _REPAIR_SECONDS
        repairs: list[Json] = []
        while not repairs:
            if time.monotonic() > deadline:
                raise LabError(f"no repair has begun: {api.get(cluster_path)['reason']}")
            time.sleep(1)
            operations = api.get(f"{cluster_path}/operations")
            repairs = [one for one in operations if one["kind"] == "replace_node" and one["id"] not in earlier]
        narrator.say(f"  {api.get(cluster_path)['reason']}")
    with narrator.step("A spare takes its place"):
        story.finish(repairs[0]["id"])
    (spare,) = api.get(f"/v1/operations/{repairs[0]['id']}")["result"]["added"]
    narrator.say(f"The cluster is {api.get(cluster_path)['state']} again, with {spare} for {name}", bold=True)


def _explain(api: Client, directory: Path, example: str) -> None:
    click.echo(
        f"\nThe console is at {api.url}/console/. In another shell:\n\n"
        f"  . {shlex.quote(str(site_directory(directory) / 'env'))}\n"
        f"  PATH={shlex.quote(str(Path(sys.executable).parent))}:$PATH\n"
        f"  dcs cluster list\n"
        f"  dcs-lab break-gpu {example} --directory {shlex.quote(str(directory))}\n\n"
        "The last one breaks a GPU, and the repair shows here and in the console.\n"
        "Press Ctrl-C to stop. The next start begins afresh."
    )


def _tell(narrator: Narrator, farm: Farm, control_plane: ControlPlane, directory: Path, once: bool) -> None:
    api = sign_in(control_plane, site_directory(directory))
    story = Story(api, narrator.watch_steps)
    story.set_up_site(site_directory(directory) / "ssh/key")
    record_empty_images(control_plane, IMAGE)
    farm.register(api, api.post("/v1/profiles", GPU_PROFILE)["name"])
    narrator.say(f"Watch it work in the console: {control_plane.url}/console/", bold=True)

    with narrator.step(f"Onboard {len(farm.nodes)} machines in racks of {NODES_IN_A_RACK}"):
        _onboard_all(narrator, api, farm)
    node_count = max(int(len(farm.nodes) * _SHARE_IN_THE_CLUSTER), 2)
    with narrator.step(f"Create the cluster training-1, of {node_count} nodes"):
        cluster = story.cluster(TRAINING_1 | {"node_count": node_count, "auto_repair": True})
    narrator.say(f"training-1 is {cluster['state']} after {narrator.elapsed()}", bold=True)

    path = f"/v1/clusters/{cluster['id']}"
    example = api.get(f"{path}/nodes")[1]["name"]
    if once:
        _break_a_gpu(narrator, story, farm, path, example)
        return
    _broken_gpus_directory(directory).mkdir()
    _explain(api, directory, example)
    while control_plane.process and control_plane.process.poll() is None:
        for request in _broken_gpus_directory(directory).iterdir():
            request.unlink()
            _break_a_gpu(narrator, story, farm, path, request.name)
        time.sleep(0.5)
    raise LabError(f"the control plane ended; see {control_plane.log}")


def run(directory: Path, machines: int, once: bool, started: float) -> None:
    narrator = Narrator(started)
    narrator.say("The control plane and the playbooks are real. The machines are simulated:", bold=True)
    narrator.say("  nothing boots, no image is built, and no job runs. ./run demo does all that on virtual machines.")
    os.environ["PATH"] += os.pathsep + str(STAND_IN_PROGRAMS)
    with ExitStack() as stack:
        stack.enter_context(claim(directory))
        own = site_directory(directory)
        shutil.rmtree(own, ignore_errors=True)  # its machines lived in the memory of an earlier start
        memory = Memory(own)
        stack.callback(shutil.rmtree, _broken_gpus_directory(directory), ignore_errors=True)
        farm = stack.enter_context(Farm(own, machines))
        farm.add_consoles()
        settings = farm.settings | {
            "network_mode": "vlan",
            "rack_power_on_interval_seconds": 1,
            "record_consoles": True,
        }
        control_plane = stack.enter_context(ControlPlane(own, memory, requests_per_minute=10**4, **settings))
        _tell(narrator, farm, control_plane, directory, once)
