"""Sends the deliveries that are due, one at a time for each webhook, and notes how each attempt went."""

import json
import os
import signal
import ssl
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import closing, suppress
from dataclasses import asdict
from datetime import timedelta
from typing import NoReturn

from peewee import fn

from ..core import logs, secrets
from ..core.database import GONE, Condition, db, now
from ..core.errors import DcsError
from ..core.guarding import guarded
from ..operations import lease, pause
from . import courier, messages, signing, urls
from .courier import Errand
from .gathering import gather
from .managing import OLD_SECRET, SECRET, URL
from .models import Delivery, Format, Status, Webhook

RETRY_SECONDS = (5, 30, 120, 600, 1800, 3600)  # after each failed attempt; the last is repeated
_ROUND_SECONDS = 1
_COURIERS_IN_A_LANE = 10


def _errand(webhook: Webhook, delivery: Delivery) -> Errand:
    stored = secrets.get_named(webhook.id, [URL, SECRET, OLD_SECRET])
    guard = urls.guard_for(webhook.scope)
    limits = asdict(guard) if guard else None
    if webhook.format == Format.APPRISE:
        words = messages.in_words(delivery.body)
        return Errand(stored[URL], words.text, title=words.title, tone=words.tone, guard=limits)
    signers = [stored[SECRET]]
    if webhook.old_secret_ends_at and now() < webhook.old_secret_ends_at:
        signers.append(stored[OLD_SECRET])
    headers = signing.headers(delivery.id, now(), delivery.body, signers)
    return Errand(stored[URL], delivery.body, headers, guard=limits)


def _environment(errand: Errand) -> dict[str, str]:
    """A courier trusts the host's CAs and gets none of our settings. Only the installation's may use a proxy."""
    trusted = ssl.get_default_verify_paths()
    own = {"REQUESTS_CA_BUNDLE": trusted.cafile or trusted.capath or "", "NETRC": os.devnull}
    kept = ["PATH", "PYTHONPATH", "SSL_CERT_FILE", "SSL_CERT_DIR"]
    if errand.guard is None:
        kept += [name for name in os.environ if name.lower().endswith("_proxy")]
    return own | {name: os.environ[name] for name in kept if name in os.environ}


def send(errand: Errand) -> str | None:
    """Return why the receiver has not taken it."""
    done = subprocess.run(
        [sys.executable, "-P", "-m", courier.__name__],
        input=json.dumps(asdict(errand)).encode(),
        env=_environment(errand),
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,  # a traceback may hold the URL
    )
    if done.returncode == -signal.SIGALRM:
        return f"the receiver did not answer within {courier.SECONDS} s"
    if done.returncode:
        return f"the sending process ended with status {done.returncode}; check the URL"
    failure: str | None = json.loads(done.stdout.splitlines()[-1])
    return failure


def _note_success(webhook: Webhook, delivery: Delivery) -> None:
    """A receiver that is back gets at once what it has missed, and counts as failing until it has."""
    delivery.change(status=Status.DELIVERED, next_attempt_at=None, last_error=None)
    webhook.change(last_delivered_at=now())
    is_owed = (Delivery.webhook == webhook) & (Delivery.status == Status.PENDING) & Delivery.last_error.is_null(False)
    if not Delivery.update(next_attempt_at=now()).where(is_owed).execute():
        webhook.change(failing_since=None, last_error=None)


def _note_failure(webhook: Webhook, delivery: Delivery, failure: str) -> None:
    webhook.change(failing_since=webhook.failing_since or now(), last_error=failure)
    if now() >= delivery.gives_up_at:
        delivery.change(status=Status.FAILED, next_attempt_at=None, last_error=failure)
        return
    seconds = RETRY_SECONDS[min(delivery.attempts, len(RETRY_SECONDS)) - 1]
    delivery.change(next_attempt_at=now() + timedelta(seconds=seconds), last_error=failure)


def _is_due() -> Condition:
    return (Delivery.status == Status.PENDING) & (Delivery.next_attempt_at <= now())


def attempt_next(webhook: Webhook) -> None:
    """Make one attempt at the webhook's delivery that has been due for longest. A test goes first."""
    due = Delivery.select().where(Delivery.webhook == webhook, _is_due())
    delivery = due.order_by(Delivery.kind != messages.TEST, Delivery.next_attempt_at, Delivery.created_at).first()
    if delivery is None:
        return
    try:
        errand = _errand(webhook, delivery)
        db.close()  # a slow receiver must not keep a connection
        failure = send(errand)
    except (DcsError, OSError) as error:
        logs.event("a webhook could not be tried", webhook_id=webhook.id, reason=str(error))
        failure = "the control plane could not try it; an operator finds the cause in the worker's log"
    logs.event("webhook tried", webhook_id=webhook.id, delivery_id=delivery.id, reason=failure)
    with db.atomic():
        was_due_at = delivery.next_attempt_at
        delivery = Delivery.get_or_none(id=delivery.id)
        if delivery is None:  # its webhook was removed meanwhile
            return
        if failure and delivery.next_attempt_at != was_due_at:  # it has a new URL, or was asked for again
            return
        delivery.change(attempts=delivery.attempts + 1, last_attempt_at=now())
        if failure:
            _note_failure(delivery.webhook, delivery, failure)
        else:
            _note_success(delivery.webhook, delivery)


def due_webhooks() -> list[Webhook]:
    """Return those with a delivery that is due, the one that has waited longest first."""
    waiting = Webhook.select().join(Delivery).where(Webhook.is_enabled, _is_due()).group_by(Webhook.id)
    return list(waiting.order_by(fn.MIN(Delivery.next_attempt_at)))


class _Attempt(threading.Thread):
    def __init__(self, webhook: Webhook) -> None:
        super().__init__(daemon=True)
        self._webhook = webhook
        # Each organization and the installation have a lane, and a second for their webhooks that are failing.
        self.lane = (webhook.organization_id, webhook.failing_since is not None)

    def run(self) -> None:
        with closing(db), suppress(*GONE), guarded(f"delivering to the webhook {self._webhook.id}"):
            attempt_next(self._webhook)


class Dispatcher:
    """Gives each webhook that has something due a thread of its own, so that none waits for another's receiver.

    A webhook gets one attempt in a round at most, which also limits what asking for deliveries can cause.
    """

    def __init__(self) -> None:
        self._attempts: dict[str, _Attempt] = {}  # by webhook

    def _start_due(self) -> None:
        self._attempts = {key: attempt for key, attempt in self._attempts.items() if attempt.is_alive()}
        in_use = Counter(attempt.lane for attempt in self._attempts.values())
        for webhook in due_webhooks():
            attempt = _Attempt(webhook)
            if webhook.id not in self._attempts and in_use[attempt.lane] < _COURIERS_IN_A_LANE:
                in_use[attempt.lane] += 1
                self._attempts[webhook.id] = attempt
                attempt.start()

    def do_round(self) -> None:
        """A pause holds up no news, except after a restore: that site may be a copy, which somebody only tries out."""
        paused = pause.current()
        if paused and paused.follows_a_restore:
            return
        with guarded("gathering events for webhooks"):
            gather()
        self._start_due()

    def run(self) -> NoReturn:
        while True:
            time.sleep(_ROUND_SECONDS)
            if lease.is_eldest():
                self.do_round()
