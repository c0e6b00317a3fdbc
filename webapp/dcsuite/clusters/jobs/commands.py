"""Submits, shows and cancels jobs, through Slurm on the head node."""

import re
import shlex
from contextlib import suppress

import peewee

from ansible_collections.dcsuite.metal.plugins.module_utils.scripts import runnable

from ...core.database import Query
from ...core.errors import Conflict, Invalid, NotFound, Unavailable
from ..models import Cluster, Job, JobTask
from . import head_node, slurm_records, store
from . import output as job_output
from .reports import parse
from .states import ENDED, PENDING

OUTPUT_BYTES = 64 << 10
_OUTPUT_MARK = "@output"
_NOBODY = "nobody"
MAYBE_SUBMITTED = "The job may have been made; look at the cluster's jobs before you submit it anew"


class MaybeSubmitted(Unavailable):
    pass


def _marked(rows: Query, is_current: bool) -> Query:
    """Have each row say whether it is only what the head node told earlier."""
    return rows.select_extend(peewee.Value(not is_current).alias("is_stale"))


def _refresh(cluster: Cluster) -> bool:
    """Return whether the head node answered."""
    awaited = store.unfinished_numbers(cluster)
    wanted_lines = "".join(f"JobId={number} \n" for number in awaited)
    try:
        _, text = head_node.run(cluster, slurm_records.SHOW_ALL_JOBS, wanted_lines)
    except (Conflict, Unavailable):
        return False
    store.keep(cluster, parse(text), slurm_records.coverage_of(text), awaited)
    return True


def _find(cluster: Cluster, key: str) -> Job | JobTask:
    """Return the job 40 or its task 40_3. A task that has started also answers to Slurm's own id for it."""
    found = None
    tasks = JobTask.select().join(Job).where(Job.cluster == cluster)
    if re.fullmatch(r"[0-9]{1,10}", key):
        found = Job.get_or_none(cluster=cluster, number=int(key)) or tasks.where(JobTask.number == int(key)).first()
    elif task := re.fullmatch(r"([0-9]{1,10})_([0-9]{1,7})", key):
        found = tasks.where(Job.number == int(task[1]), JobTask.position == int(task[2])).first()
    if found is None:
        raise NotFound(f"the cluster has no job {key!r}")
    return found


def _words(output: str) -> str:
    return " ".join(output.split())[-500:]


def _sbatch_command(name: str | None, script_name: str | None) -> str:
    """Slurm names a job after the option, or else the script's #SBATCH line, or else the script's file."""
    sbatch = ["sbatch", "--parsable"]
    if name:
        sbatch.append(f"--job-name={name}")
    if not script_name:
        return f"job=$({shlex.join(sbatch)})"
    file = f'"$directory"/{shlex.quote(script_name)}'
    steps = [
        "directory=$(mktemp -d)",
        """trap 'rm -rf "$directory"' EXIT""",
        f"cat >{file}",
        f"job=$({shlex.join(sbatch)} {file})",
    ]
    return " && ".join(steps)


def submit(
    cluster: Cluster, script: str, name: str | None, script_name: str | None = None, login: str | None = None
) -> Job:
    """Submit as this person, or else as the shared user. Raise MaybeSubmitted if a job may have been made."""
    command = f'cd /shared && {_sbatch_command(name, script_name)} && echo "job $job" || exit'
    try:
        status, output = head_node.run(cluster, command + slurm_records.SHOW_SUBMITTED_JOB, runnable(script), login)
    except head_node.NoAnswer as error:
        raise MaybeSubmitted(f"{error}. {MAYBE_SUBMITTED}") from None
    except Unavailable as error:
        raise Unavailable(f"{error}. No job was made") from None
    printed = re.search(r"(?m)^job (\d{1,10})\b", output)
    if not printed:
        if status and re.search("timed out|Zero Bytes|(send|receive) failure", output):
            raise MaybeSubmitted(f"the scheduler did not answer in time: {_words(output)}. {MAYBE_SUBMITTED}")
        if status and "Unable to contact" in output:
            raise Unavailable(f"the scheduler does not answer: {_words(output)}. No job was made")
        raise Invalid("script", f"the scheduler refused it: {_words(output)}")
    number = int(printed[1])
    store.keep(cluster, parse(output), slurm_records.coverage_of(output), awaited=set())
    until_slurm_shows_it = {"name": name or script_name or "", "state": PENDING}
    job, _ = Job.get_or_create(cluster=cluster, number=number, defaults=until_slurm_shows_it)
    return job


def every(cluster: Cluster) -> Query:
    answered = _refresh(cluster)
    jobs = store.without_output(Job).where(Job.cluster == cluster, Job.name != store.OUR_OWN_JOBS)
    return _marked(jobs, answered).order_by(Job.number.desc())


def tasks_of(cluster: Cluster, key: str, state: str | None = None) -> Query:
    """Return an array's tasks in the order of their indexes. Any other job has none."""
    answered = _refresh(cluster)
    job = _find(cluster, key)
    if isinstance(job, JobTask):
        return []
    about_the_array = Job.id, Job.number, Job.name, Job.user, Job.submitted_at
    tasks = store.without_output(JobTask).select_extend(*about_the_array).join(Job).where(JobTask.job == job)
    if state:
        tasks = tasks.where(JobTask.state == state)
    return _marked(tasks, answered).order_by(JobTask.position)


def _read_output(cluster: Cluster, run: Job | JobTask, login: str | None) -> None:
    """An array has the output of the task that inherited its id, which is the last one to start.

    Where people have their own logins, each reads with their own rights, and nothing is kept for another to see.
    """
    writer: Job | JobTask | None = run
    if isinstance(run, Job) and run.is_array:
        writer = JobTask.get_or_none(job=run, number=run.number)
    if writer is None or writer.number is None:
        return
    path = shlex.quote(job_output.path_of(writer)[: slurm_records.LONGEST_PATH])
    with suppress(Conflict, Unavailable):
        reader = (login or _NOBODY) if cluster.has_logins else None
        reading = f"echo {_OUTPUT_MARK} && test -f {path} && tail -c {OUTPUT_BYTES} -- {path}"
        status, said = head_node.run(cluster, reading, user=reader)
        output = said.partition(f"{_OUTPUT_MARK}\n")[2]  # a login may print something first
        if not status and cluster.has_logins:
            run.output = output[-OUTPUT_BYTES:]
        elif not status:
            run.change(output=output[-OUTPUT_BYTES:])


def get(cluster: Cluster, key: str, login: str | None = None) -> Job | JobTask:
    answered = _refresh(cluster)
    run = _find(cluster, key)
    run.is_stale = not answered
    if answered:
        _read_output(cluster, run, login)
    return run


def cancel(cluster: Cluster, key: str, login: str | None = None, may_cancel_any: bool = True) -> Job | JobTask:
    """Cancel a job, an array with all its tasks, or one task. Slurm judges whether it is the person's own."""
    _refresh(cluster)
    run = _find(cluster, key)
    if run.state in ENDED:
        raise Conflict(f"the job {run} has ended as {run.state}")
    status, output = head_node.run(cluster, f"scancel {run}", user="root" if login and may_cancel_any else login)
    if status:
        raise Conflict(f"the scheduler did not cancel the job: {_words(output)}")
    return get(cluster, key, login)
