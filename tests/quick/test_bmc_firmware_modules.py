"""bmc_firmware and bmc_bios through ansible-playbook: check mode, stage, apply, apply again, bad input."""

import json

import pytest

from dcsuite_lab.redfish.faults import switches
from support.ansible import changes, run_tasks, task
from support.firmware import Bench
from support.site import PASSWORD


@pytest.fixture
def bench(certificates, tmp_path):
    opened = Bench("lab", certificates, tmp_path)
    opened.updates.flash_seconds = 0.1
    yield opened
    opened.server.stop()
    assert not opened.service.sessions


@pytest.fixture
def play(bench, tmp_path):
    access = bench.access
    login = {"address": access.address, "username": "admin", "password": {"__ansible_unsafe": PASSWORD}}
    defaults = dict.fromkeys(
        (f"dcsuite.metal.bmc_{name}" for name in ("firmware", "bios", "info", "power")),
        login | {"ca_path": access.ca_path},
    )
    return lambda *tasks: run_tasks(tmp_path, *tasks, defaults=defaults)


@pytest.fixture
def flash(bench, tmp_path):
    update = bench.update()
    usual = {"component": "bios", "version": "2.0", "path": str(update.path), "sha256": update.sha256}
    return lambda **options: task("bmc_firmware", **usual | {"state_dir": str(tmp_path / "state")} | options)


def test_firmware_is_staged_once_and_done_when_it_reads_back(play, bench, flash, tmp_path):
    switches.lose_reply(bench.service, "POST .*/upload$")
    elsewhere = flash(state_dir=str(tmp_path / "another controller"))
    info = task("bmc_info", subsets=["components"])
    results = play(flash() | {"check_mode": True}, flash(), flash(), elsewhere, flash(reboot=True), flash(), info)
    assert changes(results) == [True, True, False, False, True, False, False]
    assert [result["reboot_required"] for result in results[1:6]] == [True, True, True, False, False]
    assert results[0]["diff"] == results[4]["diff"] == {"before": {"BIOS": "1.0"}, "after": {"BIOS": "2.0"}}
    assert {one["id"]: one["version"] for one in results[6]["machine"]["components"]} == {"BIOS": "2.0", "BMC": "1.0"}
    assert (bench.updates.flashes, bench.service.boots) == ([("BIOS", "2.0")], 1)
    assert not list((tmp_path / "state").glob("*.json"))


def test_a_run_that_gave_up_is_carried_on_and_the_power_stays_meanwhile(play, bench, flash):
    bench.updates.is_held = True
    gave_up, another, power = play(
        flash(timeout_seconds=0), flash(version="3.0"), task("bmc_power", state="powered_off", timeout_seconds=0)
    )
    assert "has not ended after 0 s" in gave_up["msg"]
    assert "the update of bios to 2.0 has not ended" in another["msg"]
    assert "is writing firmware" in power["msg"]
    bench.updates.is_held = False
    bench.updates.tasks.forget_all()  # so that only the ticket tells of the update
    bench.updates.host_starts()
    assert changes(play(flash())) == [False]
    assert (bench.updates.flashes, bench.updates.ruined, bench.resets()) == ([("BIOS", "2.0")], set(), [])


def test_bad_input_is_named_and_nothing_is_sent(play, bench, flash):
    wrong = {
        "has the SHA-256": flash(sha256="0" * 64) | {"check_mode": True},
        "64 hexadecimal digits": flash(sha256="abc"),
        "put version in quotes": flash(version=2.1),
        "either path or url": flash(url="http://127.0.0.1/bios.bin"),
        "no firmware component 'CPLD'": flash(component="CPLD"),
        "no attribute Turbo": task("bmc_bios", attributes={"Turbo": "Enabled"}),
        "is a password": task("bmc_bios", attributes={"SetupPassword": "hunter2"}),
    }
    results = play(*wrong.values())
    for words, result in zip(wrong, results, strict=True):
        assert words in result["msg"]
    assert "hunter2" not in json.dumps(results)
    assert (bench.updates.flashes, bench.sent("PATCH")) == ([], [])


def test_bios_attributes_are_staged_and_applied_only_with_a_reboot(play, bench):
    bench.bios.attributes["SetupPassword"] = "hunter2"
    wanted = {"HyperThreading": "Disabled", "Iommu": "Enabled"}
    stage = task("bmc_bios", attributes=wanted)
    apply = task("bmc_bios", attributes=wanted, reboot=True)
    results = play(apply | {"check_mode": True}, stage, stage, task("bmc_info", subsets=["bios"]), apply, apply)
    assert changes(results) == [True, True, False, False, True, False]
    assert results[0]["diff"] == {"before": {"HyperThreading": "Enabled"}, "after": {"HyperThreading": "Disabled"}}
    assert (results[2]["reboot_required"], results[4]["reboot_required"]) == (True, False)
    assert results[3]["machine"]["bios"]["pending"] == {"HyperThreading": "Disabled"}
    assert "hunter2" not in json.dumps(results)
    assert (bench.bios.attributes["HyperThreading"], bench.service.boots) == ("Disabled", 1)
