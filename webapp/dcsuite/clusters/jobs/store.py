"""Keeps what Slurm has said about jobs, so that they also show when it has forgotten them or does not answer."""

from collections import Counter
from typing import Any

import peewee

from ...core.database import BATCH, Query, db
from ..models import Cluster, Job, JobTask
from . import states
from .reports import JobReport, TaskReport
from .slurm_records import Coverage
from .states import CANCELLED, COMPLETED, ENDED, LOST, PENDING, Progress

MAX_JOBS = 10_000
MAX_TASKS = 100_000
LOST_EXIT_CODE = 1
OUR_OWN_JOBS = "dcsuite-check"  # the name of the jobs that check a cluster


def without_output(model: type[Job] | type[JobTask]) -> Query:
    return model.select(*(field for field in model._meta.sorted_fields if field.name != "output"))


def unfinished_numbers(cluster: Cluster) -> set[int]:
    return {job.number for job in Job.select(Job.number).where(Job.cluster == cluster, Job.state.not_in(ENDED))}


def _progress(source: Any) -> Progress:
    """Return just the progress, out of a report or a row's values."""
    return Progress(
        state=source["state"],
        exit_code=source["exit_code"],
        nodes=source["nodes"],
        started_at=source["started_at"],
        ended_at=source["ended_at"],
    )


def _change(row: Job | JobTask, values: Any) -> None:
    if any(getattr(row, name) != value for name, value in values.items()):
        row.change(**values)


def _end_missing_task(task: JobTask, rest: Progress | None, coverage: Coverage) -> None:
    """Slurm leaves no trace of a task that is cancelled while it waits."""
    if task.state == PENDING and rest:
        task.change(**rest)
    elif task.state == PENDING and coverage.has_all_log_lines:
        task.change(**states.without_a_run(CANCELLED))
    else:
        task.change(state=LOST, exit_code=LOST_EXIT_CODE)


def _keep_tasks(
    job: Job, seen: dict[int, TaskReport], rest: Progress | None, coverage: Coverage, is_awaited: bool
) -> None:
    if not coverage.has_all_live_jobs:
        rest = states.without_a_run(PENDING)  # Slurm may have more tasks, so the array must not end
    has_all_open_tasks = is_awaited and (rest is None or rest["state"] in ENDED)
    tasks: dict[int, Progress] = dict(seen)
    new = dict(seen)
    for task in without_output(JobTask).where(JobTask.job == job):
        if task.position in seen:
            _change(task, new.pop(task.position))
            continue
        if has_all_open_tasks and task.state not in ENDED:
            _end_missing_task(task, rest, coverage)
        tasks[task.position] = _progress(task.__data__)
    for batch in peewee.chunked(new.items(), BATCH):
        JobTask.insert_many([{"job": job, "position": index, **task} for index, task in batch]).execute()
    if tasks or rest:
        counts = Counter(task["state"] for task in tasks.values())
        _change(job, {**states.of_array(tasks, rest), "task_counts": dict(counts)})


def _description(number: int, report: JobReport, known_output_path: str | None) -> dict[str, Any]:
    """The log does not say where the output went, so for a job that was never seen live we assume the default."""
    output_path = report["output_path"] or known_output_path or f"{report['work_directory']}/slurm-{number}.out"
    return {
        "name": report["name"],
        "user": report["user"],
        "submitted_at": report["submitted_at"],
        "output_path": output_path,
    }


def _add_job(cluster: Cluster, number: int, report: JobReport, coverage: Coverage) -> None:
    job = Job.create(cluster=cluster, number=number, **_description(number, report, None), **_progress(report))
    if report["tasks"] is not None:
        _keep_tasks(job, report["tasks"], report["rest"], coverage, is_awaited=False)


def _is_old_news(job: Job, report: JobReport) -> bool:
    """Return whether the log only repeats how an array ended."""
    if report["is_live"] or not (job.is_array and job.ended_at and report["ended_at"]):
        return False
    return report["ended_at"] <= job.ended_at


def _keep_job(job: Job, report: JobReport, coverage: Coverage, is_awaited: bool) -> None:
    if _is_old_news(job, report):
        return
    is_new_array = report["tasks"] is not None and not job.is_array
    _change(job, _description(job.number, report, None if is_new_array else job.output_path))
    if report["tasks"] is not None:
        _keep_tasks(job, report["tasks"], report["rest"], coverage, is_awaited)
    elif not job.is_array:
        _change(job, _progress(report))
    elif report["is_live"]:  # Slurm has lost its state, and given the array's id to a plain job
        JobTask.delete().where(JobTask.job == job).execute()
        job.change(**_progress(report), task_counts=None)
    else:  # the log's one line for all the waiting tasks of an array
        _keep_tasks(job, {}, _progress(report), coverage, is_awaited)


def _end_missing_job(job: Job, coverage: Coverage) -> None:
    job.change(state=LOST, exit_code=LOST_EXIT_CODE)
    for task in without_output(JobTask).where(JobTask.job == job, JobTask.state.not_in(ENDED)):
        task.change(state=LOST, exit_code=LOST_EXIT_CODE)
    if job.is_array:
        _keep_tasks(job, {}, None, coverage, is_awaited=True)


def _prune(cluster: Cluster) -> None:
    """Of the tasks, the completed ones go first, because an array's state depends on the others."""
    jobs = Job.select(Job.id).where(Job.cluster == cluster)
    Job.delete().where(Job.id.in_(jobs.order_by(Job.number.desc()).offset(MAX_JOBS))).execute()
    tasks = JobTask.select(JobTask.id).where(JobTask.job.in_(jobs))
    excess = tasks.count() - MAX_TASKS
    if excess > 0:
        oldest = tasks.order_by(JobTask.state != COMPLETED, JobTask.id).limit(excess)
        JobTask.delete().where(JobTask.id.in_(oldest)).execute()


def keep(cluster: Cluster, reports: dict[int, JobReport], coverage: Coverage, awaited: set[int]) -> None:
    """Store the reports. The awaited jobs had not ended when Slurm was asked, so their absence means something."""
    tasks = (task for report in reports.values() for task in (report["tasks"] or {}).values())
    task_numbers = {task["number"] for task in tasks} - reports.keys()
    with db.atomic():
        known = {job.number: job for job in without_output(Job).where(Job.cluster == cluster)}
        for number, report in reports.items():
            if number in known:
                _keep_job(known[number], report, coverage, number in awaited)
            elif report["name"] != OUR_OWN_JOBS:
                _add_job(cluster, number, report, coverage)
        for number, job in known.items():
            if number in task_numbers:  # an earlier release kept each task as a job
                job.delete_instance()
            elif number in awaited and number not in reports and job.state not in ENDED and coverage.has_all_live_jobs:
                _end_missing_job(job, coverage)
        _prune(cluster)
