"""What a webhook is told: the JSON of an event, a summary or a test, and the same in words for chat and mail."""

import json
import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from ..core import site
from ..core.database import now, tuples, where_in
from ..events.kinds import Severity
from ..events.models import Event
from ..identity.models import Organization, Tenant

Json = dict[str, Any]

SUMMARY = "webhook.summary"
TEST = "webhook.test"
EVENTS_IN_WORDS = 10  # that a summary for people quotes
_TONES = {Severity.INFO: "info", Severity.WARNING: "warning", Severity.ERROR: "failure"}
_SHOWN = ("id", "number", "kind", "severity", "summary", "machine", "cluster_id", "operation_id", "details")


class Words(NamedTuple):
    title: str
    text: str
    tone: str  # as Apprise calls it


def _owners_of_tenants(ids: Collection[str | None]) -> dict[str | None, tuple[str | None, str | None]]:
    """Return for each tenant its organization's id, and its name as ORGANIZATION/TENANT."""
    rows = tuples(Tenant.select(Tenant.id, Tenant.name, Organization.id, Organization.name).join(Organization))
    return {key: (owner_id, f"{owner}/{name}") for key, name, owner_id, owner in where_in(rows, Tenant.id, ids)}


def shown(events: Sequence[Event]) -> list[Json]:
    """Return events as the API and webhooks show them."""
    tenants = _owners_of_tenants({event.tenant_id for event in events} - {None})
    names = tuples(Organization.select(Organization.id, Organization.name))
    organizations = dict(where_in(names, Organization.id, {event.organization_id for event in events} - {None}))
    found = []
    for event in events:
        without_a_tenant = (event.organization_id, organizations.get(event.organization_id))
        organization_id, scope_name = tenants.get(event.tenant_id, without_a_tenant)
        owners = {"organization_id": organization_id, "tenant_id": event.tenant_id, "scope_name": scope_name}
        values = {name: getattr(event, name) for name in _SHOWN}
        found.append(values | owners | {"created_at": event.created_at.isoformat()})
    return found


def _body(kind: str, timestamp: str, data: Json) -> str:
    return json.dumps({"type": kind, "timestamp": timestamp, "data": data}, separators=(",", ":"))


def of_event(event: Json) -> str:
    return _body(event["kind"], event["created_at"], event)


def of_summary(events: Sequence[Json], quoted: int) -> str:
    """Count all the events, and hold so many of them in full. Where that is not all, the gravest go first."""
    counts = Counter(event["kind"] for event in events)
    gravest_first = sorted(events, key=lambda event: -list(Severity).index(event["severity"]))
    kinds = ", ".join(f"{count} {kind}" for kind, count in counts.most_common())
    data = {
        "severity": gravest_first[0]["severity"],
        "summary": f"{len(events)} events: {kinds}.",
        "counts": counts,
        "first_number": events[0]["number"],
        "last_number": events[-1]["number"],
        "events": events if len(events) <= quoted else gravest_first[:quoted],
    }
    return _body(SUMMARY, now().isoformat(), data)


def of_test(webhook_name: str) -> str:
    data = {"severity": Severity.INFO, "summary": f"This is a test of the webhook {webhook_name}."}
    return _body(TEST, now().isoformat(), data)


def _line(data: Json) -> str:
    """A word joiner after each @, < and ] keeps a tenant's text from calling a whole channel, or hiding a link."""
    line = f"{data['scope_name']}: {data['summary']}" if data.get("scope_name") else data["summary"]
    return re.sub(r"(?<=[@<\]])", "\N{WORD JOINER}", line)


def in_words(body: str) -> Words:
    """What matters most comes first, since a service may cut the text."""
    message = json.loads(body)
    data = message["data"]
    lines = [_line(data)]
    if message["type"] == SUMMARY:
        lines.append(f"All of them: dcs event list --after {data['first_number'] - 1}")
        lines += [f"- {_line(event)}" for event in data["events"]]
    lines.append(f"{site.settings.url}/console/events")
    return Words(f"DC Suite: {message['type']}", "\n".join(lines), _TONES[data["severity"]])
