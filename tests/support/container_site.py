"""A control plane over containers, in a network namespace with no way out. It needs root.

Starting a container takes the place of imaging, and directories that of the shared storage and homes. The rest is real.
"""

from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest import mock

from ansible_collections.dcsuite.metal.plugins.module_utils.keys import public_half
from ansible_collections.dcsuite.metal.plugins.plugin_utils.reports import Done, Found
from ansible_collections.dcsuite.metal.plugins.plugin_utils.state_directory import stored_ssh_key
from dcsuite.operations import runner
from dcsuite_lab import recipes
from dcsuite_lab.container import Container, unpack_root
from dcsuite_lab.login import Login
from dcsuite_lab.ports import free_port
from dcsuite_lab.segment import HOST, Segment
from support import simulated, software
from support.static_site import built


def root_tree(recipe=None):
    """The files of a golden image, by default the lab's, kept beside it."""
    image = Path(built(recipe or recipes.lean()))
    if not (tree := image.with_name(f"{image.name}.tree")).exists():
        unpack_root(image, tree)
    return tree


def identity(hostname, host_key, admin_public_key, gpu_count):
    """What imaging would write."""
    authorized = "/etc/ssh/authorized_keys/%u /etc/ssh/authorized_keys/%u.members"
    return {
        "etc/hostname": hostname,
        "etc/ssh/ssh_host_ed25519_key": host_key,
        "etc/ssh/authorized_keys/root": admin_public_key,
        "etc/ssh/sshd_config.d/lab.conf": f"AuthorizedKeysFile {authorized}\n",
        "etc/dcsuite-lab/gpus": " ".join(map(str, range(gpu_count))) + "\n",
    }


def _identity(run, name):
    host, keys = run.hosts[name], f"clusters/{run.hosts[name]['cluster_id']}"
    host_key, admin = run.state_files[f"{keys}/hosts/{name}"], public_half(run.state_files[f"{keys}/admin"])
    return identity(host["node_hostname"], host_key, admin, host["machine_profile"]["gpu_count"])


@contextmanager
def container_site(directory, certificates, recipe=None, **more):
    """With the lab's own recipe, the nodes also get a software directory for the templates."""
    tree, real_launch, containers = root_tree(recipe), runner.launch, {}
    (shared := directory / "shared").mkdir()
    shared.chmod(0o1777)
    (directory / "ansible.cfg").write_text("[tags]\nskip = storage\n")

    def launch(run, listener):
        if run.playbook not in ("provision", "release"):
            return real_launch(run, listener)
        for name in run.hosts:
            containers[name].destroy()
            if run.playbook == "provision":
                containers[name].start(tree, _identity(run, name), shared)
            else:
                listener.hear([Found(name, {"erased_disks": [{"result": "erased"}]})])
            listener.hear([Done(name)])
        return None

    def pool(size, profile, **values):
        for number in range(len(containers) + 11, len(containers) + 11 + size):
            address = HOST.replace(".0.1", f".0.{number}")
            _, (name,) = site.pool(1, profile, ssh_host=address, ssh_port=22, **values)
            containers[name] = Container(name, directory, address)
            stack.callback(containers[name].destroy)

    settings = {"network_mode": "flat"} | more
    if not recipe:
        settings["software_dir"] = str(software.fill(tree.with_name("software"), tree))
    with ExitStack() as stack:
        stack.enter_context(Segment(directory))
        port = free_port()
        settings |= {"media_listen": f"{HOST}:{port}", "node_media_url": f"http://{HOST}:{port}"}
        settings |= {"ansible_config_file": str(directory / "ansible.cfg"), "boot_timeout_seconds": 120}
        stack.enter_context(mock.patch.object(runner, "launch", launch))
        stack.enter_context(mock.patch.object(simulated, "check_rules"))  # which looks at simulated disks
        site = stack.enter_context(simulated.simulated_site(directory, certificates, **settings))
        site.add_containers, site.directory, site.key = pool, directory, directory / "ssh/key"
        site.api.post("/v1/ssh-keys", {"public_key": stored_ssh_key(site.key)["public"]})
        site.login = lambda path, index=0: Login("cluster", site.api.get(f"{path}/nodes")[index], site.key)
        yield site
