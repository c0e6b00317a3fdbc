"""A cluster's jobs."""

from typing import Any

from marshmallow import Schema, ValidationError, fields

from ..clusters.jobs import commands as jobs
from .clusters import find_cluster
from .fields import label, matching, script
from .routing import PageSchema, Routes

routes = Routes("jobs", __name__, url_prefix="/v1/clusters/<cluster_id>/jobs")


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
    state = matching("[A-Z_]{1,30}", "a state in capitals, such as FAILED")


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


@routes.on("POST", "", "cluster:write")
@routes.arguments(SubmissionSchema)
@routes.response(201, JobSchema)
def submit_job(body: dict[str, Any], cluster_id: str) -> Any:
    """Submit a batch script as the cluster's user"""
    return jobs.submit(find_cluster(cluster_id), body["script"], body["name"], body["script_name"])


@routes.on("GET", "/<job_id>", "cluster:read")
@routes.response(200, JobSchema)
def get_job(cluster_id: str, job_id: str) -> Any:
    """Show a job or a task, with the end of its output"""
    return jobs.get(find_cluster(cluster_id), job_id)


@routes.on("GET", "/<job_id>/tasks", "cluster:read")
@routes.listing(ListedJobSchema, TaskFilterSchema)
def list_tasks(cluster_id: str, job_id: str, state: str | None = None) -> Any:
    """List the tasks of an array, by index"""
    return jobs.tasks_of(find_cluster(cluster_id), job_id, state)


@routes.on("DELETE", "/<job_id>", "cluster:write")
@routes.response(200, JobSchema)
def cancel_job(cluster_id: str, job_id: str) -> Any:
    """Cancel a job, a whole array or one task"""
    return jobs.cancel(find_cluster(cluster_id), job_id)
