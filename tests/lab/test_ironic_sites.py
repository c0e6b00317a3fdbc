"""The rest of the product on machines that a real Ironic manages. The hardware is fake, and the nodes are simulated."""

import json
import sqlite3
import time
import uuid
from contextlib import closing
from dataclasses import replace
from itertools import cycle

import pytest
from playwright.sync_api import expect

from dcsuite.burn_in.retest import start_due_retests
from dcsuite.care.ironic import ironic as examine_ironic
from dcsuite.core import site as core_site
from dcsuite.core.database import now
from dcsuite.core.errors import DcsError
from dcsuite.fleet.bmc_logs import collect_due_logs
from dcsuite.fleet.ironic import api, visits
from dcsuite.fleet.ironic.sweeping import sweep_ironic
from dcsuite.fleet.models import Machine, Node
from dcsuite.fleet.sweep import sweep
from dcsuite.fleet.work import shards
from dcsuite.fleet.work.models import Work
from dcsuite.images.models import Image
from dcsuite.operations.models import NodeProgress, Pause
from dcsuite_lab import object_store
from dcsuite_lab.control_plane import ControlPlane
from dcsuite_lab.ports import free_port
from dcsuite_lab.postgres import postgres
from dcsuite_lab.switches.nvue import NvueFront
from support import ironic_site, windows
from support.browser import chromium, fill_in, picture, visit
from support.cli import Dcs
from support.disk_images import cloud_style_disk, served
from support.modules import story
from support.problems import kinds
from support.rules import admitted, vlans_of
from support.simulated import Crash
from support.site import wait_until, write_image
from support.stand_in import replace_playbooks
from support.switches import NETWORKS

ironic = ironic_site.ironic


@pytest.fixture
def site(tmp_path, certificates, ironic, monkeypatch):
    with ironic_site.opened(tmp_path, certificates, ironic) as opened:
        replace_playbooks(opened, monkeypatch)
        yield opened


def test_a_real_worker_forms_one_cluster_of_both_drivers_and_reimages_it(tmp_path, certificates, ironic):
    with ironic_site.opened(tmp_path, certificates, ironic, kind=ControlPlane, sweep_interval_seconds=2) as site:
        cpu, (head,) = site.pool(1, site.profile(gpu_count=0))
        gpu = site.profile(driver="ironic")
        names = [site.enroll(gpu) for _ in range(2)]
        wait_until(lambda: site.api.get(f"/v1/profiles/{gpu}")["available"] == 2)
        for name in names:
            site.give_its_address(name)

        def finish(operation_id):
            wait_until(
                lambda: site.follow_ironic() or site.api.get(f"/v1/operations/{operation_id}")["finished_at"], 600
            )
            site.finish(operation_id)

        groups = [{"profile": cpu, "node_count": 1}, {"profile": gpu, "node_count": 2}]
        accepted = site.api.post("/v1/clusters", {"name": "both", "node_groups": groups})
        finish(accepted["operation_id"])
        cluster = f"/v1/clusters/{accepted['cluster']['id']}"
        assert len(admitted(site, head)) == len(admitted(site, names[0])) == 3

        newer = site.image("base", "2", "CANARY")
        finish(site.start(f"{cluster}/reimage", {"image_version": "2", "node_group": gpu, "nodes_at_once": 2}))
        assert {site[name].files["image"] for name in names} == {newer.sha256}
        assert all(site[name].second_disk for name in names), "re-imaging must keep the other disks"

        finish(site.start(cluster, method="DELETE"))
        erasers = {name: node["release_erasure"]["erased_by"] for name, node in site.released(cluster).items()}
        assert erasers == {head: "native", **dict.fromkeys(names, "ironic")}
        assert set(site.states(head, *names)) == {"AVAILABLE"}
        wait_until(lambda: not (core_site.settings.media_dir / "ironic").exists())


