"""Waiting for Slurm's controller, and giving nodes back to it."""

from collections.abc import Collection

from .commands import capture, run
from .errors import MetalError
from .waiting import attempts

_START_SECONDS = 180


def await_controller() -> None:
    if not any(" is UP" in capture(["scontrol", "ping"], 60).text for _ in attempts(_START_SECONDS)):
        raise MetalError(f"slurmctld does not answer after {_START_SECONDS} s")


def resume(nodes: Collection[str]) -> None:
    """Slurm resumes a node that has not registered since the controller's start, and reports an error all the same."""
    listed = ",".join(sorted(nodes))
    answer = capture(["scontrol", "update", f"NodeName={listed}", "State=resume"], 120)
    if answer.status == 0:
        return
    states = run("sinfo", "--all", "--noheader", "--Node", f"--nodes={listed}", "--Format=StateComplete:100")
    if "drain" in states or "down" in states:
        raise MetalError(f"Slurm does not resume {listed}: {answer.text.strip()}")
