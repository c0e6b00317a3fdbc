"""Records events. Inside a transaction they commit with it, and outside one by themselves."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from ..core.bulk import insert_all
from ..core.database import db, tuples, where_in
from .kinds import FOR_OPERATORS, FOR_TENANTS, Kind
from .models import Event, last_number

MAX_TEXT_LENGTH = 1000


@dataclass(frozen=True)
class News:
    """An event that is yet to be recorded. It is the operators', unless it names a tenant, organization or user.

    With `once`, it is dropped if its audience already has an event of this kind with that key.
    """

    kind: Kind
    summary: str
    tenant_id: str | None = None
    organization_id: str | None = None
    user_id: str | None = None
    machine: str | None = None
    cluster_id: str | None = None
    operation_id: str | None = None
    equipment: str | None = None
    details: Mapping[str, Any] = field(default_factory=dict)
    once: str | None = None

    @property
    def audience_id(self) -> str | None:
        return self.user_id or self.tenant_id or self.organization_id

    @property
    def permission(self) -> str:
        is_about_hardware = self.audience_id is None and self.kind.permission == FOR_TENANTS
        return FOR_OPERATORS if is_about_hardware else self.kind.permission

    @property
    def once_key(self) -> str | None:
        return None if self.once is None else f"{self.kind}:{self.audience_id or ''}:{self.once}"


def record(kind: Kind, summary: str, **about: Any) -> None:
    """Record one event. The keywords are the fields of `News`."""
    record_all([News(kind, summary, **about)])


def record_all(news: Iterable[News]) -> None:
    """Record events with one statement for each 500. If all have been recorded before, no lock is taken."""
    unheard = _unheard(list(news))
    if not unheard:
        return
    with db.atomic():
        numbered = enumerate(_unheard(unheard), last_number() + 1)
        insert_all([_as_event(one, number) for number, one in numbered])


def _unheard(news: list[News]) -> list[News]:
    keys = {one.once_key for one in news if one.once_key}
    heard = {key for (key,) in where_in(tuples(Event.select(Event.once_key)), Event.once_key, keys)}
    unheard = []
    for one in news:
        if one.once_key not in heard:
            unheard.append(one)
        if one.once_key:
            heard.add(one.once_key)
    return unheard


def _as_event(news: News, number: int) -> Event:
    return Event(
        number=number,
        kind=news.kind.value,
        severity=news.kind.severity,
        summary=_one_line(news.summary),
        permission=news.permission,
        organization_id=None if news.tenant_id else news.organization_id,
        tenant_id=news.tenant_id,
        user_id=news.user_id,
        machine=None if news.audience_id else news.machine,
        cluster_id=news.cluster_id,
        operation_id=news.operation_id,
        equipment=news.equipment,
        details=_as_json(news.details),
        once_key=news.once_key,
    )


def _one_line(text: str) -> str:
    """Return the text without control characters, which a node or a BMC may have put there, and cut if it is long."""
    line = re.sub(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff]+", " ", text).strip()
    return line if len(line) <= MAX_TEXT_LENGTH else f"{line[: MAX_TEXT_LENGTH - 1]}…"


def _as_json(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {_one_line(str(key)): _as_json(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(inner) for inner in value]
    if isinstance(value, datetime):
        return value.isoformat()
    if value is None or isinstance(value, int | float):
        return value
    return _one_line(str(value))
