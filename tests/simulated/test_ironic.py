"""What guards data and others' nodes where a real Ironic manages the machines, and others use it too."""

import json
import uuid
from unittest import mock

import pytest

from ansible_collections.dcsuite.metal.plugins.module_utils import keys
from dcsuite.care.ironic import ironic as examine_ironic
from dcsuite.core.database import now
from dcsuite.core.errors import DcsError
from dcsuite.fleet.ironic import nodes
from dcsuite.fleet.ironic.api import IronicError
from dcsuite.fleet.ironic.sweeping import sweep_ironic
from dcsuite.fleet.models import Allocation, Node
from dcsuite.fleet.sanitizing import start_owed_erases
from dcsuite.fleet.sweep import sweep
from dcsuite.fleet.work.models import Work
from dcsuite_lab.ironic import WITHOUT_CLEANING
from support import ironic_site
from support.problems import kinds
from support.simulated import Crash
from support.stand_in import replace_playbooks

ironic = ironic_site.ironic


@pytest.fixture
def site(tmp_path, certificates, ironic, monkeypatch):
    if WITHOUT_CLEANING in ironic.settings:  # an earlier test has left it so
        ironic.settings.remove(WITHOUT_CLEANING)
        ironic.stop()
        ironic.start()
    with ironic_site.opened(tmp_path, certificates, ironic) as opened:
        replace_playbooks(opened, monkeypatch)
        yield opened


def is_metered():
    return Allocation.select().where(Allocation.released_at.is_null()).exists()


def retry_owed_erases(site):
    Node.update(erase_due_at=now()).where(Node.erase_due_at.is_null(False)).execute()
    start_owed_erases()
    site.settle()


def test_a_node_in_others_use_is_in_quarantine_and_returns_by_itself(site, ironic):
    profile, (allocated, deployed) = site.ironic_pool(2)
    ironic.change(allocated, instance_uuid=str(uuid.uuid4()))
    ironic.deploy_for_another(deployed)
    site.sweep()
    for name in (allocated, deployed):
        node = site.shown(name)
        assert (node["state"], node["may_return"]) == ("QUARANTINE", True)
        assert node["reason"] == "Ironic has assigned it elsewhere"
    assert kinds(site.api) == []

    deeds = ironic.deeds()
    assert "assigned it elsewhere" in site.refusal("POST", f"/v1/nodes/{deployed}/sanitize", status=409)
    stop = site.api.post("/v1/machines/power", {"profile": profile, "action": "stop"})
    assert {line["outcome"] for line in stop["machines"]} == {"unchanged"}
    site.settle()
    assert ironic.deeds() == deeds

    ironic.change(allocated, instance_uuid=None)
    ironic.mark_for_maintenance(allocated)
    ironic.move(deployed, "deleted", until="available")
    site.sweep()
    assert (site.shown(allocated)["reason"], site.states(deployed)) == ("it is in maintenance in Ironic", ["AVAILABLE"])
    assert kinds(site.api) == [(allocated, "node_quarantined")]
    ironic.mark_for_maintenance(allocated, False)
    site.sweep()
    assert site.states(allocated) == ["AVAILABLE"]


def test_a_create_that_loses_a_node_to_another_gives_its_claims_back_even_after_a_crash(site, ironic):
    profile, (ours, theirs) = site.ironic_pool(2)
    their_claim = str(uuid.uuid4())
    real_claim = nodes.claim

    def claim_too_late(node):
        if node.name == theirs and node.can_be_claimed:
            ironic.change(theirs, instance_uuid=their_claim)
        return real_claim(node)

    _, operation = site.create(profile, 2)
    with mock.patch.object(nodes, "claim", claim_too_late):
        assert f"{theirs}: Ironic has assigned it elsewhere" in site.finish(operation, "FAILED")["reason"]
    assert [ironic.node(name)["instance_uuid"] for name in (ours, theirs)] == [None, their_claim]
    assert (site.states(ours, theirs), is_metered()) == (["AVAILABLE", "QUARANTINE"], False)

    def claim_and_crash(node):
        real_claim(node)
        raise Crash

    cluster, operation = site.create(profile, 1)
    site.run_until(operation, "Check the BMCs")
    with mock.patch.object(nodes, "claim", claim_and_crash), pytest.raises(Crash):
        site.advance(operation)
    assert ironic.node(ours)["instance_uuid"]
    site.do(f"/v1/clusters/{cluster}", method="DELETE")
    assert ironic.node(ours)["instance_uuid"] is None

    nodes.claim(nodes.read(ours))  # as by a step that was still running when its cluster was deleted
    site.sweep()
    assert (ironic.node(ours)["instance_uuid"], site.states(ours)) == (None, ["AVAILABLE"])
    assert [deed["deed"] for deed in ironic.deeds(ours)] == ["erase_devices"]


