"""Real `dcs serve` and `dcs worker` processes that race, die, freeze and are upgraded."""

import os
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psycopg
import pytest
import requests

import dcsuite
from dcsuite.core.database import db
from dcsuite.fleet.models import Allocation
from dcsuite.operations.models import Worker
from dcsuite_lab import processes
from dcsuite_lab.client import Client
from dcsuite_lab.control_plane import ControlPlane
from dcsuite_lab.ports import free_ports
from dcsuite_lab.postgres import postgres
from support.processes import parent_pid, part_pid, playbook_pids
from support.rules import check_rules
from support.simulated import simulated_site
from support.site import wait_until

pytestmark = pytest.mark.long


@contextmanager
def running(directory, certificates, database, **settings):
    with ExitStack() as stack:
        if database == "postgresql":
            settings["database_url"] = stack.enter_context(postgres(directory / "postgres.log"))
        site = stack.enter_context(simulated_site(directory, certificates, ControlPlane, **settings))
        site.stack = stack
        yield site


def another(site, *command):
    """One more process of the site. Return it, and a client of its API."""
    api, media = (f"127.0.0.1:{port}" for port in free_ports(2))
    first, config = site.control_plane, site.control_plane.config.with_name(f"{api}.toml")
    lines = [line for line in first.config.read_text().splitlines() if not line.startswith(("listen", "media_listen"))]
    config.write_text("\n".join([*lines, f'listen = "{api}"', f'media_listen = "{media}"']))
    process = processes.start([sys.executable, "-m", "dcsuite", *command, "--config", config], first.log)
    site.stack.callback(processes.stop, process)
    return process, Client(f"http://{api}", site.api.token)


def answers(client):
    try:
        return client.send("GET", "/readyz").ok
    except requests.ConnectionError:
        return False


def hold(site, name, module):
    """Return once the node is inside that module, where it stays until it is let go."""
    node = site.nodes[name]
    node.calls.clear()
    node.held = {module}
    wait_until(lambda: module in node.calls, timeout=300)


def test_kill_9_in_every_playbook_and_an_upgrade_repeat_no_finished_step(tmp_path, certificates, monkeypatch):
    def kill_and_restart(operation_id):
        before, old = site.api.get(f"/v1/operations/{operation_id}")["steps"], set(playbook_pids())
        assert old
        for pid in (part_pid(site.control_plane, "worker"), site.control_plane.process.pid):
            os.kill(pid, signal.SIGKILL)
        wait_until(lambda: not answers(site.api))
        site.nodes[name].calls.clear()
        site.control_plane.start()
        wait_until(lambda: set(playbook_pids()) - old)
        assert not old & set(playbook_pids())
        assert site.api.get(f"/v1/operations/{operation_id}")["steps"][: len(before) - 1] == before[:-1]

    newer = shutil.copytree(Path(dcsuite.__file__).parent, tmp_path / "newer/dcsuite") / "clusters/forming/steps.py"
    dropped = '    StepKind("check_the_bmcs", "Check the BMCs", _check_bmcs, Lane.READING),\n'
    added = 'JOIN.append(StepKind("next_release", "A step of the next release", lambda _: None))\n'
    assert dropped in newer.read_text()
    newer.write_text(newer.read_text().replace(dropped, "") + added)
    with running(tmp_path, certificates, "sqlite") as site:
        profile, (name,) = site.pool(1)
        site.nodes[name].held = {"disk_image"}
        cluster, operation_id = site.create(profile, 1, init_script="true")
        for module in ("disk_image", "shared_volume", "init_script", "node_check"):
            hold(site, name, module)
            kill_and_restart(operation_id)
            monkeypatch.setenv("PYTHONPATH", str(tmp_path / "newer"))
        site.nodes[name].held = {"disk_erase"}
        names = [step["name"] for step in site.finish(operation_id)["steps"]]
        assert (names[2], names[-3], len(set(names))) == ("Check the BMCs", "A step of the next release", len(names))
        assert site.bmcs[name].service.boots == 3  # the service image twice, and the disk once

        operation_id = site.start(f"/v1/clusters/{cluster}", method="DELETE")
        hold(site, name, "disk_erase")
        kill_and_restart(operation_id)
        site.nodes[name].held = set()
        site.finish(operation_id)
        assert site.states(name) == ["AVAILABLE"]
        check_rules(site)


