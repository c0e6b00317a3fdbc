"""Maintenance windows, on simulated nodes with a stand-in for the playbooks."""

from datetime import timedelta

import pytest

from dcsuite.care import comparison, pruning
from dcsuite.clusters.credits import Credit
from dcsuite.clusters.outages import Outage
from dcsuite.core.database import now
from dcsuite.events.models import Event
from dcsuite.fleet.history import HistoryLine
from dcsuite.fleet.models import Erasure, Machine
from dcsuite.fleet.warm_spares import keep_warm
from dcsuite.fleet.windows.models import MaintenanceWindow, WindowMachine
from dcsuite.fleet.work.models import Work
from dcsuite.maintenance.models import SchedulerNotice
from dcsuite.maintenance.tending import tend_windows
from dcsuite.operations.models import Operation
from dcsuite.operations.pause import Pause
from support import baselines
from support.simulated import simulated_site
from support.stand_in import replace_playbooks
from support.windows import WINDOWS, in_hours, let_time_pass, open_and_drain, plan, statuses, tend, watch
from support.world import person


@pytest.fixture(scope="module")
def formed(tmp_path_factory, certificates):
    """A cluster of three nodes on volumes, and two idle nodes."""
    with (
        simulated_site(tmp_path_factory.mktemp("site"), certificates, requests_per_minute=10**6) as site,
        pytest.MonkeyPatch.context() as patch,
    ):
        replace_playbooks(site, patch)
        _, names = site.pool(5, site.profile(name="gpu"))
        site.head, site.worker, site.other, site.idle, site.spare = names
        site.add_storage()
        site.path = site.cluster("gpu", 3, auto_repair=True)
        site.user = person(site, "user", "tenant_user", tenant_id=site.tenant["id"])
        neighbours = site.api.post("/v1/orgs/org/tenants", {"name": "neighbours"})
        site.neighbour = person(site, "neighbour", "tenant_user", tenant_id=neighbours["id"])
        yield site, site.snapshot()


@pytest.fixture
def site(formed):
    formed[0].restore(formed[1])
    return formed[0]


def available(site):
    return site.api.get("/v1/profiles/gpu")["available"]


def reserved(site):
    """Return the nodes of each reservation, as the head node's Slurm has them."""
    return [window["nodes"] for window in site[site.api.get(site.path)["head"]["name"]].windows]


def drained(site):
    return sorted(site[site.api.get(site.path)["head"]["name"]].drained)


def kinds_of_events():
    return {event.kind for event in Event.select()}


def told_to_the_tenant(kind):
    return [event.summary for event in Event.select().where(Event.kind == kind, Event.tenant_id.is_null(False))]


def problems(client):
    return {problem["kind"]: problem["what"] for problem in client.get("/v1/problems")}


def erasures(name):
    return Erasure.select().join(Machine).where(Machine.name == name).count()


def mark(site, name, maintenance):
    assert site.api.send("PATCH", f"/v1/machines/{name}", {"maintenance": maintenance}).ok


def test_its_machines_go_to_nobody_new_until_it_is_cancelled(site):
    window = plan(site, [site.idle, site.spare], starts_at=in_hours(100))
    assert (available(site), site.states(site.idle)) == (0, ["MAINTENANCE"])
    assert "insufficient capacity" in site.finish(site.create("gpu", 1, name="new")[1], "FAILED")["reason"]
    for path, body in (("resize", {"node_count": 4}), ("nodes/gpu-2/replace", None)):
        assert "insufficient capacity" in site.do(f"{site.path}/{path}", body, status="FAILED")["reason"]
    watch(site)
    assert "machine.quarantined" not in kinds_of_events()

    site.api.post(f"{window}/cancel")
    assert (available(site), erasures(site.idle)) == (2, 0)


def test_a_released_node_is_erased_and_then_kept(site):
    plan(site, [site.other], starts_at=in_hours(100))
    site.do(f"{site.path}/resize", {"nodes": [site.other]})
    assert (site.states(site.other), site[site.other].second_disk) == (["MAINTENANCE"], set())
    assert not Operation.select().where(Operation.status == "FAILED")


