"""Rotating passwords and closing host access through the API, against BMCs that lock accounts."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

import pytest

from ansible_collections.dcsuite.metal.plugins.module_utils import baselines
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.passwords import Limits
from dcsuite.core import secrets
from dcsuite.core.database import db, now
from dcsuite.events.models import Event
from dcsuite.fleet import bmcs
from dcsuite.fleet.bmc_security import generated, locks, rotation
from dcsuite.fleet.bmc_security.models import BmcSecurity
from dcsuite.fleet.models import Machine
from dcsuite.fleet.sweep import sweep
from dcsuite_lab.hardware import Chassis, Spec
from dcsuite_lab.ipmi import IpmiBmc
from dcsuite_lab.redfish.exchange import Response, error
from dcsuite_lab.redfish.faults.switches import drop_request, lose_reply, on, reply
from dcsuite_lab.redfish.features.accounts import Accounts
from dcsuite_lab.redfish.trees import MANAGER
from support.simulated import Crash, simulated_site
from support.site import PASSWORD, wait_until
from support.world import person

ROTATE = "/v1/machines/rotate-passwords"
RECOVER = "/v1/machines/recover-passwords"
CHANGE = "PATCH .*Accounts"
GIVEN = "Given-by.hand9"


@pytest.fixture(scope="module")
def site(tmp_path_factory, certificates):
    with simulated_site(tmp_path_factory.mktemp("site"), certificates) as opened, pytest.MonkeyPatch.context() as patch:
        patch.setattr(locks, "GRACE_SECONDS", 0)
        yield opened


@pytest.fixture
def name(site):
    return site.pool(1)[1][0]


@pytest.fixture
def service(site, name):
    return site.bmcs[name].service


def start(site, *names, path=ROTATE, **body):
    return site.api.post(path, {"machines": list(names)} | body)["operation_id"]


def stored(name):
    return secrets.get(Machine.get(name=name).id, "bmc_password")


def refused_logins(service):
    return service.feature(Accounts).refused_logins


def is_in_doubt(site, name):
    return site.api.get(f"/v1/machines/{name}/bmc-access")["password_is_in_doubt"]


def let_time_pass(name):
    past = now() - timedelta(hours=2)
    BmcSecurity.get(machine=Machine.get(name=name)).change(sent_at=past, settle_at=past, locked_until=past)


def read(name):
    return bmcs.statuses([Machine.get(name=name)])[0]


def test_each_bmc_gets_a_password_of_its_own_which_only_an_audited_request_shows(site):
    profile, names = site.pool(3)
    site.bmcs[names[2]].service.feature(Accounts).require_password_change()
    assert "was not generated here" in site.refusal("POST", f"/v1/machines/{names[0]}/reveal-password", status=409)
    planned = site.api.post(f"{ROTATE}?dry_run=true", {"profile": profile})["plan"]
    assert [line["outcome"] for line in planned["machines"]] == ["started"] * 3
    operation = site.finish(site.api.post(ROTATE, {"profile": profile})["operation_id"])

    services = [site.bmcs[name].service for name in names]
    new = [service.password for service in services]
    assert (len({PASSWORD, *new}), list(map(stored, names))) == (4, new)
    assert (list(map(refused_logins, services)), [service.sessions for service in services]) == ([0] * 3, [{}] * 3)
    assert site.api.post(f"/v1/machines/{names[0]}/reveal-password")["password"] == new[0]
    audit = site.api.get("/v1/audit")
    assert (audit[0]["action"], audit[0]["details"]["name"]) == ("reveal_password", names[0])
    told = [audit, operation, site.api.get(f"/v1/operations/{operation['id']}/log"), list(Event.select().dicts())]
    assert not [password for password in new if password in str(told)]
    reader = person(site, "reader", "read_only")
    assert reader.send("POST", f"/v1/machines/{names[0]}/reveal-password").status_code == 403


def test_a_given_password_is_set_over_ipmi_too_and_stays_write_only(site, name, service):
    old = IpmiBmc(Chassis(), Spec("old", 7), "admin", "secret")
    over_ipmi = site.machine(site.profile(), bmc_address=old.address, bmc_password="secret")
    operation = site.finish(start(site, name, over_ipmi, password=GIVEN))
    assert [service.password, old.password, stored(name), stored(over_ipmi)] == [GIVEN] * 4
    assert not secrets.get_named(operation["id"], ["given_password"])
    site.refusal("POST", f"/v1/machines/{name}/reveal-password", status=409)


def test_passwords_that_were_generated_after_a_backup_are_recovered(site):
    once, twice, never = names = site.pool(3)[1]
    services = [site.bmcs[name].service for name in names]
    backup = site.snapshot()
    site.finish(start(site, once, twice))
    site.finish(start(site, twice))
    rotated = [service.password for service in services]
    site.restore(backup)
    for service, password in zip(services, rotated, strict=True):
        service.password = password

    def recover(*machines, **body):
        return [line["outcome"] for line in site.api.post(RECOVER, {"machines": list(machines)} | body)["machines"]]

    site.api.post("/v1/pause")
    assert recover(once, twice, never) == ["done", "refused", "unchanged"]
    assert recover(twice, rotations=2) == ["done"]
    site.api.post("/v1/pause/lift")
    assert (list(map(stored, names)), list(map(refused_logins, services))) == (rotated, [0, 2, 1])
    site.finish(start(site, once, twice))
    assert not {stored(once), stored(twice)} & set(rotated)


def test_every_release_generates_the_same_passwords(monkeypatch):
    monkeypatch.setattr(secrets, "_keys", lambda: ["key"])
    assert generated.Generated("https://bmc", "admin", 1).password(Limits()) == "Wh0MV1+wFA1-0A15"


def test_machines_behind_one_bmc_change_together(site, name, service):
    Machine.get(name=name).change(bmc_system_id="Host")
    sibling = site.machine(site.profile(), bmc_address=site.bmcs[name].address, bmc_system_id="Other")
    site.api.patch(f"/v1/machines/{sibling}", {"maintenance": True})
    assert f"{sibling} is in maintenance" in site.refusal("POST", ROTATE, {"machines": [name]}, 409)
    site.api.patch(f"/v1/machines/{sibling}", {"maintenance": False})
    (line,) = site.api.post(ROTATE, {"machines": [name]})["machines"]
    assert sibling in line["detail"]
    site.finish(line["operation_id"])
    assert stored(name) == stored(sibling) == service.password != PASSWORD
    assert len([one for one in service.requests if one.method == "PATCH"]) == 1


@pytest.mark.parametrize(
    ("password", "words"), [("onlyletters", "The value ******** is too simple"), ("A1-b" * 6, "8 to 20 characters")]
)
def test_a_password_that_the_bmc_does_not_take_changes_nothing(site, name, service, password, words):
    operation = site.finish(start(site, name, password=password), "FAILED")
    assert words in operation["result"]["failed"][name]
    assert (service.password, stored(name), refused_logins(service)) == (PASSWORD, PASSWORD, 0)
    assert not is_in_doubt(site, name)


def test_a_wrong_stored_password_is_tried_once_and_stops_no_other(site, name, service):
    service.password = "changed by hand"
    _, (other,) = site.pool(1)
    operation = site.finish(start(site, name, other), "FAILED")
    assert (list(operation["result"]["failed"]), list(operation["result"]["outcomes"])) == ([name], [other])
    assert (refused_logins(service), stored(other)) == (1, site.bmcs[other].service.password)


def test_a_machine_that_has_work_is_left_alone_whenever_that_began(site, name, service):
    operation_id = start(site, name)
    power = site.start("/v1/machines/power", {"machines": [name], "action": "stop"})
    assert f"{power} is using" in site.refusal("POST", ROTATE, {"machines": [name]}, 409)
    site.step(operation_id)
    site.api.post(f"/v1/operations/{power}/cancel")
    assert f"{power} is using" in site.finish(operation_id, "FAILED")["reason"]
    assert service.password == PASSWORD


def test_a_lost_reply_costs_no_refused_login(site, name, service):
    lose_reply(service, CHANGE)
    site.finish(start(site, name))
    assert (stored(name), refused_logins(service)) == (service.password, 0)


def test_a_repeated_request_that_is_rejected_does_not_lose_the_password(site, name, service):
    reply(service, CHANGE, error(400, "Base.1.0.PropertyValueFormatError", "It was used before."))

    @on(service, CHANGE, times=1)
    def _(request, answer):
        service.password = request.body["Password"]
        return Response(504)

    site.finish(start(site, name))
    assert (stored(name), refused_logins(service)) == (service.password, 1)


@pytest.mark.parametrize("takes_it_late", [False, True])
def test_after_a_lost_request_both_passwords_are_kept_for_a_while(site, name, service, takes_it_late):
    drop_request(service, CHANGE)
    assert "still has the old password" in site.finish(start(site, name), "FAILED")["reason"]
    assert (read(name)["power_state"], is_in_doubt(site, name), refused_logins(service)) == ("Off", True, 1)
    if takes_it_late:
        service.password = site.api.post(f"/v1/machines/{name}/reveal-password")["new_password"]
    let_time_pass(name)
    assert (read(name)["power_state"], is_in_doubt(site, name), stored(name)) == ("Off", False, service.password)


def test_a_bmc_that_falls_silent_is_settled_by_the_next_sweep(site, name, service):
    @on(service, CHANGE)
    def _(request, answer):
        answer(request)
        site.bmcs[name].stop()
        raise ConnectionError

    assert "it is not known which password" in site.finish(start(site, name), "FAILED")["reason"]
    problems = site.api.get("/v1/problems")
    assert ("password_in_doubt", name) in [(one["kind"], one["subject_name"]) for one in problems]
    site.bring_bmc_back(name)
    sweep()
    assert (stored(name), is_in_doubt(site, name), refused_logins(service)) == (service.password, False, 0)
    assert site.api.get(f"/v1/machines/{name}")["bmc_error"] is None


def test_a_bmc_that_refuses_both_is_left_alone_until_an_operator_stores_the_right_one(site, name, service):
    @on(service, CHANGE)
    def _(request, answer):
        return answer(replace(request, body={"Password": GIVEN}))

    assert "refuses both" in site.finish(start(site, name), "FAILED")["reason"]
    for _ in range(3):
        read(name)
    assert refused_logins(service) == 2
    site.finish(start(site, name, path="/v1/machines/host-access", access="closed"), "FAILED")
    assert refused_logins(service) == 4  # each password once more, and no third login
    BmcSecurity.get(machine=Machine.get(name=name)).change(sent_at=now() - timedelta(minutes=5))
    assert site.api.patch(f"/v1/machines/{name}", {"bmc_password": GIVEN})["bmc_password_trial"]["works"]
    assert (is_in_doubt(site, name), refused_logins(service)) == (False, 4)


@pytest.mark.parametrize(("moment", "wrong_logins"), [("before", 1), ("after", 0)])
def test_a_crash_before_or_after_sending_ends_with_the_stored_password_on_the_bmc(
    site, name, service, monkeypatch, moment, wrong_logins
):
    real_send = rotation._send

    def send_and_crash(*arguments):
        if moment == "after":
            real_send(*arguments)
        raise Crash

    operation_id = start(site, name)
    with monkeypatch.context() as patch, pytest.raises(Crash):
        patch.setattr(rotation, "_send", send_and_crash)
        site.step(operation_id)
    secrets.rotate_key()
    site.finish(operation_id)
    assert (stored(name), refused_logins(service)) == (service.password, wrong_logins)
    assert len([one for one in service.requests if one.method == "PATCH"]) == 1


def in_a_thread(pool, function, *arguments):
    def connected():
        with db.connection_context():
            return function(*arguments)

    return pool.submit(connected)


def test_readers_and_node_work_wait_while_the_password_changes(site, name, service):
    has_changed, may_answer = threading.Event(), threading.Event()

    @on(service, CHANGE)
    def _(request, answer):
        response = answer(request)
        has_changed.set()
        may_answer.wait(60)
        return response

    waits = []
    real_await = locks.await_unlocked
    with ThreadPoolExecutor() as pool, pytest.MonkeyPatch.context() as patch:
        rotating = in_a_thread(pool, site.step, start(site, name))
        assert has_changed.wait(60)
        patch.setattr(locks, "await_unlocked", lambda *given: waits.append(given) or real_await(*given))
        reading = in_a_thread(pool, read, name)
        working = in_a_thread(pool, bmcs.accesses, [Machine.get(name=name)])
        wait_until(lambda: len(waits) == 2)
        may_answer.set()
        assert (reading.result()["power_state"], working.result()[0].password) == ("Off", service.password)
        rotating.result()
    site.settle()
    assert refused_logins(service) == 0


def test_a_sweep_that_read_the_old_password_before_the_rotation_does_not_use_it(site, name, service, monkeypatch):
    _, (slow,) = site.pool(1)
    is_asked, may_answer = threading.Event(), threading.Event()

    @on(site.bmcs[slow].service, "GET", times=1)
    def _(request, answer):
        is_asked.set()
        may_answer.wait(60)
        return answer(request)

    monkeypatch.setattr(bmcs, "AT_ONCE", 1)
    monkeypatch.setattr(locks, "_NOTICE_SECONDS", 0)
    with ThreadPoolExecutor() as pool:
        sweeping = in_a_thread(pool, bmcs.statuses, [Machine.get(name=slow), Machine.get(name=name)])
        assert is_asked.wait(60)
        site.finish(start(site, name))
        may_answer.set()
        assert [status["power_state"] for status in sweeping.result()] == ["Off", "Off"]
    assert refused_logins(service) == 0


def test_a_pause_holds_a_rotation_and_a_cancel_leaves_nothing(site, name, service):
    operation_id = start(site, name, password=GIVEN)
    site.api.post("/v1/pause")
    site.settle()
    site.api.post(f"/v1/operations/{operation_id}/cancel")
    site.api.post("/v1/pause/lift")
    site.finish(operation_id, "FAILED")
    assert (service.password, secrets.get_named(operation_id, ["given_password"])) == (PASSWORD, {})


def test_a_password_that_is_only_stored_is_tried_once(site, name, service):
    def store(password):
        return site.api.patch(f"/v1/machines/{name}", {"bmc_password": password})["bmc_password_trial"]

    site.finish(start(site, name))
    assert (store("wrong")["works"], refused_logins(service), stored(name)) == (False, 1, "wrong")
    revealed = site.api.post(f"/v1/machines/{name}/reveal-password")
    assert (revealed["password"], revealed["is_stored"]) == (service.password, False)
    imported = site.api.send("POST", "/v1/machines/import", data=f"name,bmc_password\n{name},{service.password}")
    assert imported.json()["bmc_password_trials"][name]["works"] is True
    assert "bmc_password_trial" not in site.api.patch(f"/v1/machines/{name}", {"rack": "r"})
    site.bmcs[name].stop()
    assert store(service.password)["works"] is None


def test_closing_the_host_interface_is_no_drift_and_hides_no_other(site, name, service):
    door = service.tree[f"{MANAGER}/HostInterfaces/1"]
    door["InterfaceEnabled"] = True
    security = {"host_interface": True, "credential_bootstrapping": None}
    recorded = {"the host interface": True, "Secure Boot": True}
    Machine.get(name=name).change(baseline=recorded, latest_baseline=recorded, hardware={"bmc": {"security": security}})
    operation = site.finish(start(site, name, path="/v1/machines/host-access", access="closed"))
    assert (
        operation["result"]["outcomes"][name] == "host interface: closed; KCS: open (this BMC offers no switch for it)"
    )
    assert (door["InterfaceEnabled"], site.api.get(f"/v1/machines/{name}")["warnings"]) == (False, [])
    (found,) = bmcs.read([Machine.get(name=name)], lambda bmc: baselines.baseline(bmc.describe(["security"])))
    assert baselines.drift(Machine.get(name=name).baseline, found) == ["Secure Boot was turned off"]


def test_a_switch_that_does_not_work_fails_the_machine_and_moves_no_record(site, name, service):
    service.tree[f"{MANAGER}/HostInterfaces/1"]["InterfaceEnabled"] = True
    Machine.get(name=name).change(baseline={"the host interface": True})
    reply(service, "PATCH .*HostInterfaces", error(400, "Base.1.0.PropertyNotWritable"))
    operation = site.finish(start(site, name, path="/v1/machines/host-access", access="closed"), "FAILED")
    assert "host interface: open (BMC" in operation["reason"]
    assert Machine.get(name=name).baseline == {"the host interface": True}
