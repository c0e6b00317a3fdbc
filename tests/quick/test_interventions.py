"""A fleet operator replaces a tenant's faulty node, and learns nothing of the tenant's."""

import pytest

from ansible_collections.dcsuite.metal.plugins.module_utils.checks import xid
from ansible_collections.dcsuite.metal.plugins.module_utils.checks.verdicts import Check
from ansible_collections.dcsuite.metal.plugins.module_utils.commands import Output
from dcsuite.operations.models import LogLine, Operation
from support import stand_in
from support.problems import cluster_with_a_fault, set_health, sweep_times
from support.simulated import simulated_site
from support.world import person

GROUP = "secret-group"


@pytest.fixture(scope="module")
def site(tmp_path_factory, certificates):
    with simulated_site(tmp_path_factory.mktemp("site"), certificates) as opened, pytest.MonkeyPatch.context() as patch:
        stand_in.replace_playbooks(opened, patch)
        opened.operator = person(opened, "otto", "fleet_operator")
        opened.user = person(opened, "ada", "tenant_user", tenant_id=opened.tenant["id"])
        yield opened


def secret_cluster(site, spares=1):
    """Return its path and its faulty node. All that its tenant has named begins with `secret`."""
    profile, _ = site.pool(2 + spares)
    groups = [{"name": GROUP, "profile": profile, "node_count": 2}]
    accepted = site.api.post("/v1/clusters", {"name": "secret-project", "node_groups": groups})
    site.finish(accepted["operation_id"])
    path = f"/v1/clusters/{accepted['cluster']['id']}"
    _, faulty = site.members(path)
    site[faulty].faults.add("gpu")
    site.do(f"{path}/check")
    return path, faulty


def all_that_the_operator_sees(site, operation_id, name):
    operation = f"/v1/operations/{operation_id}"
    paths = (operation, f"{operation}/log", f"{operation}/log/follow", "/v1/operations", "/v1/operations?brief=true")
    paths += ("/v1/problems", "/v1/events", f"/v1/nodes/{name}", f"/v1/machines/{name}/history")
    replies = [site.operator.send("GET", path) for path in paths]
    assert all(reply.ok for reply in replies)
    return "".join(reply.text for reply in replies)


def test_the_node_is_replaced_and_the_tenant_sees_by_whom(site):
    path, faulty = secret_cluster(site)
    plan = site.operator.post(f"/v1/nodes/{faulty}/replace?dry_run=true")["plan"]
    assert plan["erases"] == [{"name": faulty}] and "secret" not in str(plan)
    operation_id = site.operator.post(f"/v1/nodes/{faulty}/replace")["operation_id"]
    LogLine.create(operation=operation_id, text="== secret output of an init script")
    site.finish(operation_id)

    assert faulty not in site.members(path) and site.user.get(path)["state"] == "READY"
    outline = site.operator.get(f"/v1/operations/{operation_id}")
    assert (outline["status"], outline["is_outline"], outline["subject_name"]) == ("COMPLETED", True, faulty)
    assert list(outline["result"]["added"]) == [node["name"] for node in plan["adds"]]
    assert "== Swap the nodes" in [line["text"] for line in site.operator.get(f"/v1/operations/{operation_id}/log")]
    assert "secret" not in all_that_the_operator_sees(site, operation_id, faulty)
    assert site.operator.send("GET", path).status_code == 403

    whole = site.user.get(f"{path}/operations/{operation_id}")
    assert ("otto" in whole["operator"], whole["is_outline"], whole["subject_name"]) == (True, False, "secret-project")
    assert "secret output" in site.user.send("GET", f"/v1/operations/{operation_id}/log").text
    auditor = person(site, "olga", "organization_admin", organization_id="org")
    assert [event["actor"] for event in auditor.get("/v1/audit?action=replace_node")] == [whole["operator"]]


