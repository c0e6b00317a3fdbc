"""Puts a bundle together, from the records and from what the BMC says now."""

from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.connection import Bmc
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.hardware_events import hardware_events
from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError

from ...core import seats
from ...core.database import now, tuples
from ...core.sharing import Shared
from ...fleet import bmc_logs
from ...fleet.history import BmcLogReading, HistoryLine, Kind
from ...fleet.models import Erasure, Machine
from ..machine_history import faults_in_clusters
from . import evidence
from .striking import Striker

Json = dict[str, Any]

MAX_ERASES = 10
READING_SECONDS = 90  # within the time for which clients wait
_IDENTITY = ("manufacturer", "model", "serial", "uuid", "cpu_sockets", "memory_gib", "gpu_count", "gpu_model", "health")
_LISTS = {
    "gpus": ("id", "model", "serial", "part_number", "uuid", "firmware", "health"),
    "firmware": ("id", "name", "version"),
    "disks": ("name", "model", "serial", "size_bytes", "media_type", "protocol", "health"),
}
_COUNTED = ("gpu_count", "memory_gib")
_DISK_OF_THE_HOST = ("model", "serial", "size_bytes", "protocol")
_ERASED_DISK = ("serial", "result", "method")

_readings: Shared[Json | None] = Shared()


def _only(keys: Iterable[str], record: Json) -> Json:
    return {key: record.get(key) for key in keys}


def _hardware(described: Json | None) -> Json | None:
    """Return what may go in of a BMC's description. A list that it has not given is null."""
    if not described:
        return None
    lists = {
        name: None if described.get(name) is None else [_only(keys, item) for item in described[name]]
        for name, keys in _LISTS.items()
    }
    return _only(_IDENTITY, described) | lists


def _ask(bmc: Bmc) -> Json:
    return bmc.describe(list(_LISTS)) | {"events": hardware_events(bmc)}


def _read_now(machine: Machine) -> Json | None:
    """Return the BMC's description, and copy its log. Return None if it cannot be asked, or must be left alone."""
    if not bmc_logs.readable_machines().where(Machine.id == machine.id).exists():
        return None
    asked_at = now()
    (answer,) = bmc_logs.read([machine], _ask)
    if isinstance(answer, MetalError):
        return None
    bmc_logs.keep({machine.id: answer["events"]}, asked_at)
    return answer


def _read_in_time(machine: Machine) -> Json | None:
    """Callers who ask at once share one reading. A slow one goes on without them, and still copies the log."""
    reading = _readings.begin(machine.id, lambda: _read_now(machine))
    try:
        with seats.standing_aside():
            return reading.result(READING_SECONDS)
    except TimeoutError:
        return None


def _lines(machine: Machine, *kinds: Kind) -> list[HistoryLine]:
    lines = HistoryLine.select().where(HistoryLine.machine == machine, HistoryLine.kind.in_(kinds))
    return list(lines.order_by(HistoryLine.time, HistoryLine.id))


def _event_log(machine: Machine, striker: Striker) -> Json:
    reading = BmcLogReading.get_or_none(machine=machine)
    entries = [
        {"time": line.time.isoformat(), "text": striker.in_the_bmcs_words(line.text)}
        for line in _lines(machine, Kind.BMC_LOG)
    ]
    return {"read_at": reading.read_at.isoformat() if reading and reading.read_at else None, "entries": entries}


def _erases(machine: Machine) -> list[Json]:
    erasures = Erasure.select().where(Erasure.machine == machine).order_by(Erasure.created_at.desc())
    return [
        {"time": erasure.created_at.isoformat(), "disks": [_only(_ERASED_DISK, disk) for disk in erasure.disks]}
        for erasure in erasures.limit(MAX_ERASES)
    ]


def _outages(machine: Machine) -> list[Json]:
    return [
        {"began_at": fault.created_at.isoformat(), "ended_at": fault.ended_at and fault.ended_at.isoformat()}
        for fault in faults_in_clusters(machine)
    ]


def _tickets(machine: Machine) -> list[str]:
    with_tickets = HistoryLine.select(HistoryLine.ticket).where(HistoryLine.ticket.is_null(False))
    return sorted(ticket for (ticket,) in tuples(with_tickets.where(HistoryLine.machine == machine).distinct()))


def build(machine: Machine) -> Json:
    described_now = _read_in_time(machine)
    striker = Striker(machine)
    health_cause = described_now["health_cause"] if described_now else machine.health_cause
    return {
        "created_at": now(),
        "dcsuite_version": version("dcsuite"),
        "name": machine.name,
        "serial": machine.serial,
        "tickets": _tickets(machine),
        "health_cause": health_cause and striker.in_the_bmcs_words(health_cause),
        "hardware_now": _hardware(described_now),
        "hardware_on_record": _hardware(machine.bmc_view),
        "expected": _only(("gpu_model", *_COUNTED), machine.profile.__data__) if machine.profile else None,
        "seen_by_the_host": _only(_COUNTED, (machine.hardware or {}).get("host", {})),
        "disks": [_only(_DISK_OF_THE_HOST, disk) for disk in machine.disks or []],
        "last_sound_gpus": evidence.last_sound_gpus(machine),
        "failed_checks": evidence.failed_checks(machine),
        "outages": _outages(machine),
        "event_log": _event_log(machine, striker),
        "changes": [
            {"time": line.time.isoformat(), "kind": line.kind, "text": striker.in_our_words(line.text)}
            for line in _lines(machine, Kind.PART, Kind.FIRMWARE)
        ],
        "erases": _erases(machine),
    }