def test_a_warm_spare_stops_being_one(site):
    site.api.send("PATCH", "/v1/profiles/gpu", {"staging": True, "warm_spares": 1})
    keep_warm()
    site.settle()
    assert site[site.idle].is_on
    window = plan(site, [site.idle])
    tend_windows()
    assert statuses(site, window) == {site.idle: "busy"}
    tend(site)
    assert (statuses(site, window), site[site.idle].is_on) == ({site.idle: "ready"}, False)


def test_it_shows_wherever_the_node_does(site):
    window = site.api.get(plan(site, [site.worker], starts_at=in_hours(100), message="New fans"))
    notice = {name: window[name] for name in ("id", "state", "starts_at", "ends_at", "action", "message")}
    for path in (f"/v1/machines/{site.worker}", f"/v1/nodes/{site.worker}", site.path):
        assert site.api.get(path)["maintenance_window"] == notice
    assert [node["maintenance_window"] for node in site.user.get(f"{site.path}/nodes")] == [None, notice, None]
    assert site.api.get(f"/v1/machines/{site.idle}")["maintenance_window"] is None


def test_a_tenant_learns_of_its_own_nodes_and_the_message_only(site):
    window = plan(site, [site.worker, site.idle], starts_at=in_hours(100), name="secret-name", message="New fans")
    seen = [site.user.get(window), site.user.get(WINDOWS), site.user.get("/v1/events")]
    assert [machine["hostname"] for machine in seen[0]["machines"]] == ["gpu-2"]
    assert [(one["machine_names"], one["message"]) for one in seen[1]] == [(site.worker, "New fans")]
    assert "secret-name" not in str(seen) and site.idle not in str(seen)
    (summary,) = told_to_the_tenant("window.scheduled")
    assert "gpu-2" in summary and "New fans." in summary and "time limit" in summary

    assert site.neighbour.get(WINDOWS) == site.user.get(f"{WINDOWS}?name=secret-name") == []
    assert site.neighbour.send("GET", window).status_code == 404
    assert site.user.send("GET", f"{WINDOWS}/secret-name").status_code == 404
    assert site.user.send("POST", f"{window}/cancel").status_code == 403


def test_slurm_follows_a_window_that_is_moved_changed_and_cancelled(site):
    window = plan(site, [site.worker], starts_at=in_hours(100))
    tend(site)
    assert (reserved(site), drained(site)) == ([["gpu-2"]], [])

    starts_at = in_hours(50)
    changes = {"starts_at": starts_at, "duration_seconds": 60, "machines": [site.other]}
    assert site.api.send("PATCH", window, changes).ok
    tend(site)
    assert [(one["nodes"], one["starts_at"]) for one in site[site.head].windows] == [(["gpu-3"], starts_at)]
    assert "gpu-2" in told_to_the_tenant("window.cancelled")[0]
    assert "gpu-3" in told_to_the_tenant("window.scheduled")[1]

    let_time_pass(30)
    tend(site)
    tend(site)
    assert len(told_to_the_tenant("window.approaching")) == 1

    site.api.post(f"{window}/cancel")
    tend(site)
    assert reserved(site) == []


def test_slurm_is_told_when_its_cluster_is_started_or_has_another_head_node(site):
    site.do(f"{site.path}/power", {"action": "stop"})
    plan(site, [site.worker], starts_at=in_hours(100))
    tend(site)
    assert reserved(site) == []
    site.do(f"{site.path}/power", {"action": "start"})
    tend(site)
    assert reserved(site) == [["gpu-2"]]
    site.do(f"{site.path}/nodes/gpu-1/replace")
    assert reserved(site) == []
    tend(site)
    assert reserved(site) == [["gpu-2"]]


def test_a_slurm_that_does_not_obey_is_a_problem_and_nothing_counts_as_drained(site):
    site[site.head].faults.add("slurm_maintenance")
    window = plan(site, [site.worker])
    tend(site)
    assert statuses(site, window) == {site.worker: "draining"}
    assert "scheduler_not_told_of_window" in problems(site.api).keys() & problems(site.user).keys()
    assert "scheduler_not_told_of_window" not in problems(site.neighbour)

    site[site.head].faults.clear()
    let_time_pass(0.1)
    tend(site)
    assert statuses(site, window) == {site.worker: "ready"}
    assert "scheduler_not_told_of_window" not in problems(site.api)


