"""A template that is applied to some of a cluster's nodes."""

import pytest

from dcsuite.operations import runner
from support.simulated import simulated_site
from support.stand_in import replace_playbooks


@pytest.fixture
def site(tmp_path, certificates, monkeypatch):
    """Its `runs` has the hosts of each run of a template."""
    with simulated_site(tmp_path, certificates) as opened:
        replace_playbooks(opened, monkeypatch)
        opened.path = opened.cluster(opened.pool(4, opened.profile(name="gpu"))[0], 3)
        opened.stacks, opened.runs, launch = f"{opened.path}/stacks", [], runner.launch

        def noting(run, listener):
            if run.playbook == "template":
                opened.runs.append(list(run.variables["template_hosts"]))
            return launch(run, listener)

        monkeypatch.setattr(runner, "launch", noting)
        yield opened


def test_it_runs_only_there_waits_for_a_stopped_one_and_follows_a_replacement(site):
    site.do(site.stacks, {"name": "monitoring", "nodes": ["gpu-2"]})
    site.do(f"{site.path}/nodes/gpu-2/power", {"action": "stop"})
    site.do(site.stacks, {"name": "monitoring"})
    assert site.runs == [["gpu-2"]]
    site.do(f"{site.path}/nodes/gpu-2/power", {"action": "start"})
    site.do(f"{site.path}/nodes/gpu-2/replace")
    assert site.api.get(site.stacks)[-1]["nodes"] == ["gpu-4"]
    site.do(f"{site.path}/nodes/gpu-3/power", {"action": "stop"})
    site.do(f"{site.stacks}/monitoring", method="DELETE")
    assert site.runs == [["gpu-2"], ["gpu-2"], ["gpu-4"], ["gpu-4"]]


def test_a_choice_that_cannot_work_or_would_leave_it_behind_is_refused(site):
    def refusal(name, nodes, status=400):
        return site.refusal("POST", site.stacks, {"name": name, "nodes": nodes}, status)

    assert "has no node 'gpu-9'" in refusal("monitoring", ["gpu-9"])
    assert "must include the head node gpu-1" in refusal("jupyterlab", ["gpu-2"])
    assert "is on all nodes" in refusal("slurm", ["gpu-1"])
    site.do(site.stacks, {"name": "monitoring", "nodes": ["gpu-2"]})
    assert "gpu-2 would keep monitoring" in refusal("monitoring", ["gpu-3"], 409)
    site.do(site.stacks, {"name": "monitoring", "nodes": []})
    assert "would keep monitoring" in refusal("monitoring", ["gpu-2"], 409)
    assert site.runs == [["gpu-2"], ["gpu-1", "gpu-2", "gpu-3"]]


def test_it_passes_over_new_nodes_and_can_be_applied_again_after_a_shrink(site):
    wanted = {"name": "monitoring", "nodes": ["gpu-2", "gpu-3"]}
    site.do(site.stacks, wanted)
    site.do(f"{site.path}/resize", {"node_count": 4})
    site.do(f"{site.path}/resize", {"nodes": ["gpu-3"]})
    site.do(site.stacks, wanted)
    site.do(f"{site.path}/reconcile")
    assert site.runs == [["gpu-2", "gpu-3"]] * 2 + [["gpu-2"]] * 3
