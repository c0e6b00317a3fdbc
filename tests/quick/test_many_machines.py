"""Labels, and the commands for many machines."""

import csv
import io

import pytest

from dcsuite.core import database
from dcsuite.core.bulk import insert_all
from dcsuite.fleet.models import Machine, Node, Profile
from dcsuite.operations.models import Operation
from support.modules import play, story  # noqa: F401
from support.simulated import simulated_site
from support.site import PASSWORD, disk
from support.stand_in import replace_playbooks
from support.world import person


@pytest.fixture(scope="module")
def site(tmp_path_factory, certificates):
    with simulated_site(tmp_path_factory.mktemp("site"), certificates) as opened, pytest.MonkeyPatch.context() as patch:
        replace_playbooks(opened, patch)
        yield opened


def outcomes(report):
    return [line["outcome"] for line in report["machines"]]


def imported(site, text):
    return site.api.send("POST", "/v1/machines/import", data=text)


@pytest.mark.parametrize(
    "labels",
    [{"7up": ""}, {"a b": ""}, {"a": "x,y"}, {"a": 7}, "a=b", ["a=1", "a=2"], {f"k{n}": "" for n in range(33)}],
)
def test_a_bad_label_is_refused(site, labels):
    _, (name,) = site.pool(1)
    assert site.refusal("PATCH", f"/v1/machines/{name}", {"labels": labels}).startswith("labels: ")


def test_a_machine_never_gets_too_many_labels(site):
    _, (name,) = site.pool(1, labels={f"k{n}": "" for n in range(32)})
    assert "more than 32" in site.refusal("POST", "/v1/machines/label", {"machines": [name], "add": {"z": ""}}, 409)


def test_files_carry_labels_and_an_export_imports_as_unchanged(site):
    _, (first, second) = site.pool(2, rack="=1+1", dns_servers=["192.0.2.1", "192.0.2.2"])
    assert imported(site, f"name,labels\n{first},row=a spare").ok
    assert imported(site, f"- {{name: {second}, labels: {{row: 07, spare: }}}}").ok
    listed = site.api.get(f"/v1/machines?machines={first},{second}&labels=spare")
    assert [machine["labels"] for machine in listed] == [{"row": "a", "spare": ""}, {"row": "07", "spare": ""}]
    answer = imported(site, f"name,labels\n{first},2nd floor").json()
    assert (answer["unchanged"], "row 2: its labels were left out" in answer["warnings"][0]) == ([first], True)

    exported = site.api.send("GET", "/v1/machines/export.csv?labels=spare").text
    assert {row["rack"] for row in csv.DictReader(io.StringIO(exported))} == {"'=1+1"}
    assert PASSWORD not in exported
    answer = imported(site, exported).json()
    assert (answer["unchanged"], answer["ignored_columns"]) == ([first, second], [])


def test_labels_are_the_operators_own(site):
    profile, (name,) = site.pool(1, labels={"vendor": "acme"})
    site.cluster(profile, 1)
    tenant = person(site, "tenant", "tenant_user", tenant_id=site.tenant["id"])
    hosts = {
        who: {host["name"]: host for host in client.get("/v1/inventory")}
        for who, client in enumerate((site.api, tenant))
    }
    assert (hosts[0][name]["labels"], "labels" in hosts[1][name]) == ({"vendor": "acme"}, False)


def test_a_dry_run_names_the_clusters_but_not_their_names_to_a_fleet_operator(site):
    profile, _ = site.pool(3)
    cluster = site.cluster(profile, 2, name="secret-project")
    operator = person(site, "operator", "fleet_operator")
    plan = operator.post("/v1/machines/power?dry_run=true", {"profile": profile, "action": "reboot"})["plan"]
    (affected,) = plan["clusters"]
    assert (affected["name"], affected["tenant_name"]) == (None, "org/team")
    assert (affected["id"] in cluster, set(affected["machines"])) == (True, set(site.members(cluster)))
    assert {line["operation_id"] for line in plan["machines"]} == {None}


def test_a_node_that_has_joined_a_cluster_since_the_dry_run_is_not_stopped(site):
    profile, (name,) = site.pool(1)
    request = {"machines": [name], "action": "stop"}
    version = site.api.post("/v1/machines/power?dry_run=true", request)["plan"]["version"]
    site.cluster(profile, 1)
    assert site.api.send("POST", "/v1/machines/power", request, headers={"If-Match": f'"{version}"'}).status_code == 412
    site.settle()
    assert site[name].is_on


