"""Each built-in template and an uploaded one, used on containers. It needs root, and the tests run in order."""

import json
import os
import re
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest

from ansible_collections.dcsuite.metal.plugins.module_utils.commands import run
from dcsuite.core import site as core_site
from dcsuite_lab import processes
from dcsuite_lab.client import browser
from support import windows
from support.container_site import container_site
from support.prometheus import prometheus, series
from support.site import wait_until
from support.zips import PLAIN, upload

PROMETHEUS_PORT = 9090
SPY = """
- name: Look around
  delegate_to: localhost
  become: false
  shell: hostname; test ! -e {{ template_inputs.path }} || echo found
  register: delegated
- debug: {msg: "{{ template_inputs }}"}
- set_fact:
    template_outputs:
      delegated: "{{ delegated.stdout }}"
      piped: "{{ lookup('pipe', 'hostname') }}"
      text: "{{ template_inputs.text }}"
"""
KERNEL = """
import json, sys, urllib.request, websocket
token = {"Authorization": "token " + sys.argv[1]}
request = urllib.request.Request("http://127.0.0.1:8888/api/kernels", b"{}", token)
kernel = json.load(urllib.request.urlopen(request))["id"]
link = websocket.create_connection(f"ws://127.0.0.1:8888/api/kernels/{kernel}/channels", header=token)
header = {"msg_id": "1", "msg_type": "execute_request", "session": "s", "username": "", "version": "5.3"}
code = {"code": "open('from-a-kernel', 'w').write(str(6 * 7))", "silent": False}
link.send(json.dumps({"header": header, "parent_header": {}, "metadata": {}, "content": code, "channel": "shell"}))
while json.loads(link.recv())["msg_type"] != "execute_reply":
    pass
"""
ON_EACH_NODE = """
import ray, socket
ray.init()
name = ray.remote(num_cpus=0)(lambda: socket.gethostname())
alive = [node for node in ray.nodes() if node["Alive"]]
print(sorted(ray.get([name.options(resources={"node:" + one["NodeManagerAddress"]: 0.1}).remote() for one in alive])))
"""
# An RDMA adapter's device files, and stand-ins for NVIDIA's container toolkit that give no pod a GPU.
LIKE_A_GPU_SERVER = r"""
mkdir /dev/infiniband
mknod /dev/infiniband/umad0 c 231 0
mknod /dev/infiniband/uverbs0 c 231 192
mknod /dev/infiniband/rdma_cm c 10 120
printf '#!/bin/sh\nexec runc "$@"\n' >/usr/bin/nvidia-container-runtime
printf '#!/bin/sh\necho "$@" >>/run/nvidia-ctk.log\n' >/usr/bin/nvidia-ctk
chmod +x /usr/bin/nvidia-container-runtime /usr/bin/nvidia-ctk
"""
POD = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"name": "web", "labels": {"app": "web"}},
    "spec": {
        "terminationGracePeriodSeconds": 1,
        "containers": [{"name": "web", "image": "lab.invalid/busybox:1", "args": ["httpd", "-f", "-h", "/etc"]}],
    },
}


@pytest.fixture(scope="module")
def site(tmp_path_factory, certificates):
    url = f"http://127.0.0.1:{PROMETHEUS_PORT}"
    with container_site(tmp_path_factory.mktemp("lab"), certificates, prometheus_url=url) as opened:
        opened.profile(name="gpu")
        for rack in ("A 1", "A 1", "B2", "B2"):
            opened.add_containers(1, "gpu", rack=rack, fabric_domain="east")
        opened.path = opened.cluster("gpu", 2, scheduler_inputs={"health_check_seconds": 5})
        yield opened


def apply(site, name, **inputs):
    """Return its outputs."""
    began = time.monotonic()
    site.operation = site.do(f"{site.path}/stacks", {"name": name, "inputs": inputs})
    print(f"{name} took {time.monotonic() - began:.0f} s")
    return next(stack for stack in site.api.get(f"{site.path}/stacks") if stack["name"] == name)["outputs"]


def remove(site, name):
    site.do(f"{site.path}/stacks/{name}", method="DELETE")


def python(login, interpreter, code, *arguments):
    return login.run(f"bash -lc '{interpreter} - {' '.join(arguments)}' <<'CODE'\n{code}\nCODE")


def fetched(login, url):
    code = f"import urllib.request as r; print(r.urlopen('{url}', timeout=5).read().decode())"
    return wait_until(lambda: login.attempt(f'python3 -c "{code}"').stdout).strip()


def is_open(host, port):
    with suppress(OSError), socket.create_connection((host, port), timeout=2):
        return True
    return False


