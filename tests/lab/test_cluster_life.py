"""Two clusters of virtual machines on one flat network, through the API. It needs root, and the tests run in order."""

import os
import signal

import pytest

from ansible_collections.dcsuite.metal.plugins.plugin_utils.state_directory import stored_ssh_key
from dcsuite_lab import recipes
from dcsuite_lab.hardware import Disk, Spec
from dcsuite_lab.login import Login
from dcsuite_lab.story import CPU_PROFILE, IMAGE, Story
from support.processes import part_pid, playbook_pids
from support.segment_site import make_stable, segment_site
from support.site import wait_until
from support.static_site import built

DISKS = (Disk(size_gib=64), Disk(size_gib=100), Disk(size_gib=100))
SPECS = [Spec("c1", 1), Spec("c2", 2), Spec("g1", 3, gpu_count=4, disks=DISKS), Spec("g2", 4, gpu_count=4)]
GPU_PROFILE = {"name": "gpu", "image": IMAGE, "gpu_count": 4, "root_size_gib": 8, "local_scratch": True}
INIT = "echo hello from $(hostname) as $(id -un) {{ 7*7 }}\r\necho ran >>/var/tmp/init\r\n"


class Lab:
    def __init__(self, directory, segment, rack, control_plane):
        self.control_plane, self.api, self.key = control_plane, control_plane.client(), directory / "ssh/key"
        self.story = Story(self.api)
        self.story.set_up_site(self.key)
        self.api.post("/v1/profiles", CPU_PROFILE)
        self.api.post("/v1/profiles", GPU_PROFILE | {"staging": False})  # so that the kill comes in mid-write
        for name, machine in rack.machines.items():
            own = {"profile": "gpu" if name[0] == "g" else "cpu", "address": segment.attach(machine.vm)}
            self.api.post("/v1/machines", machine.registration() | own | {"ssh_host": None, "ssh_port": 22})
        self.story.finish(
            *[self.start(f"/v1/machines/{name}/onboard", {"erase_disks": True}) for name in rack.machines]
        )

    def start(self, path, body=None, method="POST"):
        reply = self.api.send(method, path, body)
        assert reply.status_code == 202, reply.text
        return reply.json()["operation_id"]

    def do(self, path, body=None, method="POST"):
        operation_id = self.start(path, body, method)
        self.story.finish(operation_id)
        return self.api.get(f"/v1/operations/{operation_id}")

    def login(self, path, index=0, key=None):
        return Login("cluster", self.api.get(f"{path}/nodes")[index], key or self.key)

    def job(self, script, state):
        """Return it once it has that state."""
        path = f"{self.a}/jobs/{self.api.post(f'{self.a}/jobs', {'script': script})['id']}"
        return wait_until(lambda: (job := self.api.get(path))["state"] == state and job, timeout=300)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    directory, golden = tmp_path_factory.mktemp("lab"), built(recipes.lean())
    with segment_site(directory, SPECS, sweep_interval_seconds=10) as parts:
        make_stable(IMAGE, golden)
        yield Lab(directory, *parts)


def test_a_mixed_cluster_forms_though_the_control_plane_is_killed_in_mid_provision(lab):
    groups = [{"profile": "gpu", "node_count": 1}, {"profile": "cpu", "node_count": 1}]
    first = lab.api.post("/v1/clusters", {"name": "a", "node_groups": groups, "init_script": INIT})
    second = lab.api.post("/v1/clusters", {"name": "b", "profile": "cpu", "node_count": 1})
    lab.a, lab.b = (f"/v1/clusters/{one['cluster']['id']}" for one in (first, second))

    def log():
        return [line["text"] for line in lab.api.get(f"/v1/operations/{first['operation_id']}/log?per_page=1000")]

    wait_until(lambda: "g1: Stream the image to the boot disk" in log(), timeout=900)
    for pid in (part_pid(lab.control_plane, "worker"), lab.control_plane.process.pid):
        os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not playbook_pids())
    lab.control_plane.start()
    lab.story.finish(first["operation_id"], second["operation_id"])
    steps = [text for text in log() if text.startswith("== ")]
    assert {"== Check the BMCs", "== Write and boot the image"} <= set(steps)
    assert len(steps) == len(set(steps)), "the create started over"
    assert "g1 | hello from gpu-1 as root {{ 7*7 }}" in log()
    assert sorted(lab.login(lab.a).run("sinfo -h -o '%P %N %G'").splitlines()) == [
        "cpu cpu-1 (null)",
        "gpu* gpu-1 gpu:4",
    ]
    assert (
        lab.login(lab.a, 1).run("touch /scratch/mine; lsblk -nro TYPE,SIZE $(findmnt -no SOURCE /scratch)")
        == "raid0 199.9G\n"
    )


def test_one_cluster_reaches_neither_the_nfs_nor_the_slurm_of_the_other(lab):
    head, intruder = lab.api.get(lab.a)["head"], lab.login(lab.b)
    own = lab.api.get(lab.b)["head"]["address"]
    intruder.run(f"sudo ip address add {head['address'][:-1]}200/22 dev $(ip -o address show to {own} | cut -d' ' -f2)")
    probe = 'for port in 22 2049 6817 6818; do timeout 4 bash -c ": </dev/tcp/{}/$port" && echo $port; done; true'
    assert [intruder.run(probe.format(head[key])).split() for key in ("address", "ssh_host")] == [["22"], ["22"]]
    assert lab.login(lab.a, 1).run(probe.format(head["address"])).split() == ["22", "2049", "6817", "6818"]


