"""A cluster on volumes loses its head node, gets a new image and is deleted. The tests run in order, on one site."""

import shutil
import subprocess
import time
from contextlib import contextmanager

import pytest

from ansible_collections.dcsuite.metal.plugins.plugin_utils.state_directory import stored_ssh_key
from dcsuite.core import settings, site
from dcsuite.images.service_image import service_image_dir
from dcsuite_lab import recipes
from dcsuite_lab.control_plane import ControlPlane
from dcsuite_lab.hardware import Spec
from dcsuite_lab.login import Login
from dcsuite_lab.rack import Rack
from dcsuite_lab.story import IMAGE, TRAINING_1, Story
from support import storage_server
from support.segment_site import make_stable
from support.site import wait_until
from support.static_site import StaticSite, built
from support.zips import PLAIN, upload

NODES = ["gpu-01", "gpu-02", "gpu-03"]
WORKER = "gpu-l40s-2"
# It runs on one node until its file appears.
WAITING_JOB = (
    "#SBATCH --nodelist={node} --gres=gpu:1\nuntil [ -e ~/{file} ]; do sleep 2; done; echo ended on $(hostname)"
)
MARKING_TEMPLATE = PLAIN | {"tasks/main.yml": "- copy: {dest: /etc/from-a-template, content: applied, mode: '0644'}"}


class Person:
    def __init__(self, lab, name, role):
        self.lab, self.api = lab, lab.plane.client(name)
        self.key = lab.rack.directory / "people" / name
        self.key_id = self.api.post("/v1/ssh-keys", {"public_key": stored_ssh_key(self.key)["public"]})["id"]
        tenant_id = lab.api.get("/v1/tenants")[0]["id"]
        grant = {"user_id": self.api.get("/v1/whoami")["user"]["id"], "role": role, "tenant_id": tenant_id}
        self.grant_id = lab.api.post("/v1/grants", grant)["id"]
        self.name = name

    def login(self, index=0):
        return Login(self.name, self.lab.api.get(f"{self.lab.path}/nodes")[index], self.key)

    def run(self, script):
        return self.login().run(script)

    def submit(self, script):
        return self.api.post(f"{self.lab.path}/jobs", {"script": script})["id"]

    def job(self, job_id):
        return self.api.get(f"{self.lab.path}/jobs/{job_id}")

    def await_job(self, job_id, state):
        return wait_until(lambda: (job := self.job(job_id))["state"] == state and job, timeout=600)


class Lab:
    def __init__(self, rack, plane, storage):
        self.rack, self.plane, self.storage, self.api = rack, plane, storage, plane.client()
        self.story = Story(self.api)

    def do(self, path, body=None):
        self.story.finish(self.api.post(path, body)["operation_id"])

    def root(self, index=0):
        return Login("cluster", self.api.get(f"{self.path}/nodes")[index], self.rack.directory / "ssh/key")

    def versions(self):
        return [node["image_version"] for node in self.api.get(f"{self.path}/nodes")]


@contextmanager
def timed(what):
    began = time.monotonic()
    yield
    print(f"{what}: {time.monotonic() - began:.0f} s")


@contextmanager
def open_lab(directory):
    # The second image has more packages, by which it can be told from the first.
    first, second, service = built(recipes.lean()), built(recipes.storage_server()), built()
    specs = [Spec(name, number, gpu_count=4) for number, name in enumerate(NODES, 1)]
    with Rack(directory, [*specs, storage_server.SPEC]) as rack:
        chosen = {"sweep_interval_seconds": 10, "health_interval_seconds": 3600, "retest_delay_seconds": 3600}
        with ControlPlane(directory, rack.memory, bmc_ca_path=str(rack.certificates.ca_path), **chosen) as plane:
            site.open_site(settings.load(plane.config))
            shutil.copytree(service, service_image_dir())
            make_stable(IMAGE, first)
            make_stable(IMAGE, second, version="2", state="CANARY")
            lab = Lab(rack, plane, StaticSite(rack, {"node_image_dir": second}, [storage_server.NAME]))
            lab.story.set_up_site(directory / "ssh/key")
            lab.onboarding = [lab.story.start_onboarding(rack.machines[name]) for name in NODES]
            lab.storage.start_installed()
            yield lab


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with open_lab(tmp_path_factory.mktemp("lab")) as opened:
        yield opened


def test_a_host_becomes_a_storage_backend(lab):
    storage_server.set_up(lab.storage)
    assert "changed=0" in storage_server.set_up(lab.storage)
    lab.api.post("/v1/storage-backends", {"name": "store", "driver": "server"} | storage_server.settings(lab.storage))
    assert 950 < wait_until(lambda: lab.api.get("/v1/storage-backends/store")["total_gib"]) < 1024