def test_the_operator_may_power_off_and_unplug_and_all_comes_back_at_the_end(site):
    site[site.worker].has_job = site[site.other].has_job = True
    window = plan(site, [site.worker, site.idle], starts_at=in_hours(1))
    let_time_pass(1)
    tend(site)
    assert statuses(site, window) == {site.worker: "ready", site.idle: "ready"}
    assert (drained(site), site[site.worker].has_job, site[site.other].has_job) == (["gpu-2"], False, True)

    site[site.worker].halt()
    site.use_by_hand(site.idle)
    site.bmcs[site.idle].stop()
    watch(site)
    cluster = site.api.get(site.path)
    assert (cluster["state"], cluster["stopped_node_count"], site.api.get(f"{site.path}/faults")) == ("READY", 1, [])
    assert (site.states(site.idle), problems(site.api)) == (["MAINTENANCE"], {})
    site.do(f"{site.path}/resize", {"node_count": 4})  # which does not wait for the node that is off

    site.bring_bmc_back(site.idle)
    let_time_pass(2)
    tend(site)
    watch(site)
    assert (site.api.get(window)["state"], site.api.get(site.path)["state"]) == ("ENDED", "READY")
    assert (site[site.worker].is_on, drained(site), reserved(site)) == (True, [], [])
    assert (site.states(site.idle), site[site.idle].second_disk) == (["AVAILABLE"], set())
    assert not [kind for kind in kinds_of_events() if not kind.startswith("window.")]
    (credit,) = Credit.select()
    assert (credit.node, credit.cause, credit.ended_at is not None) == (site.worker, "maintenance", True)
    lines = HistoryLine.select().join(Machine).where(Machine.name == site.idle, HistoryLine.kind == "maintenance")
    assert len([line for line in lines if "maintenance window" in line.text]) == 3


def test_a_node_whose_bmc_is_unplugged_counts_as_stopped_after_a_while(site):
    plan(site, [site.worker])
    tend(site)
    site.bmcs[site.worker].stop()
    watch(site)
    assert site.api.get(site.path)["stopped_node_count"] == 0
    Machine.update(last_seen_at=now() - timedelta(days=1)).execute()
    watch(site)
    assert site.api.get(site.path)["stopped_node_count"] == 1


def test_the_operators_own_power_commands_work_and_do_not_decide_how_a_node_comes_back(site):
    site.do(f"{site.path}/nodes/gpu-3/power", {"action": "stop"})
    window = plan(site, [site.worker, site.other, site.idle])
    tend(site)
    site.do("/v1/machines/power", {"machines": [site.worker], "action": "stop", "graceful": True})
    site.do("/v1/machines/power", {"machines": [site.other, site.idle], "action": "start"})
    site.do("/v1/machines/power", {"machines": [site.idle], "action": "stop"})
    site.api.post(f"{window}/end")
    tend(site)
    assert [site[name].is_on for name in (site.worker, site.other, site.idle)] == [True, False, False]
    assert (site.states(site.idle), erasures(site.idle)) == (["AVAILABLE"], 1)


def test_an_idle_machine_that_somebody_left_running_is_not_erased(site):
    window = plan(site, [site.idle])
    tend(site)
    site[site.idle].boot(from_cd=False)
    site.api.post(f"{window}/end")
    tend(site)
    assert (site.api.get(window)["state"], site.states(site.idle), erasures(site.idle)) == ("ENDED", ["QUARANTINE"], 0)


def test_a_quarantined_node_stays_so(site):
    site.api.post(f"/v1/nodes/{site.idle}/quarantine", {"reason": "it smokes"})
    window = plan(site, [site.idle])
    tend(site)
    assert statuses(site, window) == {site.idle: "ready"}
    site.api.post(f"{window}/end")
    tend(site)
    assert ("it smokes" in site.api.get(f"/v1/nodes/{site.idle}")["reason"], erasures(site.idle)) == (True, 0)


