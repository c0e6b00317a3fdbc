"""Power is not changed during a flash, and nothing but a flash keeps it from being changed."""

import time
import uuid

import pytest

from ansible_collections.dcsuite.metal.plugins.module_utils.bmc import flashes, power
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.access import LoginRefused
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.updating import FlashUnderWay, State
from dcsuite_lab.redfish.exchange import Response
from dcsuite_lab.redfish.faults import switches
from dcsuite_lab.redfish.tasks import TASK_SERVICE, TASKS, move_task
from dcsuite_lab.redfish.trees import SYSTEM, to
from dcsuite_lab.redfish.vendors import UPDATE_SERVICE
from support.clock import skip_pauses
from support.firmware import Bench, assert_flashed_once, on, serving

DAY_SECONDS = 24 * 3600


@pytest.fixture
def bench(request, certificates, tmp_path, monkeypatch):
    skip_pauses(monkeypatch)
    opened = Bench(getattr(request, "param", "lab"), certificates, tmp_path)
    yield opened
    opened.server.stop()


def add_task(bench, state):
    task = bench.updates.tasks.add(UPDATE_SERVICE)
    move_task(task, state, "Base.1.0.Success", "No news.")
    return task


def requests_for_tasks(bench):
    return len([request for request in bench.service.requests if "TaskService" in request.path])


def test_the_lab_ruins_what_loses_its_power_during_a_flash(bench):
    bench.begin(bench.update())
    bench.service.reset({}, "ForceOff")
    assert (bench.look(), bench.updates.ruined) == (State.FAILED, {"BIOS"})


@on("lab", "supermicro", "nvidia-dgx-h100")
def test_power_and_a_second_flash_are_refused_during_a_flash(bench):
    bench.updates.is_held = True
    update = bench.update()
    bench.begin(update)
    attempts = (lambda: bench.switch("Off"), lambda: bench.switch("Off", graceful=True), bench.reboot)
    for attempt in (*attempts, lambda: bench.begin(update)):
        with pytest.raises(FlashUnderWay, match=r"is writing firmware.*Tasks/100 is Running"):
            attempt()
    assert (bench.resets(), len(bench.updates.flashes), bench.updates.ruined) == ([], 1, set())


@on("lab", "dell", "hpe")
def test_power_waits_for_a_flash_also_when_a_start_does_it(bench, tmp_path):
    with serving(tmp_path) as base:
        bench.begin(bench.update(url=f"{base}/new%20firmware.bin"))
    bench.reboot()
    bench.switch("Off")
    assert not bench.service.chassis.is_on
    assert_flashed_once(bench, bench.id_of("bios"))


def test_a_host_is_not_started_while_its_bios_is_written(bench):
    bench.switch("Off")
    bench.begin(bench.update())
    bench.switch("On")
    assert_flashed_once(bench, "BIOS")


def test_power_reads_few_of_many_tasks_and_ignores_those_about_other_things(bench):
    for _ in range(200):
        move_task(bench.updates.tasks.add(UPDATE_SERVICE), "Completed", "Base.1.0.Success", "Done.")
    move_task(bench.updates.tasks.add(f"{SYSTEM}/LogServices"), "Running", "Base.1.0.Success", "Collecting.")
    bench.switch("Off")
    assert requests_for_tasks(bench) == 8


@pytest.mark.parametrize(
    ("state", "message_id", "message", "is_a_flash"),
    [
        ("Starting", "Update.1.0.TargetDetermined", "The target has been determined.", True),
        ("Running", "Update.1.0.AwaitToActivate", "The first part awaits its activation.", True),
        ("Pending", "Update.1.0.AwaitToActivate", "It awaits its activation.", False),
        ("Running", "IDRAC.2.8.JCP001", "Task successfully scheduled.", False),
    ],
)
def test_only_a_task_that_waits_for_a_restart_lets_one_happen(bench, state, message_id, message, is_a_flash):
    move_task(bench.updates.tasks.add(UPDATE_SERVICE), state, message_id, message)
    with bench.host() as host:
        assert bool(flashes.flash_under_way(host)) is is_a_flash


