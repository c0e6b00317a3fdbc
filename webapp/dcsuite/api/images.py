"""Images: building, burn-in and promotion."""

import re
from typing import Any

from marshmallow import Schema, ValidationError, fields, validate, validates_schema

from ..burn_in import promotion, report
from ..burn_in.models import BURN_IN, BurnIn
from ..burn_in.workflow import request_burn_in
from ..images import building
from ..images.models import CANARY, IMAGE, STABLE, Image, find_image
from .fields import AcceptedSchema, Cleaned, RecordSchema, matching, number, one_of, several, slug, state_of
from .guard import caller, note, note_changes
from .routing import Routes

routes = Routes("images", __name__, url_prefix="/v1/images")
_TEXT = {"type": ["string", "null"]}


def _package() -> fields.String:
    return matching(r"[a-z0-9][a-z0-9+.-]+(=[A-Za-z0-9.+:~-]+)?", "a Debian package name, optionally with =version")


def _checksum(text: str) -> str:
    """Also as sha256sum prints it, or with sha256: in front."""
    found = re.fullmatch(r"(?:sha256:)?([0-9a-f]{64})(\s.*)?", text.lower())
    if found:
        return found[1]
    raise ValueError("must be 64 hexadecimal digits")


def checksum_field(**options: Any) -> fields.String:
    return Cleaned(_checksum, **options)


def url_field(**options: Any) -> fields.String:
    return matching(r"https?://[\w.:\[\]-]+/[!-~]{1,8000}", "an http or https URL, without a user name", **options)


def version_field(**options: Any) -> fields.String:
    rule = "up to 40 letters, digits, dots, hyphens and underscores"
    return matching(r"[A-Za-z0-9][A-Za-z0-9._-]{0,39}", rule, **options)


class RecipeFileSchema(Schema):
    path = matching(r"(/[^/\n]+)+", "an absolute path", required=True)
    content = fields.String(required=True)
    mode = matching(r"[0-7]{3,4}", "octal, such as 0644")


class RecipeSchema(Schema):
    base = one_of(("debian", "debian-12", "debian-13", "ubuntu", "ubuntu-24.04"))
    extends = one_of(("cpu", "gpu", "minimal"))
    environment = fields.Dict(
        matching(r"[A-Za-z_]\w*", "a variable's name"), fields.String(), validate=validate.Length(max=100)
    )
    kernel = _package()
    firmware = several(_package(), 100)
    packages = several(_package(), 2000)
    kernel_arguments = several(matching(r"[\w.,:=/+@-]+", "one word of a kernel command line"), 100)
    files = several(fields.Nested(RecipeFileSchema), 1000)
    hooks = several(fields.String(), 100)


class SourceSchema(Schema):
    url = url_field(required=True)
    sha256 = checksum_field(required=True)


class ImageSchema(RecordSchema):
    name = slug(required=True)
    version = version_field(required=True)
    recipe = fields.Nested(RecipeSchema, load_only=True)  # its files may hold secrets
    source = fields.Nested(SourceSchema, load_only=True, metadata={"description": "Instead, a disk image to import."})
    state = state_of(IMAGE, dump_only=True)
    sha256 = fields.String(dump_only=True)
    size_bytes = fields.Integer(dump_only=True)
    pruned_at = fields.DateTime(dump_only=True, allow_none=True, metadata={"description": "When its disk was removed."})

    @validates_schema
    def one_origin(self, data: dict[str, Any], **_: Any) -> None:
        if "recipe" in data and "source" in data:
            raise ValidationError("cannot be given with a recipe", "source")


class ImageDetailSchema(ImageSchema):
    source_sha256 = fields.String(attribute="source.sha256", metadata={"description": "Of the file that was imported."})
    packages = fields.Dict(metadata={"description": "Versions by name."})
    unproved_profiles = fields.Function(
        promotion.unproved_profiles, metadata={"type": "array", "items": {"type": "string"}}
    )
    next_state = fields.Function(promotion.next_state, metadata={**_TEXT, "description": "Where a promotion takes it."})
    promotion_warning = fields.Function(promotion.promotion_warning, metadata=_TEXT)
    deprecation_warning = fields.Function(promotion.deprecation_warning, metadata=_TEXT)


