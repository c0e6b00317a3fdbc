"""Adding, changing and removing webhooks, and asking for deliveries."""

from collections.abc import Sequence
from datetime import timedelta

from ..core import secrets
from ..core.database import Condition, Query, db, now
from ..core.errors import Conflict, Forbidden, Invalid, TooMany
from ..events import kinds
from ..events.models import last_number
from ..identity.access import Caller
from ..identity.models import INSTALLATION, Scope
from . import messages, signing, urls
from .gathering import GIVE_UP_AFTER
from .models import Delivery, Format, Status, Webhook

URL = "url"
SECRET = "secret"
OLD_SECRET = "old_secret"
OLD_SECRET_LIFETIME = timedelta(days=1)
MAX_WEBHOOKS = 10  # in one scope
TESTS_IN_A_MINUTE = 10


def permission_to_change(scope: Scope) -> str:
    return "baremetal:write" if scope == INSTALLATION else "cluster:write"


def seen_by(caller: Caller) -> Query:
    """The installation's are the operators', who see no tenant's for that."""
    of_tenants = caller.in_scopes(Webhook.organization, Webhook.tenant, "cluster:read", "cluster:write")
    visible = Webhook.organization.is_null(False) & of_tenants
    if caller.may(["baremetal:read", "baremetal:write"]):
        visible |= Webhook.organization.is_null()
    return Webhook.select().where(visible)


def _is_in(scope: Scope) -> Condition:
    return (Webhook.organization == scope.organization_id) & (Webhook.tenant == scope.tenant_id)


def _require_free_name(scope: Scope, name: str) -> None:
    if Webhook.select().where(_is_in(scope), Webhook.name == name).exists():
        raise Conflict(f"name: the {scope.kind} has a webhook {name} already")


def _require_signed(format: Format) -> None:
    if format != Format.SIGNED:
        raise Invalid("secret", "only a webhook with an http or https URL has one")


def _permissions_for(caller: Caller, scope: Scope) -> list[str]:
    """Return those of the caller that show events in the scope. Others would only keep its people from changing it."""
    showing = set(kinds.PERMISSIONS)
    if scope != INSTALLATION:
        showing.remove(kinds.FOR_OPERATORS)
    if scope.tenant_id:
        showing.remove(kinds.FOR_TOKENS)  # which belong to organizations
    return sorted(permission for permission in showing if caller.may([permission], scope))


def add(
    caller: Caller,
    scope: Scope,
    name: str,
    url: str,
    patterns: Sequence[str],
    is_enabled: bool,
    secret: str | None,
) -> tuple[Webhook, str | None]:
    """Return the webhook, which gets the events from now on, and its secret if it signs."""
    checked = urls.check(url, scope)
    if secret:
        _require_signed(checked.format)
    permissions = _permissions_for(caller, scope)
    with db.atomic():
        _require_free_name(scope, name)
        if Webhook.select().where(_is_in(scope)).count() >= MAX_WEBHOOKS:
            raise Conflict(f"the {scope.kind} has {MAX_WEBHOOKS} webhooks, which is the most; remove one first")
        webhook = Webhook.create(
            name=name,
            organization=scope.organization_id,
            tenant=scope.tenant_id,
            format=checked.format,
            target=checked.target,
            kinds=list(patterns),
            permissions=permissions,
            is_enabled=is_enabled,
            last_number=last_number(),
        )
        secrets.put(webhook.id, URL, url)
        if checked.format == Format.SIGNED:
            secret = secret or signing.new_secret()
            secrets.put(webhook.id, SECRET, secret)
    return webhook, secret


def require_sight_of_its_events(caller: Caller, webhook: Webhook) -> None:
    """Anybody else could get them: by another URL, or by more kinds for a channel that they read."""
    lacking = [permission for permission in webhook.permissions if not caller.may([permission], webhook.scope)]
    if lacking:
        raise Forbidden(f"{webhook} gets events that need {', '.join(lacking)}, which you lack; add one of your own")


def check_new_url(caller: Caller, webhook: Webhook, url: str) -> str:
    """Return the target that the URL gives."""
    require_sight_of_its_events(caller, webhook)
    checked = urls.check(url, webhook.scope)
    if checked.format != webhook.format:
        raise Invalid("url", f"would change the format of {webhook} to {checked.format}; add another webhook for it")
    return checked.target


def change_url(webhook: Webhook, url: str, target: str) -> None:
    """Store a URL that has been checked. What is pending goes there at once. Call it in a transaction."""
    secrets.put(webhook.id, URL, url)
    webhook.change(target=target)
    is_pending = (Delivery.webhook == webhook) & (Delivery.status == Status.PENDING)
    Delivery.update(next_attempt_at=now()).where(is_pending).execute()


def rotate_secret(webhook: Webhook, secret: str | None) -> str:
    """Return the new secret. Giving the present one changes nothing, so that a repeat does not drop the old one."""
    _require_signed(webhook.format)
    secret = secret or signing.new_secret()
    with db.atomic():
        webhook = Webhook.find(webhook.id)
        present = secrets.get(webhook.id, SECRET)
        if secret != present:
            secrets.put_each({(webhook.id, OLD_SECRET): present, (webhook.id, SECRET): secret})
            webhook.change(old_secret_ends_at=now() + OLD_SECRET_LIFETIME)
    return secret


def remove(webhook: Webhook) -> None:
    with db.atomic():
        Delivery.delete().where(Delivery.webhook == webhook).execute()
        secrets.forget(webhook.id)
        webhook.delete_instance()


def _require_enabled(webhook: Webhook) -> None:
    if not Webhook.find(webhook.id).is_enabled:
        raise Conflict(f"the webhook {webhook} is disabled; enable it first")


def request_test(webhook: Webhook) -> Delivery:
    """A test is tried once, since somebody waits for its outcome."""
    with db.atomic():
        _require_enabled(webhook)
        tests = Delivery.select().where(Delivery.webhook == webhook, Delivery.kind == messages.TEST)
        if tests.where(Delivery.created_at > now() - timedelta(minutes=1)).count() >= TESTS_IN_A_MINUTE:
            raise TooMany(f"a webhook is tested at most {TESTS_IN_A_MINUTE} times in a minute", 60)
        body = messages.of_test(webhook.name)
        return Delivery.create(webhook=webhook, kind=messages.TEST, event_count=0, body=body, gives_up_at=now())


def send_again(webhook: Webhook, delivery: Delivery | None = None) -> int:
    """Make the delivery due, or without one all of events that have not arrived. Return how many that is."""
    has_not_arrived = (Delivery.status != Status.DELIVERED) & (Delivery.kind != messages.TEST)
    chosen = Delivery.id == delivery.id if delivery else has_not_arrived
    gives_up_at = now() if delivery and delivery.kind == messages.TEST else now() + GIVE_UP_AFTER
    with db.atomic():
        _require_enabled(webhook)
        anew = Delivery.update(status=Status.PENDING, attempts=0, next_attempt_at=now(), gives_up_at=gives_up_at)
        return int(anew.where(Delivery.webhook == webhook, chosen).execute())
