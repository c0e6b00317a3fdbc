"""The modules and job templates for BMC passwords, host access and consoles."""

import pytest

from dcsuite.fleet.bmc_security import locks
from dcsuite_lab.redfish.trees import MANAGER
from support.ansible import task
from support.busy_site import busy_site
from support.consoles import record
from support.modules import CHECK
from support.site import PASSWORD

pytestmark = pytest.mark.long

GIVEN = "Given-by.hand9"


@pytest.fixture(scope="module")
def site(tmp_path_factory, certificates):
    with busy_site(tmp_path_factory.mktemp("site"), certificates) as opened, pytest.MonkeyPatch.context() as patch:
        patch.setattr(locks, "GRACE_SECONDS", 0)
        yield opened


def door_of(site, name):
    return site.bmcs[name].service.tree[f"{MANAGER}/HostInterfaces/1"]


def test_the_modules(site, play):
    _, (name, untouched) = site.pool(2)
    record(name, "{{ 6*7 }}\n")
    opening = task("machine_host_access", machines=[name], state="open")
    results = play(
        checked=(task("bmc_password_rotation", machines=[untouched]) | CHECK, True),
        rotated=(task("bmc_password_rotation", machines=[name], password=GIVEN), True),
        refused=(task("bmc_password_rotation", machines=[untouched], password="onlyletters"), "too simple"),
        opened=(opening, True),
        opened_again=(opening, False),
        read=(task("console_log_info", machine=name), False),
    )
    assert [site.bmcs[one].service.password for one in (name, untouched)] == [GIVEN, PASSWORD]
    assert door_of(site, name)["InterfaceEnabled"] is True
    assert results["read"]["recordings"][0]["text"] == "{{ 6*7 }}\n"
    assert GIVEN not in str(results)


def test_the_job_templates(site, launch):
    profile, (name,) = site.pool(1)
    door_of(site, name)["InterfaceEnabled"] = True
    run = launch("Rotate BMC passwords", profile=profile)
    assert run.returned == {"dcs_machines": [name]}
    assert site.bmcs[name].service.password not in PASSWORD + run.said
    run = launch("Close hosts' ways into their BMCs", machines=name, host_access="closed")
    assert (run.returned["dcs_ways"][name][0]["state"], door_of(site, name)["InterfaceEnabled"]) == ("closed", False)
