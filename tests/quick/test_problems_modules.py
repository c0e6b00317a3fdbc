"""The modules and the AWX job templates for problems, histories and support bundles."""

import pytest

from support.busy_site import busy_site
from support.modules import story
from support.problems import cluster_with_a_fault

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def site(tmp_path_factory, certificates):
    with busy_site(tmp_path_factory.mktemp("site"), certificates) as opened:
        yield opened


def test_a_faulty_node_is_found_replaced_noted_and_described(site, play):
    path, head, faulty = cluster_with_a_fault(site)
    results = play(
        found=({"dcsuite.metal.problem_info": {"subject_name": faulty}}, False),
        **story("replaced", {"dcsuite.metal.node_replace": {"machines": [faulty]}}),
        sound=({"dcsuite.metal.node_replace": {"machines": [head]}}, "no fault on record"),
        **story("noted", {"dcsuite.metal.machine_note": {"machines": [faulty], "text": "Sent", "ticket": "RMA-1"}}),
        read=({"dcsuite.metal.machine_history_info": {"machine": faulty, "kind": "note"}}, False),
        bundle=({"dcsuite.metal.support_bundle_info": {"machine": faulty}}, False),
    )
    assert [problem["kind"] for problem in results["found"]["problems"]] == ["node_faulty"]
    assert faulty not in site.members(path)
    assert [entry["text"] for entry in results["read"]["history"]] == ["Sent"]
    assert results["bundle"]["support_bundle"]["tickets"] == ["RMA-1"]


def test_the_job_templates_report_a_fault_and_have_it_repaired(site, launch):
    path, _, faulty = cluster_with_a_fault(site, name="d")
    launch("Check for problems", problem_kind="node_faulty", fails=f"dcs node replace {faulty}")
    launch("Replace a faulty node", machine=faulty, ticket="4711", erase_disks="yes")
    assert faulty not in site.members(path)
    assert launch("Gather a support bundle", machine=faulty).returned["dcs_support_bundle"]["tickets"] == ["4711"]
