"""`dcs tofu install`, and the provider's manual. tests/simulated has the provider under the real `tofu`."""

import os
import re
import subprocess
import sys

from click.testing import CliRunner

from dcsuite.cli import main
from dcsuite.cli.tofu import SOURCE
from dcsuite.tofu.provider import DATA_SOURCES, RESOURCES
from support.examples import ROOT


def install(home):
    return CliRunner().invoke(main, ["tofu", "install"], env={"HOME": str(home)}, catch_exceptions=False)


def launcher_in(home):
    (launcher,) = (home / ".terraform.d/plugins" / SOURCE).glob("*/*/terraform-provider-dcsuite_v*")
    return launcher


def test_the_provider_starts_through_a_link_and_has_one_checksum_for_every_python(tmp_path, monkeypatch):
    assert f'source = "{SOURCE}"' in install(tmp_path / "mine").stdout
    launcher = launcher_in(tmp_path / "mine")
    (tmp_path / "link").symlink_to(launcher.parent)
    (tmp_path / "tf.py").write_text("raise SystemExit('a file beside the configuration was imported')")
    ran = subprocess.run([f"link/{launcher.name}"], cwd=tmp_path, env={"PATH": os.defpath}, capture_output=True)
    assert (ran.returncode, ran.stderr) == (1, b"This is a plugin, which tofu or terraform starts by itself.\n")

    monkeypatch.setattr(sys, "executable", "/another/python")
    install(tmp_path / "theirs")
    assert launcher_in(tmp_path / "theirs").read_bytes() == launcher.read_bytes()


def test_without_the_extra_it_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tf", None)
    result = install(tmp_path)
    assert (result.exit_code, "pip install '.[tofu]'" in result.output) == (1, True)
    assert list(tmp_path.iterdir()) == []


def test_the_manual_names_every_kind_and_attribute():
    manual = (ROOT / "docs/opentofu.md").read_text()
    names = {f"dcsuite_{kind.get_name()}" for kind in (*RESOURCES, *DATA_SOURCES)}
    names |= {field.name for kind in (*RESOURCES, *DATA_SOURCES) for field in kind.fields}
    assert sorted(name for name in names if not re.search(rf"`{name}\b", manual)) == []
