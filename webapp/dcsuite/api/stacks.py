"""Templates, which the API calls stacks: the catalogue, and those of a cluster."""

from typing import Any

from flask import Response, request
from marshmallow import Schema, fields, pre_dump

from ..clusters.lifecycle import APPLYING, FAILED, STACK
from ..clusters.models import Stack
from ..clusters.software import stacks
from ..core.wording import first_few
from ..identity.models import INSTALLATION
from ..templates import applying, archives, catalogue
from ..templates.catalogue import Template
from ..templates.manifest import ListingSchema, ManifestSchema, PortSchema
from .cluster_schemas import ClusterAcceptedSchema
from .clusters import find_cluster
from .fields import several, slug, state_of
from .guard import caller, note, note_changes, permit
from .routing import PageSchema, Routes, uploaded

routes = Routes("stacks", __name__, url_prefix="/v1")
Body = dict[str, Any]
ZIP = {"schema": {"type": "string", "format": "binary"}}
MAX_CHOSEN_NODES = 1000
_NOTED_NODES = 20


class TemplateSchema(ManifestSchema):
    scope = fields.String(metadata={"description": "built_in, global or private."})


class TemplateFilterSchema(PageSchema):
    search = fields.String(load_default="", metadata={"description": "Words of its name, title or description."})
    category = fields.String(load_default=None)


class UploadOptionsSchema(Schema):
    name = slug(load_default=None, metadata={"description": "In place of the manifest's."})


class ApplySchema(Schema):
    name = fields.String(required=True)
    inputs = fields.Dict(load_default=dict, metadata={"description": "Those left out stay as they were."})
    nodes = several(
        fields.String(),
        MAX_CHOSEN_NODES,
        load_default=None,
        metadata={"description": "Only these nodes, by host name. Empty is all; left out, they stay as they were."},
    )


class RemoveSchema(Schema):
    force = fields.Boolean(load_default=False, metadata={"description": "Forget it even if its own removal fails."})


def _outputs(stack: Stack) -> Body | None:
    return stacks.confidential(stack, "outputs") if caller().may(["cluster:write"], stack.cluster.scope) else None


class StackSchema(Schema):
    name = fields.String()
    title = fields.String(attribute="manifest.title")
    state = state_of(STACK)
    reason = fields.String(allow_none=True)
    inputs = fields.Dict(metadata={"description": "Without the secret ones."})
    nodes = fields.List(fields.String(), allow_none=True, metadata={"description": "Those chosen, or null for all."})
    ports = fields.Dict(fields.String(), fields.Nested(PortSchema), attribute="manifest.ports")
    outputs = fields.Function(
        _outputs, metadata={"type": ["object", "null"], "description": "Null unless you may use it."}
    )

    @pre_dump
    def follow_a_failed_cluster(self, stack: Stack, **_: Any) -> Stack:
        """Its record waits for a retry, and nothing is being applied."""
        if stack.state == APPLYING and stack.cluster.state == FAILED:
            stack.state = FAILED
            stack.reason = "the cluster was not formed; a retry applies it"
        return stack


def _shown(template: Template) -> Body:
    return template.manifest | {"scope": template.scope}


def _own(name: str) -> Template:
    template = catalogue.find(caller().user, name)
    catalogue.require_uploaded(template)
    if template.scope == "global":
        permit(INSTALLATION)
    return template


@routes.on("GET", "/stacks", "template:read")
@routes.listing(TemplateSchema, TemplateFilterSchema)
def list_templates(search: str, category: str | None) -> Any:
    """List the templates that you can apply"""
    return list(map(_shown, catalogue.search(caller().user, search, category)))


@routes.on("POST", "/stacks", "template:write", UploadOptionsSchema, upload_bytes=archives.LARGEST_BYTES)
@routes.response(201, TemplateSchema)
@routes.doc(requestBody={"content": {"application/zip": ZIP}})
def upload_template(options: Body) -> Any:
    """Upload a template as a zip. An admin's is global, and anyone else's private"""
    is_global = caller().may(["template:write"], INSTALLATION)
    template = catalogue.add(caller().user, is_global, uploaded(), options["name"])
    note(name=template.name)
    return _shown(template)


@routes.on("GET", "/stacks/<name>", "template:read")
@routes.response(200, TemplateSchema)
def get_template(name: str) -> Any:
    """Show a template"""
    return _shown(catalogue.find(caller().user, name))


@routes.on("PATCH", "/stacks/<name>", "template:write", upload_bytes=archives.LARGEST_BYTES)
@routes.response(200, TemplateSchema)
@routes.doc(
    requestBody={"content": {"application/zip": ZIP, "application/json": {"schema": ListingSchema(partial=True)}}}
)
def change_template(name: str) -> Any:
    """Replace a template with a new zip, or change how it is listed"""
    template = _own(name)
    data = uploaded()
    if data.startswith(b"PK"):
        return _shown(catalogue.change(template, data, {}))
    return _shown(catalogue.change(template, None, routes.ARGUMENTS_PARSER.parse(ListingSchema(partial=True), request)))


@routes.on("DELETE", "/stacks/<name>", "template:write")
@routes.response(204)
def delete_template(name: str) -> None:
    """Delete a template. Clusters that have it keep it"""
    _own(name).delete_instance()


@routes.on("GET", "/stacks/<name>/download", "template:read")
@routes.alt_response(200, description="The template", content_type="application/zip", success=True)
def download_template(name: str) -> Response:
    """Download a template as a zip"""
    template = catalogue.find(caller().user, name)
    headers = {"Content-Disposition": f'attachment; filename="{template.name}.zip"'}
    return Response(template.packed(), mimetype="application/zip", headers=headers)


@routes.on("GET", "/clusters/<cluster_id>/stacks", "cluster:read")
@routes.listing(StackSchema)
def list_stacks(cluster_id: str) -> Any:
    """List a cluster's templates, with their outputs"""
    return stacks.of(find_cluster(cluster_id))


@routes.slow("POST", "/clusters/<cluster_id>/stacks", "cluster:write", ApplySchema)
@routes.response(202, ClusterAcceptedSchema)
def apply_template(body: Body, cluster_id: str) -> Any:
    """Apply a template, or apply it again"""
    cluster = find_cluster(cluster_id)
    template = catalogue.find(caller().user, body["name"], "name")
    note(name=template.name)
    earlier = stacks.of(cluster).where(Stack.name == template.name).first()
    operation = applying.request_applying(cluster, template, body["inputs"], body["nodes"])
    stack = applying.find(cluster, template.name)
    if stack.nodes:
        note(nodes=first_few(stack.nodes, _NOTED_NODES))
    if earlier:
        note_changes(earlier.inputs, stack.inputs)
    return {"cluster": cluster, "operation_id": operation.id}


@routes.slow("DELETE", "/clusters/<cluster_id>/stacks/<stack>", "cluster:write", RemoveSchema, is_body_optional=True)
@routes.response(202, ClusterAcceptedSchema)
def remove_template(body: Body, cluster_id: str, stack: str) -> Any:
    """Remove a template from a cluster"""
    cluster = find_cluster(cluster_id)
    return {"cluster": cluster, "operation_id": applying.request_removal(cluster, stack, **body).id}
