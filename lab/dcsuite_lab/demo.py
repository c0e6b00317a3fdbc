"""From blank machines to a READY Slurm cluster, and back."""

import fcntl
import shlex
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import click

from ansible_collections.dcsuite.metal.plugins.plugin_utils.state_directory import write_private

from . import recipes
from .client import Client, Json, LabError
from .control_plane import ControlPlane
from .hardware import Spec
from .login import Login
from .narrator import Narrator
from .rack import Rack
from .story import TRAINING_1, Story
from .virtual_machine import has_kvm

JOB = """set -e
results=$(mktemp -d /shared/demo.XXXX)
srun -N2 --gres=gpu:4 sh -c 'echo "$(hostname) has GPUs $SLURM_STEP_GPUS" >"$0/$(hostname)"' "$results"
cat "$results"/*
df -h /shared
"""
MPI_JOB = """set -e
cp /usr/local/bin/mpi-all-reduce ~/all_reduce.py
cd
srun -N2 ./all_reduce.py
"""


def _specs(gpu_machines: int, cpu_machines: int) -> list[Spec]:
    gpus = [Spec(f"gpu-{number:02}", number, gpu_count=4) for number in range(1, gpu_machines + 1)]
    return gpus + [Spec(f"cpu-{number:02}", 100 + number) for number in range(1, cpu_machines + 1)]


@contextmanager
def claim(directory: Path) -> Iterator[None]:
    """Keep other labs out of the directory."""
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (directory / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise LabError(f"a lab is running in {directory} already") from None
        yield


def sign_in(control_plane: ControlPlane, directory: Path) -> Client:
    api = Client(control_plane.url, control_plane.client().post("/v1/tokens", {"name": "demo"})["token"])
    values = {"DCS_URL": api.url, "DCS_TOKEN": api.token, "ANSIBLE_PRIVATE_KEY_FILE": str(directory / "ssh/key")}
    write_private(directory / "env", "".join(f"export {name}={shlex.quote(value)}\n" for name, value in values.items()))
    return api


def _explain(api: Client, cluster: Json, directory: Path) -> None:
    (directory / "fleet.yml").write_text("plugin: dcsuite.metal.fleet\n")
    key = shlex.quote(str(directory / "ssh/key"))
    click.echo(
        f"\nThe console is at {api.url}/console/, and {api.url}/openapi.json describes the API. In a shell:\n\n"
        f"  . {shlex.quote(str(directory / 'env'))}\n"
        f"  PATH={shlex.quote(str(Path(sys.executable).parent))}:$PATH\n"
        f"  dcs cluster list\n"
        f"  dcs cluster ssh {cluster['name']} -i {key}\n"
        f"  ansible -i {shlex.quote(str(directory / 'fleet.yml'))} all -m ping\n"
        f'  curl -H "Authorization: Bearer $DCS_TOKEN" $DCS_URL/v1/nodes\n'
    )


def _tell(narrator: Narrator, rack: Rack, control_plane: ControlPlane, once: bool) -> None:
    directory = rack.directory
    machines = list(rack.machines.values())
    with narrator.step("Sign in through OIDC, and set up a tenant"):
        story = Story(sign_in(control_plane, directory), narrator.watch)
        story.set_up_site(directory / "ssh/key")
    api = story.api

    with narrator.step("Register and onboard two machines, while the images are built"):
        onboarding = [story.start_onboarding(machine) for machine in machines[:2]]
        build = story.start_build("1", recipes.lean())
        story.finish(*onboarding)
    with narrator.step("Finish the golden image"):
        story.finish(build)
    with narrator.step("Burn the image in, erase the nodes, and promote it to STABLE"):
        for name, checks in story.burn_in_and_promote("1")["checks"].items():
            narrator.say(f"  {name}: " + ", ".join(f"{check} {found['verdict']}" for check, found in checks.items()))
    with narrator.step("Create the cluster training-1"):
        before = {name: machine.bmc.service.boots for name, machine in rack.machines.items()}
        cluster = story.cluster(TRAINING_1)
        for name, seconds in story.seconds_to_ssh(cluster).items():
            boots = rack.machines[name].bmc.service.boots - before[name]
            if boots:
                count = "once" if boots == 1 else f"{boots} times"
                narrator.say(f"  {name} booted {count}, says its BMC, and took {seconds:.0f} s from power-on to SSH")
    narrator.say(f"training-1 is {cluster['state']} after {narrator.elapsed()}", bold=True)

    login = Login(cluster["ssh_user"], cluster["head"], directory / "ssh/key")
    with narrator.step("Log in, and run a two-node job that writes to shared storage"):
        login.await_nodes(2)
        for line in login.run(JOB).splitlines():
            narrator.say(f"  | {line}")
    with narrator.step("Run an MPI all-reduce on both nodes, from the home directory: srun -N2 ./all_reduce.py"):
        for line in sorted(login.run(MPI_JOB).splitlines()):
            narrator.say(f"  | {line}")
    if not once:
        _explain(api, cluster, directory)
    with narrator.step("Onboard the other machines"):
        story.finish(*[story.start_onboarding(machine) for machine in machines[2:]])
    if once:
        with narrator.step("Delete the cluster, and wait until its nodes are erased"):
            story.finish(api.delete(f"/v1/clusters/{cluster['id']}")["operation_id"])
            for node in api.get("/v1/nodes"):
                narrator.say(f"  {node['name']} is {node['state']}")
                if node["state"] == "QUARANTINE":
                    raise LabError(f"{node['name']} did not return to the pool: {node['reason']}")
    narrator.summarize()


def _stay_up(control_plane: ControlPlane) -> None:
    click.echo("\nThe demo stays up. Press Ctrl-C to stop it; a second start carries on from here.")
    try:
        while control_plane.process and control_plane.process.poll() is None:
            time.sleep(1)
    except KeyboardInterrupt:
        return
    raise LabError(f"the control plane ended; see {control_plane.log}")


def run(directory: Path, gpu_machines: int, cpu_machines: int, once: bool, started: float) -> None:
    narrator = Narrator(started)
    with ExitStack() as stack:
        rack = Rack(directory, _specs(gpu_machines, cpu_machines))
        stack.enter_context(claim(directory))
        with narrator.step("Start the lab, its identity provider and the control plane"):
            narrator.say(f"  Hardware and GPUs are emulated, {'with KVM' if has_kvm() else 'in software (no KVM)'}.")
            narrator.say("  Everything above the BMCs' HTTPS ports and the firmware is the real product.")
            stack.enter_context(rack)
            settings = {"bmc_ca_path": str(rack.certificates.ca_path), "network_mode": "vlan", "record_consoles": True}
            control_plane = stack.enter_context(ControlPlane(directory, rack.memory, **settings))
        narrator.say(f"Watch it work in the console: {control_plane.url}/console/", bold=True)
        _tell(narrator, rack, control_plane, once)
        if not once:
            _stay_up(control_plane)
