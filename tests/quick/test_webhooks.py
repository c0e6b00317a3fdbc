"""Webhooks and their deliveries, to receivers on loopback. The tests take the worker's place."""

import json
from dataclasses import replace
from datetime import timedelta

import pytest
from standardwebhooks import WebhookVerificationError

from dcsuite.care import pruning
from dcsuite.core import secrets
from dcsuite.core import site as open_site
from dcsuite.core.database import now
from dcsuite.events.kinds import Kind
from dcsuite.events.models import Event, last_number
from dcsuite.events.recording import News, record, record_all
from dcsuite.operations.models import Pause
from dcsuite.webhooks import delivering, gathering, managing
from dcsuite.webhooks.courier import NOT_PUBLIC
from dcsuite.webhooks.models import Delivery, Webhook
from support.receivers import ANSWER, deliver, receiving
from support.simulated import simulated_site
from support.site import wait_until
from support.world import person


@pytest.fixture(scope="module")
def site(tmp_path_factory, certificates):
    with simulated_site(tmp_path_factory.mktemp("site"), certificates, webhook_networks=["127.0.0.1"]) as opened:
        opened.sibling = opened.api.post("/v1/orgs/org/tenants", {"name": "sibling"})
        opened.user = person(opened, "user", "tenant_user", tenant_id=opened.tenant["id"])
        opened.operator = person(opened, "operator", "fleet_operator")
        yield opened


@pytest.fixture
def receiver(site):
    with receiving() as server:
        yield server
    for webhook in Webhook.select():
        managing.remove(webhook)


def add(client, url, name="hook", **more):
    made = client.post("/v1/webhooks", {"name": name, "url": url} | more)
    return made | {"path": f"/v1/webhooks/{made['id']}"}


def a_minute_passes():
    Delivery.update(created_at=now() - timedelta(seconds=61)).execute()


def summaries_for(webhook):
    gathering.gather()
    deliveries = Delivery.select().where(Delivery.webhook == webhook["id"]).order_by(Delivery.created_at)
    return [json.loads(delivery.body)["data"]["summary"] for delivery in deliveries]


def test_an_event_arrives_as_the_api_shows_it_and_the_library_verifies_it(site, receiver):
    record(Kind.NODE_FAULTY, "too early", tenant_id=site.tenant["id"])
    webhook = add(site.user, receiver.url, tenant_id=site.tenant["id"])
    record(Kind.NODE_FAULTY, "größer", tenant_id=site.tenant["id"], details={"hostname": "gpu-1"})
    deliver(webhook["id"])

    (request,) = receiver.received
    event = site.user.get("/v1/events")[0]
    message = {"type": "node.faulty", "timestamp": event["created_at"], "data": event}
    assert request.verified_with(webhook["secret"]) == message
    (delivery,) = site.user.get(f"{webhook['path']}/deliveries")
    assert (delivery["id"], delivery["status"]) == (request.headers["webhook-id"], "DELIVERED")


def test_a_webhook_gets_its_kinds_of_its_scope_and_only_what_its_maker_may_see(site, receiver):
    owner = person(site, "owner", "organization_admin", organization_id="org")
    webhooks = {
        "admin": add(site.api, receiver.url, "admin"),
        "operator": add(site.operator, receiver.url, "operator"),
        "owner": add(owner, receiver.url, organization_id="org"),
        "user": add(site.user, receiver.url, tenant_id=site.tenant["id"]),
        "filtered": add(site.api, receiver.url, "filtered", kinds=["machine.*", "month.closed"]),
    }
    record(Kind.MACHINE_FAULTY, "hardware")
    record(Kind.NODE_FAULTY, "team", tenant_id=site.tenant["id"])
    record(Kind.NODE_FAULTY, "sibling", tenant_id=site.sibling["id"])
    record(Kind.MONTH_CLOSED, "org", organization_id=site.tenant["organization_id"])
    assert {name: summaries_for(webhook) for name, webhook in webhooks.items()} == {
        "admin": ["hardware", "team", "sibling", "org"],
        "operator": ["hardware"],
        "owner": ["team", "sibling", "org"],
        "user": ["team"],
        "filtered": ["hardware", "org"],
    }
    assert [one["name"] for one in site.operator.get("/v1/webhooks")] == ["admin", "filtered", "operator"]
    assert [one["id"] for one in site.user.get("/v1/webhooks")] == [webhooks["user"]["id"]]
    for client, scope in [(site.operator, {"tenant_id": site.tenant["id"]}), (site.user, {"organization_id": "org"})]:
        assert client.send("POST", "/v1/webhooks", {"name": "x", "url": receiver.url} | scope).status_code == 403
    assert site.user.send("POST", "/v1/webhooks", {"name": "x", "url": receiver.url}).status_code == 403