@contextmanager
def forwarded(site, name, port):
    command = [sys.executable, "-m", "dcsuite", "cluster", "forward", "c", name, "-i", str(site.key)]
    environment = os.environ | {"DCS_URL": site.api.url, "DCS_TOKEN": site.api.token}
    process = processes.start(command, site.directory / "forward.log", env=environment)
    try:
        wait_until(lambda: is_open("127.0.0.1", port))
        assert not is_open(site.api.get(site.path)["head"]["ssh_host"], port)
        yield f"http://127.0.0.1:{port}"
    finally:
        processes.stop(process)
        wait_until(lambda: not is_open("127.0.0.1", port))


def test_slurm_runs_and_records_a_job_knows_the_racks_and_drains_a_bad_node(site):
    head, worker = site.login(site.path), site.login(site.path, 1)
    assert head.run("srun -J proof -N2 --gres=gpu:4 printenv SLURM_TOPOLOGY_ADDR | sort").split() == [
        f"cluster.domain-east.rack-east-A_1.gpu-{number}" for number in (1, 2)
    ]
    wait_until(lambda: "proof|COMPLETED|2" in head.run("sacct -nP -o JobName,State,NNodes"))
    for gpus, state in (("0 1 2", "drained health check: 3 of 4 GPUs answer"), ("0 1 2 3", "idle none")):
        worker.run(f"echo {gpus} | sudo tee /etc/dcsuite-lab/gpus")
        wait_until(lambda state=state: head.run("sinfo -h -n gpu-2 -o '%T %E'").strip() == state)


def test_monitoring_reaches_the_api_through_a_real_prometheus_and_no_one_else(site):
    apply(site, "monitoring", interval_seconds=1)

    def latest(query):
        found = series(site, site.path.rpartition("/")[2], query)
        return {"/".join(one["labels"].values()): one["points"][0]["value"] for one in found}

    with prometheus(site, site.directory, PROMETHEUS_PORT):
        assert wait_until(lambda: len(found := latest("gpu_temperature")) == 8 and found)["3/gpu-2"] == 33
        assert (latest("slurm_nodes")["idle"], len(latest("memory_available"))) == (2, 2)
        site.api.post(f"{site.path}/jobs", {"script": "sleep 20"})
        wait_until(lambda: latest("slurm_jobs")["running"] == 1)
    run("ip", "address", "add", "10.77.0.2/24", "dev", "segment")
    with pytest.raises(TimeoutError):
        socket.create_connection((site.api.get(site.path)["head"]["ssh_host"], 9100), 2, ("10.77.0.2", 0))


def test_an_uploaded_template_sees_only_the_head_node_and_keeps_its_secrets(site):
    inputs = {"path": {"type": "string"}, "text": {"type": "string"}, "password": {"secret": True}}
    manifest = {"name": "spy", "title": "Spy", "inputs": inputs, "outputs": {"delegated": {}, "piped": {}, "text": {}}}
    assert upload(site.api, {"template.yml": json.dumps(manifest), "tasks/main.yml": SPY}).ok
    text = "{{ lookup('pipe', 'id') }}"
    outputs = apply(site, "spy", path=str(core_site.key_file()), text=text, password='hush"hush')
    assert outputs == {"delegated": "gpu-1", "piped": "gpu-1", "text": text}
    log = site.api.send("GET", f"/v1/operations/{site.operation['id']}/log/follow").text
    assert ("hush" in log, '"password": "********"' in log) == (False, True)
    assert "hush" not in site.login(site.path).run("sudo journalctl | cat")
    remove(site, "spy")


def test_a_cancel_ends_the_run_on_the_head_node(site):
    assert upload(site.api, PLAIN | {"tasks/main.yml": "- pause: {seconds: 3000}"}).ok
    head, operation_id = site.login(site.path), site.start(f"{site.path}/stacks", {"name": "mine"})
    with ThreadPoolExecutor(1) as pool:
        ended = pool.submit(site.finish, operation_id, "FAILED")
        wait_until(lambda: head.attempt("pgrep -f '[a]nsible.cli.playbook'").returncode == 0)
        site.start(f"/v1/operations/{operation_id}/cancel")
    assert ended.result()["reason"] == "cancelled on request"
    wait_until(lambda: head.attempt("pgrep -f '[a]nsible.cli.playbook'").returncode == 1)
    remove(site, "mine")


