"""The task service of a lab BMC. Like a real one, it forgets its tasks when the BMC restarts."""

import time
from datetime import UTC, datetime
from itertools import count

from .exchange import Response
from .trees import ROOT, Json, Tree, collection, to

TASK_SERVICE = f"{ROOT}/TaskService"
TASKS = f"{TASK_SERVICE}/Tasks"


def now() -> str:
    return datetime.fromtimestamp(time.time(), UTC).isoformat()


def move_task(task: Json, state: str, message_id: str, message: str, *arguments: str) -> None:
    task["TaskState"] = state
    task["TaskStatus"] = "Critical" if state == "Exception" else "OK"
    task["Messages"] = [{"MessageId": message_id, "Message": message, "MessageArgs": list(arguments)}]
    if state in ("Completed", "Exception"):
        task["EndTime"] = now()


class Tasks:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._numbers = count(100)
        if TASKS not in tree:
            tree[ROOT]["Tasks"] = to(TASK_SERVICE)
            tree[TASK_SERVICE] = to(TASK_SERVICE) | {"Id": "TaskService", "Name": "Tasks", "Tasks": to(TASKS)}
            tree.update(collection(TASKS, {}))
            tree[TASKS] |= to(TASKS) | {"Name": "Tasks"}

    def add(self, target_uri: str) -> Json:
        """Add a task. As on OpenBMC, only the request that began it tells what it is for."""
        number = str(next(self._numbers))
        uri = f"{TASKS}/{number}"
        task = to(uri) | {"Id": number, "Name": f"Task {number}", "TaskState": "New", "StartTime": now()}
        task["Payload"] = {"HttpOperation": "POST", "TargetUri": target_uri}
        self._tree[uri] = task
        self._tree[TASKS].setdefault("Members", []).append(to(uri))
        return task

    def monitor(self, uri: str) -> Response | None:
        """Answer as a task's monitor does: with 202 until the task has ended."""
        task = self._tree.get(uri)
        return Response(200 if "EndTime" in task else 202, dict(task)) if task else None

    def forget_all(self) -> None:
        for member in self._tree[TASKS].get("Members", []):
            self._tree.pop(member["@odata.id"], None)
        self._tree[TASKS]["Members"] = []