def test_only_who_may_see_all_of_a_webhooks_events_changes_its_url_or_kinds(site, receiver):
    admins = add(site.api, receiver.url, kinds=["machine.*"])
    for changes in ({"url": receiver.url}, {"kinds": []}):
        refused = site.operator.send("PATCH", admins["path"], changes)
        assert (refused.status_code, "cluster:read" in refused.text) == (403, True), changes
    assert not site.operator.patch(admins["path"], {"kinds": ["machine.*"], "is_enabled": False})["is_enabled"]

    made_for_the_tenant = add(site.api, receiver.url, tenant_id=site.tenant["id"])
    changes = {"url": receiver.url, "kinds": ["node.*"]}
    assert site.user.patch(made_for_the_tenant["path"], changes)["kinds"] == ["node.*"]


def test_a_failure_shows_without_the_answer_and_each_retry_is_signed_anew(site, receiver, monkeypatch):
    webhook = add(site.user, receiver.url, tenant_id=site.tenant["id"])
    record(Kind.NODE_FAULTY, "x", tenant_id=site.tenant["id"])
    receiver.status = 500
    pauses = []
    for _ in range(2):
        deliver(webhook["id"])
        delivery = Delivery.get()
        pauses.append(round((delivery.next_attempt_at - delivery.last_attempt_at).total_seconds()))
    assert (pauses, delivering.due_webhooks()) == ([5, 30], [])
    shown = [site.user.get(path) for path in (webhook["path"], f"{webhook['path']}/deliveries", "/v1/problems")]
    assert (shown[0]["last_error"], shown[0]["pending_count"]) == ("the receiver answered 500", 1)
    assert [problem["kind"] for problem in shown[2]] == ["webhook_failing"]
    assert ANSWER not in json.dumps(shown)
    assert site.operator.get("/v1/problems") == []

    receiver.status = 204
    monkeypatch.setattr(delivering, "now", lambda: now() + timedelta(minutes=2))
    deliver(webhook["id"])
    first, _, last = receiver.received
    assert (last.headers["webhook-id"], last.verified_with(webhook["secret"])) == (delivery.id, first.message)
    assert int(last.headers["webhook-timestamp"]) >= int(first.headers["webhook-timestamp"]) + 120
    assert (site.user.get(webhook["path"])["failing_since"], site.user.get("/v1/problems")) == (None, [])


def test_what_was_given_up_can_be_sent_again(site, receiver):
    webhook = add(site.api, receiver.url)
    record(Kind.MACHINE_FAULTY, "x")
    gathering.gather()
    Delivery.update(gives_up_at=now()).execute()
    receiver.status = 410
    deliver(webhook["id"])
    assert (site.api.get(webhook["path"])["failed_count"], delivering.due_webhooks()) == (1, [])

    receiver.status = 200
    assert site.api.post(f"{webhook['path']}/resend") == {"delivery_count": 1}
    deliver(webhook["id"])
    assert [request.headers["webhook-id"] for request in receiver.received] == [Delivery.get().id] * 2
    assert site.api.get(webhook["path"])["failed_count"] == 0


def test_a_url_that_is_mended_during_a_failing_attempt_is_tried_at_once(site, receiver, monkeypatch):
    def fail_after_the_change(_errand):
        site.api.patch(webhook["path"], {"url": f"{receiver.url}/mended"})
        return "the receiver did not answer"

    webhook = add(site.api, receiver.url)
    record(Kind.MACHINE_FAULTY, "x")
    monkeypatch.setattr(delivering, "send", fail_after_the_change)
    deliver(webhook["id"])
    assert [one.id for one in delivering.due_webhooks()] == [webhook["id"]]


def test_the_old_secret_signs_too_for_a_day(site, receiver):
    webhook = add(site.api, receiver.url)
    new = site.api.post(f"{webhook['path']}/rotate-secret")["secret"]
    site.api.post(f"{webhook['path']}/rotate-secret", {"secret": new})
    for _ in ("within the day", "after it"):
        site.api.post(f"{webhook['path']}/test")
        deliver(webhook["id"])
        Webhook.update(old_secret_ends_at=now()).execute()
    within, after = receiver.received
    assert within.verified_with(webhook["secret"]) == within.verified_with(new)
    assert after.verified_with(new)["type"] == "webhook.test"
    with pytest.raises(WebhookVerificationError):
        after.verified_with(webhook["secret"])


