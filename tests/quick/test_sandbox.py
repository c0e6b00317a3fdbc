"""What a playbook that logs in to a tenant's nodes can see of the controller, tried from inside a run."""

import json
import os
from dataclasses import replace

import pytest

from ansible_collections.dcsuite.metal.plugins.plugin_utils.reports import Failed
from dcsuite.clusters.models import Cluster
from dcsuite.clusters.software.inventory import cluster_run
from dcsuite.core import site as open_site
from dcsuite.core.errors import DcsError
from dcsuite.operations import runner, sandbox, scratch
from support.simulated import simulated_site
from support.stand_in import replace_playbooks


class Listener:
    def __init__(self):
        self.failures = []

    def hear(self, heard):
        self.failures += [report.text for report in heard if isinstance(report, Failed)]

    def reason_to_stop(self):
        return None

    def hosts_to_call_off(self):
        return ()


@pytest.fixture(scope="module")
def site(tmp_path_factory, certificates):
    with simulated_site(tmp_path_factory.mktemp("site"), certificates) as opened:
        with pytest.MonkeyPatch.context() as patch:
            replace_playbooks(opened, patch)
            opened.cluster(opened.pool(1)[0], 1)
        yield opened


def reachable(site, monkeypatch, **settings):
    """Run a cluster's playbook that has been subverted, and return what it could read or write."""
    control_plane = site.control_plane
    playbook = control_plane.config.with_name("subverted.json")
    playbook.touch()
    chosen = replace(open_site.settings, **{"sandbox_paths": [str(playbook)]} | settings)
    monkeypatch.setattr(open_site, "settings", chosen)
    monkeypatch.setattr(open_site, "config_file", control_plane.config)
    with scratch.private_directory() as other_run:
        (other_run / "key").write_text("secret")
        attempts = {
            "own keys": "cat {{ dcs_state_dir }}/clusters/{{ cluster_id }}/admin",
            "site key": f"cat {open_site.key_file()}",
            "database": f"head -c 6 {chosen.sqlite_file}",
            "settings": f"cat {control_plane.config}",
            "other run": f"cat {other_run}/key",
            "worker": f"cat /proc/{os.getpid()}/root{open_site.key_file()}",
            "a link for the worker": "ln -s /nowhere $DCS_RUN_DIR/link && echo yes",
            "code": f"test -w {runner.__file__} && echo yes",
        }
        script = "; ".join(
            f'[ -z "$(exec 2>/dev/null; {command})" ] || printf "{name},"' for name, command in attempts.items()
        )
        task = {"name": "Look", "raw": f"{script}; false", "connection": "local"}
        playbook.write_text(json.dumps([{"hosts": "nodes", "gather_facts": False, "tasks": [task]}]))
        cluster = Cluster.get()
        listener = Listener()
        run = replace(cluster_run("check", cluster, cluster.members()), playbook=str(playbook))
        stop = runner.launch(run, listener)
    assert listener.failures, stop
    (said,) = listener.failures
    return {name for name in attempts if f"{name}," in said}


def test_a_run_reads_its_own_keys_and_no_other_secret(site, monkeypatch):
    assert reachable(site, monkeypatch) == {"own keys"}


def test_secrets_stay_hidden_below_a_directory_that_the_operator_has_opened(site, monkeypatch):
    opened = [str(site.control_plane.config.parent), "/dev/shm"]
    assert reachable(site, monkeypatch, sandbox_paths=opened) == {"own keys"}


def test_without_the_sandbox_it_reads_them_all(site, monkeypatch):
    assert len(reachable(site, monkeypatch, sandbox=False)) == 8


def test_a_host_that_cannot_confine_says_what_to_do(site, monkeypatch, tmp_path):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    with pytest.raises(DcsError, match=r"\(bwrap: No permissions to create new namespace\). Install bubblewrap"):
        sandbox.require_it_works()