def test_jobs_get_their_time_and_a_drain_that_does_not_finish_is_a_problem(site):
    site[site.worker].has_job = site[site.other].has_job = True
    patient = plan(site, [site.worker], running_jobs="wait")
    strict = plan(site, [site.other], drain_timeout_seconds=1800)
    tend(site)
    assert statuses(site, patient) | statuses(site, strict) == {site.worker: "draining", site.other: "draining"}
    assert not Credit.select()

    let_time_pass(1)
    Outage.update(created_at=now() - timedelta(hours=1)).execute()
    tend(site)
    assert (site[site.worker].has_job, site[site.other].has_job) == (True, False)
    assert site.worker in problems(site.api)["window_not_drained"]
    assert "window.overdue" in kinds_of_events()

    site[site.worker].has_job = False
    let_time_pass(0.1)
    tend(site)
    assert (statuses(site, patient), problems(site.api)) == ({site.worker: "ready"}, {})


def test_the_head_nodes_window_drains_and_credits_the_whole_cluster(site):
    site[site.other].has_job = True
    window = plan(site, [site.head], starts_at=in_hours(1), running_jobs="wait")
    tend(site)
    assert reserved(site) == [["gpu-1", "gpu-2", "gpu-3"]]
    let_time_pass(1)
    tend(site)
    assert (drained(site), statuses(site, window)) == (["gpu-1", "gpu-2", "gpu-3"], {site.head: "draining"})
    site.api.send("PATCH", window, {"running_jobs": "requeue"})
    tend(site)
    assert (statuses(site, window), Credit.select().count()) == ({site.head: "ready"}, 3)

    site[site.head].halt()
    watch(site)
    tend(site)
    assert not site[site.head].is_on
    site.api.post(f"{window}/end")
    tend(site)
    assert (site[site.head].is_on, drained(site)) == (True, [])
    assert not Credit.select().where(Credit.ended_at.is_null())


def test_nodes_are_swapped_together_without_blame_and_then_wait(site):
    window = plan(site, [site.worker, site.other], action="swap")
    tend(site)
    assert list(site.members(site.path)) == [site.head, site.idle, site.spare]
    assert Operation.select().where(Operation.kind == "swap_nodes").count() == 1
    assert statuses(site, window) == {site.worker: "ready", site.other: "ready"}
    node = site.api.get(f"/v1/nodes/{site.worker}")
    assert (node["state"], node["suspicion"], site[site.worker].second_disk) == ("MAINTENANCE", None, set())
    assert (reserved(site), drained(site), site.api.get(site.path)["state"]) == ([], [], "READY")
    assert [machine["note"] for machine in site.user.get(window)["machines"]] == ["a spare has taken its place"] * 2
    assert not kinds_of_events() & {"repair.started", "operation.failed", "machine.quarantined"}

    site.api.post(f"{window}/end")
    tend(site)
    assert site.states(site.worker, site.other) == ["AVAILABLE"] * 2


def test_those_for_which_the_spares_run_out_are_drained_and_that_is_said(site):
    window = plan(site, [site.head, site.worker, site.other], action="swap")
    tend(site)
    assert list(site.members(site.path)) == [site.head, site.idle, site.spare]
    head = site.api.get(window)["machines"][0]
    assert head["status"] == "ready" and "there is no spare" in head["note"]
    assert drained(site) == sorted(site.members(site.path).values())
    assert "there is no spare" in told_to_the_tenant("window.changed")[0]


def test_a_head_node_on_volumes_is_swapped_while_the_others_work_on(site):
    site[site.worker].has_job = True
    window = plan(site, [site.head], action="swap")
    tend(site)
    assert (site.api.get(site.path)["head"]["name"], site[site.worker].has_job) == (site.idle, True)
    assert (statuses(site, window), drained(site)) == ({site.head: "ready"}, [])


def test_a_head_node_with_the_shared_data_is_drained_instead(site):
    path = site.cluster("gpu", 1, name="small", storage="head_node")
    window = plan(site, [site.idle], action="swap")
    tend(site)
    (machine,) = site.api.get(window)["machines"]
    assert (list(site.members(path)), machine["status"]) == ([site.idle], "ready")
    assert "holds the shared data" in machine["note"]


def test_a_head_node_with_kubernetes_objects_and_a_stopped_node_are_drained_instead(site):
    site.do(f"{site.path}/stacks/slurm", method="DELETE")
    site.do(f"{site.path}/stacks", {"name": "kubernetes"})
    site.do(f"{site.path}/nodes/gpu-2/power", {"action": "stop"})
    window = plan(site, [site.head, site.worker], action="swap")
    tend(site)
    assert list(site.members(site.path)) == [site.head, site.worker, site.other]
    head, worker = site.api.get(window)["machines"]
    assert "Kubernetes" in head["note"] and "has stopped it" in worker["note"]