def test_a_storm_is_summarized_and_loses_nothing(site, receiver):
    webhook = add(site.api, receiver.url)
    first = last_number() + 1
    for _ in range(12):
        record(Kind.MACHINE_FAULTY, "one by one")
        gathering.gather()
    record_all(News(Kind.MACHINE_QUARANTINED, "all at once") for _ in range(298))
    assert summaries_for(webhook) == ["one by one"] * 10

    a_minute_passes()
    assert summaries_for(webhook)[10:] == [
        "200 events: 198 machine.quarantined, 2 machine.faulty.",
        "100 events: 100 machine.quarantined.",
    ]
    data = [json.loads(delivery.body)["data"] for delivery in Delivery.select()]
    numbers = [event["number"] for one in data for event in one.get("events", [one])]
    assert sorted(numbers) == list(range(first, first + 310))


def test_events_wait_for_a_receiver_that_is_away_and_for_a_disabled_webhook(site, receiver):
    away = add(site.api, receiver.url, "away")
    disabled = add(site.api, receiver.url, "disabled", is_enabled=False)
    for _ in range(35):
        record(Kind.MACHINE_FAULTY, "x")
        gathering.gather()
        a_minute_passes()
    assert (len(summaries_for(away)), summaries_for(disabled)) == (20, [])
    assert "disabled" in site.refusal("POST", f"{disabled['path']}/test", status=409)

    Delivery.update(status="DELIVERED").execute()
    site.api.patch(disabled["path"], {"is_enabled": True})
    assert summaries_for(away)[20:] == ["15 events: 15 machine.faulty."]
    assert summaries_for(disabled) == ["35 events: 35 machine.faulty."]


def test_a_restored_site_sends_nothing_until_its_pause_is_lifted(site, receiver):
    add(site.api, receiver.url)
    record(Kind.MACHINE_FAULTY, "x")
    pause = Pause.create(reason="it was restored", follows_a_restore=True)
    dispatcher = delivering.Dispatcher()
    dispatcher.do_round()
    assert Delivery.select().count() == 0
    pause.delete_instance()
    dispatcher.do_round()
    wait_until(Delivery.select().where(Delivery.status == "DELIVERED").exists)
    assert len(receiver.received) == 1


def test_apprise_carries_a_tenants_chat_and_mail(site, receiver):
    own = {"tenant_id": site.tenant["id"]}
    with receiving(mail=True) as server:
        mail = add(site.user, f"mailto://127.0.0.1:{server.port}?from=dcs@example.com&to=ops@example.com", **own)
        chat = add(site.user, f"json://127.0.0.1:{receiver.port}/chat", "chat", **own)
        record_all(News(Kind.NODE_RECOVERED, "fine", **own) for _ in range(500))
        record(Kind.NODE_FAULTY, "The cluster <b>bold</b> @channel broke", **own)
        deliver(mail["id"])
        deliver(chat["id"])
    (letter,) = server.received
    assert (letter["To"], letter["Subject"], mail["secret"]) == ("ops@example.com", "DC Suite: webhook.summary", None)
    assert "501 events" in letter.get_body(["plain"]).get_content()
    assert "<b>" not in letter.get_body(["html", "plain"]).get_content()
    (message,) = [request.message for request in receiver.received]
    lines = message["message"].splitlines()
    assert (message["type"], lines[0]) == ("failure", "501 events: 500 node.recovered, 1 node.faulty.")
    assert lines[2].startswith("- org/team: The cluster") and "@channel" not in lines[2]
    after = lines[1].rpartition("--after ")[2]
    assert len(site.user.get(f"/v1/events?after={after}&per_page=1000")) == 501


def test_a_summary_is_cut_to_what_the_chat_takes_and_hides_no_link(site, receiver):
    chat = add(site.api, f"mmost://127.0.0.1:{receiver.port}/token")
    record_all(News(Kind.MACHINE_FAULTY, f"[Sign in](https://example.com) {'x' * 900}") for _ in range(11))
    deliver(chat["id"])
    (text,) = [request.message["text"] for request in receiver.received]
    assert "11 events" in text and "dcs event list --after" in text
    assert len(text) <= 4000
    assert "](" not in text


