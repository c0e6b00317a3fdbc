"""Gathers the problems of all subjects."""

from collections.abc import Callable, Iterable
from datetime import datetime

from ...core.database import now
from ...identity.access import Caller
from . import (
    access,
    baselines,
    bmc_passwords,
    clusters,
    control_plane,
    held_nodes,
    ironic,
    machines,
    members,
    reservations,
    storage,
    switches,
    webhooks,
    windows,
)
from .problem import Problem

_FINDERS: tuple[Callable[[Caller], Iterable[Problem]], ...] = (
    control_plane.find,
    ironic.find,
    machines.find,
    members.find,
    held_nodes.find,
    clusters.find,
    access.find,
    switches.find,
    storage.find,
    baselines.find,
    bmc_passwords.find,
    reservations.find,
    windows.find,
    webhooks.find,
)


def seen_by(caller: Caller) -> list[Problem]:
    """Return the problems that the caller may see, the oldest first. Those of the whole site lead."""
    asked_at = now()

    def place(problem: Problem) -> tuple[bool, datetime, str, str]:
        return problem.subject != control_plane.SITE, problem.since or asked_at, problem.subject.name, problem.kind

    return sorted((problem for find in _FINDERS for problem in find(caller)), key=place)
