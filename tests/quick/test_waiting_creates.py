"""Creates that wait for capacity, through the API. A stand-in runs for the playbooks."""

import pytest

from dcsuite.fleet.models import Allocation
from support.capacity import (
    HOUR,
    MINUTE,
    after,
    capacity_site,
    create,
    pass_time,
    reserve,
    to_you,
    told,
    work,
)


@pytest.fixture(scope="module")
def furnished(tmp_path_factory, certificates):
    with capacity_site(tmp_path_factory.mktemp("site"), certificates) as site:
        yield site, site.snapshot()


@pytest.fixture
def site(furnished):
    furnished[0].restore(furnished[1])
    return furnished[0]


def test_creates_that_wait_hold_nothing_and_are_served_in_their_order(site):
    first, _ = create(site, 2)
    second, _ = create(site, 1)
    large, shown = create(site, 3, capacity_wait_seconds=600)
    assert (shown["state"], shown["held_node_count"], Allocation.select().count()) == ("PENDING", 0, 3)
    assert shown["waiting_for"].endswith(": gpu has 1 available, 3 needed")
    small, shown = create(site, 1, capacity_wait_seconds=600, tenant="other")
    assert "1 more are kept for earlier creates that wait" in shown["waiting_for"]
    assert ("kept for earlier creates" in create(site, 1)[1]["reason"], to_you(site.guest)) == (True, 0)
    assert site.runnable() == []

    site.start(second, method="DELETE"), work(site)
    assert site.api.get(large)["waiting_for"].endswith(": gpu has 2 available, 3 needed")
    assert site.api.get(small)["state"] == "PENDING"
    site.start(first, method="DELETE"), work(site)
    assert [site.api.get(path)["state"] for path in (large, small)] == ["READY", "READY"]
    assert told("capacity.") == ["capacity.awaited"] * 2 + ["capacity.granted"] * 2


def test_a_wait_ends_at_its_limit_or_when_it_is_cancelled_and_frees_the_line(site):
    create(site, 3)
    paths = [create(site, 2, capacity_wait_seconds=seconds)[0] for seconds in (600, 9000, 9000)]
    last, _ = create(site, 1, capacity_wait_seconds=9000)
    pass_time(11 * MINUTE)
    site.api.post(f"/v1/operations/{site.api.get(f'{paths[1]}/operations')[0]['id']}/cancel")
    site.start(paths[2], method="DELETE")
    work(site)
    assert [site.api.get(path)["state"] for path in (*paths, last)] == ["FAILED", "FAILED", "DELETED", "READY"]
    assert (
        "insufficient capacity: gpu has 1 available, 2 needed; it has waited until" in site.api.get(paths[0])["reason"]
    )
    site.start(f"{paths[0]}/retry", {"capacity_wait_seconds": 600}), work(site)
    assert site.api.get(paths[0])["waiting_for"]


@pytest.mark.parametrize("is_cancelled", [False, True])
def test_after_a_wait_in_vain_a_tenant_keeps_no_nodes_for_as_long_again(site, is_cancelled):
    create(site, 1)
    first, _ = create(site, 4, capacity_wait_seconds=9000 if is_cancelled else 3600)
    create(site, 4, capacity_wait_seconds=86400)
    pass_time(HOUR)
    assert to_you(site.guest) == 0
    if is_cancelled:
        site.start(first, method="DELETE")
    work(site)
    pass_time(50 * MINUTE)
    assert to_you(site.guest) == 3
    pass_time(20 * MINUTE)
    assert to_you(site.guest) == 0


def test_a_wait_that_could_never_end_well_is_refused_at_once(site):
    body = {"name": "c", "profile": "gpu", "node_count": 5, "capacity_wait_seconds": 60}
    assert "gpu has 4 nodes in all, 5 needed" in site.refusal("POST", "/v1/clusters", body, 409)
    assert "86400 at most" in site.refusal("POST", "/v1/clusters", body | {"capacity_wait_seconds": 86401})
    assert site.api.get("/v1/clusters") == []


def test_a_create_waits_for_its_reservation_and_keeps_nothing_that_it_could_not_use(site):
    reserve(site, 4, starts_in=10 * HOUR)
    path, shown = create(site, 4, tenant="other", capacity_wait_seconds=86400)
    assert shown["state"] == "PENDING"
    assert create(site, 4, ends_at=after(HOUR))[1]["state"] == "READY"
    pass_time(10 * HOUR)
    work(site)
    assert site.api.get(path)["state"] == "READY"