def test_a_tenants_address_is_judged_at_each_delivery(site, receiver, monkeypatch):
    webhook = add(site.user, receiver.url, tenant_id=site.tenant["id"])
    monkeypatch.setattr(open_site, "settings", replace(open_site.settings, webhook_networks=[]))
    test = site.user.post(f"{webhook['path']}/test")
    deliver(webhook["id"])
    tried = site.user.get(f"{webhook['path']}/deliveries/{test['id']}")
    assert (tried["status"], tried["last_error"], receiver.connections) == ("FAILED", NOT_PUBLIC, 0)
    assert "not public" in site.user.send("PATCH", webhook["path"], {"url": receiver.url}).json()["error"]


def test_a_certificate_is_verified_against_the_hosts_cas(site, receiver, certificates, monkeypatch):
    with receiving(tls=certificates.context) as secure:
        webhook = add(site.api, secure.url.replace("http:", "https:"))
        record(Kind.MACHINE_FAULTY, "x")
        deliver(webhook["id"])
        assert "certificate is not trusted" in site.api.get(webhook["path"])["last_error"]
        monkeypatch.setenv("SSL_CERT_FILE", str(certificates.ca_path))
        deliver(webhook["id"])
        assert len(secure.received) == 1


def test_urls_and_secrets_are_stored_encrypted_and_outlast_a_new_key(site, receiver):
    webhook = add(site.api, f"{receiver.url}/first-hush")
    site.api.patch(webhook["path"], {"url": f"{receiver.url}/second-hush"})
    records, _, _ = site.snapshot()
    everything = "".join(records.iterdump()) + json.dumps(site.api.get("/v1/webhooks"))
    assert "hush" not in everything and webhook["secret"] not in everything

    secrets.rotate_key()
    site.api.post(f"{webhook['path']}/test")
    deliver(webhook["id"])
    (request,) = receiver.received
    assert (request.path, request.verified_with(webhook["secret"])["type"]) == ("/hook/second-hush", "webhook.test")
    site.api.delete(webhook["path"])
    assert secrets.get_named(webhook["id"], [managing.URL, managing.SECRET]) == {}


def test_bad_input_and_too_much_are_refused(site, receiver):
    good = {"name": "hook", "url": receiver.url}
    chat = f"json://127.0.0.1:{receiver.port}"
    assert "machine.faulty" in site.refusal("POST", "/v1/webhooks", good | {"kinds": ["machine"]})
    assert "whsec_" in site.refusal("POST", "/v1/webhooks", good | {"secret": "whsec_c2hvcnQ="})
    assert "is empty" in site.refusal("POST", "/v1/webhooks", good | {"tenant_id": ""})
    webhook = add(site.api, receiver.url)
    assert "already" in site.refusal("POST", "/v1/webhooks", good, 409)
    assert "format" in site.refusal("PATCH", webhook["path"], {"url": chat})
    site.api.patch(webhook["path"], {"kinds": ["node.*"]})
    stale = site.api.send("PATCH", webhook["path"], {"kinds": []}, headers={"If-Match": f'"{webhook["version"]}"'})
    assert stale.status_code == 412
    for number in range(9):
        add(site.api, receiver.url, f"more-{number}")
        site.api.post(f"{webhook['path']}/test")
    site.api.post(f"{webhook['path']}/test")
    assert "the most" in site.refusal("POST", "/v1/webhooks", good | {"name": "eleventh"}, 409)
    assert "in a minute" in site.refusal("POST", f"{webhook['path']}/test", status=429)


def test_pruning_keeps_what_is_still_to_be_sent_and_the_latest_number(site, receiver):
    def prune_after_a_year():
        for model in (Event, Delivery):
            model.update(created_at=now() - timedelta(days=365)).execute()
        pruning.prune()
        return [event.summary for event in Event.select().order_by(Event.number)], Delivery.select().count()

    add(site.api, receiver.url)
    record(Kind.MACHINE_FAULTY, "gathered")
    gathering.gather()
    record_all([News(Kind.MACHINE_FAULTY, "waiting"), News(Kind.MACHINE_FAULTY, "latest")])
    assert prune_after_a_year() == (["waiting", "latest"], 1)
    gathering.gather()
    Delivery.update(status="DELIVERED").execute()
    assert prune_after_a_year() == (["latest"], 0)
