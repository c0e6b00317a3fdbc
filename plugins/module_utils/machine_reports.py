"""The report of a command for many machines, as the modules and the `dcs` command follow it to its end."""

import time
from collections.abc import Callable

from .api import Api, ApiError, Json
from .errors import MetalError


def _failure_of(name: str, operation: Json, is_shared: bool) -> str | None:
    """Say why an operation failed for this machine. One that several machines share may have failed for others only."""
    if operation["status"] != "FAILED":
        return None
    own = {failure["node"]: failure["text"] for failure in operation["failures"] or []}
    own |= operation["result"].get("failed", {})
    if name in own:
        return str(own[name])
    progress = [node["status"] for step in operation["steps"] for node in step["nodes"] if node["name"] == name]
    if is_shared and progress and set(progress) == {"COMPLETED"}:
        return None
    return operation["reason"] or "the operation failed"


def take_outcomes(lines: list[Json], operation: Json) -> None:
    """Make the outcome of each of an ended operation's lines `completed` or `failed`."""
    for line in lines:
        failure = _failure_of(line["name"], operation, is_shared=len(lines) > 1)
        line["detail"] = failure or operation["result"].get("outcomes", {}).get(line["name"], line["detail"])
        line["outcome"] = "failed" if failure else "completed"


def follow(
    api: Api, lines: list[Json], timeout_seconds: float, tell: Callable[[Json, Json], None] = lambda *_: None
) -> None:
    """Wait for the lines' operations, and take their outcomes. `tell` gets line and operation.

    A line whose operation has not ended in time stays `started`.
    """
    deadline = time.monotonic() + timeout_seconds
    lines_by_operation: dict[str, list[Json]] = {}
    for line in lines:
        if line["operation_id"]:
            lines_by_operation.setdefault(line["operation_id"], []).append(line)
    for operation_id, sharing in lines_by_operation.items():
        try:
            operation = api.wait(operation_id, max(deadline - time.monotonic(), 0))
        except ApiError:
            raise
        except MetalError:  # the time is up
            continue
        take_outcomes(sharing, operation)
        for line in sharing:
            tell(line, operation)


def names_with(outcome: str, lines: list[Json]) -> list[str]:
    return [line["name"] for line in lines if line["outcome"] == outcome]
