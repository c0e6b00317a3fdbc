"""The step harness and the state machine, at breadth, with a stand-in for the playbooks."""

import pytest

from dcsuite.fleet.bmc_security import locks
from dcsuite.operations.workflows import WORKFLOWS
from support import every_step, state_machine
from support.simulated import isolated_site, simulated_site
from support.stand_in import replace_playbooks


@pytest.fixture
def site(tmp_path, certificates, monkeypatch):
    with simulated_site(tmp_path, certificates, switch=True) as opened:
        replace_playbooks(opened, monkeypatch)
        monkeypatch.setattr(locks, "GRACE_SECONDS", 0)  # no other process is about to log in to a BMC
        yield opened


@pytest.mark.parametrize("on_volumes", [False, True])
def test_each_step_of_each_workflow_can_fail_or_run_twice(site, on_volumes):
    assert every_step.CASES.keys() | every_step.CASES_ON_VOLUMES.keys() == WORKFLOWS.keys()
    every_step.arrange(site, on_volumes)
    for kind in site.cases:
        list(every_step.check_every_step(site, kind))


def test_a_failing_switch_leaves_work_owed_and_no_leak(tmp_path, certificates, monkeypatch):
    with isolated_site(tmp_path, certificates) as site:
        replace_playbooks(site, monkeypatch)
        every_step.arrange(site)
        for kind in ("create_cluster", "grow_cluster", "replace_node", "shrink_cluster", "delete_cluster"):
            if kind in ("create_cluster", "delete_cluster"):
                list(every_step.check_every_step(site, kind))
            outcomes = every_step.check_a_failing_switch(site, kind)
            gives_back = kind in ("shrink_cluster", "delete_cluster")
            assert ("COMPLETED" if gives_back else "FAILED", True) in outcomes, kind


def test_the_rules_hold_whatever_happens(site):
    came_up = {
        word for outcome in state_machine.explore(site, chosen_seed=1, runs=30, moves=20) for word in outcome.split()
    }
    assert {"create_cluster", "grow_cluster", "shrink_cluster", "delete_cluster", "replace_node", "retest"} <= came_up
    assert {"COMPLETED", "FAILED", "cancelled", "crash"} <= came_up
