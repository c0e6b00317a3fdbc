"""The modules for webhooks and events, and the job template, through the real ansible-playbook."""

import json

import pytest

from dcsuite.core import secrets
from dcsuite.events.kinds import Kind
from dcsuite.events.recording import News, record_all
from dcsuite.webhooks import managing, signing
from support.ansible import task
from support.modules import diff, story
from support.simulated import simulated_site

pytestmark = pytest.mark.long

CLOSED_PORT = "http://127.0.0.1:1"


@pytest.fixture(scope="module")
def site(tmp_path_factory, certificates):
    """It has no worker, so nothing is sent."""
    with simulated_site(tmp_path_factory.mktemp("site"), certificates, webhook_networks=["127.0.0.1"]) as opened:
        yield opened


def test_a_webhook_is_added_changed_and_removed_and_events_are_listed(site, play):
    record_all(News(Kind.NODE_FAULTY, str(number), tenant_id=site.tenant["id"]) for number in range(3))
    secret = signing.new_secret()
    own = {"name": "chat", "tenant": "team"}
    results = play(
        without_a_url=(task("webhook", **own), "receiver_url is required"),
        **story("added", task("webhook", **own, receiver_url=f"{CLOSED_PORT}/hush", kinds=["window.*", "node.*"])),
        **story("changed", task("webhook", **own, kinds=[], is_enabled=False)),
        rotated=(task("webhook", **own, secret=secret, update_secrets="always"), True),
        **story("namesake", task("webhook", name="chat", installation=True, receiver_url=CLOSED_PORT)),
        **story("removed", task("webhook", name="chat", installation=True, state="absent")),
        unknown_kind=(task("webhook", **own, kinds=["nothing"]), "kinds: must be one of"),
        listed=(task("webhook_info", name="chat"), False),
        newest=(task("event_info", tenant="team", kind="node.*", limit=2), False),
    )
    assert diff(results["changed"]) == (
        {"kinds": ["node.*", "window.*"], "is_enabled": True},
        {"kinds": [], "is_enabled": False},
    )
    (webhook,) = results["listed"]["webhooks"]
    assert (webhook["scope_name"], secrets.get(webhook["id"], managing.SECRET)) == ("org/team", secret)
    assert [event["summary"] for event in results["newest"]["events"]] == ["1", "2"]
    assert "hush" not in json.dumps(results) and "whsec_" not in json.dumps(results)


def test_the_job_template_sets_a_webhook_up(site, launch):
    url = f"{CLOSED_PORT}/hush?a={{{{7*7}}}}"
    run = launch("Set up a webhook", webhook_name="on-call", webhook_url=url, event_kinds="node.faulty, machine.*")
    webhook = site.api.get(f"/v1/webhooks/{run.returned['dcs_webhook_id']}")
    assert (webhook["scope_name"], webhook["kinds"]) == (None, ["machine.*", "node.faulty"])
    assert (secrets.get(webhook["id"], managing.URL), "hush" in run.said) == (url, False)