def test_a_cluster_lives_on_volumes_and_each_person_has_a_login(lab):
    lab.story.finish(*lab.onboarding)
    lab.ada = Person(lab, "ada", "cluster_user")
    with timed("create"):
        cluster = lab.story.cluster(TRAINING_1 | {"logins": True, "auto_repair": True, "shared_storage_quota_gib": 2})
    lab.path = f"/v1/clusters/{cluster['id']}"
    assert (cluster["storage"], lab.ada.api.get(lab.path)["login"]) == ("volumes", "ada")
    lab.ada.run("echo precious >~/notes && echo results >/shared/results")
    assert lab.ada.run("srun -N2 cat notes") == "precious\n" * 2
    assert lab.ada.login().attempt("sudo -n true").returncode != 0
    assert lab.root(1).run("sudo ls /var/lib/dcsuite/attached-volumes").count("\n") == 1  # only the head has the state
    assert lab.root().run("findmnt -no FSTYPE /var/lib/slurm/slurmctld") == "nfs4\n"


def test_ssh_to_a_worker_follows_ones_jobs(lab):
    hop = f"ssh -oBatchMode=yes {WORKER} cat /proc/self/cgroup"
    assert lab.ada.login().attempt(hop).returncode == 255
    assert lab.ada.login(1).attempt("true").returncode == 255
    job = lab.ada.submit(WAITING_JOB.format(node=WORKER, file="hopped"))
    assert lab.ada.await_job(job, "RUNNING")["user"] == "ada"
    assert "step_extern" in wait_until(lambda: lab.ada.login().attempt(hop).stdout)
    lab.ada.run("touch hopped")
    assert lab.ada.await_job(job, "COMPLETED")["output"] == f"ended on {WORKER}\n"
    (use,) = wait_until(lambda: lab.api.get(f"{lab.path}/usage"))
    assert (use["login"], use["job_count"]) == ("ada", 2)
    assert 0 < use["gpu_hours"] <= use["node_hours"]


def _connected(person):
    connection = subprocess.Popen([*person.login().command, "echo in; sleep 900"], stdout=subprocess.PIPE, text=True)
    assert connection.stdout.readline() == "in\n"
    return connection


def test_a_colleague_comes_and_goes_without_anyone_acting(lab):
    with timed("a new colleague's first login"):
        bo = Person(lab, "bo", "tenant_admin")
        wait_until(lambda: bo.login().attempt("test -w ~/.profile && sudo -n true").returncode == 0)
    assert bo.login().attempt("cat /home/ada/notes").returncode != 0
    bo.run(f"mkdir -p .ssh && echo {stored_ssh_key(bo.key)['public']} >.ssh/authorized_keys")
    with _connected(bo) as connection, timed("a withdrawn key's connection"):
        bo.api.delete(f"/v1/ssh-keys/{bo.key_id}")
        assert connection.wait(300) == 255
    for _ in range(6):  # from the address that everyone has here, which sshd must not shut out
        assert "Permission denied" in bo.login().attempt("true").stderr

    bo.api.post("/v1/ssh-keys", {"public_key": stored_ssh_key(bo.key)["public"]})
    wait_until(lambda: bo.login().attempt("true").returncode == 0)
    bo.await_job(bo.submit("sleep 900"), "RUNNING")
    with _connected(bo) as connection, timed("a withdrawn person's connection"):
        lab.api.delete(f"/v1/grants/{bo.grant_id}")
        assert connection.wait(300) == 255
    wait_until(lambda: lab.root().run("squeue --noheader") == "")
    for index in (0, 1):
        wait_until(lambda index=index: lab.root(index).attempt("id bo").returncode == 1)


def test_a_block_volume_is_attached_and_grows(lab):
    answer = lab.api.post("/v1/volumes", {"name": "disk", "kind": "block", "size_gib": 1})
    lab.story.finish(answer["operation_id"])
    lab.do(f"{lab.path}/volumes", {"volume": "disk", "node": "gpu-l40s-1", "path": "/disk"})
    lab.ada.run("echo blocks >/disk/file && sync /disk/file")
    lab.do(f"/v1/volumes/{answer['volume']['id']}/grow", {"size_gib": 3})
    wait_until(lambda: int(lab.ada.run("df --output=size -BM /disk | tail -1 | tr -d M")) > 2800, timeout=300)
    lab.story.finish(lab.story.running(lab.api.get(lab.path)["id"]))


def test_a_template_is_applied(lab):
    assert upload(lab.api, MARKING_TEMPLATE).ok
    lab.do(f"{lab.path}/stacks", {"name": "mine"})
    assert lab.ada.run("cat /etc/from-a-template") == "applied"


