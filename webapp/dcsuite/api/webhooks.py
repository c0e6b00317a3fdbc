"""Webhooks, and their deliveries."""

from typing import Any

from marshmallow import Schema, fields, validate
from peewee import fn

from ..core.database import db, tuples, where_in
from ..core.errors import Invalid
from ..identity.models import INSTALLATION, Organization, Scope
from ..webhooks import managing, signing
from ..webhooks.models import Delivery, Format, Status, Webhook
from . import naming, versions
from .events import kinds_matching
from .fields import Cleaned, RecordSchema, choice_shown, one_of, several, slug
from .guard import caller, note, note_changes, permit
from .routing import PageSchema, Presented, Routes, having
from .tenancy import find_tenant, visible_organization

routes = Routes("webhooks", __name__, url_prefix="/v1/webhooks")
Body = dict[str, Any]
READ = "cluster:read|baremetal:read"
WRITE = "cluster:write|baremetal:write"


def _url(**options: Any) -> fields.String:
    meaning = "With http or https, it gets signed requests. Any other is Apprise's, for chat and mail."
    return fields.String(
        load_only=True, validate=validate.Length(1, 2000), metadata={"description": meaning}, **options
    )


class WebhookChangesSchema(Schema):
    url = _url()
    kinds = several(fields.String(), 100, metadata={"description": "Kinds, or groups such as machine.*. None is all."})
    is_enabled = fields.Boolean(metadata={"description": "While it is false, its events wait."})


class WebhookSecretSchema(Schema):
    secret = Cleaned(signing.checked_secret, load_default=None, metadata={"description": "By default one is made."})


class WebhookSchema(RecordSchema, WebhookChangesSchema):
    name = slug(required=True)
    url = _url(required=True)
    organization_id = fields.String(load_default=None)
    tenant_id = fields.String(load_default=None, metadata={"description": "With neither, it is the installation's."})
    scope_name = fields.String(dump_only=True, allow_none=True, metadata={"description": "ORGANIZATION[/TENANT]."})
    format = choice_shown(Format, dump_only=True)
    target = fields.String(dump_only=True, metadata={"description": "The part of its URL that is no secret."})
    permissions = fields.List(fields.String(), dump_only=True, metadata={"description": "It gets what they show."})
    version = fields.String(dump_only=True, metadata=versions.SHOWN)
    pending_count = fields.Integer(dump_only=True)
    failed_count = fields.Integer(dump_only=True, metadata={"description": "The deliveries that were given up."})
    last_delivered_at = fields.DateTime(dump_only=True, allow_none=True)
    failing_since = fields.DateTime(dump_only=True, allow_none=True)
    last_error = fields.String(dump_only=True, allow_none=True)
    old_secret_ends_at = fields.DateTime(dump_only=True, allow_none=True)


class NewWebhookSchema(WebhookSchema, WebhookSecretSchema):
    """Its secret is shown this once."""


class DeliverySchema(RecordSchema):
    kind = fields.String(metadata={"description": "An event's, or webhook.summary or webhook.test."})
    event_count = fields.Integer()
    status = choice_shown(Status)
    attempts = fields.Integer()
    last_attempt_at = fields.DateTime(allow_none=True)
    next_attempt_at = fields.DateTime(allow_none=True)
    last_error = fields.String(allow_none=True, metadata={"description": "It never quotes the receiver's answer."})


class DeliveryFilterSchema(PageSchema):
    status = one_of(list(map(str, Status)))


class ResentSchema(Schema):
    delivery_count = fields.Integer()


def _version(webhook: Webhook) -> str:
    return versions.version_of(webhook.target, webhook.kinds, webhook.is_enabled)


def _present(webhooks: list[Webhook]) -> list[Body]:
    columns = Delivery.webhook, Delivery.status
    undelivered = Delivery.select(*columns, fn.COUNT(1)).where(Delivery.status != Status.DELIVERED).group_by(*columns)
    rows = where_in(tuples(undelivered), Delivery.webhook, [webhook.id for webhook in webhooks])
    counts = {(key, status): count for key, status, count in rows}
    tenants = naming.tenant_names([webhook.tenant_id for webhook in webhooks])
    organizations = naming.names_of(Organization.name, [webhook.organization_id for webhook in webhooks])
    names: dict[Any, str] = tenants | organizations
    return [
        dict.fromkeys(Webhook._meta.fields)
        | webhook.__data__
        | webhook.scope._asdict()
        | {
            "scope_name": names.get(webhook.tenant_id or webhook.organization_id),
            "version": _version(webhook),
            "pending_count": counts.get((webhook.id, Status.PENDING), 0),
            "failed_count": counts.get((webhook.id, Status.FAILED), 0),
        }
        for webhook in webhooks
    ]


def _shown(webhook: Webhook) -> Body:
    return _present([Webhook.find(webhook.id)])[0]


def _find(webhook_id: str) -> Webhook:
    return Webhook.find(webhook_id, managing.seen_by(caller()))


def _find_to_change(webhook_id: str) -> Webhook:
    webhook = _find(webhook_id)
    permit(webhook.scope, managing.permission_to_change(webhook.scope))
    note(name=webhook.name)
    return webhook