def test_long_erases_never_starve_a_create(tmp_path, certificates):
    with running(tmp_path, certificates, "sqlite", parallel_operations=1) as site:
        profile, (first, second, free) = site.pool(3)
        site.nodes[first].held = site.nodes[second].held = {"disk_erase"}
        site[second].faults.add("disk_image")
        site.start(f"/v1/nodes/{first}/sanitize")
        failing, _ = site.create(profile, 1)
        wait_until(lambda: site.states(first, second) == ["SANITIZING"] * 2)
        site.start(f"/v1/clusters/{failing}", method="DELETE")
        assert site.members(site.cluster(profile, 1)).keys() == {free}
        assert site.states(first, second) == ["SANITIZING"] * 2


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_fifty_creates_at_once_for_ten_nodes(tmp_path, certificates, database):
    with running(tmp_path, certificates, database, parallel_operations=3) as site:
        profile, names = site.pool(10)
        for node in site.nodes.values():
            node.held = {"raw"}
        clients = [site.api, another(site, "serve", *(["--only", "api"] * (database == "sqlite")))[1]]
        wait_until(lambda: answers(clients[1]))
        body = {"name": "c", "profile": profile, "node_count": 1}
        with ThreadPoolExecutor(50) as pool:
            replies = list(pool.map(lambda n: clients[n % 2].send("POST", "/v1/clusters", body), range(50)))
            once = {"headers": {"Idempotency-Key": "same"}}
            repeats = list(pool.map(lambda n: clients[n % 2].send("POST", "/v1/clusters", body, **once), range(10)))
        assert Counter(reply.status_code for reply in replies + repeats) == {202: 60}
        assert len({reply.json()["operation_id"] for reply in repeats}) == 1

        def decided():
            clusters = site.api.get("/v1/clusters")
            return all(one["head"] or one["state"] == "FAILED" for one in clusters) and clusters

        clusters = wait_until(decided, timeout=300)
        winners = [one for one in clusters if one["head"]]
        assert sorted(one["head"]["name"] for one in winners) == names
        assert len({one["subnet"] for one in winners}) == len({one["vlan_id"] for one in winners}) == 10
        assert sum("insufficient capacity" in str(one["reason"]) for one in clusters) == 41
        assert Allocation.select().count() == 10


def test_on_postgresql_a_frozen_worker_and_then_a_dead_one_are_taken_over(tmp_path, certificates):
    def worker_pid():
        pids = playbook_pids()
        (pid,) = set(map(parent_pid, pids)) - set(pids)
        return pid

    def current_task():
        return site.api.get(f"/v1/operations/{operation_id}")["steps"][-1]["nodes"][0]["task"]

    def touches():
        return len(site.nodes[name].calls), len(
            [one for one in site.bmcs[name].service.requests if one.method != "GET"]
        )

    with running(tmp_path, certificates, "postgresql") as site:
        site.control_plane.stop()
        _, site.api = another(site, "serve", "--only", "api")
        media = [sys.executable, "-m", "dcsuite", "serve", "--only", "media", "--config", site.control_plane.config]
        site.stack.callback(processes.stop, processes.start(media, site.control_plane.log))
        Worker.delete().execute()
        for _ in range(2):
            another(site, "worker")
        wait_until(lambda: answers(site.api) and Worker.select().count() == 2)
        profile, (name,) = site.pool(1)
        site.nodes[name].held = {"disk_image"}
        cluster, operation_id = site.create(profile, 1)
        hold(site, name, "disk_image")

        frozen, old = worker_pid(), set(playbook_pids())
        os.kill(frozen, signal.SIGSTOP)
        try:
            wait_until(lambda: set(playbook_pids()) - old)
            assert not old & set(playbook_pids())
            site.nodes[name].held = {"node_check"}
            hold(site, name, "node_check")
            wait_until(lambda: current_task() == "Check the node")
            before = touches(), site.api.get(f"/v1/operations/{operation_id}")
        finally:
            os.kill(frozen, signal.SIGCONT)
        wait_until(lambda: Worker.select().count() == 2)  # it has started afresh
        assert (touches(), site.api.get(f"/v1/operations/{operation_id}")) == before

        old, died = set(playbook_pids()), time.monotonic()
        os.kill(worker_pid(), signal.SIGKILL)
        wait_until(lambda: set(playbook_pids()) - old)
        print(f"taken over after {time.monotonic() - died:.0f} s")
        site.nodes[name].held = set()
        site.finish(operation_id)
        site.do(f"/v1/clusters/{cluster}", method="DELETE")
        check_rules(site)

        config = tmp_path / "apart.toml"
        config.write_text(site.control_plane.config.read_text().replace("control-plane", "elsewhere"))
        apart = subprocess.run(
            [sys.executable, "-m", "dcsuite", "worker", "--config", config], capture_output=True, text=True
        )
        assert "is not this site's data_dir" in apart.stderr


def test_an_operation_outlives_a_database_that_is_away_for_longer_than_the_lease(tmp_path, certificates):
    with running(tmp_path, certificates, "postgresql", worker_lease_seconds=8) as site:
        _, (name,) = site.pool(1)
        site.nodes[name].held = {"disk_erase"}
        operation_id = site.start(f"/v1/nodes/{name}/sanitize")
        hold(site, name, "disk_erase")
        db.close()
        with psycopg.connect(site.control_plane.settings["database_url"], dbname="template1", autocommit=True) as admin:
            admin.execute("ALTER DATABASE postgres ALLOW_CONNECTIONS false")
            admin.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = 'postgres'")
            assert site.api.send("GET", "/readyz").status_code == 503
            wait_until(lambda: "lease has lapsed" in site.control_plane.log.read_text())
            wait_until(lambda: "does not answer, and the worker tries again" in site.control_plane.log.read_text())
            wait_until(lambda: not playbook_pids())
            admin.execute("ALTER DATABASE postgres ALLOW_CONNECTIONS true")
        site.nodes[name].held = set()
        site.finish(operation_id)
        assert site.states(name) == ["AVAILABLE"]
