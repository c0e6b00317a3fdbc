"""A training team's first hour, on containers with the cpu recipe.

It needs root and micromamba. The tests run in order.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from ansible_collections.dcsuite.metal.plugins.module_utils.commands import run
from dcsuite.clusters.health import passive
from dcsuite_lab import recipes
from support.arrays import check_arrays
from support.container_site import container_site
from support.site import wait_until
from support.static_site import ROOT

PROGRAMS = Path(__file__).with_name("training")
NCCL = "/shared/nccl/nvidia/nccl/lib/libnccl.so.2"
HOLD_300_MIB = "python -c 'held = b\"x\" * (300 << 20)'"
CPUS_PER_GPU = len(os.sched_getaffinity(0)) // 2
# What nvidia-ctk writes on a real node, less the driver's libraries.
CDI = {
    "cdiVersion": "0.5.0",
    "kind": "nvidia.com/gpu",
    "devices": [{"name": "all", "containerEdits": {"deviceNodes": [{"path": f"/dev/nvidia{n}"} for n in (0, 1)]}}],
}
# The image holds busybox, and links through which it can use the node's Python and MPI where /usr is mounted.
BUILD_IMAGE = """set -e
mkdir -p /tmp/image/root/tools && cd /tmp/image
cp /bin/busybox root/tools/ && for tool in $(busybox --list | grep -vx busybox); do ln -s busybox root/tools/$tool; done
ln -s usr/lib root/lib && ln -s usr/lib64 root/lib64
printf 'FROM scratch\\nCOPY root/ /\\nENV PATH=/tools\\n' >Containerfile
podman build --quiet --tag local/tools . && podman save --quiet --format oci-archive -o /shared/tools.tar local/tools
"""
IN_CONTAINER = "in-container --quiet oci-archive:/shared/tools.tar"


def nccl_wheel():
    directory = ROOT / ".lab/cache/nccl-2.28.9"
    if not directory.exists():
        pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", str(directory)]
        run(*pip, "nvidia-nccl-cu13==2.28.9", timeout_seconds=1200)
    return directory


def pytorch():
    """conda-forge's, since torchrun cannot start with Debian's, which lacks libuv. It works in /shared/torch."""
    directory = ROOT / ".lab/cache/pytorch"
    if not directory.exists():
        create = ["micromamba", "create", "-qy", "-p", str(directory), "--relocate-prefix", "/shared/torch"]
        run(*create, "-c", "conda-forge", "pytorch=2.*=cpu_generic*", "numpy", timeout_seconds=1200)
    return directory


@pytest.fixture(scope="module")
def site(tmp_path_factory, certificates):
    nccl, torch = nccl_wheel(), pytorch()
    with container_site(tmp_path_factory.mktemp("lab"), certificates, recipes.training()) as opened:
        shutil.copytree(nccl, opened.directory / "shared/nccl")
        shutil.copytree(torch, opened.directory / "shared/torch", symlinks=True)
        opened.profile(name="gpu", gpu_count=2, gpu_model="L40S")
        opened.add_containers(3, "gpu")
        opened.path = opened.cluster("gpu", 2, scheduler_inputs={"health_check_seconds": 5})
        opened.head, opened.worker = opened.login(opened.path), opened.login(opened.path, 1)
        yield opened


def dcs(site, *arguments):
    environment = os.environ | {"DCS_URL": site.api.url, "DCS_TOKEN": site.api.token}
    command = [sys.executable, "-m", "dcsuite", *map(str, arguments)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)


def set_inputs(site, status="COMPLETED", **inputs):
    return site.do(f"{site.path}/stacks", {"name": "slurm", "inputs": inputs}, status=status)


def test_the_everyday_tools_are_there(site):
    site.head.run("python -m venv ~/venv && ~/venv/bin/pip --version && git --version && wget -V && tmux -V")
    site.head.run("vim --version && mpicc --version && test -e $(python3-config --includes | cut -c3- | cut -d' ' -f1)")
    assert "Lua" in site.head.run("bash -lc 'module --version' 2>&1")


def test_torchrun_trains_a_model_over_two_nodes(site):
    copied = dcs(site, "cluster", "cp", "-i", site.key, PROGRAMS, "c:")
    assert copied.returncode == 0, copied.stderr
    done = dcs(site, "job", "submit", "c", PROGRAMS / "train.sbatch")
    assert done.returncode == 0, done.stdout + done.stderr
    job = site.api.get(f"{site.path}/jobs/{site.api.get(f'{site.path}/jobs')[0]['id']}")
    ranks = [json.loads(line) for line in job["output"].splitlines() if line.startswith('{"host"')]
    print(ranks)
    assert (job["name"], sorted(rank["host"] for rank in ranks)) == ("train.sbatch", ["gpu-1", "gpu-2"])
    assert all(rank["last"] < rank["first"] / 2 for rank in ranks)
    assert ranks[0]["first"] != ranks[1]["first"]
    assert ranks[0]["weights"] == ranks[1]["weights"]


@pytest.mark.parametrize(
    "start",
    [
        "srun -N2 sh -c 'RANK=$SLURM_PROCID exec \"$@\"' - {program}",
        "srun -N2 --export=NONE /bin/sh -c 'RANK=$SLURM_PROCID exec \"$@\"' - {program}",
        "RANK=0 {program} & ssh gpu-2 RANK=1 {program}; wait",
    ],
)
def test_a_peer_reaches_the_address_that_nccl_advertises(site, start):
    program = f"/usr/bin/python3 ~/training/nccl_address.py {NCCL} $meeting"
    said = site.head.run("meeting=$(mktemp -dp /shared); " + start.format(program=program))
    assert said == f"connected to {site.api.get(f'{site.path}/nodes')[0]['address']}\n"


def test_nccl_on_the_provisioning_network_is_out_of_reach(site):
    """So the lab is as unkind as a rack, and the test above can fail."""
    program = f"python ~/training/nccl_address.py {NCCL} $(mktemp -dp /shared)"
    start = "NCCL_SOCKET_IFNAME=host0 srun -N2 --kill-on-bad-exit sh -c 'RANK=$SLURM_PROCID exec \"$@\"' -"
    assert "timed out" in site.head.attempt(f"{start} {program}").stderr


def test_plain_srun_starts_one_mpi_program(site):
    assert site.head.run("timeout 120 srun -N2 mpi-all-reduce").count("of 2 on") == 2


def test_arrays_are_followed_task_by_task(site, tmp_path):
    check_arrays(site.api, site.path)
    (script := tmp_path / "sweep.sh").write_text("#!/bin/sh\n#SBATCH --array=0-2\n[ $SLURM_ARRAY_TASK_ID != 1 ]\n")
    assert dcs(site, "job", "submit", "c", script).returncode == 3


def test_cores_and_memory_follow_the_gpus_and_are_enforced(site):
    def share(gpus):
        asked = f"srun -w gpu-2 --gres=gpu:l40s:{gpus} sh -c 'nproc; scontrol show job $SLURM_JOB_ID'"
        said = site.head.run(f"{asked} | grep -oE '^[0-9]+$|AllocTRES=.*'").split()
        return int(said[0]), dict(part.split("=") for part in said[1].removeprefix("AllocTRES=").split(","))["mem"]

    def mib(text):
        return int(float(text[:-1]) * {"M": 1, "G": 1024}[text[-1]])

    (cores_of_one, memory_of_one), (cores_of_two, memory_of_two) = share(1), share(2)
    assert cores_of_two == 2 * cores_of_one > 0
    memory_of_head, memory_of_worker = map(int, site.head.run("sinfo -hN -o %m").split())
    assert mib(memory_of_two) == 2 * mib(memory_of_one) == memory_of_head < memory_of_worker

    site.head.run(f"srun --mem=600M {HOLD_300_MIB}")
    assert "Out Of Memory" in site.head.attempt(f"srun --mem=100M {HOLD_300_MIB}").stderr
    assert int(site.head.run("ulimit -Sn 1024; srun sh -c 'ulimit -n'")) > 1024


def test_sacct_shows_gpus_on_every_node(site):
    for login in (site.head, site.worker):
        assert "gres/gpu:l40s=2" in login.run("sacct -nPX --name=train.sbatch -o AllocTRES")


def test_the_epilog_clears_away_what_a_job_left(site):
    left = site.head.run("srun -w gpu-2 sh -c 'touch $TMPDIR/a /dev/shm/nccl-abc /dev/shm/mine; echo $TMPDIR'").strip()
    wait_until(lambda: site.worker.run(f"ls -d {left} /dev/shm/nccl-abc /dev/shm/mine || true") == "/dev/shm/mine\n")


def test_the_prolog_keeps_a_job_off_a_node_whose_fabric_is_down(site):
    set_inputs(site, health_check_seconds=0)
    site.worker.run("echo 'In Progress' | sudo tee /etc/dcsuite-lab/fabric-state")
    job = site.head.run("sbatch --parsable -w gpu-2 --gres=gpu:1 --wrap 'touch ~/ran'").strip()
    wait_until(lambda: site.head.run("sinfo -h -n gpu-2 -o '%T %E'").startswith("drained health check: "))
    assert site.head.run(f"squeue -h -j {job} -o %T; ls ~/ran || true") == "PENDING\n"
    site.worker.run("sudo rm /etc/dcsuite-lab/fabric-state")
    set_inputs(site, health_check_seconds=5)
    site.head.run(f"scontrol update job {job} StartTime=now")  # Slurm waits two minutes before it tries again
    wait_until(lambda: site.head.attempt("ls ~/ran").returncode == 0, timeout=300)


def test_a_node_that_loses_a_gpu_drains_itself_and_tells_the_control_plane(site):
    def is_checked_as(state):
        passive.answer_alarms()
        site.settle()
        return site.api.get(site.path)["state"] == state

    set_inputs(site, health_check_seconds=15)
    site.worker.run("echo 0 | sudo tee /etc/dcsuite-lab/gpus")
    lost_at = time.monotonic()
    wait_until(lambda: site.head.run("sinfo -h -n gpu-2 -o '%T %E'").startswith("drained health check: 1 of 2 GPUs"))
    drained_at = time.monotonic()
    wait_until(lambda: is_checked_as("READY_DEGRADED"))
    print(f"drained after {drained_at - lost_at:.0f} s, and known after {time.monotonic() - lost_at:.0f} s")

    site.worker.run("echo 0 1 | sudo tee /etc/dcsuite-lab/gpus")
    wait_until(lambda: is_checked_as("READY"))
    wait_until(lambda: site.head.run("sinfo -h -n gpu-2 -o %T") == "idle\n")


def test_a_running_slurmd_reaches_a_node_that_joins_without_a_restart(site):
    set_inputs(site, settings=["TreeWidth=1"])  # so that each node passes messages on to the next
    started = site.worker.run("systemctl show -p MainPID slurmd")
    site.do(f"{site.path}/resize", {"node_count": 3})
    assert site.worker.run("systemctl show -p MainPID slurmd") == started
    assert sorted(site.worker.run("timeout 60 srun -N3 hostname").split()) == ["gpu-1", "gpu-2", "gpu-3"]
    assert site.worker.run("sinfo -h -N -o %N").split() == ["gpu-1", "gpu-2", "gpu-3"]
    site.do(f"{site.path}/resize", {"node_count": 2})
    assert site.worker.run("systemctl show -p MainPID slurmd") == started
    assert sorted(site.worker.run("timeout 60 srun -N2 hostname").split()) == ["gpu-1", "gpu-2"]


def test_a_user_without_sudo_runs_an_image_in_a_job(site):
    for login in (site.head, site.worker):
        login.run(f"sudo mkdir -p /etc/cdi && echo '{json.dumps(CDI)}' | sudo tee /etc/cdi/nvidia.json")
        login.run("sudo mv /etc/sudoers.d/dcsuite /etc/sudoers.d/dcsuite.off && ! sudo -n true")
    try:
        site.head.run(BUILD_IMAGE)
        site.head.run("echo from home >~/note")
        inside = "echo $(hostname) $(id -u) $(cat note) $(nproc) $NCCL_SOCKET_IFNAME $MINE $(ls /usr/bin/python3)"
        said = site.head.run(f"MINE=mine srun -N2 --gres=gpu:1 {IN_CONTAINER} sh -c '{inside}'")
        interface = site.head.run("srun printenv NCCL_SOCKET_IFNAME").strip()
        assert sorted(said.splitlines()) == [
            f"gpu-{number} 2000 from home {CPUS_PER_GPU} {interface} mine" for number in (1, 2)
        ]

        # The lab's device files have no driver, so one that may be opened fails in another way.
        opened = site.head.attempt(f"srun --gres=gpu:1 {IN_CONTAINER} cat /dev/nvidia0 /dev/nvidia1").stderr
        assert "/dev/nvidia0': No such device" in opened
        assert "/dev/nvidia1': Operation not permitted" in opened

        with_python = "in-container --quiet --volume=/usr:/usr:ro --volume=/etc/alternatives:/etc/alternatives:ro "
        with_python += "--volume=/etc/openmpi:/etc/openmpi:ro oci-archive:/shared/tools.tar"
        assert site.head.run(f"timeout 120 srun -N2 {with_python} /usr/local/bin/mpi-all-reduce").count("of 2 on") == 2
        site.head.run(f"srun --mem=600M {with_python} /usr/bin/{HOLD_300_MIB}")
        assert "Out Of Memory" in site.head.attempt(f"srun --mem=200M {with_python} /usr/bin/{HOLD_300_MIB}").stderr

        job = site.head.run(f"sbatch --parsable -w gpu-2 --wrap 'srun {IN_CONTAINER} sleep 600'").strip()
        wait_until(lambda: site.worker.run("podman ps --quiet"))
        site.head.run(f"scancel {job}")
        wait_until(lambda: not site.worker.run("podman ps --all --quiet; pgrep -x sleep || true"))
    finally:
        site.do(f"{site.path}/reconcile")  # which gives sudo back


def test_the_tenants_inputs_hold_through_resize_and_reconcile(site):
    set_inputs(
        site,
        settings=["MaxArraySize=5000", "UnkillableStepTimeout=900"],
        partitions=["debug Nodes=gpu MaxTime=30 QOS=short", "gpu MaxTime=7-0"],
        limits=["normal MaxTRESPerJob=gres/gpu=1 Flags=DenyOnLimit", "short MaxWall=10"],
    )
    site.do(f"{site.path}/resize", {"node_count": 3})  # whose check needs more GPUs than the limit allows
    assert site.do(f"{site.path}/reconcile")["result"]["drift"] == {}
    assert site.head.run("scontrol show config | grep -E '^(MaxArraySize|UnkillableStepTimeout)'").split() == [
        *("MaxArraySize", "=", "5000"),
        *("UnkillableStepTimeout", "=", "900", "sec"),
    ]
    assert sorted(site.head.run("sinfo -h -o '%P %D %l'").splitlines()) == ["debug 3 30:00", "gpu* 3 7-00:00:00"]
    site.head.run("srun --gres=gpu:1 true && srun -p debug -t 5 true")
    assert "QOSMaxGRESPerJob" in site.head.attempt("srun --gres=gpu:2 true").stderr
    assert "QOSMaxWall" in site.head.attempt("sbatch --test-only -p debug -t 20 --wrap true").stderr


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"settings": ["MaxArraySise=1"]}, "unrecognized key: MaxArraySise"),
        ({"settings": ["PriorityType=priority/{{7*7}}"]}, "priority/{{7*7}}"),
        ({"partitions": ["debug Nodes=gpu MaxTime=soon"]}, 'Bad value "soon" for MaxTime'),
        ({"limits": ["short MaxWall=10", "normal MaxGpus=1"]}, "Unknown option: MaxGpus=1"),
    ],
)
def test_a_bad_input_is_refused_and_the_old_configuration_runs_on(site, inputs, message):
    look = "cat /etc/slurm/slurm.conf; pgrep -x slurmctld; sacctmgr -P show qos; ssh gpu-2 cat /etc/slurm/slurm.conf"
    before, stacks = site.head.run(look), site.api.get(f"{site.path}/stacks")
    assert message in set_inputs(site, "FAILED", **inputs)["reason"]
    assert site.head.run(look) == before
    assert site.head.run("pgrep -cx slurmctld") == "1\n"
    assert (site.api.get(site.path)["state"], site.api.get(f"{site.path}/stacks")) == ("READY", stacks)


def test_a_limit_that_is_no_longer_given_is_lifted(site):
    set_inputs(site, settings=None, partitions=None, limits=None)
    site.head.run("srun --immediate=60 --gres=gpu:2 true")
    assert site.head.run("sinfo -h -o %P") == "gpu*\n"


def test_a_cluster_keeps_its_preset_until_its_owner_asks(site):
    set_inputs(site, preset="basic")
    set_inputs(site, preset=None)
    site.do(f"{site.path}/resize", {"node_count": 2})
    assert site.head.run("head -n 1 /etc/slurm/slurm.conf").startswith("ClusterName=")  # as the first release wrote it
    assert site.head.run("sinfo -h -o %G; srun --gres=gpu:2 printenv SLURM_STEP_GPUS") == "gpu:2\n0,1\n"
    set_inputs(site, preset="training")
    assert site.head.run("srun -N2 --gres=gpu:l40s:2 printenv SLURM_STEP_GPUS") == "0,1\n0,1\n"