def test_the_operator_and_the_tenant_are_told_that_a_swap_erases(site):
    body = {"machines": [site.worker], "action": "swap", "starts_at": in_hours(5), "duration_seconds": 60}
    assert "erased" in site.api.post(f"{WINDOWS}?dry_run=true", body)["plan"]["machines"][0]["detail"]
    site.api.post(WINDOWS, body)
    assert "erased" in told_to_the_tenant("window.scheduled")[0]


def test_a_swap_that_fails_is_not_tried_again(site):
    site[site.idle].faults.add("boot")
    window = plan(site, [site.worker], action="swap")
    tend(site)
    (machine,) = site.api.get(window)["machines"]
    assert (machine["status"], drained(site), site.states(site.spare)) == ("ready", ["gpu-2"], ["AVAILABLE"])
    assert "has failed" in machine["note"]


def test_drained_nodes_are_brought_to_their_firmware_baseline_and_a_failure_is_a_problem(site):
    baseline = baselines.add(site, "gpu", "1", bios_settings={"Iommu": "Enabled"})
    baselines.make_stable(site, baseline)
    for name in (site.head, site.worker, site.other):
        baselines.bios(site, name).attributes["Iommu"] = "Disabled"
    site.bmcs[site.other].stop()
    window = open_and_drain(site, [site.worker, site.other], update_firmware=True)
    assert set(statuses(site, window).values()) == {"updating"}
    tend(site)
    settings = [baselines.bios(site, name).attributes["Iommu"] for name in (site.head, site.worker)]
    assert (settings, set(statuses(site, window).values())) == (["Disabled", "Enabled"], {"ready"})
    assert site.other in problems(site.api)["window_firmware_failed"]
    assert site.bmcs[site.other].address not in str(site.user.get(window))

    site.bring_bmc_back(site.other)
    site.api.post(f"{window}/end")
    tend(site)
    assert (site[site.worker].is_on, site[site.other].is_on, drained(site)) == (True, True, [])


def test_a_window_that_ends_during_a_flash_waits_for_it_and_begins_no_other(site):
    baselines.make_stable(site, baselines.add(site, "gpu", "1", baselines.offer("BIOS", "2.0")))
    head, worker = (baselines.updates(site, name) for name in (site.head, site.worker))
    worker.is_held = True
    window = open_and_drain(site, [site.head, site.worker], update_firmware=True)
    while not worker.flashes:
        for operation_id in site.runnable():
            site.advance(operation_id)
        assert site.work_on_nodes() or site.runnable()

    site.api.post(f"{window}/end")
    tend_windows()
    site.work_on_nodes()
    assert (site.api.get(window)["state"], Work.get().is_flashing) == ("ENDING", True)
    assert not Operation.select().where(Operation.kind == "start_nodes")

    worker.is_held = False
    tend(site)
    assert (worker.flashes, worker.version("BIOS"), worker.ruined) == ([("BIOS", "2.0")], "2.0", set())
    assert (head.flashes, site.api.get(window)["state"]) == ([], "ENDED")
    assert (site[site.worker].is_on, drained(site), problems(site.api)) == (True, [], {})


def test_kubernetes_is_told_too_and_a_node_that_it_does_not_empty_is_not_ready(site):
    site.do(f"{site.path}/stacks/slurm", method="DELETE")
    site.do(f"{site.path}/stacks", {"name": "kubernetes"})
    site[site.head].faults.add("template_run")
    window = plan(site, [site.worker])
    tend(site)
    assert (site.template_runs[-1], statuses(site, window)) == (("maintenance", ["gpu-1"]), {site.worker: "draining"})
    site[site.head].faults.clear()
    let_time_pass(0.1)
    tend(site)
    assert statuses(site, window) == {site.worker: "ready"}


