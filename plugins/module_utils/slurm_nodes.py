"""Giving nodes back to Slurm."""

from collections.abc import Collection

from .commands import capture, run
from .errors import MetalError


def resume(nodes: Collection[str]) -> None:
    """Slurm resumes a node that has not registered since the controller's start, and reports an error all the same."""
    listed = ",".join(sorted(nodes))
    answer = capture(["scontrol", "update", f"NodeName={listed}", "State=resume"], 120)
    if answer.status == 0:
        return
    states = run("sinfo", "--all", "--noheader", "--Node", f"--nodes={listed}", "--Format=StateComplete:100")
    if "drain" in states or "down" in states:
        raise MetalError(f"Slurm does not resume {listed}: {answer.text.strip()}")
