"""Clusters."""

from typing import Any

from flask import g

from ..clusters import requests
from ..clusters.changing import power, reconciling, replacing, resizing, ssh_keys
from ..clusters.health import evidence, passive
from ..clusters.lifecycle import DELETED
from ..clusters.models import Cluster
from ..core.database import db
from ..operations.models import Operation
from ..templates import applying, catalogue
from . import cluster_schemas as schemas
from .checks import ReportSchema
from .guard import caller, note, permit
from .operations import OperationSchema
from .routing import Routes, having

routes = Routes("clusters", __name__, url_prefix="/v1/clusters")
accepted = routes.response(202, schemas.ClusterAcceptedSchema)
Body = dict[str, Any]


def find_cluster(cluster_id: str) -> Cluster:
    cluster = Cluster.find(cluster_id, _visible())
    permit(cluster.scope)
    return cluster


def _visible() -> Any:
    return Cluster.select().where(caller().in_tenants(Cluster.tenant, "cluster:read", *g.permissions))


def _answer(operation: Operation) -> dict[str, Any]:
    return {"cluster": Cluster.get_by_id(operation.subject), "operation_id": operation.id}


def _operations(cluster_id: str) -> Any:
    cluster = find_cluster(cluster_id)
    is_asked_for = (Operation.subject == passive.subject(cluster)) & Operation.tenant_id.is_null(False)
    return (
        Operation.select().where((Operation.subject == cluster.id) | is_asked_for).order_by(Operation.created_at.desc())
    )


@routes.on("GET", "", "cluster:read")
@routes.listing(schemas.ClusterSchema, schemas.ClusterFilterSchema)
def list_clusters(deleted: bool | None, **equal: str) -> Any:
    """List your tenants' clusters, newest first"""
    query = having(_visible(), equal, name=Cluster.name, state=Cluster.state, tenant_id=Cluster.tenant)
    query = query if deleted is None else query.where(Cluster.state == DELETED if deleted else Cluster.state != DELETED)
    return query.order_by(Cluster.created_at.desc())


@routes.slow("POST", "", "cluster:write")
@routes.arguments(schemas.ClusterRequestSchema)
@accepted
def create_cluster(body: Body) -> Any:
    """Create a cluster"""
    tenant = caller().tenant(body.get("tenant"), "cluster:write")
    permit(tenant.scope)
    name = body["scheduler"] if body["scheduler"] != "" else "slurm"
    scheduler = None if name in (None, "none") else catalogue.find(caller().user, name, "scheduler")
    answer = _answer(requests.create(caller().user, tenant, body))
    applying.choose_scheduler(answer["cluster"], scheduler, body["scheduler_inputs"])
    return answer


@routes.on("GET", "/<cluster_id>", "cluster:read")
@routes.response(200, schemas.ClusterSchema)
def get_cluster(cluster_id: str) -> Any:
    """Show a cluster"""
    return find_cluster(cluster_id)


@routes.on("PATCH", "/<cluster_id>", "cluster:write")
@routes.arguments(schemas.ClusterChangesSchema)
@routes.response(200, schemas.ClusterSchema)
def update_cluster(body: Body, cluster_id: str) -> Any:
    """Change a cluster's name, deletion protection or automatic repair"""
    note(**body)
    with db.atomic():
        return requests.update(find_cluster(cluster_id), body)


@routes.slow("DELETE", "/<cluster_id>", "cluster:write")
@accepted
def delete_cluster(cluster_id: str) -> Any:
    """Delete a cluster and erase its nodes"""
    return _answer(requests.delete(find_cluster(cluster_id)))


@routes.slow("POST", "/<cluster_id>/retry", "cluster:write")
@routes.arguments(schemas.RetrySchema, required=False)
@accepted
def retry_cluster(body: Body, cluster_id: str) -> Any:
    """Form a FAILED cluster again"""
    return _answer(requests.retry(find_cluster(cluster_id), body))


