"""The queries of reservations, ends and waiting on PostgreSQL. The playbooks have a stand-in."""

from dcsuite.clusters.capacity import expiry, reservations, risks, waiting
from dcsuite.clusters.capacity.models import ClusterEnd
from dcsuite.core.database import now
from dcsuite_lab.postgres import postgres
from support.simulated import simulated_site
from support.stand_in import replace_playbooks


def test_a_reserved_cluster_ends_and_one_that_waits_gets_its_nodes(tmp_path, certificates, monkeypatch):
    with (
        postgres(tmp_path / "postgres.log") as url,
        simulated_site(tmp_path, certificates, database_url=url) as site,
    ):
        replace_playbooks(site, monkeypatch)
        profile, _ = site.pool(2)
        site.api.put("/v1/orgs/org/quota", {"nodes": 4})
        asked = {"name": "r", "profile": profile, "node_count": 2, "ends_at": "2090-01-01"}
        reservation = f"/v1/reservations/{site.api.post('/v1/reservations', asked)['id']}"
        first = site.cluster(profile, 2, ends_at="2089-01-01")
        site.do(f"{first}/resize", {"node_count": 1})
        second, operation_id = site.create(profile, 2, capacity_wait_seconds=3600)
        site.advance(operation_id)
        assert "1 available, 2 needed" in site.api.get(f"/v1/clusters/{second}")["waiting_for"]

        ClusterEnd.update(due_at=now(), warned_at=now()).execute()
        expiry.follow_ends()
        risks.flag_reservations_at_risk()
        reservations.follow_the_clock()
        assert (site.api.get(first)["state"], site.api.get(reservation)["lacking_node_count"]) == ("DELETING", 0)
        while site.work_on_nodes():
            pass
        waiting.wake_those_due()
        site.finish(operation_id)
        assert site.api.patch(reservation, {"ends_at": "2091-01-01"})["cluster_ids"] == [second]
        assert site.api.get(f"/v1/clusters/{second}")["ends_at"].startswith("2091")
