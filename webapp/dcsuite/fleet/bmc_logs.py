"""Copies BMCs' event logs into the machines' histories, where they outlast a clearing and a swapped board.

A sweep asks for no log. Each is read once in an hour, and soon after its machine has shown a fault or changed state.
"""

import hashlib
import json
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

from peewee import JOIN, fn

from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.connection import Bmc
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.hardware_events import hardware_events
from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError

from ..core.bulk import insert_all, save_all
from ..core.database import Query, batches, db, now, where_in
from . import bmcs, history
from .history import BmcLogReading, HistoryLine, Kind
from .lifecycle import DECOMMISSIONED
from .models import Machine, has_our_bmc, is_the_operators, lean_machine
from .work.models import Work

Json = dict[str, Any]

INTERVAL = timedelta(hours=1)
MAX_READ_IN_A_ROUND = 128
MAX_LINES_KEPT = 2000  # of each machine
_PATIENCE_SECONDS = 20
_MAX_KNOWN_ENTRIES = 5000
_MACHINES_IN_A_TRANSACTION = 4  # a first reading brings hundreds of lines
_CALL_FOR_A_READING = (Kind.FAULT, Kind.HEALTH, Kind.STATE)
_EARLIEST_BELIEVED = datetime(2010, 1, 1, tzinfo=UTC)


def readable_machines() -> Query:
    """Return those whose BMCs may be asked now. A refused login could lock an account, and work keeps a BMC busy."""
    answers = Machine.bmc_error.is_null() & Machine.bmc_refused_at.is_null()
    is_at_rest = Machine.id.not_in(Work.select(Work.machine))
    return Machine.select(*lean_machine()).where(
        Machine.state != DECOMMISSIONED, has_our_bmc(), ~is_the_operators(), answers, is_at_rest
    )


def read(machines: list[Machine], ask: Callable[[Bmc], Any]) -> list[Any]:
    """Return each BMC's answer, or the error in its place. A busy one is not waited for long."""
    return bmcs.read(machines, ask, read_seconds=_PATIENCE_SECONDS, busy_seconds=_PATIENCE_SECONDS)


def _digest(event: Json) -> str:
    """An id alone will not do, since ids start again after a clearing."""
    return hashlib.sha256(json.dumps(event, sort_keys=True).encode()).hexdigest()[:12]


def _believed_time(created: str | None) -> datetime | None:
    """A BMC's clock may say 1970, or 9999."""
    try:
        told = datetime.fromisoformat(created or "")
    except ValueError:
        return None
    told = told if told.tzinfo else told.replace(tzinfo=UTC)
    return told if _EARLIEST_BELIEVED <= told <= now() else None


def _line(machine_id: str, event: Json) -> HistoryLine:
    logged_at = _believed_time(event["created"])
    about = [f"{event['log']} entry {event['id']}", event["severity"]]
    if logged_at is None:
        about.append(f"the BMC's clock said {event['created'] or 'nothing'}")
    message = event["message"] or "An entry without a message"
    line = history.line(machine_id, Kind.BMC_LOG, f"{message} ({', '.join(filter(None, about))})")
    line.time = logged_at or now()
    return line


def _take_in(reading: BmcLogReading, events: list[Json]) -> list[HistoryLine]:
    """Return a line for each new entry. One that has gone stays known, since its log may just have been unreadable."""
    by_digest = {_digest(event): event for event in events}
    known = set(reading.known_entries)
    gone = [digest for digest in reading.known_entries if digest not in by_digest]
    reading.known_entries = [*by_digest, *gone][: max(_MAX_KNOWN_ENTRIES, len(by_digest))]
    reading.read_at = now()
    return [_line(reading.get_id(), event) for digest, event in by_digest.items() if digest not in known]


def keep(answers: dict[str, list[Json] | MetalError], asked_at: datetime) -> None:
    """Store what these machines' BMCs have answered when they were asked for their logs."""
    for some in batches(answers, _MACHINES_IN_A_TRANSACTION):
        with db.atomic():
            stored = {one.get_id(): one for one in where_in(BmcLogReading.select(), BmcLogReading.machine, some)}
            new = {machine_id: BmcLogReading(machine=machine_id) for machine_id in some if machine_id not in stored}
            lines = []
            for machine_id, reading in (stored | new).items():
                reading.tried_at = asked_at
                answer = answers[machine_id]
                if not isinstance(answer, MetalError):
                    lines += _take_in(reading, answer)
            history.record_all(lines)
            insert_all(list(new.values()))
            save_all(stored.values())


def collect_due_logs() -> None:
    """Read the logs that have waited longest. A sweep must have reached a BMC before."""
    news = HistoryLine.select(HistoryLine.id).where(
        HistoryLine.machine == Machine.id,
        HistoryLine.kind.in_(_CALL_FOR_A_READING),
        HistoryLine.time > BmcLogReading.tried_at,
    )
    is_due = BmcLogReading.tried_at.is_null() | (BmcLogReading.tried_at < now() - INTERVAL) | fn.EXISTS(news)
    due = readable_machines().join(BmcLogReading, JOIN.LEFT_OUTER).where(Machine.last_seen_at.is_null(False), is_due)
    machines = list(due.order_by(BmcLogReading.tried_at.asc(nulls="first")).limit(MAX_READ_IN_A_ROUND))
    asked_at = now()
    answers = read(machines, hardware_events)
    keep({machine.id: answer for machine, answer in zip(machines, answers, strict=True)}, asked_at)


def surplus_line_ids() -> Query:
    """Return a query for the copied entries beyond each machine's newest, for pruning."""
    age = fn.ROW_NUMBER().over(partition_by=[HistoryLine.machine], order_by=[HistoryLine.id.desc()])
    ranked = HistoryLine.select(HistoryLine.id, age.alias("age")).where(HistoryLine.kind == Kind.BMC_LOG)
    return ranked.select_from(ranked.c.id).where(ranked.c.age > MAX_LINES_KEPT)
