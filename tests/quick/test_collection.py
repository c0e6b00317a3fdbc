"""Guards in modules and playbooks that need no machine."""

import importlib
import json
import stat
from pathlib import Path

import pytest
import yaml

from support.ansible import ansible_playbook, run_tasks
from support.site import PASSWORD, disk

ROOT = Path(__file__).parents[2]
PLUGINS = "ansible_collections.dcsuite.metal.plugins"
# An API module has its options only in its documentation.
API_MODULES = yaml.safe_load((ROOT / "meta/runtime.yml").read_text())["action_groups"]["api"]


@pytest.mark.parametrize("name", sorted({path.stem for path in ROOT.glob("plugins/action/*.py")} - set(API_MODULES)))
def test_an_actions_options_are_as_documented(name):
    action = importlib.import_module(f"{PLUGINS}.action.{name}").ActionModule
    documented = yaml.safe_load(importlib.import_module(f"{PLUGINS}.modules.{name}").DOCUMENTATION).get("options", {})
    if hasattr(action, "connection_options"):
        fragment = importlib.import_module(f"{PLUGINS}.doc_fragments.bmc").ModuleDocFragment
        documented |= yaml.safe_load(fragment.DOCUMENTATION)["options"]

    def comparable(options):
        return {
            name: {"type": "str"}
            | {k: v for k, v in spec.items() if k not in ("description", "no_log", "options", "suboptions")}
            | {"options": comparable(spec.get("options") or spec.get("suboptions") or {})}
            for name, spec in options.items()
        }

    assert comparable(documented) == comparable(getattr(action, "connection_options", {}) | action.options)


def test_disk_modules_refuse_a_host_that_is_not_the_service_image(tmp_path):
    recorded = {"disks": [disk("no-such-serial")]}
    results = run_tasks(
        tmp_path,
        {"dcsuite.metal.disk_erase": recorded, "check_mode": True},
        {"dcsuite.metal.disk_image": recorded | {"url": "http://127.0.0.1:1/", "sha256": "0"}, "check_mode": True},
    )
    assert ["is not running the service image" in result["msg"] for result in results] == [True, True]


def test_a_template_is_rendered_as_ansible_renders_it(tmp_path):
    (tmp_path / "templates").mkdir()
    (tmp_path / "templates/a.j2").write_text("{% for one in items %}\n{{ one }} é {{ 'a\\tb' }}\n{% endfor %}\n\n")
    (tmp_path / "templates/b.j2").write_text("{{ unset }}\n")
    items = {"items": ["{{ 1 + 1 }}", {"__ansible_unsafe": "{{ 7 * 7 }}"}]}

    def show(name, plugin="dcsuite.metal.rendered"):
        return {"ansible.builtin.debug": {"msg": f"{{{{ lookup('{plugin}', '{name}.j2') }}}}"}, "vars": items}

    ours, theirs, undefined, missing = run_tasks(tmp_path, show("a"), show("a", "template"), show("b"), show("c"))
    assert ours["msg"] == theirs["msg"] == "2 é a\tb\n{{ 7 * 7 }} é a\tb\n\n"
    assert "'unset' is undefined" in undefined["msg"]
    assert "there is no template c.j2" in missing["msg"]


def test_a_stored_key_is_private_and_stays_the_same(tmp_path):
    path = tmp_path / "state/keys/admin"
    read = {"ansible.builtin.debug": {"msg": f"{{{{ lookup('dcsuite.metal.stored_key', '{path}').public }}}}"}}
    first, second = run_tasks(tmp_path, read, read)
    assert first["msg"] == second["msg"]
    assert first["msg"].startswith("ssh-ed25519 ")
    assert [stat.S_IMODE(one.stat().st_mode) for one in (path, path.parent, path.parent.parent)] == [
        0o600,
        0o700,
        0o700,
    ]


@pytest.mark.parametrize(
    ("playbook", "record", "erase_disks", "running", "message"),
    [
        ("onboard", {}, "", False, "Set erase_disks to true"),
        ("onboard", {"disks": [disk()], "cluster": "other"}, "true", False, "The cluster other has this machine"),
        ("release", {"disks": [disk()]}, "false", True, "Set erase_disks to true"),
        ("provision", {}, "true", False, "not onboarded"),
        ("provision", {"disks": [disk()], "cluster": "other"}, "true", False, "The cluster other has this machine"),
        ("provision", {"disks": [disk()]}, "true", True, "This idle machine is running"),
    ],
)
def test_a_playbook_refuses_before_it_changes_anything(
    tmp_path, bmc, certificates, playbook, record, erase_disks, running, message
):
    (tmp_path / "machines").mkdir()
    (tmp_path / "machines/m1.json").write_text(json.dumps(record))
    host = {
        "bmc_address": bmc.address,
        "bmc_username": "admin",
        "bmc_password": {"__ansible_unsafe": PASSWORD},
        "bmc_fingerprint": certificates.fingerprint,
        "dcs_state_dir": str(tmp_path),
        "cluster_id": "mine",
    }
    (tmp_path / "hosts.json").write_text(json.dumps({"nodes": {"hosts": {"m1": host}}}))
    if running:
        bmc.service.chassis.power_on(None)
    done = ansible_playbook(
        "-i", tmp_path / "hosts.json", f"dcsuite.metal.{playbook}", "-e", f"erase_disks={erase_disks}"
    )
    assert done.returncode == 2
    assert message in done.stdout.split('"msg": "')[-1]
    assert (bmc.service.chassis.is_on, bmc.service.boots) == (running, 0)
    assert json.loads((tmp_path / "machines/m1.json").read_text()) == record