def test_a_node_that_was_taken_from_a_cluster_is_never_switched_or_undeployed(site, ironic):
    profile, (redeployed, rebuilt) = site.ironic_pool(2)
    cluster = site.cluster(profile, 2)
    ironic.move(redeployed, "deleted", until="available")
    ironic.deploy_for_another(redeployed)
    ironic.deploy_for_another(rebuilt, "rebuild")  # which leaves our claim on it
    deeds = ironic.deeds()
    sweep_ironic()
    assert site.shown(redeployed)["alert"] == "it has been taken from this cluster in Ironic"

    stopping = site.start("/v1/machines/power", {"profile": profile, "action": "stop"})
    site.work_until(lambda: not Work.select().exists())
    site.do(cluster, method="DELETE")
    assert site.finish(stopping, "FAILED")["reason"].count("for somebody else") == 2
    site.sweep()
    assert ironic.deeds() == deeds
    assert {ironic.node(name)["provision_state"] for name in (redeployed, rebuilt)} == {"active"}
    assert (site.states(redeployed, rebuilt), is_metered()) == (["QUARANTINE", "QUARANTINE"], False)
    states = {name: node["release_erasure_state"] for name, node in site.released(cluster).items()}
    assert states == {redeployed: "erased", rebuilt: "taken"}


def test_a_cleaning_that_leaves_data_keeps_the_node_from_everybody(site, ironic):
    profile, (shallow, never) = site.ironic_pool(2)
    cluster = site.cluster(profile, 2)
    ironic.change(shallow, extra={"step": "erase_devices_metadata"})
    ironic.change(never, automated_clean=False)
    site.do(cluster, method="DELETE")
    site.sweep()
    assert "lacked the step erase_devices" in site.shown(shallow)["reason"]
    assert "its cleaning is turned off" in site.shown(never)["reason"]
    assert all(ironic.node(name)["instance_uuid"] and not site[name].is_on for name in (shallow, never))
    assert {node["release_erasure_state"] for node in site.released(cluster).values()} == {"not_yet"}
    assert not is_metered()

    ironic.change(never, automated_clean=None)
    retry_owed_erases(site)
    site[shallow].erase()  # or the rules would object, as the operator does not
    site.api.patch(f"/v1/profiles/{profile}", {"require_full_erase": False})
    site.sweep()
    assert site.states(shallow, never) == ["AVAILABLE", "AVAILABLE"]
    assert not any(ironic.node(name)["instance_uuid"] for name in (shallow, never))
    report = site.released(cluster)
    assert [report[name]["release_erasure_state"] for name in (shallow, never)] == ["cleaned", "erased"]
    assert {node["release_erasure"]["erased_by"] for node in report.values()} == {"ironic"}


def test_an_agents_cleaning_counts_only_if_its_steps_were_seen(site, ironic):
    profile, (name,) = site.ironic_pool(1)
    cluster = site.cluster(profile, 1)
    ironic.change(name, extra={"agent": True})

    def is_cleaning():
        return ironic.node(name)["provision_state"] == "clean wait"

    deleting = site.start(cluster, method="DELETE")
    site.work_until(is_cleaning)
    assert (site.states(name), is_metered()) == (["SANITIZING"], False)
    ironic.heartbeat(name)
    ironic.heartbeat(name)
    site.finish(deleting)
    assert "so it is cleaned again" in site.shown(name)["reason"]

    Node.update(erase_due_at=now()).execute()
    start_owed_erases()
    site.work_until(is_cleaning)
    ironic.heartbeat(name)
    site.watch_the_steps_of_a_cleaning()
    ironic.heartbeat(name)
    site.settle()
    assert (site.states(name), site.released(cluster)[name]["release_erasure_state"]) == (["AVAILABLE"], "erased")


def test_the_steps_of_a_cleaning_that_failed_are_not_credited_to_another(site, ironic):
    profile, (name,) = site.ironic_pool(1)
    cluster = site.cluster(profile, 1)

    def end_a_shallow_cleaning_unwatched():
        ironic.heartbeat(name)
        ironic.heartbeat(name)
        ironic.await_state(name, "available")

    def is_kept_from_everybody():
        site.settle()
        return site.released(cluster)[name]["release_erasure_state"] == "not_yet" and ironic.node(name)["instance_uuid"]

    shallow = {"agent": True, "step": "erase_devices_metadata"}
    ironic.change(name, extra=shallow)
    site.start(cluster, method="DELETE")
    site.work_until(lambda: ironic.node(name)["provision_state"] == "clean wait")
    end_a_shallow_cleaning_unwatched()
    assert is_kept_from_everybody()

    ironic.change(name, extra={"agent": "running"})
    site.start(f"/v1/nodes/{name}/sanitize")
    site.watch_the_steps_of_a_cleaning()
    ironic.let_the_cleaning_time_out(name)
    assert is_kept_from_everybody()

    ironic.change(name, extra=shallow)
    ironic.mark_for_maintenance(name, False)
    ironic.move(name, "manage", until="manageable")
    ironic.move(name, "provide", until="clean wait")
    end_a_shallow_cleaning_unwatched()
    sweep_ironic()
    assert is_kept_from_everybody()