class PromotionSchema(Schema):
    to = one_of((CANARY, STABLE), load_default=None, metadata={"description": "With it, a repeat changes nothing."})


class MovedImageSchema(ImageSchema):
    warning = fields.String(dump_only=True, allow_none=True)


class BurnInRequestSchema(Schema):
    profile = fields.String(load_default=None)
    node_count = number(1, 10_000, load_default=None)


class BurnInSummarySchema(RecordSchema):
    version = fields.String(attribute="image.version")
    summary = fields.Function(report.summary, metadata={"type": "object", "description": "Each check over all nodes."})


class BurnInSchema(BurnInSummarySchema):
    operation_id = fields.String()
    profile = fields.String(attribute="profile.name")
    state = state_of(BURN_IN)
    reason = fields.String(allow_none=True)
    checks = fields.Dict(metadata={"description": "For each machine, each check's verdict and findings."})
    run_ids = fields.Dict(metadata={"description": "For each machine, where /v1/checks has the raw output."})
    stable = fields.Function(
        lambda burn_in: (stable := report.of_stable(burn_in)) and BurnInSummarySchema().dump(stable),
        metadata={"type": ["object", "null"], "description": "The STABLE version's burn-in on the same profile."},
    )


@routes.on("GET", "", "image:read")
@routes.listing(ImageSchema)
def list_images() -> Any:
    """List images"""
    return Image.select().order_by(Image.name, Image.created_at)


@routes.slow("POST", "", "image:write", ImageSchema)
@routes.response(202, AcceptedSchema)
def add_image(body: dict[str, Any]) -> Any:
    """Build an image from a recipe, or import one"""
    note(name=body["name"], version=body["version"])
    return {"operation_id": building.request_image(**body).id}


@routes.on("GET", "/<name>/<version>", "image:read")
@routes.response(200, ImageDetailSchema)
def get_image(name: str, version: str) -> Any:
    """Show an image, with its packages"""
    return find_image(name, version)


@routes.on("GET", "/<name>/<version>/burnin", "baremetal:read")
@routes.listing(BurnInSchema)
def list_burn_ins(name: str, version: str) -> Any:
    """List an image's burn-ins, newest first"""
    return BurnIn.select().where(BurnIn.image == find_image(name, version)).order_by(BurnIn.created_at.desc())


@routes.slow("POST", "/<name>/<version>/burnin", "image:write", BurnInRequestSchema)
@routes.response(202, BurnInSchema)
def burn_in(body: dict[str, Any], name: str, version: str) -> Any:
    """Prove an image on available nodes"""
    return request_burn_in(caller().user, find_image(name, version), body["profile"], body["node_count"])


def _moved(before: Image, after: Image, warning: str | None) -> Any:
    note_changes({"state": before.state}, {"state": after.state})
    if warning:
        note(warning=warning)
    return after.__data__ | {"warning": warning}


@routes.on("POST", "/<name>/<version>/promote", "image:write")
@routes.arguments(PromotionSchema, required=False)
@routes.response(200, MovedImageSchema)
def promote(body: dict[str, Any], name: str, version: str) -> Any:
    """Move an image one step towards STABLE"""
    image = find_image(name, version)
    return _moved(image, promotion.promote(name, version, body["to"]), promotion.promotion_warning(image))


@routes.on("POST", "/<name>/<version>/deprecate", "image:write")
@routes.response(200, MovedImageSchema)
def deprecate(name: str, version: str) -> Any:
    """Stop an image from serving new clusters"""
    image = find_image(name, version)
    return _moved(image, promotion.deprecate(name, version), promotion.deprecation_warning(image))
