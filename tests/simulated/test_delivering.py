"""A real worker delivers, on both databases: beside a receiver that hangs, through a kill, and during a pause."""

import os
import signal
from contextlib import ExitStack

import pytest

from dcsuite.events.kinds import Kind
from dcsuite.events.recording import record
from dcsuite_lab.control_plane import ControlPlane
from dcsuite_lab.postgres import postgres
from support.processes import part_pid
from support.receivers import receiving
from support.simulated import simulated_site
from support.site import wait_until

pytestmark = pytest.mark.long


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_a_hanging_receiver_holds_up_no_other_and_a_killed_worker_loses_nothing(tmp_path, certificates, database):
    with ExitStack() as stack:
        settings = {"webhook_networks": ["127.0.0.1"]}
        if database == "postgresql":
            url = stack.enter_context(postgres(tmp_path / "postgres.log"))
            settings |= {"database_url": url, "worker_lease_seconds": 5}
        slow, quick = stack.enter_context(receiving()), stack.enter_context(receiving())
        site = stack.enter_context(simulated_site(tmp_path, certificates, ControlPlane, **settings))
        own = {"tenant_id": site.tenant["id"]}
        hanging = site.api.post("/v1/webhooks", {"name": "slow", "url": f"{slow.url}/hush"} | own)
        site.api.post("/v1/webhooks", {"name": "quick", "url": quick.url} | own)
        slow.may_answer.clear()

        site.create(site.profile(), 1)  # which fails, since there is no node
        wait_until(lambda: slow.received and quick.received)
        site.api.post("/v1/pause", {"reason": "an upgrade"})
        record(Kind.NODE_FAULTY, "second", **own)
        wait_until(lambda: len(quick.received) == 2)
        deliveries = f"/v1/webhooks/{hanging['id']}/deliveries"
        assert [delivery["status"] for delivery in site.api.get(deliveries)] == ["PENDING"] * 2

        os.kill(part_pid(site.control_plane, "worker"), signal.SIGKILL)
        site.control_plane.stop()
        slow.may_answer.set()
        site.control_plane.start()
        wait_until(lambda: len(site.api.get(f"{deliveries}?status=DELIVERED")) == 2)

        first, *later = slow.received
        assert first.verified_with(hanging["secret"])["type"] == "operation.failed"
        repeats = [one for one in later if one.headers["webhook-id"] == first.headers["webhook-id"]]
        assert repeats[-1].verified_with(hanging["secret"]) == first.message
        assert "second" in [one.message["data"]["summary"] for one in later]
        assert [event["kind"] for event in site.api.get("/v1/events")] == ["node.faulty", "operation.failed"]
        assert "hush" not in site.control_plane.log.read_text()
