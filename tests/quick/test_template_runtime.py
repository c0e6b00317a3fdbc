"""The Ansible that runs an uploaded template on a head node, where no other Python package is installed."""

import io
import re
import subprocess
import sys
import zipfile

from ansible_collections.dcsuite.metal.plugins.plugin_utils import bundles
from dcsuite.clusters.software.stacks import ROLES
from dcsuite.templates import manifest


def names_in_the_built_in_templates():
    roles = [path.parent for path in ROLES.glob(f"*/{manifest.NAME}")]
    texts = [path.read_text() for role in roles for path in role.rglob("*") if path.suffix in (".yml", ".j2")]
    return set(re.findall(r"dcsuite\.metal\.(\w+)", "\n".join(texts)))


def test_it_can_load_each_plugin_that_a_downloaded_template_uses(tmp_path):
    zipfile.ZipFile(io.BytesIO(bundles.runtime())).extractall(tmp_path)
    plugins = tmp_path / "ansible_collections/dcsuite/metal/plugins"
    named = [path for name in names_in_the_built_in_templates() for path in plugins.glob(f"*/{name}.py")]
    needed = [*named, *plugins.glob("filter/*.py")]  # Ansible loads all of a collection's filters at once
    assert plugins / "action/slurm_setup.py" in needed

    modules = [".".join(path.relative_to(tmp_path).with_suffix("").parts) for path in needed]
    without_packages = [sys.executable, "-E", "-S", "-c", f"import {', '.join(modules)}"]
    done = subprocess.run(without_packages, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