def test_the_words_of_a_failure_stay_with_the_tenant(site, monkeypatch):
    path, faulty = secret_cluster(site)
    log_in = stand_in._Visit.log_in

    def fail_in_the_init_script(visit):
        if visit.run.playbook == "check":
            raise stand_in._Failure(stand_in.Cause.TASK_FAILED, "secret words of a script")
        log_in(visit)

    monkeypatch.setattr(stand_in._Visit, "log_in", fail_in_the_init_script)
    operation_id = site.operator.post(f"/v1/nodes/{faulty}/replace")["operation_id"]
    assert "secret words" in site.finish(operation_id, "FAILED")["reason"]
    assert faulty in site.members(path)
    reason = site.operator.get(f"/v1/operations/{operation_id}")["reason"]
    assert reason.startswith("the step 'Check") and "task_failed" in reason
    assert "secret" not in all_that_the_operator_sees(site, operation_id, faulty)


def test_an_operator_cancels_their_own_replacement_and_reaches_no_other_operation(site):
    path, faulty = secret_cluster(site)
    operation_id = site.operator.post(f"/v1/nodes/{faulty}/replace")["operation_id"]
    assert "secret" not in str(site.operator.post(f"/v1/operations/{operation_id}/cancel"))
    site.finish(operation_id, "FAILED")
    assert faulty in site.members(path)
    tenants_own = site.user.post(f"{path}/nodes/{faulty}/replace")["operation_id"]
    for method, end in (("GET", ""), ("GET", "/log"), ("POST", "/cancel")):
        assert site.operator.send(method, f"/v1/operations/{tenants_own}{end}").status_code == 404
    site.finish(tenants_own)


def test_a_sound_node_an_only_copy_and_a_node_without_a_spare_are_refused(site):
    _, head, faulty = cluster_with_a_fault(site, spares=0)
    _, (idle,) = site.pool(1)
    operations_before = Operation.select().count()

    def refusal(name):
        reply = site.operator.send("POST", f"/v1/nodes/{name}/replace")
        assert reply.status_code == 409, reply.text
        return reply.json()["error"]

    assert "no fault on record" in refusal(head)
    assert "insufficient capacity" in refusal(faulty)
    assert "in no tenant's cluster" in refusal(idle)
    set_health(site, head, "Critical")
    sweep_times()
    assert "holds the shared data" in refusal(head)
    (problem,) = (one for one in site.operator.get("/v1/problems") if one["subject_name"] == head)
    assert problem["button"] is None and "only copy" in problem["advice"]
    report = site.operator.post("/v1/nodes/replace", {"machines": [head, faulty, idle], "skip_refused": True})
    assert [line["outcome"] for line in report["machines"]] == ["refused", "refused", "unchanged"]
    assert Operation.select().count() == operations_before


def test_many_clusters_are_repaired_in_one_request_and_a_head_node_whose_data_is_on_volumes_too(site):
    _, _, faulty = cluster_with_a_fault(site)
    site.add_storage()
    profile, _ = site.pool(2)
    path = site.cluster(profile, 1)
    (head,) = site.members(path)
    site[head].halt()
    sweep_times()
    report = site.operator.post("/v1/nodes/replace", {"machines": [faulty, head]})
    assert [cluster["name"] for cluster in report["clusters"]] == [None, None]
    finished = [site.finish(line["operation_id"])["kind"] for line in report["machines"]]
    assert finished == ["replace_node", "replace_head"]
    assert head not in site.members(path)


def test_the_words_of_a_fault_which_operators_read_do_not_name_the_tenants_program():
    line = "NVRM: Xid (PCI:0000:3b:00): 79, pid=4242, name=secret-program, GPU has fallen off the bus."
    check = Check(shell=lambda *_: Output("dmesg", 0, line))
    xid.check_kernel_log(check)
    assert [finding["message"] for finding in check.findings] == ["GPU 0000:3b:00: Xid 79: GPU has fallen off the bus."]