def test_settings_change_where_they_may_and_a_password_is_tried(site):
    profile, (node,) = site.pool(1)
    new, other = site.registered(profile), site.profile()
    request = {"profile": profile, "changes": {"profile": other}}
    assert "only before onboarding" in site.refusal("POST", "/v1/machines/update", request, 409)
    assert Machine.get(name=new).profile.name == profile
    assert outcomes(site.api.post("/v1/machines/update", request | {"skip_refused": True})) == ["refused", "done"]
    assert [Machine.get(name=name).profile.name for name in (node, new)] == [profile, other]

    both = {"machines": [node, new]}
    assert "each machine's own" in site.refusal("POST", "/v1/machines/update", both | {"changes": {"serial": "S"}})
    site.bmcs[new].service.password = "the-new-one"
    report = site.api.post("/v1/machines/update", both | {"changes": {"bmc_password": "the-new-one"}})
    assert [line["bmc_password_works"] for line in report["machines"]] == [False, True]
    assert "the-new-one" not in str([report, site.api.get("/v1/audit")])


def test_a_repeated_request_starts_nothing_twice(site):
    profile, names = site.pool(2)
    key = {"Idempotency-Key": "twice"}
    replies = [site.api.send("POST", "/v1/nodes/sanitize", {"profile": profile}, headers=key) for _ in range(2)]
    assert ([reply.status_code for reply in replies], replies[0].json()) == ([202, 202], replies[1].json())
    site.settle()
    assert [len(site.api.get(f"/v1/operations?subject={Machine.get(name=name).id}")) for name in names] == [1, 1]


def test_restaging_can_be_for_some_nodes(site):
    _, (chosen, _) = site.pool(2, site.profile(staging=True))
    assert list(site.do("/v1/nodes/restage", {"machines": [chosen]})["result"]["staged"]) == [chosen]


def test_the_modules_label_and_quarantine_many(site, play):  # noqa: F811
    profile, (first, second) = site.pool(2)
    site.cluster(profile, 1)
    quarantine = {"command": "quarantine", "reason": "dust", "labels": ["order=4711"]}
    results = play(
        **story("label", {"dcsuite.metal.machine_labels": {"profile": profile, "add": {"order": 4711, "new": True}}}),
        **story("own", {"dcsuite.metal.machine": {"name": first, "labels": {"order": 4711}}}),
        found=({"dcsuite.metal.machine_info": {"labels": ["new=true"]}}, False),
        whole=({"dcsuite.metal.machine_command": quarantine}, "With skip_refused"),
        **story("quarantine", {"dcsuite.metal.machine_command": quarantine | {"skip_refused": True}}),
        unconfirmed=({"dcsuite.metal.machine_command": {"command": "sanitize", "profile": profile}}, "erase_disks"),
        nobody=({"dcsuite.metal.machine_command": {"command": "stop"}}, "say which"),
        empty=({"dcsuite.metal.machine_command": {"command": "stop", "machines": "", "profile": profile}}, "is empty"),
    )
    assert [machine["name"] for machine in results["found"]["machines"]] == [second]
    assert sorted(site.states(first, second)) == ["IN_CLUSTER", "QUARANTINE"]


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("machines/label", {"add": {"row": "a"}}),
        ("machines/update", {"changes": {"maintenance": True}}),
        ("machines/power", {"action": "start"}),
        ("machines/onboard", {"erase_disks": True}),
        ("machines/decommission", {}),
        ("nodes/quarantine", {"reason": "dust"}),
        ("nodes/sanitize", {}),
    ],
)
def test_a_command_makes_no_query_for_each_machine(site, monkeypatch, path, body):
    profile = Profile.get(name=site.profile())
    machines = [
        Machine(name=f"{profile.name}-{n}", profile=profile, state="READY", disks=[disk()], bmc_username="u")
        for n in range(200)
    ]
    for machine in machines:
        machine.mac = machine.bmc_address = machine.name
    insert_all(machines)
    insert_all([Node(machine=machine, state="QUARANTINE") for machine in machines])
    statements, operations = [], Operation.select().count()
    monkeypatch.setattr(database, "before_statement", lambda: statements.append(1))
    plan = site.api.post(f"/v1/{path}?dry_run=true", body | {"machines": [f"{profile.name}-[0-199]"]})["plan"]
    assert len(statements) < 60
    assert (len(plan["machines"]), plan["problem"], Operation.select().count()) == (200, None, operations)
    Node.delete().where(Node.machine.in_(machines)).execute()
    Machine.delete().where(Machine.profile == profile).execute()
