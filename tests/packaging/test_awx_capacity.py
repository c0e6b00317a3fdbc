"""The job templates and the modules for reservations and for the ends of clusters."""

import pytest

from support.busy_site import busy_site
from support.modules import diff, story

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def site(tmp_path_factory, certificates):
    with busy_site(tmp_path_factory.mktemp("site"), certificates) as opened:
        yield opened


def test_nodes_are_reserved_and_a_cluster_is_extended_up_to_them(site, launch):
    profile, _ = site.pool(1)
    answers = {"reservation_name": "2090", "tenant": "team", "profile": profile, "node_count": 1}
    returned = launch("Reserve nodes", **answers, starts_at="2090-03-01", ends_at="2090-04-01 08:00:00").returned
    made = site.api.get(f"/v1/reservations/{returned['dcs_reservation_id']}")
    assert (made["name"], made["ends_at"]) == ("2090", "2090-04-01T08:00:00+00:00")
    path = site.cluster(profile, 1, name="short", ends_at="2090-01-01")
    launch("Extend a cluster", cluster="short", ends_at="2090-02-01T12:00Z")
    assert site.api.get(path)["ends_at"] == "2090-02-01T12:00:00+00:00"


def test_the_modules_declare_a_reservation_and_an_end(site, play):
    profile, _ = site.pool(2)

    def reservation(**options):
        return {"dcsuite.metal.reservation": {"name": "r", "tenant": "team"} | options}

    def cluster(**options):
        return {"dcsuite.metal.cluster": {"name": "c", "profile": profile, "node_count": 1} | options}

    whole = {"profile": profile, "node_count": 1, "starts_at": "2020-01-01", "ends_at": "2090-01-01T01:00+01:00"}
    results = play(
        **story("made", reservation(**whole)),
        **story("changed", reservation(node_count=2)),
        too_large=(reservation(node_count=3), "It could have 2 nodes"),
        no_time=(reservation(ends_at="soon"), "ends_at: must be a date"),
        over=(reservation(**whole | {"name": "old", "ends_at": "2020-02-01"}), False),
        listed=({"dcsuite.metal.reservation_info": {"profile": profile}}, False),
        **story("created", cluster(ends_at="2089-01-01", capacity_wait_seconds=60)),
        **story("kept", cluster(ends_at="never", deletion_protection=True)),
        **story("cancelled", reservation(state="absent")),
    )
    assert diff(results["changed"]) == ({"node_count": 1}, {"node_count": 2})
    assert [one["name"] for one in results["listed"]["reservations"]] == ["r"]
    assert [results[name]["cluster"]["ends_at"] for name in ("created", "kept")] == ["2089-01-01T00:00:00+00:00", None]
    assert site.api.get(f"/v1/reservations?profile={profile}&state=CANCELLED")