def _scope_of(body: Body) -> Scope:
    for field in ("tenant_id", "organization_id"):
        if body[field] == "":  # an unset variable must not widen the scope
            raise Invalid(field, "is empty; leave it out if you mean that")
    if body["tenant_id"]:
        return find_tenant(body["tenant_id"], body["organization_id"]).scope
    return visible_organization(body["organization_id"]).scope if body["organization_id"] else INSTALLATION


def _patterns(given: list[str]) -> list[str]:
    for pattern in given:
        kinds_matching("kinds", pattern)
    return sorted(set(given))


def _deliveries(webhook: Webhook) -> Any:
    columns = (field for field in Delivery._meta.sorted_fields if field.name != "body")
    return Delivery.select(*columns).where(Delivery.webhook == webhook)


@routes.on("GET", "", READ)
@routes.listing(WebhookSchema)
def list_webhooks() -> Any:
    """List webhooks, with how their deliveries fare"""
    return Presented(managing.seen_by(caller()).order_by(Webhook.name, Webhook.id), _present)


@routes.on("POST", "", WRITE)
@routes.arguments(NewWebhookSchema)
@routes.response(201, NewWebhookSchema)
def add_webhook(body: Body) -> Any:
    """Add a webhook. It gets the events of its scope that you may see, from now on"""
    scope = _scope_of(body)
    permit(scope, managing.permission_to_change(scope))
    patterns = _patterns(body.get("kinds", []))
    is_enabled = body.get("is_enabled", True)
    webhook, secret = managing.add(caller(), scope, body["name"], body["url"], patterns, is_enabled, body["secret"])
    note(name=webhook.name, target=webhook.target, kinds=patterns)
    return _shown(webhook) | {"secret": secret}


@routes.on("GET", "/<webhook_id>", READ)
@routes.response(200, WebhookSchema)
def get_webhook(webhook_id: str) -> Any:
    """Show a webhook"""
    return _shown(_find(webhook_id))


@routes.on("PATCH", "/<webhook_id>", WRITE, is_conditional=True)
@routes.arguments(WebhookChangesSchema)
@routes.response(200, WebhookSchema)
def change_webhook(body: Body, webhook_id: str) -> Any:
    """Change a webhook's URL or kinds, or disable it"""
    url = body.pop("url", None)
    target = managing.check_new_url(caller(), _find_to_change(webhook_id), url) if url else None
    if "kinds" in body:
        body["kinds"] = _patterns(body["kinds"])
    with db.atomic():
        webhook = _find_to_change(webhook_id)
        versions.require_version(_version(webhook), "the webhook")
        if body.get("kinds", webhook.kinds) != webhook.kinds:
            managing.require_sight_of_its_events(caller(), webhook)
        note_changes(webhook.__data__, body | ({"url": "set", "target": target} if target else {}))
        if target:
            managing.change_url(webhook, url, target)
        if body:
            webhook.change(**body)
        return _shown(webhook)


@routes.on("DELETE", "/<webhook_id>", WRITE)
@routes.response(204)
def remove_webhook(webhook_id: str) -> None:
    """Remove a webhook, with its deliveries"""
    managing.remove(_find_to_change(webhook_id))


@routes.on("POST", "/<webhook_id>/rotate-secret", WRITE)
@routes.arguments(WebhookSecretSchema, required=False)
@routes.response(200, NewWebhookSchema)
def rotate_webhook_secret(body: Body, webhook_id: str) -> Any:
    """Give a webhook a new secret. For a day, requests are signed with the old one too"""
    webhook = _find_to_change(webhook_id)
    secret = managing.rotate_secret(webhook, body["secret"])
    return _shown(webhook) | {"secret": secret}


@routes.on("POST", "/<webhook_id>/test", WRITE)
@routes.response(201, DeliverySchema)
def test_webhook(webhook_id: str) -> Any:
    """Have a test sent. It is tried once, and its delivery tells how that went"""
    return managing.request_test(_find_to_change(webhook_id))


@routes.on("POST", "/<webhook_id>/resend", WRITE)
@routes.response(200, ResentSchema)
def resend_undelivered(webhook_id: str) -> Any:
    """Send now all that has not arrived, also what was given up"""
    return {"delivery_count": managing.send_again(_find_to_change(webhook_id))}


@routes.on("GET", "/<webhook_id>/deliveries", READ)
@routes.listing(DeliverySchema, DeliveryFilterSchema)
def list_deliveries(webhook_id: str, **equal: str) -> Any:
    """List a webhook's deliveries, newest first"""
    deliveries = having(_deliveries(_find(webhook_id)), equal, status=Delivery.status)
    return deliveries.order_by(Delivery.created_at.desc(), Delivery.id)


@routes.on("GET", "/<webhook_id>/deliveries/<delivery_id>", READ)
@routes.response(200, DeliverySchema)
def get_delivery(webhook_id: str, delivery_id: str) -> Any:
    """Show a delivery"""
    return Delivery.find(delivery_id, _deliveries(_find(webhook_id)))


@routes.on("POST", "/<webhook_id>/deliveries/<delivery_id>/resend", WRITE)
@routes.response(200, DeliverySchema)
def resend_delivery(webhook_id: str, delivery_id: str) -> Any:
    """Send a delivery again, under the same id"""
    webhook = _find_to_change(webhook_id)
    delivery = Delivery.find(delivery_id, _deliveries(webhook))
    managing.send_again(webhook, delivery)
    return delivery.fresh()
