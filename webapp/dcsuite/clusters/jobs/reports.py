"""Gathers Slurm's records into jobs, each array with its tasks.

Slurm keeps an array's waiting tasks in one record under the array's id, and splits a record off for each task that
starts. The last task to start inherits the array's id, so the record with that id says nothing about the array.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from itertools import islice

from . import slurm_records, states
from .slurm_records import Record
from .states import Progress

# Waiting tasks beyond these counts show once earlier ones have started.
MAX_WAITING_TASKS_OF_AN_ARRAY = 10_000
MAX_WAITING_TASKS = 50_000


class TaskReport(Progress):
    number: int | None  # Slurm's own job id for the task, which it gets when it starts


class JobReport(Progress):
    name: str
    user: str | None
    submitted_at: datetime | None
    work_directory: str
    output_path: str | None
    is_live: bool
    tasks: dict[int, TaskReport] | None  # by their indexes; none for a job that is no array
    rest: Progress | None  # of those tasks that are not among them


def _indexes(expression: str) -> Iterator[int]:
    """Yield the indexes of an expression such as 1,4-10:2%3. For none at all Slurm prints 4294967294."""
    for part in re.finditer(r"(?:^|,)(\d{1,7})(?:-(\d{1,7})(?::([1-9]\d{0,6}))?)?(?=[,%]|$)", expression):
        first = part[1]
        last = part[2] or part[1]
        step = part[3] or 1
        yield from range(int(first), int(last) + 1, int(step))


def _job(record: Record) -> JobReport:
    return JobReport(
        **record.progress,
        name=record.name,
        user=record.user,
        submitted_at=record.submitted_at,
        work_directory=record.work_directory,
        output_path=record.output_path,
        is_live=record.is_live,
        tasks=None,
        rest=None,
    )


def _array(records: list[Record], room: int) -> JobReport:
    tasks: dict[int, TaskReport] = {}
    rest = None
    for record in records:
        most = max(room - len(tasks), 1)
        indexes = list(islice(_indexes(record.indexes), most + 1))
        # When waiting tasks are cancelled, the log gets one line for them all, and it has no indexes.
        if not indexes or len(indexes) > most:
            rest = record.progress
        has_own_number = record.number != record.array_number or record.progress["nodes"] is not None
        for index in indexes[:most]:
            tasks[index] = TaskReport(**record.progress, number=record.number if has_own_number else None)
    report = _job(max(records, key=lambda record: record.is_live))
    report["tasks"] = tasks
    report["rest"] = rest
    return {**report, **states.of_array(tasks, rest)}


def parse(text: str) -> dict[int, JobReport]:
    """Return the jobs in the head node's answer, by the ids that sbatch printed for them."""
    groups: dict[int, list[Record]] = defaultdict(list)
    for record in slurm_records.records_in(text):
        groups[record.array_number or record.number].append(record)
    reports = {}
    room = MAX_WAITING_TASKS
    for number, group in groups.items():
        if len(group) == 1 and group[0].array_number is None:
            reports[number] = _job(group[0])
        else:
            reports[number] = _array(group, len(group) + min(room, MAX_WAITING_TASKS_OF_AN_ARRAY))
            room -= max(len(reports[number]["tasks"] or {}) - len(group), 0)
    return reports
