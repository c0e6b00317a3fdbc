"""Runs the real `tofu` on a directory, with the provider from a local mirror and no way to a registry."""

import json
import os
import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress

import pytest

from dcsuite.cli.tofu import SOURCE
from support.busy_site import busy_site
from support.cli import Dcs

PROGRAM = shutil.which(os.environ.get("DCS_TOFU_PROGRAM", "tofu"))
needs_tofu = pytest.mark.skipif(not PROGRAM, reason="OpenTofu is not installed")
_REQUIRED = f'terraform {{\n  required_providers {{\n    dcsuite = {{ source = "{SOURCE}" }}\n  }}\n}}\n'


@contextmanager
def site_for_tofu(directory, certificates):
    with busy_site(directory, certificates, ports_domain="ports.test") as site:
        site.add_storage()
        yield site


@contextmanager
def mixed_site(directory, certificates):
    with site_for_tofu(directory, certificates) as site:
        site.pool(6, site.profile(name="gpu"))
        site.pool(2, site.profile(name="cpu", gpu_count=0))
        yield site


def resource(kind, label, /, **attributes):
    """The values are written as in a configuration."""
    lines = "".join(f"  {name} = {value}\n" for name, value in attributes.items())
    return f'resource "dcsuite_{kind}" "{label}" {{\n{lines}}}\n'


def cluster(label, **attributes):
    return resource("cluster", label, **{"name": f'"{label}"', "profile": '"gpu"', "node_count": 1} | attributes)


def groups(gpu_count, more=""):
    work = f'{{ profile = "gpu", node_count = {gpu_count}{more} }}'
    return f'{{ login = {{ profile = "cpu", node_count = 1 }}, work = {work} }}'


def part_of(path):
    """Return the attribute that puts a resource on the cluster at this path."""
    return {"cluster_id": f'"{path.rpartition("/")[2]}"'}


def _on_one_line(output):
    """tofu wraps its messages."""
    return " ".join(output.split())


class Tofu:
    def __init__(self, site, home, configuration=None):
        """Without a configuration, the caller puts one in `directory`, and calls `init`."""
        self.directory = home / "configuration"
        self.directory.mkdir(parents=True)
        mirror = home / "a mirror"
        said = Dcs(site, home)(f"tofu install --mirror '{mirror}'").stdout
        installation = said[said.index("provider_installation {") : said.index("  direct {")] + "}\n"
        (home / "tofurc").write_text(installation)
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "TF_CLI_CONFIG_FILE": str(home / "tofurc"),
            "TF_CLI_ARGS": "-no-color",
            "TF_INPUT": "0",
            "CHECKPOINT_DISABLE": "1",
            "DCS_URL": site.api.url,
            "DCS_TOKEN": site.api.token,
        }
        if configuration:
            self.write(configuration)
            self("init")

    def write(self, configuration):
        (self.directory / "main.tf").write_text(_REQUIRED + configuration)

    def set_variables(self, **values):
        self.env |= {f"TF_VAR_{name}": one if isinstance(one, str) else json.dumps(one) for name, one in values.items()}

    @contextmanager
    def started(self, *arguments, **env):
        """It leads a process group, as in a terminal."""
        with subprocess.Popen(
            ["env", "--default-signal=INT", PROGRAM, *arguments],
            cwd=self.directory,
            env=self.env | env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        ) as process:
            try:
                yield process
            finally:
                if process.poll() is None:
                    with suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)

    def ended(self, process, code=0):
        """Return all that it has printed."""
        output = process.communicate(timeout=900)[0]
        assert process.returncode == code, output
        for fault in ("internal error", "bug in the provider", "Plugin did not respond"):
            assert fault not in _on_one_line(output), output
        return _on_one_line(output)

    def __call__(self, *arguments, code=0, **env):
        with self.started(*arguments, **env) as process:
            return self.ended(process, code)

    def apply(self, *arguments, **options):
        return self("apply", "-auto-approve", *arguments, **options)

    def destroy(self, *arguments, **options):
        return self("destroy", "-auto-approve", *arguments, **options)

    def require_an_empty_plan(self):
        assert "No changes." in self("plan", "-detailed-exitcode")

    @property
    def state_file(self):
        return self.directory / "terraform.tfstate"

    def resources(self):
        """Return the attributes of each in the state, with its status, by its address without dcsuite_."""
        found = {}
        for resource in json.loads(self.state_file.read_text())["resources"]:
            for one in resource["instances"] if resource["mode"] == "managed" else ():
                index = f"[{one['index_key']}]" if "index_key" in one else ""
                address = f"{resource['type'].removeprefix('dcsuite_')}.{resource['name']}{index}"
                found[address] = one["attributes"] | {"is_tainted": one.get("status") == "tainted"}
        return found

    def outputs(self):
        return {name: one["value"] for name, one in json.loads(self.state_file.read_text())["outputs"].items()}
