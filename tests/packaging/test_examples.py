"""The documentation renders, and its examples fit the real options and run. Molecule runs those that need a node."""

import importlib
import json
import re
from pathlib import Path
from unittest import mock

import pytest
import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from support.ansible import ansible, ansible_playbook
from support.disk_images import cloud_style_disk, served
from support.examples import IN_MOLECULE, ON_CONTROLLER, PLUGINS, ROLES, ROOT, module_example, role_example
from support.site import PASSWORD, disk

WRITE_A_DISK = ("disk_erase", "disk_image", "scratch_volume", "shared_volume")
MODULES = (*ON_CONTROLLER, *IN_MOLECULE, *WRITE_A_DISK)
FILTERS = {path.stem: yaml.safe_load(path.read_text()) for path in ROOT.glob("plugins/filter/*.yml")}


def real_options(name):
    if (ROOT / f"plugins/action/{name}.py").exists():
        action = importlib.import_module(f"{PLUGINS}.action.{name}").ActionModule
        return getattr(action, "connection_options", {}) | action.options
    module = importlib.import_module(f"{PLUGINS}.modules.{name}")
    with mock.patch.object(module, "run_module") as run_module:
        module.main()
    return run_module.call_args.args[0]


def comparable(options):
    return {
        name: {key: spec.get(key) for key in ("required", "default", "elements")}
        | {"choices": list(spec.get("choices", ()))}
        | {"type": spec.get("type", "str"), "options": comparable(spec.get("options") or spec.get("suboptions") or {})}
        for name, spec in options.items()
    }


def problems(options, given):
    """A value that is a Jinja expression may be of any type."""
    open_ended = {name: {"type": "raw"} for name in options if str(given.get(name)).startswith("{{")}
    return ArgumentSpecValidator(options | open_ended).validate(given).error_messages


def stems(pattern):
    return [path.stem for path in ROOT.glob(f"plugins/{pattern}") if not path.name.startswith("_")]


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("module", stems("modules/*.py")),
        ("lookup", stems("lookup/*.py")),
        ("inventory", stems("inventory/*.py")),
        (
            "filter",
            [
                name
                for stem in stems("filter/*.py")
                for name in importlib.import_module(f"{PLUGINS}.filter.{stem}").FilterModule().filters()
            ],
        ),
        ("role", ROLES),
    ],
)
def test_ansible_doc_renders_everything_with_an_example(kind, names):
    done = ansible("doc", "--type", kind, *(f"dcsuite.metal.{name}" for name in names))
    assert (done.returncode, done.stderr) == (0, "")
    text = re.sub(r"\x1b\[[\d;]*m", "", done.stdout)
    assert sorted(re.findall(r"^> \w+:? dcsuite\.metal\.(\w+)", text, re.M)) == sorted(names)
    if kind != "role":  # whose example is in its README
        assert text.count("\nEXAMPLES:\n") == len(names)


@pytest.mark.parametrize("name", MODULES)
def test_a_modules_example_fits_its_real_options(name):
    (task,) = yaml.safe_load(module_example(name))
    assert problems(real_options(name), task[f"dcsuite.metal.{name}"] or {}) == []


@pytest.mark.parametrize("name", [*IN_MOLECULE, *WRITE_A_DISK])
def test_a_node_modules_options_are_as_documented(name):
    documented = yaml.safe_load(importlib.import_module(f"{PLUGINS}.modules.{name}").DOCUMENTATION)
    assert comparable(documented.get("options", {})) == comparable(real_options(name))


@pytest.mark.parametrize("role", ROLES)
def test_a_roles_example_fits_its_real_options(role):
    (task,) = yaml.safe_load(role_example(role))
    assert task["ansible.builtin.include_role"] == {"name": f"dcsuite.metal.{role}"}
    directory, given = ROOT / "roles" / role, task["vars"]
    options = yaml.safe_load((directory / "meta/argument_specs.yml").read_text())["argument_specs"]["main"]["options"]
    if "template_inputs" in options:
        manifest = yaml.safe_load((directory / "template.yml").read_text())
        assert given["template_inputs"].keys() == manifest["inputs"].keys()
    else:
        assert problems(options, given) == []


def play(directory, tasks, variables, **keywords):
    """Run the tasks on the controller, and return its facts and registered results."""
    out = directory / "results.json"
    report = {"ansible.builtin.copy": {"dest": str(out), "content": "{{ hostvars.localhost | to_json }}"}}
    book = {"hosts": "localhost", "gather_facts": False, "tasks": [*tasks, report], **keywords}
    (directory / "play.json").write_text(json.dumps([book]))
    done = ansible_playbook(directory / "play.json", "-e", json.dumps(variables))
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(out.read_text())


def below(directory, example):
    return yaml.safe_load(re.sub(r"/srv/|/var/lib/site", rf"{directory}\g<0>", example))


