"""The ends of clusters, through the API. A stand-in runs for the playbooks."""

import pytest

from dcsuite.care import comparison
from dcsuite.events.models import Event
from dcsuite.identity.models import AuditEvent
from dcsuite.operations.models import Pause
from support.capacity import DAY, HOUR, MINUTE, after, capacity_site, change, create, pass_time, reserve, told, work


@pytest.fixture(scope="module")
def furnished(tmp_path_factory, certificates):
    with capacity_site(tmp_path_factory.mktemp("site"), certificates) as site:
        yield site, site.snapshot()


@pytest.fixture
def site(furnished):
    furnished[0].restore(furnished[1])
    return furnished[0]


def test_a_cluster_is_warned_twice_and_then_deleted_as_by_its_owner(site):
    site.add_storage()
    path, cluster = create(site, 1, ends_at=after(2 * DAY))
    assert (cluster["is_ending_soon"], told("cluster.end")) == (False, [])
    pass_time(2 * DAY - MINUTE)
    cluster = site.api.get(path)
    assert (cluster["state"], cluster["is_ending_soon"], told("cluster.end")) == ("READY", True, ["cluster.ending"] * 2)
    pass_time(2 * MINUTE)
    site.settle()
    assert (site.api.get(path)["state"], told("cluster.ended")) == ("DELETED", ["cluster.ended"])
    assert {volume["state"] for volume in site.api.get("/v1/volumes")} == {"RECOVERABLE"}
    assert AuditEvent.get(action="end_cluster").target == path


@pytest.mark.parametrize(("watched", "away"), [(HOUR, 9 * DAY), (HOUR, 2 * DAY - 70 * MINUTE), (2 * DAY - MINUTE, DAY)])
def test_an_end_or_a_warning_that_was_missed_gives_a_new_warning_first(site, watched, away):
    path, _ = create(site, 1, ends_at=after(2 * DAY))
    pass_time(watched)
    warnings = len(told("cluster.ending"))
    pass_time(away, is_watched=False)
    work(site)
    pass_time(55 * MINUTE)
    assert (site.api.get(path)["state"], len(told("cluster.ending"))) == ("READY", warnings + 1)
    pass_time(10 * MINUTE)
    assert site.api.get(path)["state"] == "DELETING"


def test_after_a_restore_a_cluster_gets_a_days_notice(site):
    path, _ = create(site, 1, ends_at=after(10 * MINUTE))
    Pause.create(reason="restored", follows_a_restore=True)
    comparison.lift(site.do("/v1/pause/compare")["id"], erase_idle_nodes=False)
    pass_time(23 * HOUR)
    assert site.api.get(path)["state"] == "READY"
    warning = Event.get(Event.summary.contains("restored from a backup"), kind="cluster.ending")
    assert "on its head node, and cannot be recovered" in warning.summary


def test_an_end_and_deletion_protection_exclude_each_other(site):
    body = {"name": "c", "profile": "gpu", "node_count": 1, "ends_at": after(DAY), "deletion_protection": True}
    assert "both an end and deletion_protection" in site.refusal("POST", "/v1/clusters", body, 409)
    path, _ = create(site, 1, ends_at=after(DAY))
    assert "both an end" in site.refusal("PATCH", path, {"deletion_protection": True}, 409)
    assert "in the future" in site.refusal("PATCH", path, {"ends_at": after(-DAY)})
    assert change(site, path, deletion_protection=True, ends_at=None)["deletion_protection"]
    assert "both an end" in site.refusal("PATCH", path, {"ends_at": after(DAY)}, 409)
    reserve(site, 2)
    assert create(site, 1, tenant="other", deletion_protection=True)[1]["ends_at"] is None
