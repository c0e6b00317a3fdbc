"""Webhooks whose deliveries fail."""

from collections.abc import Iterator

from ...identity.access import Caller
from ...webhooks import managing
from ...webhooks.models import Webhook
from .problem import Button, Problem, Subject, dcs


def find(caller: Caller) -> Iterator[Problem]:
    for webhook in managing.seen_by(caller).where(Webhook.is_enabled, Webhook.failing_since.is_null(False)):
        may_change = caller.may([managing.permission_to_change(webhook.scope)], webhook.scope)
        button = Button("Test", f"/v1/webhooks/{webhook.id}/test", f"This sends a test to {webhook.target}.")
        yield Problem(
            kind="webhook_failing",
            subject=Subject("webhook", webhook.id, webhook.name, f"/webhooks/{webhook.id}"),
            what=f"Deliveries to {webhook.target} fail: {webhook.last_error}.",
            since=webhook.failing_since,
            advice="Mend the receiver or change the URL, and test it. What is pending follows a test that arrives.",
            command=dcs("webhook", "test", webhook.id),
            button=button if may_change else None,
            tenant_id=webhook.tenant_id,
        )
