"""Each vendor's way of closing the host's ways in, and of showing the console, on the trees of real servers."""

import json

import pytest

from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.access import Access, BmcError
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.connection import connect
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.host_access import set_host_access
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.serial_console import locate
from dcsuite_lab.redfish.features.host_access import HostAccess
from support.bmc import Driver
from support.captures import capture
from support.site import PASSWORD, start_bmc

STANDARD = {"credential bootstrapping after a reset", "credential bootstrapping", "host interface"}
# What closing changes, and what stays open.
OUTCOMES = {
    "dell-r750": ({"RACADM", "local configuration"}, {"KCS"}),
    "dmtf-rackmount1": (STANDARD, {"KCS"}),
    "hpe-xl675d": ({"host interface"}, {"KCS"}),
    "lenovo-sr670v2": (set(), set()),
    "nvidia-dgx-h100": ({"KCS"}, {"credential bootstrapping", "host interface"}),
    "nvidia-gb200": (set(), {"credential bootstrapping after a reset", "host interface", "KCS"}),
    "supermicro-gb300": (set(), STANDARD | {"KCS"}),
    "supermicro-sys-821ge": (STANDARD | {"KCS"}, set()),
    "supermicro-x10": (set(), {"KCS"}),
}
CONSOLES = {
    "dell-r750": ("ssh", 22, "connect com2"),
    "hpe-xl675d": ("ssh", 22, "vsp"),
    "lenovo-sr670v2": ("ssh", 22, "console 1"),
    "nvidia-dgx-h100": ("ipmi", 623, None),
    "nvidia-gb200": ("ssh", 2200, None),
    "supermicro-gb300": ("ssh", 2200, None),
    "supermicro-sys-821ge": ("ipmi", 623, None),
    "supermicro-x10": ("ipmi", 623, None),
}


@pytest.fixture
def real(name, certificates):
    server = start_bmc(certificates, json.loads(capture(f"redfish/{name}.json")))
    yield Driver(server, Access(server.address, "admin", PASSWORD, fingerprint=certificates.fingerprint))
    server.stop()


def set_ways(real, closed, **options):
    with connect(real.access) as bmc:
        return {way.name: way for way in set_host_access(bmc, closed, **options)}


def changed(ways):
    assert not [way for way in ways.values() if way.failed]
    return {name for name, way in ways.items() if way.changed}


@pytest.mark.parametrize("name", OUTCOMES)
def test_closing_says_what_stays_open_and_leaves_the_machine_usable(real, name):
    changes, left_open = OUTCOMES[name]
    assert changed(set_ways(real, True, check_mode=True)) == changes
    assert not real.sent("PATCH")
    ways = set_ways(real, True)
    assert changed(ways) == changes
    assert {way.name for way in ways.values() if way.state == "open" and way.why} == left_open
    assert not changed(set_ways(real, True))
    assert real.describe("security")["security"]["host_interface"] in ("host interface" in left_open, None)
    real.boot("network")


@pytest.mark.parametrize("name", ["lenovo-sr670v2"])
@pytest.mark.parametrize(("was", "becomes"), [(True, False), ("Enabled", "Disabled")])
def test_lenovos_switch_is_a_flag_or_a_word(real, was, becomes):
    lenovo = real.service.at("/redfish/v1/Managers/1")["Oem"]["Lenovo"]
    lenovo["KCSEnabled"] = was
    to_host = real.service.at("/redfish/v1/Managers/1/EthernetInterfaces/ToHost")
    to_host["InterfaceEnabled"] = True
    assert changed(set_ways(real, True)) == {"KCS", "host interface"}
    assert (lenovo["KCSEnabled"], to_host["InterfaceEnabled"]) == (becomes, False)


@pytest.mark.parametrize("name", ["hpe-xl675d"])
def test_a_later_ilo_closes_kcs_too(real):
    hpe = real.service.at("/redfish/v1/Managers/1/NetworkProtocol")["Oem"]["Hpe"]
    hpe["KcsEnabled"] = True
    assert changed(set_ways(real, True)) == {"KCS", "host interface"}
    assert hpe["KcsEnabled"] is False


@pytest.mark.parametrize("name", ["nvidia-dgx-h100"])
def test_a_dgx_closes_kcs_at_its_next_boot(real):
    assert set_ways(real, True)["KCS"].state == "closes_at_next_boot"
    real.switch("On")
    assert set_ways(real, True)["KCS"].state == "closed"


@pytest.mark.parametrize("name", ["dell-r750", "supermicro-sys-821ge"])
def test_the_lockdown_is_set_last_and_lifted_first(real):
    assert set_ways(real, True, lockdown=True)["KCS"].state == "closed"
    assert real.service.feature(HostAccess).is_locked_down
    with pytest.raises(BmcError, match="lockdown"):
        real.boot("network")
    assert any(way.failed and "lockdown" in way.why for way in set_ways(real, False).values())
    ways = set_ways(real, False, lockdown=False)
    assert "lockdown" in changed(ways)
    assert {way.state for way in ways.values()} == {"open"}


@pytest.mark.parametrize("name", CONSOLES)
def test_the_console_is_found_but_not_behind_a_forwarded_port(real, name):
    """Only Redfish is asked. The lab's address is a forwarded one, and these ports would be this computer's."""
    with connect(real.access) as bmc:
        way = locate(bmc, "bmc.example.com")
        with pytest.raises(BmcError, match="forwarded port"):
            locate(bmc, real.access.address)
    assert (way.protocol, way.port, way.command) == CONSOLES[name]
