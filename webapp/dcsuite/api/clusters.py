"""Clusters."""

from typing import Any

from flask import g

from ..clusters import requests
from ..clusters.capacity import ends
from ..clusters.changing import power, reconciling, reimaging, replacing, resizing, ssh_keys
from ..clusters.health import evidence, faults, passive
from ..clusters.isolation import isolation_of
from ..clusters.lifecycle import CLUSTER, DELETED
from ..clusters.models import Cluster
from ..clusters.software.inventory import init_script
from ..clusters.summaries import summarize
from ..clusters.volumes import own
from ..core.database import db
from ..identity.models import INSTALLATION, Tenant
from ..operations.models import Operation
from ..templates import applying, catalogue
from . import cluster_schemas as schemas
from . import operation_views, versions
from .capacity_schemas import as_noted
from .checks import ReportSchema
from .guard import caller, note, note_changes, permit
from .isolation import IsolationSchema
from .operations import BriefSchema, OperationSchema
from .routing import Routes, having, require_known

routes = Routes("clusters", __name__, url_prefix="/v1/clusters")
accepted = routes.response(202, schemas.ClusterAcceptedSchema)
Body = dict[str, Any]


def find_cluster(cluster_id: str) -> Cluster:
    cluster = Cluster.find(cluster_id, _visible())
    permit(cluster.scope)
    return cluster


def _cluster_to_change(cluster_id: str) -> Cluster:
    """Call it in the transaction that makes the change."""
    cluster = find_cluster(cluster_id)
    if versions.is_asked_for():
        versions.require_version(schemas.version_of(summarize([cluster])[0]), "the cluster")
    return cluster


def _visible() -> Any:
    return Cluster.select().where(caller().in_tenants(Cluster.tenant, "cluster:read", *g.permissions))


def answer_with(operation: Operation) -> dict[str, Any]:
    return {"cluster": Cluster.get_by_id(operation.subject), "operation_id": operation.id}


def _drain_seconds(body: Body) -> int | None:
    return body["drain_timeout_seconds"] if body["drain"] else None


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
    require_known("tenant_id", equal.get("tenant_id"), caller().tenants("cluster:read").select(Tenant.id))
    query = having(_visible(), equal, name=Cluster.name, state=Cluster.state, tenant_id=Cluster.tenant)
    if deleted is not None:
        query = query.where(Cluster.state.in_([DELETED] if deleted else CLUSTER.moves.keys() - {DELETED}))
    return query.order_by(Cluster.created_at.desc())


@routes.slow("POST", "", "cluster:write", schemas.ClusterRequestSchema)
@accepted
def create_cluster(body: Body) -> Any:
    """Create a cluster"""
    tenant = caller().tenant(body.get("tenant"), "cluster:write")
    permit(tenant.scope)
    note(**as_noted({name: body[name] for name in ("name", "ends_at", "capacity_wait_seconds") if name in body}))
    name = body["scheduler"] if body["scheduler"] != "" else "slurm"
    scheduler = None if name in (None, "none") else catalogue.find(caller().user, name, "scheduler")
    answer = answer_with(requests.create(caller().user, tenant, body))
    applying.choose_scheduler(answer["cluster"], scheduler, body["scheduler_inputs"])
    return answer


@routes.on("GET", "/<cluster_id>", "cluster:read")
@routes.response(200, schemas.ClusterSchema)
def get_cluster(cluster_id: str) -> Any:
    """Show a cluster"""
    return find_cluster(cluster_id)


@routes.on("PATCH", "/<cluster_id>", "cluster:write", is_conditional=True)
@routes.arguments(schemas.ClusterChangesSchema)
@routes.response(200, schemas.ClusterSchema)
def update_cluster(body: Body, cluster_id: str) -> Any:
    """Change a cluster's name, end, deletion protection or automatic repair"""
    note(**as_noted(body))
    with db.atomic():
        cluster = _cluster_to_change(cluster_id)
        end = ends.of(cluster)
        note_changes(as_noted(cluster.__data__ | {"ends_at": end and end.due_at}), as_noted(body))
        return requests.update(cluster, body, is_by_an_operator=caller().may(g.permissions, INSTALLATION))


@routes.slow("DELETE", "/<cluster_id>", "cluster:write", is_conditional=True, options=schemas.DeleteOptionsSchema)
@accepted
def delete_cluster(cluster_id: str, volumes: str) -> Any:
    """Delete a cluster and erase its nodes. A dry run says which data goes"""
    cluster = _cluster_to_change(cluster_id)
    if cluster.lives_on_volumes:
        note(volumes=volumes)
    return answer_with(requests.delete(cluster, own.Fate(volumes)))


@routes.slow(
    "POST", "/<cluster_id>/retry", "cluster:write", schemas.RetrySchema, is_body_optional=True, is_conditional=True
)
@accepted
def retry_cluster(body: Body, cluster_id: str) -> Any:
    """Form a FAILED cluster again"""
    return answer_with(requests.retry(_cluster_to_change(cluster_id), body))


@routes.slow("POST", "/<cluster_id>/resize", "cluster:write", schemas.ResizeSchema, is_conditional=True)
@accepted
def resize_cluster(body: Body, cluster_id: str) -> Any:
    """Grow or shrink a node group"""
    note(node_count=body.get("node_count"))
    cluster = _cluster_to_change(cluster_id)
    operation = resizing.resize(cluster, body)
    note_changes({group.name: group.node_count for group in cluster.node_groups}, operation.arguments["node_counts"])
    return answer_with(operation)


