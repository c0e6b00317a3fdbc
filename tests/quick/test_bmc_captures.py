"""The client on the Redfish trees of real servers."""

import json

import pytest

from ansible_collections.dcsuite.metal.plugins.module_utils import baselines
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.access import Access, BmcError
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.connection import connect
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.subsets import SUBSETS
from support.bmc import IMAGE, Driver
from support.captures import capture
from support.site import PASSWORD, start_bmc

MACHINES = """dell-r750 dmtf-rackmount1 hpe-cray-ex235a hpe-xl675d lenovo-sr670v2 nvidia-bluefield3 nvidia-dgx-h100
nvidia-gb200 supermicro-gb300 supermicro-sys-821ge supermicro-x10""".split()  # noqa: SIM905 (shorter than a list)
every_machine = pytest.mark.parametrize("name", MACHINES)


@pytest.fixture
def expected(name):
    return json.loads(capture("redfish/expected.json"))[name]


@pytest.fixture
def real(name, certificates):
    server = start_bmc(certificates, json.loads(capture(f"redfish/{name}.json")))
    server.service.chassis.power_on(None)
    yield Driver(server, Access(server.address, "admin", PASSWORD, fingerprint=certificates.fingerprint))
    server.stop()
    assert not server.service.sessions


@every_machine
def test_it_is_described_rightly(real, expected, name):
    found = real.describe()
    del found["uuid"], found["health_cause"]
    assert found == {key: expected["host_macs" if key == "macs" else key] for key in found}
    print(f"{name}: {len(real.service.requests)} requests")
    assert len(real.service.requests) <= 60


@every_machine
def test_power_uses_what_it_advertises(real, expected):
    real.reboot()
    real.switch("Off")
    real.switch("On")
    assert (real.service.boots, real.service.chassis.is_on) == (2, True)
    assert set(real.resets()) <= set(expected["reset_types"] or real.resets())


@every_machine
@pytest.mark.parametrize("device", ["disk", "network"])
def test_the_boot_override_goes_to_the_right_resource(real, expected, device):
    if not expected["boot_patch_uri"]:
        with pytest.raises(BmcError, match="offers no boot override"):
            real.boot(device)
        return
    real.boot(device)
    assert {request.path for request in real.sent("PATCH")} == {expected["boot_patch_uri"]}
    real.reboot()
    assert real.service.boot_target in {"disk": ("Hdd", "UefiHdd"), "network": ("Pxe",)}[device]


@every_machine
def test_virtual_media_works_where_it_is_offered(real, expected):
    assert ("virtual_media" in real.methods()) == bool(expected["cd_slot_uri"])
    if expected["cd_slot_uri"]:
        real.insert()
        real.boot("cd")
        (slot,) = [uri for uri, image in real.full_slots().items() if image == IMAGE]
        assert slot in [uri.rstrip("/") for uri in (expected["cd_slot_uri"], *expected["cd_slot_alternatives"])]
        real.eject()
        assert IMAGE not in real.full_slots().values()


@every_machine
def test_every_subset_can_be_read(real):
    found = real.describe(*SUBSETS)
    assert found["firmware"]
    assert found["sensors"]
    assert baselines.drift(baselines.baseline(found), baselines.baseline(real.describe("firmware", "security"))) == []


@pytest.mark.parametrize(
    ("name", "subset", "count", "first"),
    [
        ("dell-r750", "disks", 3, {"serial": "61P0A06CTCD8", "size_bytes": 1920383410176, "health": "OK"}),
        ("hpe-xl675d", "firmware", 25, {"name": "iLO 5", "version": "2.70 May 16 2022"}),
        ("lenovo-sr670v2", "sensors", 37, {"name": "Ambient Temp", "reading": 19, "unit": "Cel"}),
        ("nvidia-gb200", "sensors", 231, {"name": "BMC 0 DCSCM Temp 0", "reading": 33.875}),
        ("supermicro-x10", "event_log", 50, {"message": "[ OEM ] Correctable ECC @DIMMB1"}),
    ],
)
def test_a_subset_holds_what_the_tree_says(real, subset, count, first):
    found = real.describe(subset)[subset]
    assert len(found) == count
    assert first.items() <= found[0].items()


@pytest.mark.parametrize("name", ["nvidia-dgx-h100", "supermicro-sys-821ge"])
def test_the_h100_servers_are_open_to_their_hosts(real):
    interface, bootstrapping = baselines.warnings(real.describe("security"))
    assert "host interface is enabled" in interface
    assert "credential bootstrapping is enabled" in bootstrapping


@pytest.mark.parametrize("name", ["nvidia-dgx-h100"])
def test_the_dgx_takes_a_boot_url(real):
    assert real.methods() == ["http_uri", "network"]
    real.boot("network", url=IMAGE)
    assert real.service.boot_holder["Boot"]["HttpBootUri"] == IMAGE


@pytest.mark.parametrize(
    ("name", "watts", "celsius"),
    [
        ("dell-r750", 614, 25),
        ("dmtf-rackmount1", 344, 25),
        ("hpe-cray-ex235a", None, None),  # nothing says which chassis is this node's
        ("hpe-xl675d", 894, 15),
        ("lenovo-sr670v2", 708, 19),
        ("nvidia-bluefield3", None, None),
        ("nvidia-dgx-h100", 1950, 22),
        ("nvidia-gb200", 1073.190183, 27.312),
        ("supermicro-gb300", 1349.263802, 24.437),
        ("supermicro-sys-821ge", 2161, 21),
        ("supermicro-x10", None, None),
    ],
)
def test_the_meters_are_those_of_the_whole_machine(real, watts, celsius):
    with connect(real.access) as bmc:
        real.service.requests.clear()
        assert bmc.meters() == {"power_watts": watts, "inlet_celsius": celsius}
        assert len(real.service.requests) <= 16