def test_an_old_cleaning_does_not_count_even_if_its_conductors_clock_was_ahead(site, ironic):
    profile, (name,) = site.ironic_pool(1)
    with ironic.records() as records:
        own = "node_id = (SELECT id FROM nodes WHERE name = ?)"
        records.execute(f"UPDATE node_history SET created_at = datetime('now', '+1 day') WHERE {own}", (name,))
    cluster = site.cluster(profile, 1)
    ironic.change(name, automated_clean=False)
    ironic.move(name, "deleted", until="available")
    ironic.change(name, automated_clean=None)
    site.do(cluster, method="DELETE")
    assert "shows no cleaning" in site.shown(name)["reason"]
    assert ironic.node(name)["instance_uuid"]


def test_ironics_words_lose_their_passwords_and_keys():
    quoted = repr({"content": keys.new_ssh_key(), "url": "https://root:calvin@bmc.invalid/?token=7"})
    error = IronicError("Ironic has refused a request", quoted)
    assert error.detail == "{'content': '(a private key)\\n', 'url': 'https://bmc.invalid/"


def test_a_release_that_cannot_cut_the_power_stays_metered_and_shows_the_tenant_no_bmc(site, ironic):
    profile, (name,) = site.ironic_pool(1)
    cluster = site.cluster(profile, 1)
    assert "configdrive" not in ironic.node(name)["instance_info"]
    ironic.change(name, extra={"bmc": "dead"})
    deletion = site.do(cluster, method="DELETE")
    assert (site.shown(name)["may_return"], is_metered(), ironic.node(name)["provision_state"]) == (
        True,
        True,
        "active",
    )
    log = site.api.send("GET", f"/v1/operations/{deletion['id']}/log").text
    assert "could not switch its power" in log
    assert "bmc.invalid" not in json.dumps([log, deletion, site.api.get(f"{cluster}/report")])
    history = json.dumps(site.api.get(f"/v1/machines/{name}/history"))
    assert ("bmc.invalid" in history, "calvin" in history) == (True, False)

    ironic.change(name, extra={})
    retry_owed_erases(site)
    assert (site.states(name), is_metered()) == (["AVAILABLE"], False)


def test_an_ironic_that_is_away_quarantines_nothing_and_one_that_stops_cleaning_is_refused(site, ironic):
    profile, (member, heedless, idle) = site.ironic_pool(3)
    cluster = site.cluster(profile, 2)
    ironic.change(heedless, automated_clean=None)  # so it follows its conductor's setting again

    def sweep_often():
        for _ in range(3):
            sweep()
            sweep_ironic()
        assert (site.states(member, idle), site.shown(member)["alert"]) == (["IN_CLUSTER", "AVAILABLE"], None)
        return kinds(site.api)

    with ironic.refusing_logins():
        assert sweep_often() == [("The site", "ironic_away")]
    with mock.patch.object(nodes, "listed", return_value=[]):
        assert sweep_often() == []
        real_read = nodes.read
        with mock.patch.object(nodes, "read", lambda _: real_read(str(uuid.uuid4()))):
            assert sweep_often() == [("The site", "ironic_lacks_nodes")]

    ironic.stop()
    try:
        assert sweep_often() == [("The site", "ironic_away")]
        assert "Ironic does not answer" in site.finish(site.create(profile, 1)[1], "FAILED")["reason"]
        site.outlast_an_outage(site.start(cluster, method="DELETE"))
        assert (site.states(member, idle), is_metered()) == (["SANITIZING", "AVAILABLE"], True)
        ironic.settings.append(WITHOUT_CLEANING)
    finally:
        ironic.start()

    site.settle()
    assert (site.states(member), site.released(cluster)[member]["release_erasure_state"]) == (["AVAILABLE"], "erased")
    newcomer = site.enroll(profile)
    site.sweep()
    for name in (heedless, newcomer):
        assert "shows no cleaning" in site.shown(name)["reason"]
    assert (ironic.node(heedless)["provision_state"], is_metered()) == ("available", False)
    assert ironic.node(heedless)["instance_uuid"], "others could take it with our tenant's data"
    site.do(f"/v1/nodes/{newcomer}/sanitize", status="FAILED")
    assert ironic.node(newcomer)["instance_uuid"] is None
    with pytest.raises(DcsError, match="became available without a cleaning"):
        examine_ironic()

    ironic.change(heedless, automated_clean=True)
    site.do(f"/v1/nodes/{heedless}/sanitize")
    assert (ironic.node(heedless)["instance_uuid"], site.states(heedless)) == (None, ["AVAILABLE"])