def test_a_worker_that_dies_at_every_other_visit_deploys_and_cleans_once(tmp_path, certificates, ironic, monkeypatch):
    with (
        postgres(tmp_path / "postgres.log") as url,
        ironic_site.opened(tmp_path, certificates, ironic, database_url=url) as site,
    ):
        replace_playbooks(site, monkeypatch)
        profile, (name,) = site.ironic_pool(1)
        real_changing, real_carry_out = visits.changing, shards.carry_out
        dies = cycle((True, False))

        def die_before_recording(machine_ids):
            if next(dies):
                raise Crash
            return real_changing(machine_ids)

        def carry_out_after_a_restart(shard_id):
            try:
                real_carry_out(shard_id)
            except Crash:
                real_carry_out(shard_id)

        monkeypatch.setattr(visits, "changing", die_before_recording)
        monkeypatch.setattr(shards, "carry_out", carry_out_after_a_restart)
        site.do(site.cluster(profile, 1), method="DELETE")
        site.do(f"/v1/nodes/{name}/sanitize")
        site.sweep()
        deeds = [deed["deed"] for deed in ironic.deeds(name) if not deed["deed"].startswith("power")]
        assert deeds == ["erase_devices", "deploy", "erase_devices", "erase_devices"]
        assert (site.states(name), ironic.node(name)["instance_uuid"], kinds(site.api)) == (["AVAILABLE"], None, [])


def test_what_needs_a_bmc_of_ours_is_refused_or_passes_the_machine_over(site, ironic):
    profile, (name,) = site.ironic_pool(1)
    native = site.profile()
    own = f"/v1/machines/{name}"
    chosen = {"machines": [name]}
    for method, path, body, words in (
        ("POST", f"{own}/onboard", {"erase_disks": True}, "needs no onboarding"),
        ("POST", f"{own}/swap", {"part": "disk", "erase_disks": True}, "Inspect it there"),
        ("POST", f"{own}/reveal-password", None, "no way into its BMC"),
        ("POST", "/v1/machines/rotate-passwords", chosen, "no way into its BMC"),
        ("POST", "/v1/machines/recover-passwords", chosen, "no way into its BMC"),
        ("POST", "/v1/machines/host-access", chosen | {"access": "closed"}, "no way into its BMC"),
        ("POST", "/v1/machines/power", chosen | {"action": "start"}, "has its power"),
        ("POST", "/v1/nodes/restage", {"profile": profile}, "cannot stage"),
        ("POST", "/v1/baselines", {"profile": profile, "version": "1", "capture_from": name}, "managed there"),
        ("PATCH", own, {"bmc_address": "127.0.0.1:1"}, "set there"),
        ("PATCH", own, {"profile": native}, "set there"),
        ("POST", "/v1/machines", site.registration(profile), "enroll the node there"),
        ("PATCH", f"/v1/profiles/{profile}", {"driver": "native"}, "while the profile has machines"),
        ("PATCH", f"/v1/profiles/{profile}", {"resource_class": "other"}, "while the profile has machines"),
        ("PATCH", f"/v1/profiles/{profile}", {"staging": True}, "does not go with the driver ironic"),
        ("PATCH", f"/v1/profiles/{profile}", {"warm_spares": 1}, "does not go with the driver ironic"),
        ("PATCH", f"/v1/profiles/{native}", {"driver": "ironic", "resource_class": profile}, "already"),
        ("PATCH", f"/v1/profiles/{native}", {"resource_class": "other"}, "only for the driver ironic"),
    ):
        reply = site.api.send(method, path, body)
        assert reply.status_code in (400, 409) and words in reply.text, (path, body, reply.text)

    for _ in range(3):
        sweep()
    collect_due_logs()
    site.do("/v1/nodes/restage")
    assert site.api.get(f"{own}/support-bundle")["erases"]
    assert site.api.get(f"{own}/console-log") == []
    assert site.api.get(own)["mac"] not in site.api.send("GET", "/v1/machines/dnsmasq.conf").text
    dcs = Dcs(site, site.control_plane.data_dir)
    exported = site.control_plane.data_dir / "machines.csv"
    exported.write_text(site.api.send("GET", "/v1/machines/export.csv").text)
    assert dcs.json(f"machine import {exported}")["unchanged"] == [name]
    assert (site.states(name), kinds(site.api)) == (["AVAILABLE"], [])

    deeds = ironic.deeds()
    assert "stays in Ironic" in site.do(f"{own}/decommission")["result"]["not_erased"][name]
    site.sweep()
    assert ([one["state"] for one in site.api.get("/v1/machines")], ironic.deeds()) == (["DECOMMISSIONED"], deeds)


