"""Reservations, through the API. A stand-in runs for the playbooks."""

from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

from dcsuite.clusters.capacity import expiry, hours, risks
from dcsuite.clusters.capacity.models import Reservation
from dcsuite.clusters.changing.replacing import start_due_repairs
from dcsuite.clusters.health.condition import update_all_states
from dcsuite.clusters.models import Member
from dcsuite.core.database import now
from dcsuite.events.models import Event
from dcsuite.fleet.firmware.models import FirmwareBaseline
from dcsuite.fleet.models import Machine, Node
from dcsuite.operations.models import Step
from support import baselines
from support.capacity import (
    DAY,
    HOUR,
    MINUTE,
    after,
    asked,
    capacity_site,
    change,
    create,
    in_words,
    pass_time,
    reserve,
    to_you,
    told,
    work,
)
from support.problems import statements
from support.world import person


@pytest.fixture(scope="module")
def furnished(tmp_path_factory, certificates):
    with capacity_site(tmp_path_factory.mktemp("site"), certificates) as site:
        yield site, site.snapshot()


@pytest.fixture
def site(furnished):
    furnished[0].restore(furnished[1])
    return furnished[0]


def test_a_reservation_that_cannot_be_kept_is_refused_with_what_could_be_had(site):
    _, ending = create(site, 1, ends_at=after(2 * DAY))
    create(site, 1)
    site.api.post(f"/v1/nodes/{site.names[3]}/quarantine", {"reason": "broken"})
    refusal = site.refusal("POST", "/v1/reservations", asked(2, DAY, 3 * DAY), 409)
    assert refusal.startswith("insufficient capacity: gpu has 1 to promise for that time, 2 needed. It has 2 for as")
    offered = refusal.rpartition(" ")[2]
    assert in_words(ending["ends_at"], 2 * HOUR) <= offered <= in_words(ending["ends_at"], 2 * HOUR + 2 * MINUTE)
    assert "No later start would help" in site.refusal("POST", "/v1/reservations", asked(3, DAY, 3 * DAY), 409)
    assert site.api.get("/v1/reservations?ended=true") == []
    assert site.api.get(reserve(site, 2, starts_at=offered))["state"] == "SCHEDULED"
    assert "has a reservation r already" in site.refusal("POST", "/v1/reservations", asked(1, HOUR, 2 * HOUR), 409)
    assert "after starts_at" in site.refusal("POST", "/v1/reservations", asked(1, DAY, HOUR, name="s"))


def test_only_whole_allocation_units_are_promised(site):
    profile = site.profile(allocation_unit=2)
    broken, *_ = (name for rack in "ab" for name in site.pool(2, profile, rack=rack)[1])
    site.api.post(f"/v1/nodes/{broken}/quarantine", {"reason": "broken"})
    assert "units of 2" in site.refusal("POST", "/v1/reservations", asked(3, HOUR, DAY, profile=profile))
    assert "has 2 to promise" in site.refusal("POST", "/v1/reservations", asked(4, HOUR, DAY, profile=profile), 409)
    shown = site.api.get(f"/v1/profiles/{profile}")
    assert (shown["available"], shown["available_to_you"]) == (3, 2)


def test_showing_a_profile_counts_its_available_nodes_once(site):
    with statements() as run:
        shown = site.api.get("/v1/profiles/gpu")
    assert (shown["available"], shown["available_to_you"]) == (4, 4)
    counts = [sql for sql in run if "COUNT" in sql and 'FROM "node"' in sql]
    assert len(counts) == 2  # the available ones, and the warm spares among them


def test_of_racing_requests_for_the_same_nodes_one_wins(site):
    bodies = [asked(3, HOUR, DAY, name=f"r{number}") for number in range(4)]
    with ThreadPoolExecutor(4) as threads:
        replies = list(threads.map(lambda body: site.api.send("POST", "/v1/reservations", body), bodies))
    assert sorted(reply.status_code for reply in replies) == [201, 409, 409, 409]


def test_a_create_that_was_accepted_first_still_cannot_take_promised_nodes(site):
    _, operation_id = site.create("gpu", 2)
    reserve(site, 3)
    assert "1 available, 2 needed (3 more are promised" in site.finish(operation_id, "FAILED")["reason"]