def test_a_jupyter_kernel_runs_on_shared_storage_also_from_a_downloaded_copy(site):
    assert upload(site.api, site.api.send("GET", "/v1/stacks/jupyterlab/download").content, "?name=notebooks").ok
    first = apply(site, "notebooks")["token"]
    assert apply(site, "notebooks")["token"] == first
    token = apply(site, "notebooks", token="another token")["token"]
    with forwarded(site, "notebooks", 8888) as url:
        tried = [browser().get(f"{url}/api/kernels", params={"token": one}).status_code for one in (None, first, token)]
    assert tried == [403, 403, 200]
    python(site.login(site.path), "/opt/jupyterlab/bin/python", KERNEL, '"another token"')
    assert site.login(site.path, 1).run("cat /shared/from-a-kernel") == "42"
    remove(site, "notebooks")
    assert site.login(site.path).attempt("pgrep jupyter-lab").returncode == 1


def test_ray_runs_a_task_on_every_node_also_on_a_new_one(site):
    assert "hand out the same GPUs" in site.refusal("POST", f"{site.path}/stacks", {"name": "ray"}, 409)
    token = apply(site, "ray", use_gpus=False)["token"]
    site.do(f"{site.path}/resize", {"node_count": 3})
    assert site.api.get(site.path)["reason"] is None
    assert (
        python(site.login(site.path), "/opt/ray/bin/python", ON_EACH_NODE).splitlines()[-1]
        == "['gpu-1', 'gpu-2', 'gpu-3']"
    )
    with forwarded(site, "ray", 8265) as url:
        for headers, is_let_in in (({}, False), ({"Authorization": f"Bearer {token}"}, True)):
            assert browser().get(f"{url}/api/jobs/", headers=headers).ok == is_let_in
    for name in ("ray", "monitoring"):
        remove(site, name)


def kubectl(site, command):
    return site.login(site.path).run(f"kubectl {command}").strip()


def test_kubernetes_takes_slurms_place_and_runs_a_helm_chart(site):
    if len(site.members(site.path)) < 3:  # when it is run alone
        site.do(f"{site.path}/resize", {"node_count": 3})
    remove(site, "slurm")
    assert "has no Slurm" in site.refusal("POST", f"{site.path}/jobs", {"script": "id"}, 409)
    for index in (1, 2):
        site.login(site.path, index).run(f"sudo sh -e <<'SCRIPT'\n{LIKE_A_GPU_SERVER}\nSCRIPT")
    outputs = apply(site, "kubernetes", registry_mirror="http://127.0.0.1:1", health_check_seconds=5)
    (site.directory / "kubeconfig").write_text(outputs["kubeconfig"])
    (chart := site.directory / "chart/templates").mkdir(parents=True)
    (chart / "pod.yaml").write_text(json.dumps(POD))
    (chart.parent / "Chart.yaml").write_text("{apiVersion: v2, name: web, version: 1.0.0}")

    def client(program, *arguments):
        return run(
            f"{core_site.settings.software_dir}/bin/{program}", f"--kubeconfig={site.directory}/kubeconfig", *arguments
        )

    with forwarded(site, "kubernetes", 6443):
        client("helm", "install", "web", str(chart.parent))
        client("kubectl", "wait", "--for=condition=Ready", "--timeout=200s", "pod/web")
        assert client("kubectl", "exec", "web", "--", "/bin/busybox", "hostname") == "web\n"
    assert states(site) == dict.fromkeys(("gpu-1", "gpu-2", "gpu-3"), "Ready")
    node, address = kubectl(site, "get pod/web -o=jsonpath='{.spec.nodeName} {.status.podIP}'").split()
    assert node != "gpu-1"
    kubectl(site, "expose pod/web --port=80")
    service = kubectl(site, "get service/web -o=jsonpath={.spec.clusterIP}")
    for target in (address, service):  # kube-proxy routes a new service a moment after it is made
        assert fetched(site.login(site.path), f"http://{target}/hostname") == "web"
    plugins = kubectl(site, "-n kube-system get pods -l app=nvidia-device-plugin -o name")
    assert len(plugins.split()) == 3  # they are placed; their image is not in the lab
    assert "127.0.0.1:1" in site.login(site.path, 1).run("sudo journalctl -u containerd")


def states(site):
    return dict(line.split()[:2] for line in kubectl(site, "get nodes --no-headers").splitlines())


