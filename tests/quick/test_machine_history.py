"""A machine's one history, with the BMC's event log and notes."""

import json
from datetime import timedelta

import pytest

from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.access import Access, LoginRefused
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.connection import connect
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.hardware_events import hardware_events
from dcsuite.care import pruning
from dcsuite.core.bulk import insert_all
from dcsuite.core.database import db, now
from dcsuite.fleet import bmc_logs
from dcsuite.fleet.history import BmcLogReading, HistoryLine
from dcsuite.fleet.models import Machine, Node
from dcsuite.fleet.standing import changing
from dcsuite_lab.hardware import Chassis, Spec
from dcsuite_lab.ipmi import IpmiBmc
from dcsuite_lab.redfish.exchange import Request
from dcsuite_lab.redfish.features.event_log import LOG, EventLog
from support.captures import capture
from support.problems import cluster_with_a_fault, set_health, sweep_times
from support.simulated import simulated_site
from support.site import PASSWORD, start_bmc
from support.stand_in import replace_playbooks
from support.world import person

MEMORY, POWER_SUPPLY = 0x0C, 0x08  # IPMI's sensor types


@pytest.fixture(scope="module")
def shared_site(tmp_path_factory, certificates):
    with simulated_site(tmp_path_factory.mktemp("site"), certificates, requests_per_minute=10**6) as opened:
        yield opened


@pytest.fixture
def site(shared_site, monkeypatch):
    replace_playbooks(shared_site, monkeypatch)
    empty = shared_site.snapshot()
    yield shared_site
    shared_site.restore(empty)


def texts(site, name, query=""):
    """Oldest first."""
    return [entry["text"] for entry in site.api.get(f"/v1/machines/{name}/history?per_page=1000&{query}")][::-1]


def let_an_hour_pass():
    BmcLogReading.update(tried_at=now() - timedelta(minutes=61)).execute()


def log_requests(site, name):
    return [request for request in site.bmcs[name].service.requests if "LogServices" in request.path]


def test_a_fault_a_replacement_and_an_erase_are_told_in_their_order(site):
    path, _, name = cluster_with_a_fault(site, name="secret-project")
    site.do(f"{path}/nodes/{name}/replace")
    beginnings = iter(texts(site, name))
    for expected in (
        "The machine was registered.",
        "The node is RESERVED.",
        "The node is IN_CLUSTER.",
        "Its hardware is suspect: the gpu check says hardware_fault",
        "It could not work in its cluster",
        "The node is SANITIZING.",
        "A tenant's cluster has given it back.",
        "Its disks were erased",
        "The node is QUARANTINE: it waits for a retest",
    ):
        assert any(text.startswith(expected) for text in beginnings), expected

    operator = person(site, "otto", "fleet_operator")
    entries = operator.get(f"/v1/machines/{name}/history")
    assert {entry["tenant_name"] for entry in entries if entry["kind"] == "hold"} == {"org/team"}
    assert "secret" not in str(entries) and "secret-project" in str(site.api.get(f"/v1/machines/{name}/history"))
    linked = {entry["operation_id"] for entry in entries} - {None}
    assert linked and all(operator.send("GET", f"/v1/operations/{key}").ok for key in linked)


def test_a_machine_from_before_the_history_shows_its_holds_and_erases(site):
    profile, (name,) = site.pool(1)
    site.do(site.cluster(profile, 1), method="DELETE")
    HistoryLine.delete().execute()
    assert [entry["kind"] for entry in site.api.get(f"/v1/machines/{name}/history")] == [
        "erase",
        "hold",
        "hold",
        "state",
    ]


def test_a_sweep_records_changes_of_health_once_and_asks_for_no_log(site):
    _, (name,) = site.pool(1)
    sweep_times(2)
    assert texts(site, name) == ["The machine was registered."] and not log_requests(site, name)
    set_health(site, name, "Warning")
    sweep_times(2)
    site.bmcs[name].stop()
    sweep_times(4)
    site.bring_bmc_back(name)
    sweep_times()
    warning, gone, back = texts(site, name, "kind=health")
    assert (warning, back) == ("Its BMC reports its health as Warning.", "Its BMC answers again.")
    assert gone.startswith("Its BMC can no longer be read")


def test_the_history_of_a_thousand_machines_takes_two_statements(site):
    machines = [Machine(name=f"n{n}", bmc_address="", bmc_username="", mac="", state="READY") for n in range(1000)]
    insert_all(machines)
    insert_all([Node(machine=machine.id, state="AVAILABLE", disks="clean") for machine in machines])
    traced = []
    db.connection().set_trace_callback(traced.append)
    with changing(machine.id for machine in machines) as standings:
        for standing in standings:
            standing.doubt_hardware("its rack was moved")
    db.connection().set_trace_callback(None)
    assert sum("history_line" in sql for sql in traced) == 2
    assert texts(site, "n999")[-1] == "The node is QUARANTINE: its rack was moved"