def test_overlapping_windows_and_the_flag_do_not_undo_each_other(site):
    names = [site.worker, site.idle]
    first = plan(site, names, name="first")
    second = plan(site, names, name="second")
    tend(site)
    site[site.worker].halt()
    for name in names:
        mark(site, name, True)
        mark(site, name, False)
    site.api.post(f"{first}/end")
    tend(site)
    watch(site)
    assert (site.api.get(first)["state"], statuses(site, second)) == ("ENDED", dict.fromkeys(names, "ready"))
    assert (site[site.worker].is_on, drained(site), erasures(site.idle)) == (False, ["gpu-2"], 0)

    for name in names:
        mark(site, name, True)
    site.api.post(f"{second}/end")
    tend(site)
    assert (site.api.get(second)["state"], site.api.get(f"/v1/nodes/{site.idle}")["maintenance"]) == ("ENDED", True)
    assert (site[site.worker].is_on, drained(site), erasures(site.idle)) == (False, ["gpu-2"], 0)

    for name in names:
        mark(site, name, False)
    tend(site)
    assert (site[site.worker].is_on, drained(site), site.states(site.idle)) == (True, [], ["AVAILABLE"])
    assert Credit.select().count() == 1


def test_a_cluster_that_its_tenant_stops_meanwhile_stays_stopped(site):
    window = plan(site, [site.worker])
    tend(site)
    assert "maintenance window" in site.refusal("POST", f"{site.path}/nodes/gpu-2/power", {"action": "reboot"}, 409)
    site.do(f"{site.path}/power", {"action": "stop"})
    assert site[site.worker].is_on
    site.api.post(f"{window}/end")
    tend(site)
    assert (site.api.get(window)["state"], site.api.get(site.path)["is_stopped"]) == ("ENDED", True)
    site.do(f"{site.path}/power", {"action": "start"})
    tend(site)
    assert drained(site) == []


def test_a_cluster_is_deleted_in_a_window_and_its_node_then_waits(site):
    window = plan(site, [site.worker])
    tend(site)
    site.do(site.path, method="DELETE")
    tend(site)
    assert (statuses(site, window), site.states(site.worker)) == ({site.worker: "ready"}, ["MAINTENANCE"])
    assert not Outage.select().where(Outage.ended_at.is_null())

    pruning.prune()
    assert Outage.update(ended_at=now() - timedelta(days=4000)).execute() == 1
    pruning.prune()
    assert not Outage.select()


def test_a_cluster_that_was_being_formed_is_drained_once_it_is_handed_over(site):
    cluster_id, operation_id = site.create("gpu", 2, name="new")
    site.run_until(operation_id, "Write and boot the image")
    window = plan(site, [site.spare])
    tend_windows()
    assert statuses(site, window) == {site.spare: "busy"}
    tend(site)
    assert (site.api.get(f"/v1/clusters/{cluster_id}")["state"], list(site[site.idle].drained)) == ("READY", ["gpu-2"])


def test_one_that_passed_while_nothing_ran_is_cancelled_and_later_pruned(site):
    window = plan(site, [site.worker, site.idle], starts_at=in_hours(1))
    let_time_pass(4)
    tend(site)
    assert (site.api.get(window)["state"], available(site), Outage.select().count()) == ("CANCELLED", 2, 0)
    pruning.prune()
    assert MaintenanceWindow.select().count() == 1
    let_time_pass(24 * 4000)
    pruning.prune()
    assert MaintenanceWindow.select().count() == WindowMachine.select().count() == 0


def lift_as_after_a_restore(site, erase_idle_nodes=False):
    Pause.create(reason="restored", follows_a_restore=True)
    comparison.lift(site.do("/v1/pause/compare")["id"], erase_idle_nodes)


def test_after_a_restore_a_window_erases_no_node_and_ends_no_job(site):
    earlier = plan(site, [site.other])
    tend(site)
    later = plan(site, [site.worker], action="swap", starts_at=in_hours(1))
    site[site.other].has_job = True
    lift_as_after_a_restore(site)
    let_time_pass(1)
    tend(site)
    assert statuses(site, earlier) | statuses(site, later) == {site.other: "draining", site.worker: "ready"}
    assert (site.worker in site.members(site.path), site[site.other].has_job) == (True, True)
    assert len(told_to_the_tenant("window.changed")) == 2


def test_after_a_restore_slurm_forgets_a_window_that_the_backup_does_not_know(site):
    site[site.head].windows = [{"nodes": ["gpu-2"]}]
    lift_as_after_a_restore(site)
    tend(site)
    assert (reserved(site), SchedulerNotice.select().count()) == ([], 0)