@routes.slow(
    "POST", "/<cluster_id>/reimage", "cluster:write", schemas.ReimageSchema, is_body_optional=True, is_conditional=True
)
@accepted
def reimage_cluster(body: Body, cluster_id: str) -> Any:
    """Roll another image through a cluster, a few nodes at a time and each when its jobs have ended"""
    operation = reimaging.request_reimaging(_cluster_to_change(cluster_id), body)
    note(image_version=body.get("image_version"), rollback=body["rollback"])
    return answer_with(operation)


@routes.slow("POST", "/<cluster_id>/reconcile", "cluster:write", plans_itself=True)
@accepted
def reconcile_cluster(cluster_id: str, dry_run: bool) -> Any:
    """Repair what has drifted on the nodes. A dry run is an operation too, and only reports it"""
    return answer_with(reconciling.request_reconciling(find_cluster(cluster_id), dry_run))


@routes.slow("PUT", "/<cluster_id>/ssh-keys", "cluster:write", schemas.SshKeysSchema, is_conditional=True)
@accepted
def replace_ssh_keys(body: Body, cluster_id: str) -> Any:
    """Replace the keys that may log in"""
    operation = ssh_keys.replace_keys(_cluster_to_change(cluster_id), body["ssh_keys"])
    note(**operation.arguments)
    return answer_with(operation)


@routes.on("GET", "/<cluster_id>/power", "cluster:read")
@routes.whole_list(schemas.PowerSchema)
def get_power(cluster_id: str) -> Any:
    """Read each node's power, power draw and temperature from its BMC"""
    return power.read_live_power(find_cluster(cluster_id))


@routes.slow("POST", "/<cluster_id>/power", "cluster:write", schemas.PowerRequestSchema, is_conditional=True)
@accepted
def set_power(body: Body, cluster_id: str) -> Any:
    """Stop, start or reboot a cluster"""
    note(action=body["action"], drain=body["drain"])
    return answer_with(power.request_power(_cluster_to_change(cluster_id), body["action"], None, _drain_seconds(body)))


@routes.on("GET", "/<cluster_id>/nodes", "cluster:read")
@routes.listing(schemas.MemberSchema)
def list_members(cluster_id: str) -> Any:
    """List a cluster's nodes, the head node first"""
    return find_cluster(cluster_id).members()


@routes.slow(
    "POST", "/<cluster_id>/nodes/<node_id>/power", "cluster:write", schemas.PowerRequestSchema, is_conditional=True
)
@accepted
def set_node_power(body: Body, cluster_id: str, node_id: str) -> Any:
    """Stop, start or reboot a node, given by id, name or host name"""
    note(action=body["action"], drain=body["drain"])
    cluster = _cluster_to_change(cluster_id)
    return answer_with(power.request_power(cluster, body["action"], cluster.member(node_id), _drain_seconds(body)))


@routes.slow(
    "POST",
    "/<cluster_id>/nodes/<node_id>/replace",
    "cluster:write",
    schemas.DrainSchema,
    is_body_optional=True,
    is_conditional=True,
)
@accepted
def replace_node(body: Body, cluster_id: str, node_id: str) -> Any:
    """Swap a spare in for a node, which is erased and quarantined"""
    cluster = _cluster_to_change(cluster_id)
    return answer_with(replacing.request_replacement(cluster, cluster.member(node_id), **body))


@routes.slow("POST", "/<cluster_id>/check", "cluster:write")
@accepted
def check_cluster(cluster_id: str) -> Any:
    """Run the passive checks now"""
    cluster = find_cluster(cluster_id)
    return {"cluster": cluster, "operation_id": passive.request_checks(cluster).id}


@routes.on("GET", "/<cluster_id>/init-script", "cluster:write")
@routes.response(200, schemas.InitScriptSchema)
def get_init_script(cluster_id: str) -> Any:
    """Show a cluster's init script, to those who are root on its nodes"""
    return {"init_script": init_script(find_cluster(cluster_id))}, {"Cache-Control": "no-store"}


@routes.on("GET", "/<cluster_id>/report", "cluster:read")
@routes.response(200, ReportSchema)
def get_report(cluster_id: str) -> Any:
    """Show each node's checks and ports, the erases around its use, and which volumes still exist"""
    cluster = find_cluster(cluster_id)
    about = {"cluster_id": cluster.id, "isolation": isolation_of(cluster), "volumes": list(own.made_for(cluster))}
    return about | evidence.report(cluster)._asdict()


@routes.on("GET", "/<cluster_id>/faults", "cluster:read")
@routes.listing(schemas.FaultSchema)
def list_faults(cluster_id: str) -> Any:
    """List the faults of a cluster's nodes, newest first, with the node-hours lost to each"""
    return faults.of(find_cluster(cluster_id))


@routes.on("GET", "/<cluster_id>/isolation", "cluster:read")
@routes.response(200, IsolationSchema)
def get_isolation(cluster_id: str) -> Any:
    """Show each port's segment as its switch read it back, and when"""
    return isolation_of(find_cluster(cluster_id))


@routes.on("GET", "/<cluster_id>/operations", "cluster:read")
@routes.listing(OperationSchema, BriefSchema)
def list_operations(cluster_id: str, brief: bool) -> Any:
    """List a cluster's operations, newest first"""
    return operation_views.listed(_operations(cluster_id), brief)


@routes.on("GET", "/<cluster_id>/operations/<operation_id>", "cluster:read")
@routes.response(200, OperationSchema)
def get_operation(cluster_id: str, operation_id: str) -> Any:
    """Show one of a cluster's operations"""
    return operation_views.shown(Operation.find(operation_id, _operations(cluster_id)))