@routes.slow("POST", "/<cluster_id>/resize", "cluster:write")
@routes.arguments(schemas.ResizeSchema)
@accepted
def resize_cluster(body: Body, cluster_id: str) -> Any:
    """Grow or shrink a node group"""
    note(node_count=body.get("node_count"))
    return _answer(resizing.resize(find_cluster(cluster_id), body))


@routes.slow("POST", "/<cluster_id>/reconcile", "cluster:write", plans_itself=True)
@accepted
def reconcile_cluster(cluster_id: str, dry_run: bool) -> Any:
    """Repair what has drifted on the nodes. A dry run is an operation too, and only reports it"""
    return _answer(reconciling.request_reconciling(find_cluster(cluster_id), dry_run))


@routes.slow("PUT", "/<cluster_id>/ssh-keys", "cluster:write")
@routes.arguments(schemas.SshKeysSchema)
@accepted
def replace_ssh_keys(body: Body, cluster_id: str) -> Any:
    """Replace the keys that may log in"""
    return _answer(ssh_keys.replace_keys(find_cluster(cluster_id), body["ssh_keys"]))


@routes.on("GET", "/<cluster_id>/power", "cluster:read")
@routes.response(200, schemas.PowerSchema(many=True))
def get_power(cluster_id: str) -> Any:
    """Read each node's power from its BMC"""
    return power.read_live_power(find_cluster(cluster_id))


@routes.slow("POST", "/<cluster_id>/power", "cluster:write")
@routes.arguments(schemas.PowerRequestSchema)
@accepted
def set_power(body: Body, cluster_id: str) -> Any:
    """Stop, start or reboot a cluster"""
    note(**body)
    return _answer(power.request_power(find_cluster(cluster_id), body["action"]))


@routes.on("GET", "/<cluster_id>/nodes", "cluster:read")
@routes.listing(schemas.MemberSchema)
def list_members(cluster_id: str) -> Any:
    """List a cluster's nodes, the head node first"""
    return find_cluster(cluster_id).members()


@routes.slow("POST", "/<cluster_id>/nodes/<node_id>/power", "cluster:write")
@routes.arguments(schemas.PowerRequestSchema)
@accepted
def set_node_power(body: Body, cluster_id: str, node_id: str) -> Any:
    """Stop, start or reboot a node, given by id, name or host name"""
    note(**body)
    cluster = find_cluster(cluster_id)
    return _answer(power.request_power(cluster, body["action"], cluster.member(node_id)))


@routes.slow("POST", "/<cluster_id>/nodes/<node_id>/replace", "cluster:write")
@routes.arguments(schemas.DrainSchema, required=False)
@accepted
def replace_node(body: Body, cluster_id: str, node_id: str) -> Any:
    """Swap a spare in for a node, which is erased and quarantined"""
    cluster = find_cluster(cluster_id)
    return _answer(replacing.request_replacement(cluster, cluster.member(node_id), **body))


@routes.slow("POST", "/<cluster_id>/check", "cluster:write")
@accepted
def check_cluster(cluster_id: str) -> Any:
    """Run the passive checks now"""
    cluster = find_cluster(cluster_id)
    return {"cluster": cluster, "operation_id": passive.request_checks(cluster).id}


@routes.on("GET", "/<cluster_id>/report", "cluster:read")
@routes.response(200, ReportSchema)
def get_report(cluster_id: str) -> Any:
    """Show each node's checks, and the erase that came before its use"""
    cluster = find_cluster(cluster_id)
    return {"cluster_id": cluster.id, "nodes": evidence.report(cluster)}


@routes.on("GET", "/<cluster_id>/operations", "cluster:read")
@routes.listing(OperationSchema)
def list_operations(cluster_id: str) -> Any:
    """List a cluster's operations, newest first"""
    return _operations(cluster_id)


@routes.on("GET", "/<cluster_id>/operations/<operation_id>", "cluster:read")
@routes.response(200, OperationSchema)
def get_operation(cluster_id: str, operation_id: str) -> Any:
    """Show one of a cluster's operations"""
    return Operation.find(operation_id, _operations(cluster_id))