def test_jobs_and_files_survive_the_head_nodes_death(lab):
    ada, before = lab.ada, lab.api.get(lab.path)["head"]
    running = ada.submit(WAITING_JOB.format(node=WORKER, file="replaced"))
    ada.await_job(running, "RUNNING")
    queued = [ada.submit("#SBATCH -N2 --gres=gpu:4\nsrun cat ~/notes") for _ in range(2)]
    ada.await_job(queued[1], "PENDING")
    saved = f"cd /var/lib/slurm/slurmctld && [ job_state -nt hash.{int(queued[1]) % 10}/job.{queued[1]}/script ]"
    wait_until(lambda: lab.root().attempt(f"sudo sh -c '{saved}'").returncode == 0)  # as it is within five seconds

    with timed("from the power cut to a READY cluster"):
        lab.rack.machines[before["name"]].bmc.stop()
        lab.rack.machines[before["name"]].vm.power_off()
        ada.login(1).run("touch ~/replaced")  # so the job ends while there is no head node

        def replacement():
            return next((one for one in lab.api.get(f"{lab.path}/operations") if one["kind"] == "replace_head"), None)

        lab.story.finish(wait_until(replacement, timeout=900)["id"])
    cluster = lab.api.get(lab.path)
    kept = ("hostname", "address", "host_public_key")
    assert (cluster["state"], cluster["head"]["name"]) == ("READY", "gpu-03")
    assert [cluster["head"][field] for field in kept] == [before[field] for field in kept]
    assert ada.await_job(running, "COMPLETED")["output"] == f"ended on {WORKER}\n"
    assert [ada.await_job(job, "COMPLETED")["output"] for job in queued] == ["precious\n" * 2] * 2
    assert ada.run("cat notes /shared/results /disk/file /etc/from-a-template") == "precious\nresults\nblocks\napplied"
    assert wait_until(lambda: [use for use in lab.api.get(f"{lab.path}/usage") if use["job_count"] == 5])
    (fault,) = lab.api.get(f"{lab.path}/faults")
    assert (fault["name"], fault["outcome"], fault["lost_node_hours"] > 0) == (before["name"], "left", True)


def test_a_new_image_rolls_through_under_a_running_job(lab):
    ada = lab.ada
    running = ada.submit(WAITING_JOB.format(node=WORKER, file="drained"))
    ada.await_job(running, "RUNNING")
    operation_id = lab.api.post(f"{lab.path}/reimage", {"image_version": "2"})["operation_id"]
    wait_until(lambda: ada.run(f"sinfo --noheader --nodes={WORKER} --format=%T") == "draining\n", timeout=300)
    queued = ada.submit(f"#SBATCH --nodelist={WORKER}\ntest -x /usr/sbin/lvm && cat ~/notes")
    assert (ada.job(running)["state"], lab.versions()) == ("RUNNING", ["1", "1"])

    with timed("re-imaging two nodes"):
        ada.run("touch drained")
        lab.story.finish(operation_id)
    assert (lab.api.get(lab.path)["state"], lab.versions()) == ("READY", ["2", "2"])
    assert ada.job(running)["state"] == "COMPLETED"
    assert ada.await_job(queued, "COMPLETED")["output"] == "precious\n"
    assert ada.run("srun -N2 test -x /usr/sbin/lvm && cat /disk/file") == "blocks\n"
    assert ada.run("srun -N2 cat /etc/from-a-template") == "applied" * 2


def test_a_new_cluster_finds_the_file_with_its_owner(lab):
    owner = lab.ada.run("stat -c '%U %u' notes")
    lab.story.finish(lab.api.delete(lab.path)["operation_id"])
    assert lab.storage.login(storage_server.NAME, as_root=True).run("wg show volumes peers; exportfs -s") == ""
    shared, state = lab.api.get(f"{lab.path}/report")["volumes"]
    assert (shared["state"], state["state"]) == ("RECOVERABLE", "RECOVERABLE")
    lab.api.post(f"/v1/volumes/{shared['id']}/recover")
    lab.story.finish(lab.api.delete(f"/v1/volumes/{state['id']}")["operation_id"])

    request = {"name": "again", "profile": "gpu-l40s", "node_count": 1, "logins": True, "shared_volume": shared["id"]}
    lab.path = f"/v1/clusters/{lab.story.cluster(request)['id']}"
    assert lab.ada.run("stat -c '%U %u' notes; cat notes /shared/results") == f"{owner}precious\nresults\n"


def test_the_erase_of_its_node_has_left_the_block_volume_alone(lab):
    lab.do(f"{lab.path}/volumes", {"volume": "disk", "node": "gpu-l40s-1", "path": "/disk"})
    assert lab.ada.run("stat -c %U /disk/file; cat /disk/file") == "ada\nblocks\n"