def test_jobs_run_as_the_user_and_can_be_cancelled(lab):
    job = lab.job("#SBATCH --gres=gpu:2\r\necho $(id -un) $(hostname) $CUDA_VISIBLE_DEVICES\r\nexit 3\r\n", "FAILED")
    assert (job["exit_code"], job["output"]) == (3, "cluster gpu-1 0,1\n")
    path = f"{lab.a}/jobs/{lab.job('sleep 600', 'RUNNING')['id']}"
    lab.api.delete(path)
    wait_until(lambda: lab.api.get(path)["state"] == "CANCELLED")
    refused = lab.api.send("POST", f"{lab.a}/jobs", {"script": "#SBATCH --partition=none\ntrue"})
    assert (refused.status_code, "invalid partition" in refused.text) == (400, True)


def test_reconcile_finds_and_repairs_drift_and_adds_a_mount(lab):
    filer, worker = lab.login(lab.b), lab.login(lab.a, 1)
    address = lab.api.get(lab.b)["head"]["ssh_host"]
    filer.run(
        "sudo nft flush ruleset; mkdir /shared/team; sudo exportfs -o rw,fsid=0,no_subtree_check 10.77.0.0/24:/shared"
    )
    worker.run("sudo systemctl stop slurmd; sudo nft insert rule inet dcsuite input accept")
    drift = lab.do(f"{lab.a}/reconcile?dry_run=true")["result"]["drift"]
    assert drift == {
        "g1": [f"it is not so that {what}" for what in ("the firewall is as declared", "Slurm's daemons are running")]
    }
    assert worker.attempt("systemctl is-active slurmd").returncode
    lab.mount = lab.api.post("/v1/mounts", {"tenant": "research", "path": "/data/team-a", "source": f"{address}:/team"})
    lab.do(f"{lab.a}/reconcile")
    assert "policy drop;\n\t\tiif" in worker.run(
        "systemctl is-active slurmd && echo kept >/data/team-a/file && sudo nft list ruleset"
    )


def test_a_job_outlives_a_grow_and_a_shrink(lab):
    head = lab.login(lab.a)
    steady = lab.job(
        "until [ -e /shared/stop ]; do sleep 2; done; echo done after ${SLURM_RESTART_COUNT:-0} restarts", "RUNNING"
    )
    lab.do(f"{lab.a}/resize", {"node_group": "gpu", "node_count": 2})
    leaver = lab.api.get(f"{lab.a}/nodes")[2]
    assert lab.login(lab.a, 2).run("cat /var/tmp/init /data/team-a/file") == "ran\nkept\n"
    assert lab.login(lab.a, 1).run("cat /var/tmp/init") == "ran\n"

    doomed = lab.job("#SBATCH --nodelist=gpu-2 --no-requeue\nsleep 3600", "RUNNING")
    lab.do(f"{lab.a}/resize", {"nodes": ["gpu-2"], "drain_timeout_seconds": 20})
    assert lab.api.get(f"{lab.a}/jobs/{doomed['id']}")["state"] == "NODE_FAIL"
    assert head.run("sinfo -hN -o %N").split() == ["cpu-1", "gpu-1"]
    assert leaver["address"] not in head.run("sudo exportfs -s; sudo nft list ruleset; touch /shared/stop")
    job = wait_until(lambda: (job := lab.api.get(f"{lab.a}/jobs/{steady['id']}"))["state"] != "RUNNING" and job)
    assert job["output"] == "done after 0 restarts\n"
    wait_until(lambda: lab.api.get("/v1/nodes/g2")["state"] == "AVAILABLE", timeout=600)


def test_after_stop_and_start_the_cluster_works_with_its_data_and_new_keys(lab):
    lab.login(lab.a).run("echo unsynced >/shared/data")
    jobs = lab.api.get(f"{lab.a}/jobs")
    lab.do(f"{lab.a}/power", {"action": "stop"})
    assert [node["power_state"] for node in lab.api.get(f"{lab.a}/power")] == ["Off", "Off"]
    as_last_seen = [job | {"is_stale": True} for job in jobs]
    assert (lab.api.get(lab.a)["state"], lab.api.get(f"{lab.a}/jobs"), len(jobs)) == ("READY", as_last_seen, 4)
    old, lab.key = lab.key, lab.key.with_name("new")
    lab.do(f"{lab.a}/ssh-keys", {"ssh_keys": [stored_ssh_key(lab.key)["public"]]}, "PUT")
    lab.do(f"{lab.a}/power", {"action": "start"})
    assert "Permission denied" in lab.login(lab.a, 1, old).attempt("true").stderr
    assert lab.login(lab.a).run("ssh gpu-1 ls /scratch/mine") == "/scratch/mine\n"
    assert lab.job("cat /shared/data /data/team-a/file", "COMPLETED")["output"] == "unsynced\nkept\n"


def test_a_mount_can_be_taken_away_and_its_data_outlives_the_cluster(lab):
    lab.api.delete(f"/v1/mounts/{lab.mount['id']}")
    drift = lab.do(f"{lab.a}/reconcile")["result"]["drift"]
    assert [drift[node["name"]] for node in lab.api.get(f"{lab.a}/nodes")] == [
        ["Export the shared storage, and mount scratch and external storage"],
        ["Mount shared, scratch and external storage"],
    ]
    assert "team-a" not in lab.login(lab.a, 1).run("cat /proc/mounts")
    lab.do(lab.a, method="DELETE")
    assert sorted(node["state"] for node in lab.api.get("/v1/nodes")) == ["AVAILABLE"] * 3 + ["IN_CLUSTER"]
    assert lab.login(lab.b, key=lab.key.with_name("key")).run("cat /shared/team/file") == "kept\n"
