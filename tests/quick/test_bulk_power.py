"""Many machines' power in one request, through a real worker and playbook."""

from dcsuite.fleet.models import Hold, Machine
from dcsuite_lab.redfish.faults.sessions import latency
from support.site import wait_until

PATH = "/v1/machines/power"


def power(site, action, *names):
    return site.api.wait(site.api.post(PATH, {"machines": names, "action": action})["operation_id"])


def running(site, *names):
    return [site.bmcs[name].service.chassis.is_on for name in names]


def test_one_playbook_switches_all_and_a_dead_bmc_holds_up_no_other(site):
    profile = site.profile()
    idle, new, dead = site.node(profile), site.machine(profile), site.machine(profile)
    Machine.get(name=new).change(profile=None)
    site.bmcs[dead].stop()
    plan = site.api.post(f"{PATH}?dry_run=true", {"machines": [idle, new], "action": "start"})["plan"]
    assert (plan["leave_the_pool"], site.states(idle)) == ([idle], ["AVAILABLE"])

    operation = power(site, "start", idle, new, dead, Machine.get(name=new).id)
    assert (operation["status"], operation["reason"].startswith(f"{dead}: ")) == ("FAILED", True)
    outcomes = {node["name"]: node["status"] for node in operation["steps"][0]["nodes"]}
    assert outcomes == {idle: "COMPLETED", new: "COMPLETED", dead: "FAILED"}
    assert (running(site, idle, new), site.states(idle)) == ([True, True], ["QUARANTINE"])

    assert power(site, "reboot", new)["status"] == power(site, "stop", idle, new)["status"] == "COMPLETED"
    assert (running(site, idle, new), site.bmcs[new].service.boots) == ([False, False], 2)
    assert not site.bmcs[new].service.sessions


def test_stopping_idle_nodes_hides_no_stranger(site):
    cold, started = site.node(profile := site.profile()), site.node(profile)
    site.bmcs[started].service.chassis.power_on(None)
    assert power(site, "stop", cold, started)["status"] == "COMPLETED"
    assert (running(site, started), site.states(cold, started)) == ([False], ["AVAILABLE", "QUARANTINE"])


def test_a_request_that_cannot_be_met_whole_changes_nothing(site):
    good, spared = site.node(profile := site.profile()), site.machine(profile, maintenance=True)
    assert "no machine 'typo'" in site.refusal("POST", PATH, {"machines": [good, "typo"], "action": "start"})
    assert "in maintenance" in site.refusal("POST", PATH, {"machines": [good, spared], "action": "start"}, 409)
    assert site.refusal("POST", PATH, {"machines": [], "action": "start"}).startswith("machines: ")
    assert (running(site, good), site.states(good), Hold.get_or_none(machine=Machine.get(name=good))) == (
        [False],
        ["AVAILABLE"],
        None,
    )


def test_a_cancel_keeps_track_of_the_cluster_nodes_that_did_start(site):
    quick, slow = names = site.node(profile := site.profile()), site.node(profile)
    nodes = [site.give_to_cluster(name, "a cluster") for name in names]
    for node in nodes:
        node.change(intended_power="Off")
    latency(site.bmcs[slow].service, 3600)
    operation_id = site.api.post(PATH, {"machines": names, "action": "start"})["operation_id"]
    wait_until(lambda: running(site, quick) == [True])
    site.api.post(f"/v1/operations/{operation_id}/cancel")
    assert site.api.wait(operation_id)["status"] == "FAILED"
    assert [node.fresh().intended_power for node in nodes] == ["On", "Off"]
