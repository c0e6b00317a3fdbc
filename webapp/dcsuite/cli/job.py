"""`dcs job`."""

import re
from pathlib import Path
from typing import Any

import click
from click.shell_completion import CompletionItem

from ansible_collections.dcsuite.metal.plugins.module_utils.waiting import attempts

from .kit.connection import ApiError, Json, api, call_once, newest, path
from .kit.exits import FAILED, INTERRUPTED, STILL_RUNNING, Failure
from .kit.inputs import TextFile, body, is_attended, key_option, limit_option, warn, yes_option
from .kit.names import CLUSTER, JOB, find_cluster, in_cluster
from .kit.output import Output, details, say, shows, table, verbatim, with_output
from .kit.progress import timeout_option
from .kit.text import plain

job = click.Group("job")
of_cluster = click.argument("cluster", type=CLUSTER)
named = click.argument("job", type=JOB)

MAX_TASKS_PRINTED = 10
_STALE = "The head node cannot be asked now, so this is what it told earlier."


def _number(cluster: str, job: str) -> str:
    """Return the id of a job, such as 40, or of a task, such as 40_3."""
    if re.fullmatch(r"[0-9]+(_[0-9]+)?", job):
        return job
    return str(JOB.find(job, cluster=cluster)["id"])


def _counts(job: Json) -> str:
    return ", ".join(f"{count} {state}" for state, count in sorted(job["task_counts"].items()))


def _standing(job: Json) -> str:
    if job.get("task_counts"):
        return f"{job['state']} (tasks: {_counts(job)})"
    return str(job["state"])


def _print_tasks_output(cluster: str, array: Json) -> None:
    """Print the output of a few tasks, first of those that failed."""
    every_task = api().every(path("clusters", cluster, "jobs", array["id"], "tasks"))
    started = [task for task in every_task if task["started_at"]]
    started.sort(key=lambda task: task["state"] == "COMPLETED")
    for task in started[:MAX_TASKS_PRINTED]:
        text = api().get(path("clusters", cluster, "jobs", task["id"]))["output"]
        verbatim(f"==> {task['id']} {task['state']} <==\n{text}")
        if text and not text.endswith("\n"):
            verbatim("\n")
    left_out = started[MAX_TASKS_PRINTED:]
    if left_out:
        say(f"{len(left_out)} more tasks have run. `dcs job show {cluster} {left_out[0]['id']}` shows the next one.")


def _view(job: Json) -> None:
    facts = {key: value for key, value in job.items() if key not in ("output", "task_counts", "is_stale")}
    if job["is_stale"]:
        say(_STALE)
    if job.get("task_counts") is not None:
        details(facts | {"tasks": _counts(job)})
        say("This is an array. `dcs job tasks` lists its tasks, and each has its own output.")
        return
    details(facts)
    if job["output"]:
        verbatim(f"\n{job['output']}")


def _wait(cluster: str, number: str, timeout_seconds: float, output: Output) -> None:
    """A job has an exit code once it has ended."""
    cluster = find_cluster(cluster)["id"]
    standing = None
    target = in_cluster(cluster, "jobs", number)
    advice = f"The job goes on: `dcs job wait {cluster} {number}`"
    try:
        for _ in attempts(timeout_seconds):
            try:
                job = api().get(target)
            except ApiError as error:
                if standing is None or not error.is_server_away:
                    raise
                job = {"state": "out of sight, as the control plane does not answer", "exit_code": None}
            if standing != _standing(job):
                standing = _standing(job)
                say(f"The job {number} is {standing}.")
            if job["exit_code"] is not None:
                break
        else:
            raise Failure(f"no end after {timeout_seconds:g} s. {advice}", STILL_RUNNING)
    except KeyboardInterrupt:
        raise Failure(f"interrupted. {advice}", INTERRUPTED) from None
    if job.get("task_counts") is not None:
        output.show(job, lambda array: _print_tasks_output(cluster, array))
    else:
        output.show(job, lambda job: verbatim(job["output"] or ""))
    if job["exit_code"]:
        raise Failure(f"the job {number} ended as {standing}, with the exit code {job['exit_code']}", FAILED)
    if job["state"] != "COMPLETED":
        raise Failure(f"the job {number} ended as {standing}", FAILED)


def _list_view(jobs: list[Json]) -> None:
    table("id name state exit_code user nodes started_at ended_at tasks", tasks="task_counts")(jobs)
    if any(one["is_stale"] for one in jobs):
        say(_STALE)


@job.command("list")
@of_cluster
@limit_option(100)
@shows(_list_view)
def list_(cluster: str, limit: int) -> Any:
    """List jobs, newest first. An array is one job."""
    return newest(in_cluster(cluster, "jobs"), limit)


@job.command()
@of_cluster
@named
@click.option("--state", type=str.upper, metavar="STATE", help="Only the tasks in this state, such as FAILED.")
@shows(table("id state exit_code nodes started_at ended_at"))
def tasks(cluster: str, job: str, state: str | None) -> Any:
    """List the tasks of an array. Show, wait and cancel take a task's id too."""
    return api().every(in_cluster(cluster, "jobs", _number(cluster, job), "tasks"), state=state)


class ScriptFile(click.ParamType):
    """The request's fields for a script: its text, and its file's name unless it comes from stdin or a pipe."""

    name = "file"

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list[CompletionItem]:
        return TextFile().shell_complete(ctx, param, incomplete)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Json:
        fields = {"script": TextFile().convert(value, param, ctx)}
        file = Path(value)
        if value != "-" and file.is_file() and file.name.isprintable():
            fields["script_name"] = file.name
        return fields


@job.command()
@of_cluster
@click.argument("script", type=ScriptFile())
@click.option("--name", help="By default the script's #SBATCH --job-name, or else its file's name.")
@click.option("--no-wait", is_flag=True, help="Print the job's id at once.")
@key_option
@timeout_option
@with_output
def submit(
    cluster: str,
    script: Json,
    name: str | None,
    no_wait: bool,
    idempotency_key: str | None,
    timeout_seconds: float,
    output: Output,
) -> None:
    """Submit a batch script (- is stdin), wait, and print the end of its output.

    The exit code is 3 unless the job completes, or every task of an array does.
    """
    job = call_once("POST", in_cluster(cluster, "jobs"), body(**script, name=name), idempotency_key)
    if no_wait:
        output.show(job, lambda job: click.echo(plain(job["id"])))
    else:
        say(f"Submitted the job {job['id']}.")
        _wait(cluster, job["id"], timeout_seconds, output)


@job.command()
@of_cluster
@named
@shows(_view)
def show(cluster: str, job: str) -> Any:
    """Show a job or a task, with the end of its output."""
    return api().get(in_cluster(cluster, "jobs", _number(cluster, job)))


@job.command()
@of_cluster
@named
@timeout_option
@with_output
def wait(cluster: str, job: str, timeout_seconds: float, output: Output) -> None:
    """Wait for a job or a task, and print the end of its output."""
    _wait(cluster, _number(cluster, job), timeout_seconds, output)


@job.command()
@of_cluster
@named
@yes_option
@shows(_view)
def cancel(cluster: str, job: str, yes: bool) -> Any:
    """Cancel a job, a whole array or one task."""
    target = in_cluster(cluster, "jobs", _number(cluster, job))
    if is_attended() and not yes:
        found = api().get(target)
        warn(yes, f"This ends the job {found['id']} ({found['name']}) of {found['user']}, which is {_standing(found)}.")
    return api().call("DELETE", target)