def test_power_reads_few_of_many_tasks_that_have_not_ended(bench):
    for _ in range(200):
        move_task(bench.updates.tasks.add(f"{SYSTEM}/LogServices"), "Pending", "Base.1.0.Success", "Queued.")
    bench.switch("Off")
    assert requests_for_tasks(bench) == 22


def test_a_flash_is_found_among_tasks_whose_ids_tell_no_order(bench):
    tree = bench.service.tree
    tasks = [add_task(bench, state) for state in ["Running", *["Completed"] * 8]]
    uris = [f"{TASKS}/{uuid.UUID(int=number)}" for number in range(len(tasks))]
    tree.update(zip(uris, tasks, strict=True))
    tree[TASKS]["Members"] = [to(uri) for uri in uris]
    with pytest.raises(FlashUnderWay):
        bench.switch("Off", timeout=0)


@pytest.mark.parametrize("where", [TASK_SERVICE, TASKS, f"{TASKS}/100"])
@pytest.mark.parametrize("status", [401, 403, 500, 503, None])
def test_tasks_that_cannot_be_read_leave_the_power_working(bench, where, status):
    add_task(bench, "Completed")
    if status:
        switches.reply(bench.service, f"GET {where}$", Response(status))
    else:
        switches.drop_request(bench.service, f"GET {where}$")
    bench.switch("Off")
    assert not bench.service.chassis.is_on


def test_a_password_that_is_refused_while_tasks_are_read_is_not_tried_again(bench):
    with bench.host() as host:
        bench.service.password = "another"
        bench.service.sessions.clear()
        with pytest.raises(LoginRefused):
            power.switch(host, "Off", 60)
    assert len(bench.sent("POST", "Sessions")) == 2


@pytest.mark.parametrize("status", [500, 503])
def test_a_flash_that_was_seen_does_not_end_because_the_tasks_err(bench, status):
    task = add_task(bench, "Running")

    @switches.on(bench.service, f"GET {task['@odata.id']}$", times=1)
    def _(request, answer):
        switches.reply(bench.service, f"GET {TASKS}$", Response(status))
        return answer(request)

    with pytest.raises(FlashUnderWay):
        bench.switch("Off", timeout=5)


def test_a_task_that_never_ends_stops_counting(bench):
    add_task(bench, "Running")
    time.sleep(DAY_SECONDS)
    bench.switch("Off", timeout=0)
    bench.switch("On", timeout=0)
    with pytest.raises(FlashUnderWay):  # this start may have set it off
        bench.switch("Off")
    bench.switch("Off", timeout=300)
    assert bench.resets() == ["ForceOff", "On", "ForceOff"]


def test_a_task_that_was_staged_long_ago_counts_while_it_moves(bench):
    task = add_task(bench, "Pending")
    time.sleep(DAY_SECONDS)
    bench.reboot()
    task |= {"TaskState": "Running", "PercentComplete": 0}

    @switches.on(bench.service, f"GET {task['@odata.id']}$")
    def _(request, answer):
        task["PercentComplete"] += 1
        return answer(request)

    with pytest.raises(FlashUnderWay):
        bench.switch("Off", timeout=300)


@pytest.mark.parametrize("restarts", [False, True])
def test_a_flash_can_be_interrupted_on_purpose_and_no_task_is_read_then(bench, restarts):
    bench.begin(bench.update())
    before = requests_for_tasks(bench)
    with bench.host() as host:
        if restarts:
            power.reboot(host, 60, interrupt_flash=True)
        else:
            power.switch(host, "Off", 60, interrupt_flash=True)
    assert (bench.updates.ruined, requests_for_tasks(bench)) == ({"BIOS"}, before)
