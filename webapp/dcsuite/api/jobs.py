"""A cluster's jobs."""

from typing import Any

from flask import jsonify
from marshmallow import Schema, ValidationError, fields

from ..clusters.jobs import commands as jobs
from ..clusters.jobs import states
from ..clusters.logins.people import MAY_LOG_IN, SUDO, login_of
from ..clusters.models import Cluster
from ..core.database import db
from ..core.errors import Conflict, DcsError
from . import receipts
from .clusters import find_cluster
from .fields import label, one_of, script
from .guard import caller, permit
from .routing import PageSchema, Routes

routes = Routes("jobs", __name__, url_prefix="/v1/clusters/<cluster_id>/jobs")
_RUNS_JOBS = "|".join(MAY_LOG_IN)


def _file_name(text: str) -> None:
    if "/" in text or text in ("", ".", "..") or not text.isprintable() or len(text.encode()) > 255:
        raise ValidationError("must be a file's name without its directory: printable text of up to 255 bytes")


class SubmissionSchema(Schema):
    script = script(required=True)
    name = label(load_default=None, metadata={"description": "Wins over the script's own #SBATCH --job-name."})
    script_name = fields.String(
        load_default=None,
        validate=_file_name,
        metadata={"description": "The name of the script's file, for a job that has no other name."},
    )


class TaskFilterSchema(PageSchema):
    state = one_of(states.ALL)


class ListedJobSchema(Schema):
    id = fields.Function(
        lambda job: str(job),
        metadata={"type": "string", "description": "Slurm's own job id: 40 for a job or an array, 40_3 for a task."},
    )
    name = fields.String()
    user = fields.String(allow_none=True)
    state = fields.String(metadata={"description": "An array is COMPLETED only when every task is."})
    exit_code = fields.Integer(allow_none=True, metadata={"description": "Null until it has ended."})
    nodes = fields.String(allow_none=True, metadata={"description": "As Slurm writes them, such as gpu-[1-2]."})
    submitted_at = fields.DateTime(allow_none=True)
    started_at = fields.DateTime(allow_none=True)
    ended_at = fields.DateTime(allow_none=True)
    is_stale = fields.Function(
        lambda job: bool(job.is_stale),  # SQLite gives a number
        metadata={"type": "boolean", "description": "The head node could not be asked, so this is as last seen."},
    )
    task_counts = fields.Dict(
        fields.String(),
        fields.Integer(),
        allow_none=True,
        dump_default=None,
        metadata={"description": "For an array, how many of its tasks are in each state."},
    )


class JobSchema(ListedJobSchema):
    output = fields.String(metadata={"description": "Its last 64 KiB. An array has that of its last task."})


@routes.on("GET", "", "cluster:read")
@routes.listing(ListedJobSchema)
def list_jobs(cluster_id: str) -> Any:
    """List jobs, newest first, finished ones too"""
    return jobs.every(find_cluster(cluster_id))


def _login_on(cluster: Cluster) -> str | None:
    """Return whom the caller's jobs run as. None is the shared user, who is root, and so needs cluster:write."""
    if not cluster.has_logins:
        permit(cluster.scope, "cluster:write")
    return login_of(caller(), cluster)


def _submit_once(cluster: Cluster, body: dict[str, Any], key: str) -> Any:
    """The receipt is written first, and stays empty for as long as it is not known whether a job was made."""
    with db.atomic():
        earlier = receipts.earlier(key)
        receipt = earlier or receipts.keep(key, {})
    if earlier and earlier.answer:
        return jsonify(earlier.answer)
    if earlier:
        raise Conflict(
            f"the first request with this Idempotency-Key has had no answer. {jobs.MAYBE_SUBMITTED}",
            code="outcome_unknown",
        )
    try:
        job = jobs.submit(cluster, **body)
    except DcsError as error:
        if not isinstance(error, jobs.MaybeSubmitted):
            receipt.delete_instance()
        raise
    receipt.change(answer=JobSchema().dump(job))
    return job


@routes.on("POST", "", _RUNS_JOBS)
@routes.arguments(receipts.KeySchema, location="headers")
@routes.arguments(SubmissionSchema)
@routes.response(201, JobSchema)
def submit_job(headers: dict[str, str], body: dict[str, Any], cluster_id: str) -> Any:
    """Submit a batch script: as yourself where the cluster has logins, and else as its shared user"""
    cluster = find_cluster(cluster_id)
    body["login"] = _login_on(cluster)
    key = headers.get("key")
    return (_submit_once(cluster, body, key) if key else jobs.submit(cluster, **body)), 201


@routes.on("GET", "/<job_id>", "cluster:read")
@routes.response(200, JobSchema)
def get_job(cluster_id: str, job_id: str) -> Any:
    """Show a job or a task, with the end of its output"""
    cluster = find_cluster(cluster_id)
    return jobs.get(cluster, job_id, login_of(caller(), cluster))


@routes.on("GET", "/<job_id>/tasks", "cluster:read")
@routes.listing(ListedJobSchema, TaskFilterSchema)
def list_tasks(cluster_id: str, job_id: str, state: str | None = None) -> Any:
    """List the tasks of an array, by index"""
    return jobs.tasks_of(find_cluster(cluster_id), job_id, state)


@routes.on("DELETE", "/<job_id>", _RUNS_JOBS)
@routes.response(200, JobSchema)
def cancel_job(cluster_id: str, job_id: str) -> Any:
    """Cancel a job, a whole array or one task"""
    cluster = find_cluster(cluster_id)
    may_cancel_any = caller().may(["cluster:write", SUDO], cluster.scope)
    return jobs.cancel(cluster, job_id, _login_on(cluster), may_cancel_any)
