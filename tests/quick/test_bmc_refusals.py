"""A refusal that passes changes no result, at whichever request it comes. The `bmc` fixture looks for leaks."""

import itertools
from dataclasses import replace

import pytest

from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.access import BmcError, LoginRefused, StillBusy
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.connection import connect
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.subsets import SUBSETS
from dcsuite_lab.redfish.faults import switches
from dcsuite_lab.redfish.service import Response, error
from dcsuite_lab.redfish.trees import CD, ROOT, SYSTEM, collection, to
from support.bmc import IMAGE
from support.clock import skip_pauses

BUSY = error(503, "Base.1.12.ServiceTemporarilyUnavailable", "Busy.", "1")
REFUSALS = {
    "busy": BUSY,
    "too many requests": Response(429),
    "a bare 503": Response(503, "<html>"),
    "a gateway's timeout": Response(504),
    "not ready, as a 400": error(400, "IDRAC.2.8.SYS518"),
    "a dropped connection": None,
}


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    skip_pauses(monkeypatch)


def refuse_request(service, position, refusal):
    seen = itertools.count()

    def maybe(request, answer):
        if next(seen) != position:
            return answer(request)
        if refusal is None:
            raise ConnectionError
        return refusal

    service.faults[:] = [maybe]


def a_machines_day(driver):
    """Return all that can be seen of it afterwards."""
    service = driver.service
    boots = service.boots
    described = driver.describe(*SUBSETS)
    driver.insert()
    inserted = driver.full_slots()
    driver.boot("cd")
    driver.switch("On")
    booted = service.boot_target
    driver.eject()
    driver.switch("Off")
    ended = driver.full_slots(), service.chassis.is_on, dict(service.sessions)
    return described, inserted, booted, service.boots - boots, ended


@pytest.mark.parametrize("refusal", REFUSALS)
def test_a_passing_refusal_of_any_request_changes_nothing(driver, refusal):
    sound = a_machines_day(driver)
    assert sound[1:] == ({CD: IMAGE}, "Cd", 1, ({}, False, {}))
    first_of_each_kind = {}
    for position, request in enumerate(driver.service.requests):
        first_of_each_kind.setdefault((request.method, request.path.split("/Sessions/")[0]), position)
    for kind, position in first_of_each_kind.items():
        refuse_request(driver.service, position, REFUSALS[refusal])
        assert a_machines_day(driver) == sound, kind


@pytest.mark.parametrize("path", ["Managers/[^/]+", "VirtualMedia", "VirtualMedia/[^/]+"])
@pytest.mark.parametrize("refusal", [BUSY, Response(500)], ids=["busy", "broken"])
def test_a_drive_that_is_not_shown_is_never_taken_for_empty(driver, path, refusal):
    driver.insert()
    switches.reply(driver.service, f"GET .*/{path}$", refusal)
    with pytest.raises(BmcError, match=f"HTTP {refusal.status}"):
        driver.eject()


@pytest.mark.parametrize("refusal", [BUSY, Response(500), Response(404)], ids=["busy", "broken", "missing"])
def test_gpus_are_unknown_when_a_page_of_them_is_not_shown(driver, refusal):
    listed = driver.service.tree[f"{SYSTEM}/Processors"]
    listed["Members"] = listed["Members"][:-2]
    listed["Members@odata.nextLink"] = f"{SYSTEM}/Processors?$skip=3"
    switches.reply(driver.service, "GET .*skip", refusal)
    assert driver.describe()["gpu_count"] is None


def test_a_bmc_that_stays_busy_at_the_login_has_refused_no_password(driver):
    switches.reply(driver.service, switches.LOGIN, error(401, "IDRAC.2.8.SWC0700", "iDRAC is not ready."))
    with pytest.raises(StillBusy, match="iDRAC is not ready") as raised:
        driver.describe()
    assert not isinstance(raised.value, LoginRefused)


def test_a_command_that_keeps_getting_lost_is_given_up(driver):
    switches.drop_request(driver.service, switches.RESET)
    with pytest.raises(BmcError, match="did not answer"):
        driver.switch("On")
    assert driver.resets() == ["On"] * 3


def test_a_shutdown_whose_reply_is_lost_is_not_sent_again(driver):
    driver.switch("On")
    switches.drop_request(driver.service, switches.RESET)
    with pytest.raises(BmcError, match="still reports power On"):
        driver.switch("Off", graceful=True)
    assert driver.resets() == ["On", "GracefulShutdown"]


@pytest.mark.parametrize("has_a_body", [True, False])
@pytest.mark.parametrize(
    "location",
    [
        "https://bmc.invalid/redfish/v1/SessionService/Sessions/{id}",
        "https://[fe80::1%eth0]:443/redfish/v1/SessionService/Sessions/{id}",
        "SessionService/Sessions/{id}",
        "/SessionService/Sessions/{id}",
        "redfish/v1/SessionService/Sessions/{id}/",
        "{id}",
    ],
)
def test_the_session_is_deleted_whatever_its_location_looks_like(driver, location, has_a_body):
    @switches.on(driver.service, switches.LOGIN)
    def _(request, answer):
        made = answer(request)
        path = made.headers["Location"]
        headers = made.headers | {"Location": location.format(id=path.rsplit("/", 1)[-1])}
        return replace(made, headers=headers, body=to(path) if has_a_body else {})

    driver.describe()
    assert not driver.service.sessions