def test_after_a_restore_an_idle_machine_is_not_erased_before_its_window_ends(site):
    window = plan(site, [site.idle])
    tend(site)
    site.use_by_hand(site.idle)
    lift_as_after_a_restore(site, erase_idle_nodes=True)
    tend(site)
    assert (statuses(site, window), erasures(site.idle)) == ({site.idle: "ready"}, 0)
    site.api.post(f"{window}/end")
    tend(site)
    assert (site.states(site.idle), erasures(site.idle)) == (["AVAILABLE"], 1)


def test_the_operators_are_warned_of_each_end_once(site):
    window = plan(site, [site.idle], duration_seconds=600)
    tend(site)
    site.api.send("PATCH", window, {"duration_seconds": 900})
    tend(site)
    assert Event.select().where(Event.kind == "window.ending").count() == 2


def test_one_that_would_break_a_reservation_needs_consent(site):
    promise = {"name": "promised", "tenant": "neighbours", "profile": "gpu", "node_count": 2}
    site.api.post("/v1/reservations", promise | {"starts_at": in_hours(50), "ends_at": in_hours(60)})
    body = {"machines": [site.idle], "starts_at": in_hours(49), "duration_seconds": 7200}
    assert "reservation" in site.refusal("POST", WINDOWS, body, 409)
    assert available(site) == 2
    assert len(site.api.post(WINDOWS, body | {"break_reservations": True})["warnings"]) == 1


def test_a_dry_run_names_the_clusters_and_a_repeat_plans_nothing_twice(site):
    body = {"machines": [site.head, site.idle], "starts_at": in_hours(5), "duration_seconds": 60}
    planned = site.api.post(f"{WINDOWS}?dry_run=true", body)["plan"]
    assert [cluster["machines"] for cluster in planned["clusters"]] == [[site.head]]
    assert "head node" in planned["machines"][0]["detail"]
    assert (available(site), site.api.get(WINDOWS), kinds_of_events()) == (2, [], set())

    headers = {"Idempotency-Key": "once", "If-Match": f'"{planned["version"]}"'}
    first, again = (site.api.send("POST", WINDOWS, body, headers=headers).json() for _ in range(2))
    assert first == again
    assert "already" in site.refusal("POST", WINDOWS, body, 409)
    window = f"{WINDOWS}/{first['id']}"
    site.api.send("PATCH", window, {"message": "Later"})
    stale = site.api.send("PATCH", window, {"message": "Sooner"}, headers={"If-Match": f'"{first["version"]}"'})
    assert (stale.status_code, site.api.get(window)["message"]) == (412, "Later")


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"duration_seconds": None}, "ends_at: is required"),
        ({"ends_at": "2099-01-01"}, "does not go with ends_at"),
        ({"starts_at": "2020-01-01"}, "has passed"),
        ({"starts_at": "2999-01-01"}, "within 300 days"),
        ({"starts_at": "soon"}, "starts_at: must be a date"),
        ({"duration_seconds": None, "ends_at": "2020-01-01"}, "must lie after the start"),
        ({"drain_timeout_seconds": 60}, "shorter than the window"),
        ({"message": "a\nb"}, "one line"),
        ({"machines": None}, "say which"),
        ({"machines": ["nobody"]}, "no machine 'nobody'"),
    ],
)
def test_bad_input_is_refused_with_its_cause(site, values, words):
    body = {"machines": [site.idle], "duration_seconds": 60} | values
    assert words in site.refusal("POST", WINDOWS, {name: value for name, value in body.items() if value})
    assert available(site) == 2


def test_what_no_longer_fits_its_state_is_refused(site):
    window = plan(site, [site.idle])
    assert "cancel it instead" in site.refusal("POST", f"{window}/end", status=409)
    tend(site)
    assert "end it instead" in site.refusal("POST", f"{window}/cancel", status=409)
    assert "machines cannot change" in site.refusal("PATCH", window, {"machines": [site.spare]}, 409)
    assert "maintenance window" in site.refusal("POST", f"/v1/nodes/{site.idle}/sanitize", status=409)
    site.api.post(f"{window}/end")
    assert "plan another" in site.refusal("PATCH", window, {"duration_seconds": 9000}, 409)
