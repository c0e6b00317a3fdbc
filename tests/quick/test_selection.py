"""Choosing many machines, the dry run, and what a person has agreed to."""

import pytest

from dcsuite.fleet.models import Machine
from support.cli import Dcs

PATH = "/v1/nodes/quarantine"


@pytest.fixture(scope="module")
def fleet(site):
    profile = site.profile(name="big")
    for number in range(1, 5):
        name = site.node(profile, rack="A" if number < 4 else "B")
        Machine.get(name=name).change(name=f"gpu-00{number}", labels={"row": str(number % 2), "a.b/c": ""})
    Machine.get(name=site.machine(site.profile(name="small"), rack="A")).change(name="new")
    Machine.get(name=site.machine(profile, rack="A")).change(name="gone", state="DECOMMISSIONED")
    return site


def plan_of(site, **selection):
    return site.api.post(f"{PATH}?dry_run=true", selection | {"reason": "dust"})["plan"]


@pytest.mark.parametrize(
    ("selection", "names"),
    [
        ({"machines": ["gpu-[002-003]", "new", "gpu-002"]}, "gpu-002 gpu-003 new"),
        ({"rack": "A"}, "gpu-001 gpu-002 gpu-003 new"),
        ({"rack": "A", "state": "AVAILABLE", "labels": ["row=1"]}, "gpu-001 gpu-003"),
        ({"machines": ["gpu-[001-004]"], "rack": "B"}, "gpu-004"),
        ({"labels": ["a.b/c", "row=0"]}, "gpu-002 gpu-004"),
        ({"profile": "small"}, "new"),
        ({"state": "DECOMMISSIONED"}, "gone"),
    ],
)
def test_a_machine_is_chosen_if_all_that_is_said_holds(fleet, selection, names):
    assert [line["name"] for line in plan_of(fleet, **selection)["machines"]] == names.split()
    assert set(fleet.states("gpu-001", "gpu-002", "gpu-003", "gpu-004")) == {"AVAILABLE"}


@pytest.mark.parametrize(
    ("selection", "status", "complaint"),
    [
        ({}, 400, "machines: say which"),
        ({"machines": [], "rack": "A"}, 400, "machines: "),
        ({"machines": [" "], "rack": "A"}, 400, "is empty"),
        ({"machines": [","], "rack": "A"}, 400, "names no machine"),
        ({"labels": [], "rack": "A"}, 400, "labels: "),
        ({"rack": ""}, 400, "rack: "),
        ({"machines": ["gpu-[001-005]"]}, 400, "there is no machine 'gpu-005'"),
        ({"machines": ["gpu-[1-999999999]"]}, 400, "more than 10000"),
        ({"rack": "Z"}, 400, "rack: must be one of: A, B"),
        ({"profile": "huge"}, 400, "profile: must be one of"),
        ({"labels": ['row"']}, 400, "a key must be"),
        ({"labels": ["row=7"]}, 409, "no machine matches"),
    ],
)
def test_an_empty_or_wrong_selection_is_refused_whole(fleet, selection, status, complaint):
    assert complaint in fleet.refusal("POST", PATH, selection | {"reason": "dust"}, status)
    assert fleet.states("gpu-001") == ["AVAILABLE"]


def test_what_was_agreed_to_is_all_that_can_happen(fleet):
    profile = fleet.profile()
    first, body = fleet.node(profile), {"profile": profile, "reason": "dust"}
    agreed = {"If-Match": f'"{plan_of(fleet, profile=profile)["version"]}"'}
    latecomer = fleet.node(profile)
    assert fleet.api.send("POST", PATH, body, headers=agreed).status_code == 412
    assert fleet.states(first, latecomer) == ["AVAILABLE", "AVAILABLE"]

    agreed = {"If-Match": f'"{plan_of(fleet, profile=profile)["version"]}"'}
    assert fleet.api.send("POST", PATH, body, headers=agreed).status_code == 200
    assert fleet.states(first, latecomer) == ["QUARANTINE", "QUARANTINE"]


def test_one_refusal_stops_all_unless_it_is_to_be_skipped(fleet, tmp_path):
    profile = fleet.profile()
    held, idle = fleet.node(profile), fleet.node(profile)
    fleet.give_to_cluster(held, "a cluster")
    dcs = Dcs(fleet, tmp_path)
    for options in ("", "--dry-run"):
        said = dcs(f"node quarantine --profile {profile} --reason dust {options}", 1).output
        assert (f"{held} is IN_CLUSTER" in said, "With --skip-refused" in said) == (True, True)
    assert held in plan_of(fleet, profile=profile)["problem"]
    assert fleet.states(idle) == ["AVAILABLE"]

    lines = dcs.json(f"node quarantine --profile {profile} --reason dust --skip-refused", 1)["machines"]
    assert {line["name"]: line["outcome"] for line in lines} == {held: "refused", idle: "done"}
    assert fleet.states(held, idle) == ["IN_CLUSTER", "QUARANTINE"]
    assert "unchanged" in dcs(f"node quarantine {idle} --profile {profile} --reason dust").stdout
    assert "say which machines" in dcs("node quarantine --reason dust", 2).stderr
    assert "is empty" in dcs("node quarantine --rack '' --state available --reason dust", 2).stderr
    details = next(one for one in fleet.api.get("/v1/audit") if one["details"].get("refused") and one["status"] == 200)[
        "details"
    ]
    assert (details["machines"], details["refused"]) == (idle, held)