def test_nothing_that_others_ask_for_takes_promised_nodes(site):
    path, _ = create(site, 2, auto_repair=True)
    promised = site.api.get(reserve(site, 2, starts_in=HOUR))
    failed, refused = create(site, 1)
    assert (refused["state"], to_you(site.api), to_you(site.guest)) == ("FAILED", 0, 0)
    attempts = [
        (f"{failed}/retry", None),
        (f"{path}/resize", {"node_count": 3}),
        (f"{path}/nodes/gpu-2/replace", None),
        ("/v1/images/base/1/burnin", {"profile": "gpu"}),
    ]
    for target, body in attempts:
        assert "2 more are promised to reservations" in site.do(target, body, status="FAILED")["reason"], target
    Member.update(fault="a GPU is gone").where(~Member.is_head).execute()
    update_all_states()
    start_due_repairs()
    assert (site.runnable(), "spares are promised to others" in site.api.get(path)["reason"]) == ([], True)

    pass_time(HOUR)
    assert (to_you(site.api), to_you(site.guest), to_you(site.api, "?tenant=other")) == (0, 2, 2)
    _, theirs = create(site, 2, tenant="other")
    assert (theirs["state"], theirs["ends_with_reservation_id"]) == ("READY", promised["id"])


def test_a_spare_for_a_failed_node_is_not_taken_from_a_reservation(site):
    reserve(site, 2)
    site[site.names[1]].faults.add("gpu")
    _, cluster = create(site, 2, failure_policy="best_effort")
    assert (cluster["state"], cluster["held_node_count"], to_you(site.guest)) == ("READY_DEGRADED", 1, 2)


def test_nodes_that_are_promised_later_go_to_clusters_that_end_in_time(site):
    starts_at = site.api.get(reserve(site, 4, starts_in=3 * DAY))["starts_at"]
    latest = in_words(starts_at, -2 * HOUR)
    assert f"it would fit with an end no later than {latest}" in create(site, 1)[1]["reason"]
    assert (to_you(site.api), to_you(site.api, f"?ends_at={latest}")) == (0, 4)
    path, cluster = create(site, 4, ends_at=after(DAY))
    assert cluster["state"] == "READY"
    for ends_at in (None, starts_at):
        assert f"it can end at {latest} at the latest" in site.refusal("PATCH", path, {"ends_at": ends_at}, 409)
    assert in_words(change(site, path, ends_at=latest)["ends_at"]) == latest


def test_a_tenant_does_not_make_up_for_its_own_erase_out_of_anothers_reservation(site):
    reserve(site, 2), reserve(site, 2, tenant="team")
    path, _ = create(site, 2)
    site.start(path, method="DELETE")
    assert (to_you(site.api), to_you(site.guest)) == (0, 2)
    risks.flag_reservations_at_risk()
    assert told("reservation.at_risk") == []
    Step.update(started_at=now() - 3 * HOUR).execute()
    risks.flag_reservations_at_risk()
    assert {one["lacking_node_count"] for one in site.api.get("/v1/reservations")} == {2}
    work(site)
    assert (to_you(site.api), site.api.get("/v1/reservations")[0]["at_risk_since"]) == (2, None)


def test_a_cluster_ends_with_its_reservation_unless_it_fits_without(site):
    reservation = reserve(site, 4, ends_in=2 * DAY)
    paths = [create(site, 2, tenant="other")[0] for _ in range(2)]
    assert site.api.get(reservation)["drawn_node_count"] == 4
    reserve(site, 2, starts_in=3 * DAY, tenant="team")
    assert "It could end at" in site.refusal("PATCH", reservation, {"ends_at": after(4 * DAY)}, 409)
    assert "draw 4 nodes" in site.refusal("PATCH", reservation, {"node_count": 3}, 409)
    ends_at = change(site, reservation, ends_at=after(2 * DAY + 5 * HOUR))["ends_at"]
    assert [site.api.get(path)["ends_at"] for path in paths] == [ends_at] * 2

    pass_time(2 * DAY + 6 * HOUR)
    work(site)
    outcomes = sorted((site.api.get(path)["state"], site.api.get(path)["ends_at"]) for path in paths)
    assert (outcomes, site.api.get(reservation)["state"]) == ([("DELETED", None), ("READY", None)], "ENDED")
    assert {"reservation.started", "reservation.ending", "reservation.ended"} <= set(told("reservation."))


def test_a_cluster_goes_on_with_its_tenants_next_reservation(site):
    reserve(site, 2, ends_in=DAY)
    following = reserve(site, 2, starts_in=DAY - HOUR, ends_in=2 * DAY, name="next")
    path, _ = create(site, 2, tenant="other")
    reserve(site, 4, starts_in=3 * DAY, tenant="team")
    pass_time(DAY + HOUR)
    cluster = site.api.get(path)
    assert (cluster["state"], cluster["ends_at"]) == ("READY", site.api.get(following)["ends_at"])