def test_a_bmcs_log_outlasts_its_clearing_and_nothing_is_copied_twice(site):
    _, (name,) = site.pool(1)
    service = site.bmcs[name].service
    log = service.feature(EventLog)
    log.add("Fan 3 has stopped", created="2026-03-01T10:00:00+01:00")
    sweep_times()
    bmc_logs.collect_due_logs()
    asked = len(log_requests(site, name))
    bmc_logs.collect_due_logs()
    assert len(log_requests(site, name)) == asked > 0
    let_an_hour_pass()
    bmc_logs.collect_due_logs()

    assert log.answer(Request("POST", f"{LOG}/Actions/LogService.ClearLog", {}, {})).status == 204
    log.add("DIMM A1 has failed", created="9999-12-31T23:59:59+00:00")
    site.api.post(f"/v1/nodes/{name}/quarantine", {"reason": "which calls for a reading"})
    bmc_logs.collect_due_logs()
    new, old = site.api.get(f"/v1/machines/{name}/history?kind=bmc_log")
    assert (old["time"], old["text"]) == ("2026-03-01T09:00:00+00:00", "Fan 3 has stopped (Host/SEL entry 1, Critical)")
    assert new["text"].startswith("DIMM A1 has failed (Host/SEL entry 1") and "clock said 9999" in new["text"]
    assert new["time"] <= now().isoformat() and not service.sessions


def test_a_bmc_that_refuses_us_or_is_in_maintenance_is_not_asked_for_its_log(site):
    _, names = site.pool(2)
    sweep_times()
    site.api.patch(f"/v1/machines/{names[0]}", {"maintenance": True})
    site.bmcs[names[1]].service.password = "changed"
    sweep_times()
    counts = [len(site.bmcs[name].service.requests) for name in names]
    bmc_logs.collect_due_logs()
    assert [len(site.bmcs[name].service.requests) for name in names] == counts


def test_pruning_bounds_the_bmcs_entries_and_the_states_and_keeps_notes(site, monkeypatch):
    _, (name,) = site.pool(1)
    for number in range(5):
        site.bmcs[name].service.feature(EventLog).add(f"event {number}")
    site.api.post(f"/v1/nodes/{name}/quarantine", {"reason": "noise"})
    site.api.post("/v1/machines/notes", {"machines": [name], "text": "Kept"})
    sweep_times()
    bmc_logs.collect_due_logs()
    HistoryLine.update(time=now() - timedelta(days=5000)).execute()
    monkeypatch.setattr(bmc_logs, "MAX_LINES_KEPT", 2)
    pruning.prune()
    let_an_hour_pass()
    bmc_logs.collect_due_logs()
    kept = [text.split(" (")[0] for text in texts(site, name)]
    assert kept == ["It waits for an operator: noise", "Kept", "event 3", "event 4", "The machine was registered."]


def test_a_note_goes_to_many_machines_once_and_is_found_by_its_ticket(site):
    _, (first, second) = site.pool(2)
    operator = person(site, "otto", "fleet_operator")
    note = {"text": "The vendor comes on Monday.\nBring <b>{{ keys }}</b>", "ticket": "RMA-1"}
    site.api.post("/v1/pause", {"reason": "an upgrade"})
    operator.post("/v1/machines/notes", note | {"machines": [first]})
    operator.post("/v1/machines/notes", {"machines": [first], "text": "Another"})
    report = operator.post("/v1/machines/notes", note | {"machines": [first, second]})
    assert [line["outcome"] for line in report["machines"]] == ["unchanged", "done"]
    (entry,) = site.api.get(f"/v1/machines/{first}/history?ticket=RMA-1")
    assert (entry["kind"], entry["text"], "otto" in entry["actor"]) == ("note", note["text"], True)
    for text in (" ", "\x1b[2J", "x" * 4001):
        assert site.refusal("POST", "/v1/machines/notes", {"machines": [first], "text": text}).startswith("text")
    assert site.refusal("GET", f"/v1/machines/{first}/history?kind=nots").startswith("kind")


def test_the_sel_is_read_over_ipmi_in_utc_and_without_the_hosts_own_words(monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    bmc = IpmiBmc(Chassis(), Spec("old", 7), "admin", "secret")
    with connect(Access(bmc.address, "admin", "secret", ciphers="3")) as client:
        assert hardware_events(client) == []
        bmc.sel.add(MEMORY, 1, timestamp=1_700_000_000)
        bmc.sel.add(POWER_SUPPLY, 1, timestamp=77)
        bmc.sel.records.append(b"\x03\x00\xf0\x20\x00a|tenant|s.")
        assert [(event["created"], event["message"]) for event in hardware_events(client)] == [
            ("2023-11-14T22:13:20+00:00", "Memory #0x01, Uncorrectable ECC, Asserted"),
            (None, "Power Supply #0x01, Failure detected, Asserted"),
        ]
    with connect(Access(bmc.address, "admin", "wrong", ciphers="3")) as client, pytest.raises(LoginRefused):
        hardware_events(client)


@pytest.mark.parametrize(
    ("name", "logs"),
    [
        ("dell-r750", {"iDRAC.Embedded.1/Sel"}),
        ("hpe-xl675d", {"1/IML", "1/Event"}),
        ("lenovo-sr670v2", {"1/PlatformLog"}),
        ("nvidia-dgx-h100", {"BMC/SEL", "HGX_Baseboard_0/EventLog"}),
        ("supermicro-sys-821ge", {"1/Log1"}),
    ],
)
def test_real_bmcs_give_their_logs_of_hardware_and_no_logins(certificates, name, logs):
    server = start_bmc(certificates, json.loads(capture(f"redfish/{name}.json")))
    with connect(Access(server.address, "admin", PASSWORD, fingerprint=certificates.fingerprint)) as client:
        events = hardware_events(client)
    server.stop()
    assert {event["log"] for event in events} == logs
    assert not [event for event in events if "login" in event["message"].lower() or "Sessions" in event["message"]]
