"""What can be asked of a volume, and how it is shown."""

from collections import defaultdict
from typing import Any

from marshmallow import Schema, fields, pre_dump

from ..clusters.models import Cluster
from ..core.database import where_in
from ..volumes.lifecycle import ATTACHMENT, SNAPSHOT, VOLUME, Kind, Purpose
from ..volumes.models import Attachment, StorageBackend, Volume, open_attachments
from . import naming
from .fields import AcceptedSchema, RecordSchema, choice_shown, mount_path, number, one_of, slug, state_filter, state_of
from .routing import PageSchema
from .slow import OptionsSchema

MAX_GIB = 1 << 24


class VolumeFilterSchema(PageSchema):
    name = fields.String()
    state = state_filter(VOLUME)
    tenant_id = fields.String()
    deleted = fields.Boolean(load_default=False, metadata={"description": "The deleted ones too."})


class VolumeSizeSchema(Schema):
    size_gib = number(1, MAX_GIB, required=True)


class NewNameSchema(Schema):
    name = slug(required=True)


class VolumeRequestSchema(NewNameSchema, VolumeSizeSchema):
    kind = one_of([kind.value for kind in Kind], load_default=Kind.FILE.value)
    tenant = fields.String(allow_none=True)


class FirstAttachmentSchema(Schema):
    volume = fields.String(required=True, metadata={"description": "Its id or name."})
    path = mount_path(required=True)
    read_only = fields.Boolean(load_default=False)


class AttachmentRequestSchema(FirstAttachmentSchema):
    path = mount_path(load_default=None, metadata={"description": "Without one, a block volume is only a device."})
    node = fields.String(load_default=None, metadata={"description": "The one node that gets a block volume."})


class DetachOptionsSchema(OptionsSchema):
    force = fields.Boolean(load_default=False, metadata={"description": "Shut the nodes out without asking them."})


class AttachmentSchema(Schema):
    cluster_id = fields.String()
    volume_id = fields.String()
    volume = fields.String(attribute="volume.name")
    kind = choice_shown(Kind, attribute="volume.kind")
    size_gib = fields.Integer(attribute="volume.size_gib")
    purpose = choice_shown(Purpose, "The cluster lives on those for shared and state.")
    state = state_of(ATTACHMENT)
    path = fields.String(allow_none=True)
    node = fields.String(attribute="hostname", allow_none=True, metadata={"description": "Of a block volume."})
    read_only = fields.Boolean(attribute="is_read_only")


class NamedAttachmentSchema(AttachmentSchema):
    cluster = fields.String(attribute="cluster_name")


def _shown(volumes: list[Volume]) -> list[dict[str, Any]]:
    attachments = list(where_in(open_attachments(), Attachment.volume, [volume.id for volume in volumes]))
    cluster_names = naming.names_of(Cluster.name, [attachment.cluster_id for attachment in attachments])
    by_volume = defaultdict(list)
    for attachment in attachments:
        attachment.cluster_name = cluster_names[attachment.cluster_id]
        by_volume[attachment.volume_id].append(attachment)
    tenants = naming.tenant_names([volume.tenant_id for volume in volumes])
    backends = naming.names_of(StorageBackend.name, [volume.backend_id for volume in volumes])
    shown = []
    for volume in volumes:
        derived = {"tenant_name": tenants[volume.tenant_id], "backend": backends.get(str(volume.backend_id))}
        owners = {"tenant_id": volume.tenant_id, "organization_id": volume.tenant.scope.organization_id}
        shown.append(volume.__data__ | derived | owners | {"attachments": by_volume[volume.id]})
    return shown


class VolumeSchema(RecordSchema):
    name = fields.String()
    tenant_id = fields.String()
    organization_id = fields.String()
    tenant_name = fields.String(metadata={"description": "As ORGANIZATION/TENANT."})
    kind = choice_shown(Kind)
    state = state_of(VOLUME)
    reason = fields.String(allow_none=True, metadata={"description": "Why its making or its growth has failed."})
    size_gib = fields.Integer(metadata={"description": "As asked for."})
    stored_gib = fields.Integer(metadata={"description": "As its backend has confirmed."})
    backend = fields.String(allow_none=True)
    cluster_id = fields.String(allow_none=True, metadata={"description": "The cluster that it was made for."})
    attachments = fields.List(fields.Nested(NamedAttachmentSchema))
    erase_at = fields.DateTime(allow_none=True, metadata={"description": "When it is erased, or that is tried again."})
    erased_at = fields.DateTime(allow_none=True)

    @pre_dump(pass_collection=True)
    def describe(self, volumes: Any, many: bool, **_: Any) -> Any:
        return _shown(list(volumes)) if many else _shown([volumes])[0]


class VolumeAcceptedSchema(AcceptedSchema):
    volume = fields.Nested(VolumeSchema)


class SnapshotSchema(RecordSchema):
    name = fields.String()
    state = state_of(SNAPSHOT)
    size_gib = fields.Integer(metadata={"description": "Its volume's at the time, which is what it counts as."})