def test_the_examples_of_the_controllers_modules_run(tmp_path, bmc, certificates):
    (service := tmp_path / "srv/images/service/iso").mkdir(parents=True)
    (service / "efi.img").write_bytes(bytes(2048))
    (image := tmp_path / "srv/images/base/disk.raw.zst").parent.mkdir()
    image.write_text("image")
    (state := tmp_path / "var/lib/site/machines").mkdir(parents=True)
    (state / "gpu-01.json").write_text(json.dumps({"cluster": "training"}))
    with served(cloud_style_disk(tmp_path)) as source:
        text = importlib.import_module(f"{PLUGINS}.lookup.stored_key").EXAMPLES
        text += "".join(map(module_example, ON_CONTROLLER))
        for name, ours in {
            "bmc-01.example.com": bmc.address,
            "media.example.com": "127.0.0.1:1",
            "https://images.example.com/gpu-7.qcow2": source["url"],
        }.items():
            text = text.replace(name, ours)
        assert "example.com" not in text
        variables = {"bmc_password": {"__ansible_unsafe": PASSWORD}, "checksum": source["sha256"]}
        variables |= {"bmc_address": bmc.address, "bmc_username": "admin", "bmc_ca_path": str(certificates.ca_path)}
        variables["host_key"] = f"{{{{ lookup('dcsuite.metal.stored_key', '{tmp_path}/host') }}}}"
        trust = {"group/dcsuite.metal.bmc": {"ca_path": str(certificates.ca_path)}}
        found = play(tmp_path, below(tmp_path, text), variables, module_defaults=trust)

    assert (found["bmc"]["machine"]["gpu_count"], found["known"]["record"]["cluster"]) == (4, "training")
    assert "virtual_media" in found["boot"]["methods"]
    assert [one["Image"] for one in bmc.service.tree.values() if one.get("Inserted")] == [
        "http://127.0.0.1:1/rescue.iso"
    ]
    assert [
        one.body["Boot"]["BootSourceOverrideTarget"] for one in bmc.service.requests if "Boot" in (one.body or {})
    ] == ["Cd"]
    assert bmc.service.chassis.is_on
    assert Path(found["slot"]["path"], "disk.raw.zst").read_text() == "image"
    assert b"MAC=02:00:00:00:00:01" in Path(found["slot"]["path"], "service.iso").read_bytes()
    (known_hosts,) = tmp_path.glob("var/lib/site/keys/admin.*.known_hosts")
    assert str(known_hosts) in found["login"]["ssh_args"]
    assert (tmp_path / "var/lib/site/keys/admin").exists()
    assert (tmp_path / "srv/dcsuite/images/gpu-7/manifest.json").exists()


def test_the_examples_of_the_filters_and_the_lookups_of_files_run(tmp_path):
    (tmp_path / "templates").mkdir()
    (tmp_path / "templates/motd.j2").write_text("Welcome to {{ serial }}")
    (template := tmp_path / "srv/templates/mine").mkdir(parents=True)
    (template / "template.yml").write_text("name: mine")
    (package := tmp_path / "files/my_package").mkdir(parents=True)
    (package / "__init__.py").write_text("{{ unset }}")
    examples = {name: docs["EXAMPLES"] for name, docs in FILTERS.items()}
    for name in ("bundle", "program", "rendered"):
        examples[name] = importlib.import_module(f"{PLUGINS}.lookup.{name}").EXAMPLES
    mac, fault = "02:00:00:00:00:01", {"verdict": "hardware_fault", "message": "it is too hot"}
    machine = {"gpu_count": 4, "health": "OK", "security": {"secure_boot": True}}
    variables = {
        **{"bmc": {"machine": machine}, "recorded": {"Secure Boot": True}, "found": {"Secure Boot": False}},
        **{"known": {"record": {"disks": [disk("A"), disk("B")]}}, "machine_profile": {"gpu_count": 4}},
        **{"host": {"hardware": {"gpu_count": 3, "macs": [mac], "disks": [disk("A")]}}, "machine_mac": mac},
        **{"machines": [{"mac": mac, "address": "192.0.2.11/24"}], "scheduler": {"verdict": "pass"}},
        **{"boot": {"identity": {"serial": "SERIAL-1"}}, "uuid": "", "serial": "SERIAL-2"},
        "role_path": str(tmp_path),
        "job": {"stdout_lines": ["no such user"]},
        "on_node": {"checks": {"gpu": fault | {"findings": [fault]}}},
    }
    expected = {
        "baseline": '"Secure Boot": true',
        "baseline_drift": "Secure Boot was turned off",
        "merged_checks": '"required": false',
        "check_failures": "the gpu check says hardware_fault (it is too hot)",
        "disk_differences": '{"B": "is missing"}',
        "dnsmasq_config": f"dhcp-host={mac}",
        "external_mounts": "What=files.example.com:/datasets",
        "exchange_verdicts": "the program did not run here: no such user",
        "slurm_cluster": "PartitionName=gpu Nodes=gpu-1 Default=YES DefMemPerCPU=",
        "slurm_conf": "MpiDefault=none",
        "slurm_gres": "File=/dev/nvidia3",
        "slurm_node": '"gpu_type": "l40s"',
        "fabric": "0000:29:00.1",
        "rails": "10.200.4.7/22",
        "identity_mismatch": "SERIAL-2",
        "interconnect_verdicts": '"verdict": "pass"',
        "nth_address": "10.96.0.10",
        "profile_mismatches": "3 GPUs are on the PCI bus, not 4",
        "bundle": "UEsD",  # how a zip begins
        "program": '"path": "/usr/local/lib/my_package/__init__.py"',
        "rendered": "Welcome to SERIAL-2",
    }
    assert expected.keys() == examples.keys()
    tasks = [{"ansible.builtin.set_fact": below(tmp_path, examples[name]), "register": name} for name in expected]
    found = play(tmp_path, tasks, variables)
    for name, part in expected.items():
        assert part in json.dumps(found[name]["ansible_facts"]), name