@pytest.mark.parametrize(
    "body",
    [
        {"error": {"message": "See below.", "@Message.ExtendedInfo": {"Message": "This needs a licence."}}},
        {"@Message.ExtendedInfo": [{"Message": "This needs a licence."}, "and a stray text"]},
    ],
)
def test_a_refusal_keeps_its_reason_in_any_shape(driver, body):
    switches.reply(driver.service, switches.INSERT, Response(400, body))
    with pytest.raises(BmcError, match="needs a licence"):
        driver.insert()


@pytest.mark.parametrize(
    ("fields", "device", "model"),
    [
        ({"Model": "900-2G133-0080-000", "Name": "NVIDIA L40S"}, {}, "NVIDIA L40S"),
        ({"Model": "P12345-B21", "Name": "GPU 1", "Description": "NVIDIA H100 PCIe"}, {}, "NVIDIA H100 PCIe"),
        ({"Model": "GA100", "Name": "Processor"}, {"Name": "A100-SXM4-80GB"}, "A100-SXM4-80GB"),
        ({"Model": "NVIDIA Corporation"}, {"Model": "AD102GL [L40S]"}, "AD102GL [L40S]"),
        ({"Model": "Maker Accelerator Nine", "Name": "GPU 1"}, {}, "Maker Accelerator Nine"),
        ({"Model": "699-21010-0200-600", "Name": "Video.Slot.2-1"}, {"Name": "PCIe Device"}, None),
    ],
)
def test_a_gpus_model_is_the_name_that_it_is_sold_under(driver, fields, device, model):
    tree = driver.service.tree
    tree[f"{SYSTEM}/PCIeDevices/1"] = device | {"Id": "1"}
    for uri, body in tree.items():
        if body.get("ProcessorType") == "GPU":
            tree[uri] = {"ProcessorType": "GPU", "Links": {"PCIeDevice": to(f"{SYSTEM}/PCIeDevices/1")}} | fields
    assert driver.describe()["gpu_model"] == model


def add_chassis(service, **bodies):
    service.tree[ROOT]["Chassis"] = to(f"{ROOT}/Chassis")
    service.tree |= collection(f"{ROOT}/Chassis", bodies)
    service.system["Links"]["Chassis"] = [to(f"{ROOT}/Chassis/Box")]


def test_sensors_come_from_inner_chassis_and_not_from_a_neighbours(driver):
    service = driver.service
    thermal = {name: {"Thermal": to(f"{ROOT}/Thermal/{name}")} for name in ("Box", "Board", "Neighbour")}
    add_chassis(service, **thermal, Tray={"Sensors": to(f"{ROOT}/Sensors")})
    service.tree |= {f"{ROOT}/Thermal/{name}": {"Temperatures": [{"Name": name}]} for name in thermal}
    service.tree |= collection(f"{ROOT}/Sensors", {"1": {"Name": "Tray", "Reading": 3}})
    links = {"Chassis": [to(f"{ROOT}/Chassis/Neighbour")]}
    service.tree[f"{ROOT}/Systems/Neighbour"] = {"Actions": service.system["Actions"], "Links": links}
    service.tree[f"{ROOT}/Systems"]["Members"].append(to(f"{ROOT}/Systems/Neighbour"))
    with connect(replace(driver.access, system_id=SYSTEM)) as bmc:
        assert [sensor["name"] for sensor in bmc.describe(["sensors"])["sensors"]] == ["Box", "Board", "Tray"]


CRITICAL = {"Status": {"Health": "Critical"}}


@pytest.mark.parametrize(
    ("system", "power", "cause"),
    [
        ({"Status": {"Health": "Critical", "Conditions": [{"Message": "A leak."}]}}, {}, "A leak."),
        ({}, {"PowerSupplies": [{"Name": "PSU 1"}, {"Name": "PSU 2"} | CRITICAL]}, "PSU 2 is critical"),
        ({"Oem": {"Hpe": {"AggregateHealthStatus": {"Fans": CRITICAL}}}}, {}, "Fans is critical"),
        ({"Oem": {"Dell": {"DellSystem": {"PSRollupStatus": "Error"}}}}, {}, "PSRollupStatus is critical"),
        ({}, {"Voltages": [{"Status": {"Health": "Critical", "State": "Absent"}}]}, "it names no part"),
    ],
)
def test_a_critical_health_names_its_cause(driver, system, power, cause):
    assert driver.describe()["health_cause"] is None
    add_chassis(driver.service, Box={"Power": to(f"{ROOT}/Power")})
    driver.service.tree[f"{ROOT}/Power"] = power
    driver.service.system.update(CRITICAL | system)
    assert driver.describe()["health_cause"].startswith(cause)