def test_a_cancelled_reservation_leaves_its_clusters_a_last_warning(site):
    reservation = reserve(site, 4, ends_in=2 * DAY)
    paths = [create(site, 2, tenant="other")[0] for _ in range(2)]
    reserve(site, 2, starts_in=3 * DAY, tenant="team")
    assert site.api.delete(reservation)["state"] == "CANCELLED"
    work(site)
    staying, ending = sorted(map(site.api.get, paths), key=lambda cluster: cluster["is_ending_soon"])
    assert (staying["ends_at"], ending["state"], told("cluster.ending")) == (None, "READY", ["cluster.ending"])
    assert 55 * MINUTE < datetime.fromisoformat(ending["ends_at"]) - now() <= HOUR
    assert "is CANCELLED" in site.refusal("PATCH", reservation, {"name": "x"}, 409)


def test_extending_a_reservation_never_brings_the_end_of_its_cluster_forward(site):
    reservation = reserve(site, 1)
    path, _ = create(site, 1, tenant="other")
    reserve(site, 1, ends_in=10 * MINUTE, name="short")
    site.do(f"{path}/resize", {"node_count": 2})
    ends_at = change(site, reservation, ends_at=after(6 * DAY))["ends_at"]
    assert site.api.get(path)["ends_at"] == ends_at
    assert len(told("cluster.extended")) == 2  # when it got its end, and now


def test_a_cancelled_reservation_hands_no_cluster_to_one_that_is_about_to_end(site):
    reservation = reserve(site, 2, ends_in=DAY)
    path, _ = create(site, 2, tenant="other")
    reserve(site, 2, ends_in=10 * MINUTE, name="short")
    reserve(site, 4, starts_in=3 * DAY, tenant="team")
    site.api.delete(reservation)
    work(site)
    pass_time(55 * MINUTE)
    assert site.api.get(path)["state"] == "READY"


@pytest.mark.parametrize("method", ["PATCH", "DELETE"])
def test_no_change_of_a_reservation_takes_back_the_time_that_an_end_was_put_off_by(site, method):
    reservation = reserve(site, 4, ends_in=HOUR)
    following = reserve(site, 4, starts_in=3 * HOUR + 10 * MINUTE, tenant="team")
    path, cluster = create(site, 1, tenant="other", ends_at=after(2 * HOUR))
    assert cluster["ends_with_reservation_id"]
    site.api.delete(following)
    expiry.warn_all_again()
    ends_at = site.api.get(path)["ends_at"]
    assert (
        site.api.send(method, reservation, {"ends_at": after(2 * DAY)} if method == "PATCH" else None).status_code
        == 200
    )
    assert site.api.get(path)["ends_at"] == ends_at


def test_reserved_and_unused_hours_follow_changes_of_size_and_of_clusters(site):
    reservation = reserve(site, 2)
    pass_time(10 * HOUR)
    path, _ = create(site, 2, tenant="other")
    pass_time(10 * HOUR)
    change(site, reservation, node_count=3)
    site.do(f"{path}/resize", {"node_count": 1})
    pass_time(10 * HOUR)
    shown = site.api.get(reservation)
    assert (shown["reserved_node_hours"], shown["unused_node_hours"]) == pytest.approx((70, 40), abs=0.5)
    (use,) = hours.use_between([Reservation.get()], now() - 15 * HOUR, now() - 5 * HOUR).values()
    assert (use.reserved / HOUR, use.used / HOUR) == pytest.approx((25, 15), abs=0.5)


def test_a_reservation_is_within_the_quota_and_no_sibling_can_use_that_up(site):
    site.api.put("/v1/orgs/org/quota", {"nodes": 3})
    create(site, 2, ends_at=after(DAY))
    assert "may have 3 nodes, has 2 at" in site.refusal("POST", "/v1/reservations", asked(2, HOUR, 2 * HOUR), 409)
    reserve(site, 2, starts_in=2 * DAY)
    pass_time(2 * DAY)
    work(site)
    body = {"name": "c", "profile": "gpu", "node_count": 2}
    assert "over quota" in site.refusal("POST", "/v1/clusters", body, 409)
    site.api.put("/v1/orgs/org/quota", {"nodes": 1})
    assert create(site, 2, tenant="other")[1]["state"] == "READY"
    assert site.api.get("/v1/orgs/org/tenants/other")["usage"]["nodes"] == 2
    assert "over quota" in site.refusal("POST", "/v1/clusters", body | {"tenant": "other", "node_count": 1}, 409)


def test_lost_hardware_is_an_event_and_a_problem_for_the_tenant_and_the_operators(site):
    def problems(client):
        return [one["what"] for one in client.get("/v1/problems") if one["kind"] == "reservation_at_risk"]

    reserve(site, 4, starts_in=DAY)
    site.api.post(f"/v1/nodes/{site.names[0]}/quarantine", {"reason": "broken"})
    work(site), work(site)
    events = Event.select().where(Event.kind == "reservation.at_risk")
    assert sorted(event.tenant_id or "" for event in events) == ["", site.other["id"]]
    assert problems(site.guest) == problems(site.api)
    assert "may lack 1 of its 4 nodes of gpu" in problems(site.guest)[0]
    assert problems(person(site, "stranger", "tenant_user", tenant_id=site.tenant["id"])) == []
    site.do(f"/v1/nodes/{site.names[0]}/sanitize")
    work(site)
    assert problems(site.api) == []


