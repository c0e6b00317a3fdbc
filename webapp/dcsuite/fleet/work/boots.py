"""Watches for the SSH of machines that are booting, so that no playbook has to wait for firmware."""

import asyncio
import shutil
from contextlib import suppress

from ...core import site
from ...core.database import batches, now, tuples
from ..models import Machine, login_host
from ..standing import changing
from . import jobs
from .models import BOOTING, Phase, Work

_AT_ONCE = 256
_GREETING_SECONDS = 5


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


def look_for_answers() -> int:
    """Make the work of each machine due whose SSH answers. Return how many were booting."""
    is_booting = Work.phase.in_(BOOTING) & Work.shard_id.is_null() & ~Work.ssh_answers
    columns = Machine.id, Machine.name, Machine.ssh_host, Machine.address, Machine.ssh_port
    booting = list(tuples(Work.select(*columns).join(Machine).where(is_booting)))
    if not booting:
        return 0
    endpoints = [(login_host(name, ssh_host, address), port) for _, name, ssh_host, address, port in booting]
    greetings = asyncio.run(_find_greeting(endpoints))
    for some in batches(row[0] for row, greets in zip(booting, greetings, strict=True) if greets):
        Work.update(ssh_answers=True, due_at=now()).where(Work.machine.in_(some), is_booting).execute()
    return len(booting)


def start_service_boots_again() -> None:
    """After a restart of the whole control plane. A BMC that lost the media server in mid-boot does not try again."""
    shutil.rmtree(site.settings.media_dir, ignore_errors=True)
    booting = Work.select(Work.machine).where(Work.phase == Phase.AWAIT_SERVICE_IMAGE, Work.shard_id.is_null())
    with changing(machine_id for (machine_id,) in tuples(booting)) as standings:
        for standing in standings:
            jobs.start_phase_again(standing)
