"""A real `dcs serve` on PostgreSQL, whose worker is killed during a flash."""

import os
import signal

import pytest

from dcsuite_lab.control_plane import ControlPlane
from dcsuite_lab.postgres import postgres
from support.baselines import add, offer, skip_the_canary, updates
from support.processes import part_pid
from support.simulated import simulated_site
from support.site import wait_until

pytestmark = pytest.mark.long


def test_a_worker_that_is_killed_during_a_flash_is_followed_by_one_that_finishes_it(tmp_path, certificates):
    with (
        postgres(tmp_path / "postgres.log") as url,
        simulated_site(
            tmp_path, certificates, ControlPlane, database_url=url, boot_timeout_seconds=120, worker_lease_seconds=5
        ) as site,
    ):
        profile, (name,) = site.pool(1)
        path = add(site, profile, "1", offer("BIOS", "2.0"))
        skip_the_canary(path)
        lab = updates(site, name)
        lab.is_held = True
        site.start(f"{path}/promote")
        wait_until(lambda: lab.flashes)

        os.kill(part_pid(site.control_plane, "worker"), signal.SIGKILL)
        site.control_plane.stop()
        site.control_plane.start()
        lab.is_held = False
        wait_until(lambda: site.api.get("/v1/baselines/compliance?status=compliant"))
        assert (lab.flashes, lab.version("BIOS")) == ([("BIOS", "2.0")], "2.0")
        assert not site.api.get("/v1/problems")
