"""Runs a scenario of molecule/ on the containers that its inventory lists.

The process stays in their network namespace, so run one scenario in a process, and no other test.
"""

import os
import shutil
import subprocess
import sys
import threading
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml
from werkzeug.serving import make_server

from ansible_collections.dcsuite.metal.plugins.plugin_utils.state_directory import stored_ssh_key
from dcsuite import media
from dcsuite_lab.container import Container
from dcsuite_lab.segment import HOST, Segment
from support import software
from support.container_site import identity, root_tree
from support.examples import IN_MOLECULE, ROLES, ROOT, module_example, role_example

NODES = yaml.safe_load((ROOT / "molecule/inventory/hosts.yml").read_text())["nodes"]


def require_containers():
    if os.geteuid():
        pytest.skip("containers need root")
    if not shutil.which("systemd-nspawn"):
        pytest.skip("containers need systemd-nspawn, from the package systemd-container")
    if subprocess.run(["unshare", "--net", "--mount", "--pid", "--fork", "true"], capture_output=True).returncode:
        pytest.skip("containers need namespaces, which this host does not allow")


def _start_nodes(stack, directory, tree):
    (shared := directory / "shared").mkdir()
    shared.chmod(0o1777)
    admin, known_hosts = stored_ssh_key(directory / "keys/admin"), ""
    for name, host in NODES["hosts"].items():
        key, container = stored_ssh_key(directory / "keys" / name), Container(name, directory, host["ansible_host"])
        stack.callback(container.destroy)
        container.start(tree, identity(name, key["private"], admin["public"], NODES["vars"]["node_gpu_count"]), shared)
        known_hosts += f"{container.address} {key['public']}\n"
    (directory / "keys/known_hosts").write_text(known_hosts)


def run_scenario(name, directory, with_software=False):
    require_containers()
    tree = root_tree()
    software_dir = with_software and software.fill(tree.with_name("software"), tree)
    (directory / "examples").mkdir()
    for names, example in ((ROLES, role_example), (IN_MOLECULE, module_example)):
        for one in names:
            (directory / f"examples/{one}.yml").write_text(example(one))
    with ExitStack() as stack:
        stack.enter_context(Segment(directory))
        if software_dir:
            app = media.create_app(directory / "media", str(software_dir))
            server = make_server(HOST, urlsplit(NODES["vars"]["software_url"]).port, app, threaded=True)
            threading.Thread(target=server.serve_forever, daemon=True).start()
            stack.callback(server.shutdown)
        _start_nodes(stack, directory, tree)
        molecule(name, directory)


def molecule(name, directory):
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PYTHONWARNINGS": "ignore",
        "LC_ALL": "C.UTF-8",
        "NO_COLOR": "1",
        "DCS_MOLECULE_DIR": str(directory),
        "MOLECULE_GLOB": "molecule/*/molecule.yml",  # in a collection it would look below extensions/
        "MOLECULE_EPHEMERAL_DIRECTORY": str(directory / "molecule"),
    }
    command = ["molecule", "--base-config", "molecule/config.yml", "test", "-s", name]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "timeout": 3600}
    done = subprocess.run(command, input="", cwd=ROOT, env=environment, **options)
    print(done.stdout)
    assert done.returncode == 0, done.stdout[-6000:]
    # Molecule passes over a step whose playbook it does not find.
    assert done.stdout.count("PLAY RECAP") == 4, "prepare, converge, idempotence and verify must all run"
