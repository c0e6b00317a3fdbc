"""A lab machine that the role storage_server has made a server for volumes."""

import json

from ansible_collections.dcsuite.metal.plugins.module_utils.ssh import pinned_options
from ansible_collections.dcsuite.metal.plugins.plugin_utils.state_directory import stored_ssh_key
from dcsuite_lab.hardware import Disk, Spec
from support.ansible import ansible_playbook

NAME = "storage"
SPEC = Spec(NAME, 201, disks=(Disk(size_gib=16), Disk("virtio", 1024)))


def set_up(site):
    """Run the playbook on the static site's machine, and return its output."""
    host = site.hosts[NAME]
    keys = site.directory / "state/clusters/static"
    options = pinned_options(site.directory / "storage-known-hosts", stored_ssh_key(keys / "hosts" / NAME)["public"])
    variables = {
        "ansible_host": host["ansible_host"],
        "ansible_port": host["ansible_port"],
        "ansible_user": "root",
        "ansible_pipelining": True,
        "ansible_python_interpreter": "/usr/bin/python3",
        "ansible_ssh_private_key_file": stored_ssh_key(keys / "admin")["file"],
        "ansible_ssh_extra_args": " ".join(options),
        "storage_server_disks": ["/dev/vda"],
        "storage_server_public_key": stored_ssh_key(site.directory / "storage-key")["public"],
        "storage_server_nfs_threads": 8,
    }
    inventory = site.directory / "storage.json"
    inventory.write_text(json.dumps({"storage_server": {"hosts": {NAME: variables}}}))
    done = ansible_playbook("-i", inventory, "dcsuite.metal.storage_server")
    assert done.returncode == 0, done.stdout[-3000:]
    return done.stdout


def settings(site):
    """What registers it as a storage backend."""
    host = site.hosts[NAME]
    return {
        "address": f"{host['ansible_host']}:{host['ansible_port']}",
        "node_address": host["machine_address"].partition("/")[0],
        "private_key": stored_ssh_key(site.directory / "storage-key")["private"],
        "host_key": stored_ssh_key(site.directory / "state/clusters/static/hosts" / NAME)["public"],
    }
