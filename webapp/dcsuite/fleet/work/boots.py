"""Watches for the SSH of machines that are booting, so that no playbook has to wait for firmware."""

import asyncio
import shutil
from contextlib import suppress

from ...core import site
from ...core.database import batches, tuples
from ..models import Machine, login_host
from ..standing import changing, withdraw_media
from . import jobs
from .models import BOOTING, Phase, Work

_AT_ONCE = 256
_GREETING_SECONDS = 5
_MACHINES_IN_A_TRANSACTION = 128
_WATCHED = (*BOOTING, Phase.IRONIC_BOOT)


async def _greets(host: str, port: int, places: asyncio.Semaphore) -> bool:
    """An open port is not enough, since a forwarder accepts connections for a host that is still down."""
    with suppress(OSError, ValueError):
        async with places, asyncio.timeout(_GREETING_SECONDS):
            reader, writer = await asyncio.open_connection(host, port)
            try:
                return bool(await reader.read(1))
            finally:
                writer.close()
    return False


async def _find_greeting(endpoints: list[tuple[str, int]]) -> list[bool]:
    places = asyncio.Semaphore(_AT_ONCE)
    return await asyncio.gather(*(_greets(host, port, places) for host, port in endpoints))


def _make_due(machine_ids: list[str]) -> None:
    with changing(machine_ids) as standings:
        for standing in standings:
            if standing.work and standing.work.phase in _WATCHED and standing.work.shard_id is None:
                jobs.note_answer(standing)
                withdraw_media(standing.machine.id)  # it holds this boot's keys, and the next shard may be a while


def look_for_answers() -> int:
    """Make the work of each machine due whose SSH answers. Return how many were booting."""
    is_booting = Work.phase.in_(_WATCHED) & Work.shard_id.is_null() & ~Work.ssh_answers
    columns = Machine.id, Machine.name, Machine.ssh_host, Machine.address, Machine.ssh_port
    endpoints = {
        machine_id: (login_host(name, ssh_host, address), port)
        for machine_id, name, ssh_host, address, port in tuples(Work.select(*columns).join(Machine).where(is_booting))
    }
    if not endpoints:
        return 0
    greetings = asyncio.run(_find_greeting(list(endpoints.values())))
    answering = [machine_id for machine_id, greets in zip(endpoints, greetings, strict=True) if greets]
    for some in batches(answering, _MACHINES_IN_A_TRANSACTION):
        _make_due(some)
    return len(endpoints)


def start_service_boots_again() -> None:
    """Start the boots again that a restart of the control plane has cut off. A BMC does not fetch a medium twice."""
    shutil.rmtree(site.settings.media_dir, ignore_errors=True)
    booting = Work.select(Work.machine).where(Work.phase == Phase.AWAIT_SERVICE_IMAGE, Work.shard_id.is_null())
    with changing(machine_id for (machine_id,) in tuples(booting)) as standings:
        for standing in standings:
            jobs.start_phase_again(standing)