def test_a_site_without_the_setting_or_the_extra_is_told_so(site, monkeypatch):
    wanted = {"name": "gpu", "image": "base", "driver": "ironic"}
    monkeypatch.setattr(core_site, "settings", replace(core_site.settings, ironic_cloud="unknown"))
    with pytest.raises(DcsError, match="Cloud unknown was not found"):
        examine_ironic()
    monkeypatch.setattr(core_site, "settings", replace(core_site.settings, ironic_cloud=""))
    assert "the setting ironic_cloud" in site.refusal("POST", "/v1/profiles", wanted)
    monkeypatch.setattr(api.importlib.util, "find_spec", lambda _: None)
    assert "dcsuite[ironic]" in site.refusal("POST", "/v1/profiles", wanted)


def test_nodes_join_move_and_leave_as_ironic_has_them(site, ironic):
    profile, (moving, leaving) = site.ironic_pool(2)
    other = site.profile(driver="ironic")
    twin, ambiguous = site.enroll(profile), site.enroll(profile)
    without_steps = site.enroll(profile, interfaces="fake")
    uncleaned = site.enroll(profile, automated_clean=False)
    site.registered(site.profile(), mac=site[twin].spec.mac(0))
    ironic.ask(
        "POST", "/v1/ports", {"node_uuid": ironic.node(ambiguous)["uuid"], "address": site[ambiguous].spec.mac(1)}
    )
    ironic.change(moving, resource_class=other)
    ironic.move(leaving, "manage", until="manageable")
    ironic.ask("DELETE", f"/v1/nodes/{leaving}")
    site.sweep()
    assert (site.shown(moving)["profile"], site.states(moving)) == (other, ["AVAILABLE"])
    assert "lacked the step erase_devices" in site.shown(without_steps)["reason"]
    assert site.shown(leaving)["reason"] == "Ironic no longer knows it"
    assert site.shown(uncleaned)["reason"] == "its cleaning is turned off in Ironic"
    assert "needs its mac" in site.shown(ambiguous)["reason"]
    assert not Machine.get_or_none(name=twin)
    assert ("The site", "ironic_shares_machines") in kinds(site.api)
    with pytest.raises(DcsError, match=f"{without_steps} had no step that erases"):
        examine_ironic()
    site.enroll(profile)
    with pytest.raises(DcsError, match=f"cleaning is turned off for {uncleaned}"):
        examine_ironic()

    site.api.patch(f"/v1/machines/{ambiguous}", {"mac": site[ambiguous].spec.mac(0)})
    site.sweep()
    assert site.states(ambiguous) == ["AVAILABLE"]


def test_a_failed_deployment_and_a_silent_system_are_cleaned_and_a_spare_steps_in(site, ironic):
    profile, (broken, silent, spare) = site.ironic_pool(3)
    old = Image.create(name="base", version="0", state="CANARY", plain_recipe={}, sha256="0", size_bytes=1)
    write_image(old)
    wanted = {"name": "c", "profile": profile, "node_count": 1, "image_version": "0"}
    assert "config drive" in site.refusal("POST", "/v1/clusters", wanted, 409)

    site[broken].faults.add("disk_image")
    site[silent].faults.add("boot")
    cluster, operation = site.create(profile, 2, failure_policy="best_effort")
    site.run_until(operation, "Write and boot the image")
    site.advance(operation)
    site.work_until(lambda: Work.get_or_none(phase="ironic_boot") and Work.get(phase="ironic_boot").ironic_progress)
    Work.update(ironic_progress={"began_at": 0}).where(Work.phase == "ironic_boot").execute()
    dropped = site.finish(operation)["result"]["dropped"]
    assert "could not deploy" in dropped[broken] and "SSH does not answer" in dropped[silent]
    assert (list(site.members(f"/v1/clusters/{cluster}")), site.states(broken, silent)) == ([spare], ["AVAILABLE"] * 2)


