"""What can be built of the shipped GPU recipe and the Ubuntu base without their vendors' archives."""

import json
import re

import pytest

from support.ansible import ansible_playbook

NOWHERE = "http://127.0.0.1:1"
# The failed build leaves no image to look into. With this file, apt lists its packages after the hook's first install.
LISTS_THE_PACKAGES = {"path": "/etc/apt/apt.conf.d/list", "content": 'DPkg::Post-Invoke { "dpkg --list"; };\n'}


def failed_build(directory, recipe, **more):
    variables = {"image_dir": str(directory / "image"), "image_recipe": recipe} | more
    done = ansible_playbook("dcsuite.metal.build_image", "-e", json.dumps(variables))
    assert (done.returncode, list(directory.glob("image*/"))) == (2, [])
    return done.stdout


@pytest.mark.parametrize("base", ["debian-13", "debian-12"])
def test_debians_packages_install_and_an_unreachable_repository_is_named(tmp_path, base):
    recipe = {
        "base": base,
        "extends": "gpu",
        "files": [LISTS_THE_PACKAGES],
        "environment": {"NVIDIA_REPOSITORY": NOWHERE},
    }
    said = failed_build(tmp_path, recipe)
    installed = set(re.findall(r'"ii +([^ :]+)', said))
    # With the headers' metapackage, an upgraded kernel gets the driver too.
    assert {"rdma-core", "libpmix-dev", "openmpi-bin", "dkms", "podman", "linux-headers-amd64"} - installed == set()
    assert "E: NVIDIA's repository cannot be reached" in said


def test_ubuntu_is_built_from_its_own_sources_only(tmp_path):
    mirrors = [f"deb [trusted=yes] {NOWHERE}/{path} main" for path in ("ubuntu noble", "debian bookworm")]
    said = failed_build(tmp_path, {"base": "ubuntu"}, image_build_mirrors=mirrors)
    assert (f"{NOWHERE}/ubuntu/dists/noble" in said, "bookworm" in said) == (True, False)
