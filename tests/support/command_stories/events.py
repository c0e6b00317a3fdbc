"""Events and webhooks."""

import json
import threading

from dcsuite.core.database import db
from dcsuite.events.kinds import Kind
from dcsuite.events.recording import record
from dcsuite.webhooks.models import Delivery, Status
from support.receivers import deliver, receiving
from support.site import wait_until


def _deliver_the_next(webhook_id):
    wait_until(Delivery.select().where(Delivery.status == Status.PENDING).exists)
    deliver(webhook_id)
    db.close()


def _test(dcs, webhook_id, code):
    (worker := threading.Thread(target=_deliver_the_next, args=(webhook_id,))).start()
    result = dcs("webhook test on-call", code)
    worker.join()
    return result


def story(dcs, site, directory):
    assert "machine.quarantined" in dcs("event kinds").stdout
    with receiving() as receiver:
        assert "give one of" in dcs("webhook add on-call", 2).stderr
        made = dcs.json("webhook add on-call --installation --kind 'machine.*'", DCS_WEBHOOK_URL=receiver.url)
        _, (name,) = site.pool(1)
        site.api.post(f"/v1/nodes/{name}/quarantine", {"reason": "a fan rattles"})
        assert f"{name} is in quarantine: a fan rattles" in dcs(f"event list --machine {name}").stdout
        deliver(made["id"])

        receiver.status = 503
        assert "the receiver answered 503" in _test(dcs, made["id"], 1).stderr
        assert "the receiver answered 503" in dcs("webhook list").stdout
        receiver.status = 200
        secret = dcs.json("webhook rotate-secret on-call")["secret"]
        dcs("webhook update on-call --all-kinds --url-stdin", stdin=f"{receiver.url}/new\n")
        _test(dcs, made["id"], 0)
        last = receiver.received[-1]
        assert (last.path, last.verified_with(secret)["type"]) == ("/hook/new", "webhook.test")
        assert dcs.json("webhook show on-call")["kinds"] == []

    first = dcs.json("webhook deliveries on-call --status delivered")[-1]
    assert dcs.json(f"webhook resend on-call {first['id']}")["status"] == "PENDING"
    assert dcs.json("webhook resend on-call") == {"delivery_count": 1}
    dcs("webhook remove on-call --yes")
    assert dcs.json("webhook list") == []

    with dcs.process("event list --follow --json --severity error") as follower:
        assert json.loads(follower.stdout.readline())["kind"] == "machine.quarantined"
        record(Kind.MACHINE_RECOVERED, "left out")
        record(Kind.MACHINE_FAULTY, "followed")
        assert json.loads(follower.stdout.readline())["summary"] == "followed"
    assert [event["summary"] for event in dcs.json("event list --after 1")] == ["left out", "followed"]