def test_a_locked_node_is_waited_for_and_a_failed_cleaning_returns_once_it_is_mended(site, ironic):
    profile, (name,) = site.ironic_pool(1)
    cluster = site.cluster(profile, 1)
    ironic.change(name, extra={"disk": "dead"})

    def lock_for(conductor):
        with ironic.records() as records:
            records.execute("UPDATE nodes SET reservation = ? WHERE name = ?", (conductor, name))

    lock_for("another conductor")
    deleting = site.start(cluster, method="DELETE")
    site.work_until(lambda: NodeProgress.filter(task="Wait, since Ironic is busy").exists())
    assert (site.states(name), site[name].is_on) == (["SANITIZING"], True)
    lock_for(None)
    assert site.finish(deleting)["result"]["quarantined"] == {name: "Ironic reports it as failed"}
    assert "the disk does not answer" in json.dumps(site.api.get(f"/v1/machines/{name}/history"))
    assert (site.shown(name)["may_return"], site.released(cluster)[name]["release_erasure_state"]) == (True, "not_yet")

    ironic.change(name, extra={})
    ironic.mark_for_maintenance(name, False)
    ironic.move(name, "manage", until="manageable")
    ironic.move(name, "provide", until="available")
    site.sweep()
    assert (site.states(name), site.released(cluster)[name]["release_erasure_state"]) == (["AVAILABLE"], "erased")


def test_a_node_whose_conductor_is_down_is_waited_for_and_its_delete_ends(site, ironic):
    profile, (name,) = site.ironic_pool(1)
    cluster, creating = site.create(profile, 1)
    site.finish(creating)
    log = site.api.send("GET", f"/v1/operations/{creating}/log").text
    assert log.count(f"{name}: Wait for Ironic to deploy the image") == 1

    def give_it_to(group):
        with ironic.records() as records:
            records.execute("UPDATE nodes SET conductor_group = ? WHERE name = ?", (group, name))

    give_it_to("a group without a conductor")
    site.outlast_an_outage(site.start(f"/v1/clusters/{cluster}", method="DELETE"))
    assert (site.states(name), site[name].is_on) == (["SANITIZING"], True)
    give_it_to("")
    site.settle()
    assert (site.states(name), kinds(site.api)) == (["AVAILABLE"], [])


def test_a_clusters_power_and_a_maintenance_window_go_through_ironic(site, ironic):
    profile, names = site.ironic_pool(3)
    cluster = site.cluster(profile, 2)
    head, worker = sorted(site.members(cluster), key=site.members(cluster).get)
    (idle,) = set(names) - {head, worker}
    ironic.change(worker, extra={"shutdown": "ignored"})
    for action, is_on in (("stop", False), ("start", True)):
        site.do(f"{cluster}/power", {"action": action})
        assert site[head].is_on == site[worker].is_on == is_on
    boots = site[worker].files["boots"]
    site.do("/v1/machines/power", {"machines": [worker], "action": "reboot"})
    assert site[worker].files["boots"] == f"{boots}+"
    assert "On" in json.dumps(site.api.get(f"{cluster}/power"))

    window = windows.plan(site, [worker, idle])
    windows.tend(site)
    windows.watch(site)
    site.sweep()
    assert site.states(worker, idle) == ["IN_CLUSTER", "MAINTENANCE"]
    windows.let_time_pass(3)
    site.api.send("POST", f"{window}/end")
    windows.tend(site)
    site.sweep()
    assert site.states(worker, idle) == ["IN_CLUSTER", "AVAILABLE"]
    assert [deed["deed"] for deed in ironic.deeds(idle)] == ["erase_devices"] * 2


