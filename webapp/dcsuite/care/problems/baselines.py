"""Rollouts of firmware baselines that have stopped."""

from collections.abc import Iterator

from ...fleet.firmware.models import FirmwareBaseline
from ...fleet.models import Profile
from ...identity.access import Caller
from .problem import Button, Problem, Subject, dcs


def find(caller: Caller) -> Iterator[Problem]:
    if not caller.may(["baremetal:read"]):
        return
    baselines = FirmwareBaseline.select(FirmwareBaseline, Profile).join(Profile)
    for baseline in baselines.where(FirmwareBaseline.stopped_at.is_null(False)):
        resume = Button("Resume", f"/v1/baselines/{baseline}/rollout", f"Flash more nodes with {baseline}?")
        yield Problem(
            kind="rollout_stopped",
            subject=Subject("baseline", baseline.id, str(baseline), f"/baselines/{baseline}"),
            what=f"The rollout of the firmware baseline has stopped: {baseline.stopped_reason}",
            since=baseline.stopped_at,
            advice="Resume it if the fault was the machine's own. Otherwise promote the earlier version, to roll back.",
            command=dcs("baseline", "rollout", str(baseline)),
            button=resume if caller.may(["baremetal:write"]) else None,
        )
