"""A node's power draw and temperature."""

import subprocess

import pytest

from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.access import Access
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.connection import connect
from dcsuite_lab.hardware import Chassis, Spec
from dcsuite_lab.ipmi import IpmiBmc
from dcsuite_lab.redfish.exchange import Response
from dcsuite_lab.redfish.features.meters import BOX, POWER, THERMAL
from dcsuite_lab.redfish.trees import ROOT, collection, to
from support.simulated import simulated_site
from support.stand_in import replace_playbooks

UNKNOWN = {"power_watts": None, "inlet_celsius": None}


def meters(driver):
    with connect(driver.access) as bmc:
        return bmc.meters()


def test_a_cluster_shows_them_and_a_bmc_that_keeps_them_back_still_tells_its_power(tmp_path, certificates, monkeypatch):
    with simulated_site(tmp_path, certificates, sweep_timeout_seconds=2) as site:
        replace_playbooks(site, monkeypatch)
        profile, names = site.pool(3)
        path = site.cluster(profile, 3)
        site.bmcs[names[1]].service.faults.append(
            lambda request, answer: Response(503) if request.path == POWER else answer(request)
        )
        site.bmcs[names[2]].stop()
        nodes = {node["name"]: node for node in site.api.get(f"{path}/power")}
    found = [[nodes[name][key] for key in ("power_state", *UNKNOWN)] for name in names]
    assert found == [["On", 640, 22], ["On", None, None], [None, None, None]]


def test_an_enclosure_with_a_neighbour_in_it_is_not_read(driver):
    assert meters(driver) == {"power_watts": 18, "inlet_celsius": 22}
    driver.service.tree[BOX]["Links"]["ComputerSystems"].append(to(f"{ROOT}/Systems/Neighbour"))
    assert meters(driver) == UNKNOWN


def test_the_rooms_air_is_preferred_to_that_of_a_part(driver):
    driver.service.tree[THERMAL]["Temperatures"] = [
        {"Name": "GPU Inlet", "PhysicalContext": "GPU", "ReadingCelsius": 40},
        {"Name": "Regulator", "PhysicalContext": "Intake", "ReadingCelsius": 50},
        {"Name": "Rear Ambient", "ReadingCelsius": 0, "Status": {"State": "Absent"}},
        {"Name": "Board Inlet", "ReadingCelsius": 26},
        {"Name": "Ambient", "ReadingCelsius": 19},
    ]
    assert meters(driver)["inlet_celsius"] == 19


@pytest.mark.parametrize(
    ("key", "resources"),
    [
        ("EnvironmentMetrics", {f"{BOX}/Meter": {"PowerWatts": {"Reading": 900.5}}}),
        ("Sensors", collection(f"{BOX}/Meter", {"PWR_CPU": {"Reading": 200}, "PWR_SYSTEM": {"Reading": 900.5}})),
    ],
)
def test_a_tray_around_the_systems_own_board_is_found_with_its_newer_resources(driver, key, resources):
    tree = driver.service.tree
    del tree[BOX]["Power"], tree[BOX]["Thermal"]
    tree[BOX] |= {key: to(f"{BOX}/Meter"), "ThermalSubsystem": to(f"{BOX}/Cooling")}
    tree |= resources | {
        f"{BOX}/Cooling": {"ThermalMetrics": to(f"{BOX}/Heat")},
        f"{BOX}/Heat": {"TemperatureSummaryCelsius": {"Intake": {"Reading": 24.5}}},
        f"{ROOT}/Chassis/Board": {"ChassisType": "Module", "Power": to(POWER)},
    }
    driver.service.system["Links"]["Chassis"] = [to(f"{ROOT}/Chassis/Board")]
    assert meters(driver) == {"power_watts": 900.5, "inlet_celsius": 24.5}


def test_over_ipmi_they_are_what_ipmitool_reads_from_dcmi():
    bmc = IpmiBmc(Chassis(), Spec("old", 7), "admin", "secret")
    bmc.power_on()
    ipmitool = f"ipmitool -I lanplus -H 127.0.0.1 -p {bmc.port} -U admin -P secret -C 3 dcmi".split()
    assert "640 Watts" in subprocess.check_output([*ipmitool, "power", "reading"], text=True)
    assert "+22 C" in subprocess.check_output([*ipmitool, "get_temp_reading"], text=True)
    with connect(Access(bmc.address, "admin", "secret")) as client:
        assert client.meters() == {"power_watts": 640, "inlet_celsius": 22}


def test_an_ipmi_bmc_without_dcmi_has_none():
    class WithoutDcmi(IpmiBmc):
        def handle_raw_request(self, request, session):
            if request["netfn"] == 0x2C:
                session.send_ipmi_response(code=0xC1)
            else:
                super().handle_raw_request(request, session)

    bmc = WithoutDcmi(Chassis(), Spec("old", 7), "admin", "secret")
    with connect(Access(bmc.address, "admin", "secret")) as client:
        assert client.meters() == UNKNOWN