def test_a_burn_in_and_a_retest_go_through_ironic(site, ironic):
    profile, (name, _) = site.ironic_pool(2)
    site.image("base", "2", "BUILT")
    burn_in = site.do("/v1/images/base/2/burnin", {"profile": profile})
    assert "Prepare the service image" not in [step["name"] for step in burn_in["steps"]]
    site.do(f"/v1/nodes/{name}/sanitize", {"retest": True})
    assert site.states(name) == ["AVAILABLE"]

    Node.update(suspicion="a sign", hardware="suspect", state="QUARANTINE", reason="a sign", retest_at=now()).where(
        Node.machine == Machine.get(name=name)
    ).execute()
    with ironic.refusing_logins():
        start_due_retests()
        site.settle()
    assert (site.shown(name)["hardware"], bool(site.shown(name)["retest_at"])) == ("suspect", True)


def test_after_a_restore_a_cluster_that_the_records_lack_is_left_alone(site, ironic):
    profile, (member, theirs) = site.ironic_pool(2)
    with closing(sqlite3.connect(":memory:")) as backup:
        with closing(sqlite3.connect(site.control_plane.data_dir / "dcsuite.db")) as live:
            live.backup(backup)
        site.cluster(profile, 1)
        ironic.deploy_for_another(theirs)
        with closing(sqlite3.connect(site.control_plane.data_dir / "dcsuite.db", timeout=60)) as live:
            backup.backup(live)
    deeds = ironic.deeds()
    paused = Pause.create(reason="restored", follows_a_restore=True)
    comparing = site.start("/v1/pause/compare")
    while site.step(comparing):
        pass
    assert site.api.get("/v1/pause")["differences"].keys() == {member}
    paused.delete_instance()
    sweep_ironic()
    assert "no cluster has it" in site.shown(member)["reason"]
    assert ironic.deeds() == deeds

    ironic.change(member, extra={"step": "erase_devices_metadata"})
    assert "may be readable" in site.do(f"/v1/nodes/{member}/sanitize", status="FAILED")["reason"]
    site.sweep()
    assert (site.states(member), bool(ironic.node(member)["instance_uuid"])) == (["QUARANTINE"], True)
    ironic.change(member, extra={})
    site.do(f"/v1/nodes/{member}/sanitize")
    assert site.states(member) == ["AVAILABLE"]


def test_switch_isolation_needs_typed_cables(tmp_path, certificates, ironic, monkeypatch):
    settings = NETWORKS | {"switch_ca_path": str(certificates.ca_path)}
    with (
        NvueFront(certificates.context, []) as leaf,
        ironic_site.opened(tmp_path, certificates, ironic, **settings) as site,
    ):
        replace_playbooks(site, monkeypatch)
        site.api.post("/v1/switches", leaf.settings | {"name": "leaf", "uplinks": ["swp49"]})
        profile, (name,) = site.ironic_pool(1)
        assert "cannot be isolated" in site.finish(site.create(profile, 1)[1], "FAILED")["reason"]
        assert site.states(name) == ["AVAILABLE"]

        site.leaf = leaf
        spec = site[name].spec
        for nic in (0, 1):
            leaf.add_port(f"swp{nic + 1}")
            site[name].plug(nic, "leaf", f"swp{nic + 1}")
        cables = [f"{spec.mac(nic)}=leaf:swp{nic + 1}" for nic in (0, 1)]
        site.api.patch(f"/v1/machines/{name}", {"cluster_mac": spec.mac(1), "cables": cables})
        cluster = site.cluster(profile, 1)
        assert len(vlans_of(site, name)) == 1
        site.do(cluster, method="DELETE")
        assert (vlans_of(site, name), site.states(name)) == (set(), ["AVAILABLE"])


