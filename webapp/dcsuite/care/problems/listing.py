"""Gathers the problems of all subjects."""

from collections.abc import Callable, Iterable

from ...core.database import now
from ...identity.access import Caller
from . import baselines, bmc_passwords, clusters, control_plane, machines, members, reservations, storage, switches, webhooks, windows
from .problem import Problem

_FINDERS: tuple[Callable[[Caller], Iterable[Problem]], ...] = (
    control_plane.find,
    machines.find,
    members.find,
    clusters.find,
    switches.find,
    storage.find,
    baselines.find,
    bmc_passwords.find,
    reservations.find,
    windows.find,
    webhooks.find,
)


def seen_by(caller: Caller) -> list[Problem]:
    """Return the problems that the caller may see, the oldest first."""
    asked_at = now()
    problems = [problem for find in _FINDERS for problem in find(caller)]
    return sorted(problems, key=lambda problem: (problem.since or asked_at, problem.subject.name, problem.kind))
