"""A maintenance window's whole life on PostgreSQL. The playbooks have a stand-in."""

from dcsuite_lab.postgres import postgres
from support.simulated import simulated_site
from support.stand_in import replace_playbooks
from support.windows import WINDOWS, plan, statuses, tend, watch
from support.world import person


def test_a_window_swaps_a_node_and_gives_it_back(tmp_path, certificates, monkeypatch):
    with (
        postgres(tmp_path / "postgres.log") as url,
        simulated_site(tmp_path, certificates, database_url=url) as site,
    ):
        replace_playbooks(site, monkeypatch)
        profile, (head, worker, spare) = site.pool(3)
        path = site.cluster(profile, 2)
        user = person(site, "user", "tenant_user", tenant_id=site.tenant["id"])
        site[head].faults.add("slurm_maintenance")
        window = plan(site, [head, worker], action="swap")
        tend(site)
        assert [problem["kind"] for problem in user.get("/v1/problems")] == ["scheduler_not_told_of_window"]

        site[head].faults.clear()
        site.api.patch(window, {"duration_seconds": 9000})
        tend(site)
        watch(site)
        assert (list(site.members(path)), statuses(site, window)) == ([head, spare], {head: "ready", worker: "ready"})
        assert [one["machine_count"] for one in user.get(f"{WINDOWS}?cluster_id={path.split('/')[-1]}")] == [2]

        site.api.post(f"{window}/end")
        tend(site)
        assert (user.get(window)["state"], site.states(worker), site[head].drained) == ("ENDED", ["AVAILABLE"], {})
