"""The queries that only the quick tests reach otherwise, on PostgreSQL. The playbooks have a stand-in."""

from dcsuite import worker
from dcsuite.clusters.models import Cluster
from dcsuite.core import secrets
from dcsuite.core.database import now
from dcsuite.fleet.models import Node
from dcsuite.identity import devices
from dcsuite_lab.postgres import postgres
from dcsuite_lab.simulation.tools import FORGED_TOOL
from support.simulated import simulated_site
from support.stand_in import replace_playbooks
from support.world import person, populate
from support.zips import PLAIN, upload


def test_reading_repairing_and_granting_work_on_postgresql(tmp_path, certificates, monkeypatch):
    with (
        postgres(tmp_path / "postgres.log") as url,
        simulated_site(tmp_path, certificates, database_url=url) as site,
    ):
        replace_playbooks(site, monkeypatch)
        ids = populate(site)
        path, user = (
            f"/v1/clusters/{ids['cluster_id']}",
            person(site, "ada", "organization_admin", organization_id="org"),
        )
        site.api.put("/v1/orgs/org/quota", {"nodes": 2})
        assert "over quota" in site.refusal(
            "POST", "/v1/clusters", {"name": "c", "profile": "gpu", "node_count": 1}, 409
        )
        site.do(f"{path}/power", {"action": "start"})
        assert upload(user, PLAIN).ok
        site.finish(user.post(f"{path}/stacks", {"name": "mine"})["operation_id"])

        site[list(site.members(path))[1]].files[FORGED_TOOL] = ""
        site.api.patch(path, {"auto_repair": True})
        for _ in ("check", "replace", "retest"):
            Cluster.update(checked_at=now().replace(year=2000)).execute()
            Node.update(retest_at=now()).where(Node.retest_at.is_null(False)).execute()
            worker.do_chores(worker.DUE_WORK)
            site.settle()
        assert site.states(*site.nodes) == ["IN_CLUSTER", "AVAILABLE", "IN_CLUSTER", "AVAILABLE"]
        site.do(f"{path}/power", {"action": "stop"})
        assert secrets.rotate_key()

        code = devices.begin("a laptop", "127.0.0.1")[0].user_code
        query = {"cluster_id": ids["cluster_id"], "query": "slurm_jobs", "contains": "Check"}
        for route, item in site.api.get("/openapi.json")["paths"].items():
            names = {"name": "gpu" if "profiles" in route else "base" if "images" in route else "ray"}
            if "/ports" in route:
                names["name"] = ids["stack"]
            asks_the_head_node = route == "/v1/clusters/{cluster_id}/usage"  # which is stopped
            if "get" in item and not (route.startswith(("/auth", "/v1/sweep")) or asks_the_head_node):
                taken = {parameter.get("name") for parameter in item["get"].get("parameters", [])}
                params = {name: value for name, value in query.items() if name in taken}
                replies = [
                    one.send("GET", route.format(**ids, **names, user_code=code), params=params)
                    for one in (site.api, user)
                ]
                assert [replies[0].status_code, replies[1].status_code in (200, 403)] == [200, True], route
        user.delete(f"/v1/grants/{ids['grant_id']}")
        user.delete("/v1/orgs/org/provider")
        site.do(path, method="DELETE")
