"""What machines have printed on their serial consoles while we booted them."""

from typing import Any

from marshmallow import fields

from ..clusters.models import Cluster
from ..core.database import tuples
from ..core.errors import NotFound
from ..fleet.consoles import refusals
from ..fleet.consoles.models import ConsoleRecording
from ..fleet.consoles.recorder import forget_host_key
from ..fleet.models import Machine
from ..identity.models import Tenant
from .clusters import find_cluster
from .fields import RecordSchema
from .guard import caller, note
from .routing import Presented, Routes

routes = Routes("console_logs", __name__, url_prefix="/v1")
Json = dict[str, Any]


class RecordingSchema(RecordSchema):
    job = fields.String(metadata={"description": "What the machine was booted for."})
    ended_at = fields.DateTime(allow_none=True, metadata={"description": "Null while it goes on."})
    text = fields.String(metadata={"description": "The end of what was printed, without control characters."})


class MachineRecordingSchema(RecordingSchema):
    text = fields.String(allow_none=True, metadata={"description": "Null if it is withheld."})
    is_withheld = fields.Boolean(
        metadata={
            "description": "A tenant's system may have printed in it, and you may not read that tenant's clusters."
        }
    )
    protocol = fields.String(allow_none=True, metadata={"description": "ssh or ipmi."})
    problem = fields.String(allow_none=True, metadata={"description": "Why the console was not to be had."})


def _newest_first(machine_id: str) -> Any:
    own = ConsoleRecording.select().where(ConsoleRecording.machine == machine_id)
    return own.order_by(ConsoleRecording.created_at.desc())


def _machine_id_in(cluster: Cluster, key: str) -> str:
    """A node whose boot has failed may have left the cluster for that very reason."""
    try:
        return str(cluster.member(key).machine_id)
    except NotFound:
        recorded = Machine.select(Machine.id).join(ConsoleRecording).where(ConsoleRecording.cluster_id == cluster.id)
        former = recorded.where((Machine.id == key) | (Machine.name == key)).first()
        if former is None:
            raise
        return str(former.id)


def _withholding(recordings: list[Json]) -> list[Json]:
    tenants = Tenant.select(Tenant.id).where(caller().in_tenants(Tenant.id, "cluster:read"))
    readable = {None, *(key for (key,) in tuples(tenants))}
    return [
        one | ({"is_withheld": False} if one["tenant_id"] in readable else {"is_withheld": True, "text": None})
        for one in recordings
    ]


@routes.on("GET", "/machines/<machine_id>/console-log", "baremetal:read")
@routes.listing(MachineRecordingSchema)
def list_machine_recordings(machine_id: str) -> Any:
    """List the recordings of a machine's serial console, the newest first"""
    return Presented(_newest_first(Machine.find(machine_id).id).dicts(), _withholding)


@routes.on("GET", "/clusters/<cluster_id>/nodes/<node_id>/console-log", "cluster:read")
@routes.listing(RecordingSchema)
def list_node_recordings(cluster_id: str, node_id: str) -> Any:
    """List the recordings of a node's serial console since it was handed over, the newest first"""
    cluster = find_cluster(cluster_id)
    return _newest_first(_machine_id_in(cluster, node_id)).where(ConsoleRecording.cluster_id == cluster.id)


@routes.on("DELETE", "/machines/<machine_id>/console-host-key", "baremetal:write")
@routes.response(204)
def forget_console_host_key(machine_id: str) -> None:
    """Forget the host key of a BMC's SSH and a refused login to its console, so that the next boot tries afresh"""
    machine = Machine.find(machine_id)
    note(name=machine.name)
    forget_host_key(machine)
    refusals.forget([machine.id])
