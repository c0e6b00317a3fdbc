"""Events and webhooks, in Chromium."""

from playwright.sync_api import expect

from dcsuite.webhooks.models import Webhook
from support.browser import chromium, fill_in, picture, press, visit
from support.receivers import deliver, receiving
from support.simulated import simulated_site
from support.world import person

HOSTILE = "<img src=x onerror=alert(1)>"


def test_a_tenant_adds_a_webhook_sees_it_fail_and_has_the_event_sent_again(tmp_path, certificates):
    with (
        simulated_site(tmp_path, certificates, webhook_networks=["127.0.0.1"]) as site,
        receiving() as receiver,
        chromium() as browser,
    ):
        person(site, "tenant", "tenant_user", tenant_id=site.tenant["id"])
        with visit(browser, site.api.url, "tenant") as page:
            page.get_by_role("link", name="Webhooks").click()
            dialog = fill_in(page, "Add webhook", {"name": "pager", "url": receiver.url, "kinds": "operation.*"})
            secret = dialog.locator("output code").inner_text()
            picture(page, "webhook-added")
            press(dialog, "Close")
            webhook = Webhook.get(tenant=site.tenant["id"])

            receiver.status = 503
            site.finish(site.create(site.profile(), 1, name=HOSTILE)[1], "FAILED")
            deliver(webhook.id)
            page.get_by_role("link", name="pager").click()
            expect(page.get_by_role("status").filter(has_text="the receiver answered 503")).to_be_visible()
            picture(page, "webhook-failing")
            receiver.status = 200
            with page.expect_response("**/resend"):
                press(page, "Send again")
            deliver(webhook.id)
            expect(page.get_by_role("row").filter(has_text="Delivered")).to_have_count(1)
            assert receiver.received[-1].verified_with(secret)["type"] == "operation.failed"

            fill_in(page, "Edit", {"kinds": ""}, "Save")
            expect(page.get_by_text("Sends all events of org/team")).to_be_visible()

            page.get_by_role("link", name="Events").click()
            expect(page.get_by_role("row").filter(has_text=HOSTILE)).to_contain_text("insufficient capacity")
            picture(page, "events")
            page.get_by_role("link", name="The operation").click()
            expect(page.get_by_role("heading", level=1)).to_contain_text("Failed")