@pytest.mark.skipif(not object_store.PROGRAM, reason="SeaweedFS is not installed")
def test_ironic_gets_an_image_that_lies_in_object_storage(tmp_path, certificates, ironic):
    with (
        object_store.object_store(tmp_path / "s3", free_port()) as settings,
        ironic_site.opened(tmp_path, certificates, ironic, **settings) as site,
        served(cloud_style_disk(tmp_path)) as source,
    ):
        site.do("/v1/images", {"name": "base", "version": "2", "source": source})
        image = Image.get(version="2")
        image.change(state="CANARY")
        ironic_site.let_take_a_config_drive(image)
        profile, (name,) = site.ironic_pool(1)
        site.cluster(profile, 1, image_version="2")
        (deployment,) = (deed for deed in ironic.deeds(name) if deed["deed"] == "deploy")
        assert deployment["fetched_sha256"] == deployment["instance_info"]["image_os_hash_value"] == image.sha256


def test_the_console_the_command_and_the_module_set_the_driver(site, ironic, play):
    described = {"name": "by-module", "image": "base", "driver": "ironic", "resource_class": "a class"}
    play(**story("profile", {"dcsuite.metal.profile": described}))
    dcs = Dcs(site, site.control_plane.data_dir)
    made = dcs.json("profile create by-command --image base --driver ironic --no-require-full-erase")
    assert (made["resource_class"], made["staging"], made["require_full_erase"]) == ("by-command", False, False)

    profile, (idle,) = site.ironic_pool(1)
    cluster = site.cluster(profile, 1)
    site.do(cluster, method="DELETE")
    assert "left to Ironic" in dcs(f"machine power stop --profile {profile} --yes --no-wait").output
    dcs(f"machine power stop {idle} --yes --no-wait")
    site.settle()

    with chromium() as browser, visit(browser, site.api.url) as page:
        page.goto("profiles")
        fill_in(page, "Add profile", {"name": "gpu", "image": "base", "gpu_count": 4, "driver": "ironic"})
        expect(page.get_by_text("Ironic's class gpu")).to_be_visible()
        name = site.enroll("gpu")
        site.sweep()
        page.goto(f"machines/{name}")
        expect(page.get_by_text(ironic.node(name)["uuid"])).to_be_visible()
        fill_in(page, "Edit", {"rack": "R7"}, "Save")
        expect(page.get_by_text("rack R7")).to_be_visible()
        picture(page, "ironic-machine")

        page.goto(f"{cluster.removeprefix('/v1/')}/report")
        expect(page.get_by_text("This was Ironic's cleaning")).to_have_count(2)
        picture(page, "ironic-report")
    assert "ironic" in dcs(f"cluster report {cluster.rpartition('/')[2]}").output


def test_a_sweep_of_thousands_costs_a_request_for_each_thousand(tmp_path, certificates, monkeypatch):
    """The nodes are written straight into Ironic's database, as copies of a real one."""
    own = ironic_site.SimulatingIronic(tmp_path / "ironic")
    own.settings.append({"api": {"max_limit": 1000}})
    with own, ironic_site.opened(tmp_path, certificates, own) as site:
        profile = site.profile(driver="ironic")
        own.deploy_for_another(site.enroll(profile))
        with own.records() as records:
            columns = [row[1] for row in records.execute("PRAGMA table_info(nodes)")]
            alike = ", ".join(f'"{column}"' for column in columns if column not in ("id", "uuid", "name"))
            copy = f"INSERT INTO nodes (uuid, name, {alike}) SELECT ?, ?, {alike} FROM nodes WHERE id = 1"
            records.executemany(copy, [(str(uuid.uuid4()), f"copy-{number}") for number in range(2999)])
        paths = []
        real_call = api.call
        monkeypatch.setattr(api, "call", lambda *words, **query: paths.append(words[1]) or real_call(*words, **query))
        for _ in range(2):
            began = time.monotonic()
            sweep_ironic()
            print(f"a sweep of 3,000 nodes took {time.monotonic() - began:.1f} s")
        assert Node.filter(reason="Ironic has assigned it elsewhere").count() == 3000
        assert set(paths) == {"/nodes", "/ports"} and paths.count("/nodes") == 8
