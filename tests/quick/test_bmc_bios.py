"""BIOS attributes, in each vendor's way."""

import json

import pytest

from ansible_collections.dcsuite.metal.plugins.module_utils.bmc import bios
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.access import BmcError
from dcsuite_lab.redfish.exchange import Response
from dcsuite_lab.redfish.faults import switches
from support.clock import skip_pauses
from support.firmware import CAPTURED, EVERY_TREE, Bench

WANTED = {"HyperThreading": "Disabled"}


@pytest.fixture
def bench(request, certificates, tmp_path, monkeypatch):
    skip_pauses(monkeypatch)
    opened = Bench(getattr(request, "param", "lab"), certificates, tmp_path)
    yield opened
    opened.server.stop()


@pytest.fixture
def host(bench):
    with bench.host() as found:
        yield found


@pytest.mark.parametrize("bench", EVERY_TREE, indirect=True)
def test_a_change_is_pending_until_the_host_starts(bench, host):
    name = next(name for name, value in bios.capture(host).items() if value == "Enabled")
    wanted = {name: "Disabled"}
    assert bios.stage(host, wanted)
    assert (bios.read(host).pending, bench.bios.attributes[name], bench.service.boots) == (wanted, "Enabled", 0)
    patches = len(bench.sent("PATCH"))
    for _ in range(2):
        bios.apply(host, wanted, 60)
    assert (bench.bios.attributes[name], bench.service.boots, len(bench.sent("PATCH"))) == ("Disabled", 1, patches)


@pytest.mark.parametrize("bench", ["lab", *CAPTURED.values()], indirect=True)
def test_what_is_captured_holds_nothing_of_the_one_machine_and_is_no_change(bench, host):
    captured = bios.capture(host)
    assert len(captured) > len(bench.bios.attributes) / 2
    assert not {"SerialNumber", "SystemServiceTag", "SystemBiosVersion", "ProcessorCores"} & set(captured)
    assert "REDACTED" not in json.dumps(bios.read(host).current)
    assert (bios.stage(host, captured), bench.sent("PATCH")) == (False, [])


def test_a_tenants_pending_change_is_taken_back_without_a_start(bench, host):
    bench.bios.pending["Iommu"] = "Disabled"
    assert not bios.stage(host, {"Iommu": "Enabled"})
    bench.reboot()
    assert bench.bios.attributes["Iommu"] == "Enabled"


@pytest.mark.parametrize("bench", ["dell"], indirect=True)
def test_a_dell_must_first_apply_the_job_that_it_has(bench, host):
    bios.stage(host, {"Iommu": "Disabled"})
    with pytest.raises(bios.EarlierChangesPending, match="Restart the host"):
        bios.stage(host, WANTED)
    bios.apply(host, WANTED, 60)
    assert (bench.bios.attributes["HyperThreading"], bench.service.boots) == ("Disabled", 2)


def test_text_stands_for_numbers_and_booleans(bench, host):
    bios.apply(host, {"NumaNodesPerSocket": "4", "QuietBoot": "true"}, 60)
    assert (bench.bios.attributes["NumaNodesPerSocket"], bench.bios.attributes["QuietBoot"]) == (4, True)


@pytest.mark.parametrize(
    ("wanted", "words"),
    [
        ({"Hyperthreading": 1, "X": 1}, r"no attribute Hyperthreading \(similar: HyperThreading\).*attribute X"),
        ({"Iommu": "Maybe"}, "Iommu cannot be 'Maybe', only Enabled, Disabled"),
        ({"Iommu": False}, "put On, Off, Yes and No in quotes"),
        ({"NumaNodesPerSocket": 9}, "cannot be 9, only 1 to 4"),
        ({"NumaNodesPerSocket": "many"}, "takes a value such as 1, not 'many'"),
        (
            {"SetupPassword": "hunter2"},
            "SetupPassword is a password, which does not read back and is not set this way$",
        ),
    ],
)
def test_bad_attributes_are_named_and_nothing_is_sent(bench, host, wanted, words):
    with pytest.raises(BmcError, match=words):
        bios.apply(host, WANTED | wanted, 60)
    assert (bench.sent("PATCH"), bench.service.boots) == ([], 0)


def test_the_bmcs_own_refusal_is_quoted(host):
    with pytest.raises(BmcError, match="4 is not allowed for ProcessorCores"):
        bios.stage(host, {"ProcessorCores": 4})


def test_a_change_that_is_accepted_and_dropped_is_no_success(bench, host):
    switches.reply(bench.service, "PATCH", Response(204), times=1)
    with pytest.raises(BmcError, match="but dropped HyperThreading"):
        bios.apply(host, WANTED, 60)
    bench.bios.ignored.add("HyperThreading")
    with pytest.raises(BmcError, match="HyperThreading is 'Enabled', not 'Disabled'"):
        bios.apply(host, WANTED, 60)


def test_a_lost_reply_is_settled_by_reading(bench, host):
    switches.lose_reply(bench.service, "PATCH")
    bios.apply(host, WANTED, 60)
    assert (bench.bios.attributes["HyperThreading"], len(bench.sent("PATCH"))) == ("Disabled", 1)
