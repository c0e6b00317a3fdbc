"""A site that the first release stored in the middle of its work carries on. make_busy_1.py tells how it came about."""

import json
import sqlite3
from contextlib import closing
from unittest import mock

import pytest

from dcsuite import worker
from dcsuite.core import secrets
from dcsuite.fleet.models import Machine
from dcsuite.fleet.sweep import sweep
from dcsuite.images.models import Image
from dcsuite_lab.hardware import Spec
from dcsuite_lab.redfish import trees
from dcsuite_lab.simulation.node import SimulatedNode
from dcsuite_lab.simulation.system import HOST_KEY_FILE
from support import formats
from support.simulated import simulated_site
from support.site import Site, start_bmc, write_image, write_service_image

STORED = json.loads((formats.DIRECTORY / "busy-1.json").read_text())
KNOWN = STORED["known"]


def rebuild_machine(site, name, stored):
    """Give the records a simulated node that is as the earlier release left it."""
    spec = Spec(name, stored["number"], gpu_count=4)
    node = site.nodes[name] = SimulatedNode(spec, site.neighbours)
    bmc = site.bmcs[name] = start_bmc(site.certificates, trees.generate(spec), chassis=node)
    machine = Machine.get(name=name)
    machine.change(bmc_address=f"https://{bmc.address}", ssh_port=node.port)
    node.system.disk_serials[1] = ""  # that release's simulated nodes had one disk
    node.system.files = stored["files"]
    bmc.service.system["LastResetTime"] = stored["last_reset_time"]
    if stored["is_on"] and HOST_KEY_FILE in stored["files"]:
        node.system.boot(from_cd=False)
    if stored["is_attached"]:
        (site.switch / name).touch()


@pytest.fixture(scope="module")
def site(tmp_path_factory, certificates):
    directory = tmp_path_factory.mktemp("site")
    (directory / "control-plane").mkdir()
    for name, text in STORED["files"].items():
        (directory / "control-plane" / name).write_text(text)
    with closing(sqlite3.connect(directory / "control-plane/dcsuite.db")) as records:
        records.executescript((formats.DIRECTORY / "busy-1.sql").read_text())
    with mock.patch.object(Site, "furnish"), simulated_site(directory, certificates, switch=True) as opened:
        write_service_image()
        write_image(Image.get())
        for name, stored in STORED["machines"].items():
            rebuild_machine(opened, name, stored)
        opened.at_first = {node["name"]: node for node in opened.api.get("/v1/nodes")}
        with mock.patch("support.simulated.check_rules"):  # which would look for files that were not kept
            opened.settle()
            sweep()
            worker.do_chores(worker.DUE_WORK)
            opened.settle()
            yield opened


def test_disks_in_doubt_migrate_as_dirty_and_are_erased(site):
    roles = ("clean", "maintained", "started", "in_maintenance", "left_running")
    assert [site.at_first[KNOWN[role]]["disks"] for role in roles] == ["staged", *["dirty"] * 4]
    for role in ("maintained", "started", "left_running"):
        name = KNOWN[role]
        assert (site.states(name), site[name].hostname, site[name].is_on) == (["AVAILABLE"], "staged", False), role
        assert "/home/stranger" not in site[name].files
    assert not (site.switch / KNOWN["left_running"]).exists()


def test_what_an_operator_set_aside_stays_untouched(site):
    for role in ("in_maintenance", "faulty"):
        assert (site.states(KNOWN[role]), site.bmcs[KNOWN[role]].service.boots) == (["QUARANTINE"], 0)
    assert "fan noise" in site.api.get(f"/v1/nodes/{KNOWN['faulty']}")["reason"]


def test_open_operations_carry_on(site):
    assert [site.api.get(f"/v1/operations/{key}")["reason"] for key in KNOWN["operations"]] == [None] * 4
    states = [site.api.get(KNOWN[role])["state"] for role in ("creating", "growing", "deleting")]
    assert (states, len(site.members(KNOWN["growing"]))) == (["READY", "READY", "DELETED"], 2)
    assert site.states(KNOWN["new"]) == ["AVAILABLE"]


def test_a_running_cluster_is_left_running_and_can_be_changed(site):
    head, other = site.members(KNOWN["running"])
    assert (site.api.get(KNOWN["running"])["state"], site.bmcs[head].service.boots) == ("READY", 0)
    site.do(f"{KNOWN['running']}/reconcile")
    munge_key = secrets.get(KNOWN["running"].rpartition("/")[2], "munge")
    assert site[other].files["/etc/munge/munge.key"] == munge_key
    site.do(KNOWN["running"], method="DELETE")
    assert (site.states(head, other), (site.switch / head).exists()) == (["AVAILABLE"] * 2, False)


def test_a_staged_disk_still_takes_one_boot(site):
    profile = site.api.get(f"/v1/machines/{KNOWN['clean']}")["profile"]
    assert KNOWN["clean"] in site.members(site.cluster(profile, 3))
    assert site.bmcs[KNOWN["clean"]].service.boots == 1
