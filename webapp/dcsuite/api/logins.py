"""The people who have an account on a cluster, and what each has used."""

from typing import Any

from marshmallow import Schema, fields

from ..clusters.jobs import usage
from ..clusters.logins.people import people_of
from .clusters import find_cluster
from .routing import Routes
from .windows import PeriodSchema

routes = Routes("logins", __name__, url_prefix="/v1/clusters/<cluster_id>")


class LoginSchema(Schema):
    login = fields.String(attribute="account.name")
    uid = fields.Integer(attribute="account.uid")
    user_id = fields.String(attribute="user.id")
    person = fields.Function(lambda person: str(person.user), metadata={"type": "string"})
    has_sudo = fields.Boolean()
    ssh_key_count = fields.Function(lambda person: len(person.ssh_keys), metadata={"type": "integer"})


class LoginUseSchema(Schema):
    login = fields.String()
    job_count = fields.Integer()
    node_hours = fields.Float()
    gpu_hours = fields.Float()


@routes.on("GET", "/logins", "cluster:read")
@routes.listing(LoginSchema)
def list_logins(cluster_id: str) -> Any:
    """List the people who have an account. A cluster without logins has only its shared user"""
    cluster = find_cluster(cluster_id)
    return people_of(cluster).persons if cluster.has_logins and cluster.member_rows().exists() else []


@routes.on("GET", "/usage", "cluster:read", PeriodSchema)
@routes.response(200, LoginUseSchema(many=True))
def get_usage_by_login(period: dict[str, Any], cluster_id: str) -> Any:
    """Show the node-hours and GPU-hours of each person's jobs, from Slurm's accounting"""
    return usage.by_login(find_cluster(cluster_id), period["start"], period["end"])