def test_a_faulty_node_of_a_reserved_cluster_is_a_risk_only_while_there_is_no_spare(site):
    reservation = reserve(site, 3)
    path, _ = create(site, 3, tenant="other")
    last, _ = create(site, 1)
    site[site.names[1]].faults.add("gpu")
    site.do(f"{path}/check")
    work(site)
    assert site.api.get(reservation)["lacking_node_count"] == 1
    site.start(last, method="DELETE"), work(site)
    assert site.api.get(reservation)["lacking_node_count"] == 0
    site.run_until(site.start(f"{path}/nodes/{site.names[1]}/replace"), "Drain the node")
    risks.flag_reservations_at_risk()
    work(site)
    assert (site.api.get(reservation)["drawn_node_count"], len(told("reservation.at_risk"))) == (3, 2)


def test_a_maintenance_window_and_a_reservation_make_way_for_each_other(site):
    def window(name, starts_in, **more):
        times = {"starts_at": after(starts_in), "ends_at": after(starts_in + HOUR)}
        return {"name": name, "machines": site.names[:1]} | times | more

    site.api.post("/v1/maintenance-windows", window("early", DAY))
    assert "has 3 to promise" in site.refusal("POST", "/v1/reservations", asked(4, DAY, 3 * DAY), 409)
    reservation = reserve(site, 4, starts_in=2 * DAY)
    refusal = site.refusal("POST", "/v1/maintenance-windows", window("late", 3 * DAY), 409)
    assert "gpu would be 1 short for the reservation r of org/other" in refusal
    site.api.post("/v1/maintenance-windows", window("late", 3 * DAY, break_reservations=True))
    assert site.api.get(reservation)["lacking_node_count"] == 1


def test_a_window_that_takes_a_node_of_a_reserved_cluster_needs_a_spare(site):
    reserve(site, 3)
    path, _ = create(site, 3, tenant="other")
    times = {"starts_at": after(DAY), "ends_at": after(DAY + HOUR)}
    body = {"name": "w", "machines": list(site.members(path))[1:]} | times
    assert "would be 1 short" in site.refusal("POST", "/v1/maintenance-windows", body, 409)
    site.api.post("/v1/maintenance-windows", body | {"machines": body["machines"][:1]})
    assert to_you(site.api) == 0


def test_a_suspended_tenant_gets_no_reservation_and_a_later_end_only_from_an_operator(site):
    path, _ = create(site, 1, tenant="other", ends_at=after(DAY))
    site.api.put("/v1/orgs/org/tenants/other/state", {"state": "SUSPENDED", "reason": "Overdue"})
    assert "suspended" in site.refusal("POST", "/v1/reservations", asked(1, HOUR, DAY), 409)
    refusal = site.guest.send("PATCH", path, {"ends_at": None})
    assert (refusal.status_code, "suspended" in refusal.text) == (409, True)
    assert change(site, path, ends_at=None)["ends_at"] is None


def test_neither_a_canary_nor_a_rollout_takes_promised_nodes(site):
    baseline = baselines.add(site, "gpu", "2", baselines.offer("BIOS", "2.0"))
    reservation = reserve(site, 4, starts_in=HOUR)
    assert "4 more are promised" in site.refusal("POST", f"{baseline}/promote", {"to": "CANARY"}, 409)
    FirmwareBaseline.update(state="CANARY").execute()
    skipped = site.do(f"{baseline}/promote")["result"]["skipped"]
    assert skipped == dict.fromkeys(site.names, "it is promised to a reservation")
    change(site, reservation, node_count=3)
    site.start(f"{baseline}/rollout")
    while runnable := site.runnable():
        site.advance(runnable[0])
    assert site.api.get("/v1/profiles/gpu")["available"] == 3


def test_the_retest_of_a_suspect_borrows_no_promised_partner(site):
    Node.update(suspicion="a link flapped", needs_partner=True).where(
        Node.machine == Machine.get(name=site.names[0])
    ).execute()
    site.api.post(f"/v1/nodes/{site.names[0]}/quarantine", {"reason": "broken"})
    reservation = reserve(site, 3)
    assert "no other node of its profile is free" in site.refusal(
        "POST", f"/v1/nodes/{site.names[0]}/sanitize", {}, 409
    )
    change(site, reservation, node_count=2)
    site.do(f"/v1/nodes/{site.names[0]}/sanitize")