def test_a_pod_has_the_rdma_devices_and_containerds_limits_in_a_cgroup_of_systemds(site):
    def in_pod(script):
        return kubectl(site, f"exec web -- /bin/busybox sh -c '{script}'")

    assert in_pod("/bin/busybox grep NoNewPrivs /proc/1/status").endswith("0")  # as without a base specification
    assert in_pod("/bin/busybox ls /dev/infiniband").split() == ["rdma_cm", "uverbs0"]
    # No driver is behind either number, so a device that the cgroup lets through is found missing.
    assert "No such device" in in_pod("/bin/busybox cat /dev/infiniband/uverbs0 2>&1; true")
    assert "not permitted" in in_pod("/bin/busybox mknod /dev/umad c 231 0; /bin/busybox cat /dev/umad 2>&1; true")

    node = kubectl(site, "get pod/web -o=jsonpath={.spec.nodeName}")
    worker = site.login(site.path, int(node.removeprefix("gpu-")) - 1)
    assert worker.run("systemctl show --value -p LimitMEMLOCK containerd").strip() == "infinity"
    containerds = worker.run("grep 'locked memory' /proc/$(pgrep -x containerd)/limits")  # the lab may not raise it
    assert in_pod("/bin/busybox cat /proc/1/limits").count(containerds.strip()) == 1
    assert re.search(
        r"kubepods\.slice/.*/cri-containerd-\w+\.scope", worker.run("cat /proc/$(pgrep -nf '[h]ttpd -f')/cgroup")
    )
    assert "envvar-when-unprivileged=false" in worker.run("cat /run/nvidia-ctk.log")


def test_a_faulty_node_is_cordoned_until_it_is_sound_and_a_users_cordon_stays(site):
    workers = [site.login(site.path, index) for index in (1, 2)]
    cordoned = "Ready,SchedulingDisabled"

    def causes():
        """Those of each node that has some."""
        nodes = json.loads(kubectl(site, "get nodes -o json"))["items"]
        found = {
            node["metadata"]["name"]: [
                name.removeprefix("cordon.dcsuite/")
                for name in node["metadata"].get("annotations", {})
                if name.startswith("cordon.dcsuite/")
            ]
            for node in nodes
        }
        return {name: own for name, own in found.items() if own}

    kubectl(site, "cordon gpu-3")
    for worker in workers:
        worker.run("echo In Progress | sudo tee /etc/dcsuite-lab/fabric-state")
    wait_until(lambda: causes() == {"gpu-2": ["health-check"], "gpu-3": ["health-check"]})
    assert states(site) == {"gpu-1": "Ready", "gpu-2": cordoned, "gpu-3": cordoned}
    for worker in workers:
        worker.run("sudo rm /etc/dcsuite-lab/fabric-state")
    wait_until(lambda: not causes())
    assert states(site) == {"gpu-1": "Ready", "gpu-2": "Ready", "gpu-3": cordoned}
    kubectl(site, "uncordon gpu-3")

    # One GPU too many is a fault that only the control plane knows of.
    for gpus, expected, state in (("0 1 2 3 4", {"gpu-2": ["hardware-fault"]}, cordoned), ("0 1 2 3", {}, "Ready")):
        workers[0].run(f"echo {gpus} | sudo tee /etc/dcsuite-lab/gpus")
        site.do(f"{site.path}/check")
        assert (causes(), states(site)["gpu-2"]) == (expected, state)


def test_a_node_is_cordoned_for_its_maintenance_window(site):
    """It is the one without the pod that the next test needs."""
    idle = "gpu-3" if kubectl(site, "get pod/web -o=jsonpath={.spec.nodeName}") == "gpu-2" else "gpu-2"
    (machine,) = (name for name, hostname in site.members(site.path).items() if hostname == idle)
    window = windows.plan(site, [machine])
    windows.tend(site)
    assert (windows.statuses(site, window), states(site)[idle]) == ({machine: "ready"}, "Ready,SchedulingDisabled")
    site.api.post(f"{window}/end")
    windows.tend(site)
    assert states(site)[idle] == "Ready"


def test_kubernetes_follows_a_repair_and_leaves_nothing_running(site):
    node = kubectl(site, "get pod/web -o=jsonpath={.spec.nodeName}")
    kubectl(site, f"delete node {'gpu-3' if node == 'gpu-2' else 'gpu-2'}")  # as a cancelled shrink leaves it
    site.do(f"{site.path}/nodes/{node}/replace", {"drain_timeout_seconds": 30})
    assert states(site) == {name: "Ready" for name in ("gpu-1", "gpu-2", "gpu-3", "gpu-4") if name != node}
    remove(site, "kubernetes")
    assert site.login(site.path, 1).attempt("pgrep 'kube|containerd'").returncode == 1


def test_a_downloaded_slurm_works_and_so_does_the_original_after_it(site):
    assert upload(site.api, site.api.send("GET", "/v1/stacks/slurm/download").content, "?name=my-slurm").ok
    for name in ("my-slurm", "slurm"):
        apply(site, name)
        assert len(site.login(site.path).run("srun -N3 --gres=gpu:4 hostname").split()) == 3
        remove(site, name)
