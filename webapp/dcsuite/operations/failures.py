"""Why work on a node failed: a cause for programs, and words for people."""

from collections.abc import Sequence
from dataclasses import dataclass

from ansible_collections.dcsuite.metal.plugins.plugin_utils.reports import Cause

from ..core.errors import DcsError
from ..core.wording import first_few

__all__ = ["CANCELLED", "Cause", "Failure", "NodesFailed", "Stop", "own_failures", "summary"]

CANCELLED = "cancelled on request"
_MAX_NAMED = 3


@dataclass(frozen=True)
class Stop:
    """Why a playbook ended before all its nodes had finished."""

    cause: Cause
    text: str


@dataclass(frozen=True)
class Failure:
    node: str
    cause: Cause
    text: str


def own_failures(failures: Sequence[Failure]) -> list[Failure]:
    """Leave out the nodes that were only stopped because others failed."""
    return [failure for failure in failures if failure.cause != Cause.BYSTANDER] or list(failures)


def summary(failures: Sequence[Failure]) -> str:
    return "; ".join(first_few([f"{failure.node}: {failure.text}" for failure in failures], _MAX_NAMED))


class NodesFailed(DcsError):
    """Fails a step, and tells the operation which nodes were the cause."""

    def __init__(self, failures: Sequence[Failure], text: str = "") -> None:
        super().__init__(text or summary(failures))
        self.failures = failures

    @classmethod
    def raise_for(cls, failures: Sequence[Failure]) -> None:
        if failures:
            raise cls(failures)
