"""A template's template.yml, and the inputs that it asks for."""

import secrets
from typing import Any

import yaml
from marshmallow import Schema, ValidationError, fields, validate, validates_schema

from ..core.errors import Invalid, flatten

Json = dict[str, Any]
NAME = "template.yml"
MAX_BYTES = 64 << 10


def _text(most: int, **options: Any) -> fields.String:
    def plain(text: str) -> None:
        if not "".join(text.split()).isprintable():
            raise ValidationError("must be printable text")

    return fields.String(validate=[validate.Length(max=most), plain], **options)


def _named(schema: type[Schema]) -> fields.Dict:
    name = fields.String(validate=validate.Regexp(r"[a-z][a-z0-9_]{0,39}\Z", error="must be a lowercase name"))
    return fields.Dict(name, fields.Nested(schema), validate=validate.Length(max=64), load_default=dict)


def _field(spec: Json) -> fields.Field:
    """Numbers and booleans may come as text, as from a form or a survey."""
    limits = [validate.OneOf(spec["choices"])] if "choices" in spec else []
    if spec["type"] == "integer":
        return _Whole(validate=[*limits, validate.Range(spec.get("minimum", -(2**53)), spec.get("maximum", 2**53))])
    text = fields.String(validate=[*limits, validate.Length(max=64 << 10)])
    kinds: dict[str, fields.Field] = {
        "string": text,
        "boolean": fields.Boolean(),
        "number": fields.Float(validate=[*limits, validate.Range(spec.get("minimum"), spec.get("maximum"))]),
    }
    return kinds.get(spec["type"]) or fields.List(text, validate=validate.Length(max=1000))


class _Whole(fields.Integer):
    def _deserialize(self, value: Any, *arguments: Any, **options: Any) -> int:
        return super()._deserialize(str(value), *arguments, **options)  # so that 1.5 is refused, and not cut


class DescribedSchema(Schema):
    description = _text(1000, load_default="")


class InputSchema(DescribedSchema):
    type = fields.String(
        load_default="string", validate=validate.OneOf(["string", "integer", "number", "boolean", "list"])
    )
    default = fields.Raw(allow_none=True)
    required = fields.Boolean(load_default=False)
    secret = fields.Boolean(load_default=False)
    generate = fields.Boolean(load_default=False)
    choices = fields.List(fields.Raw(), validate=validate.Length(1, 200))
    minimum = fields.Float()
    maximum = fields.Float()

    @validates_schema
    def is_consistent(self, spec: Json, **_: Any) -> None:
        if spec["generate"] and not (spec["secret"] and spec["type"] == "string"):
            raise ValidationError("is for secret strings", "generate")
        for key, values in (("default", [spec.get("default")]), ("choices", spec.get("choices", []))):
            item = spec | {"type": "string"} if key == "choices" and spec["type"] == "list" else spec
            try:
                if any(value is not None and _field(item).deserialize(value) != value for value in values):
                    raise ValidationError(f"must be of type {item['type']}")
            except ValidationError as error:
                raise ValidationError(error.messages, key) from None


class PortSchema(DescribedSchema):
    port = fields.Integer(required=True, strict=True, validate=validate.Range(1, 65535))
    web = fields.Boolean(metadata={"description": "Whether to publish it. By default if it is web or dashboard."})


class ListingSchema(Schema):
    """What can be changed without a new zip."""

    title = _text(100, required=True)
    description = _text(2000, load_default="")
    category = _text(50, load_default="Other")
    icon = fields.String(
        load_default="📦", validate=validate.Regexp(r"[^\x00-\x20<>&\ud800-\udfff]{1,8}\Z", error="must be an emoji")
    )
    profiles = fields.List(_text(40), load_default=list, validate=validate.Length(max=100))


class ManifestSchema(ListingSchema):
    name = fields.String(
        required=True,
        validate=validate.Regexp(
            r"(?!none\Z)[a-z]([a-z0-9-]{0,38}[a-z0-9])?\Z", error="must be lowercase letters, digits and hyphens"
        ),
    )
    claims_gpus = fields.Raw(
        load_default=False, metadata={"description": "Whether it hands out GPUs, or the input that says so."}
    )
    inputs = _named(InputSchema)
    ports = _named(PortSchema)
    outputs = _named(DescribedSchema)

    @validates_schema
    def claims_plainly(self, data: Json, **_: Any) -> None:
        claim = data["claims_gpus"]
        if not isinstance(claim, bool) and data["inputs"].get(str(claim), {}).get("type") != "boolean":
            raise ValidationError("must be true, false or the name of a boolean input", "claims_gpus")


def read(content: bytes) -> Json:
    """As it is written. Aliases are refused, since a few lines of them can fill all memory."""
    if len(content) > MAX_BYTES:
        raise Invalid(NAME, f"is larger than {MAX_BYTES >> 10} KiB")
    try:
        depth = 0
        for event in yaml.parse(content):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if isinstance(event, yaml.AliasEvent) or depth > 8:
                raise ValueError("it has aliases, or is nested too deeply")
            if isinstance(event, yaml.ScalarEvent) and b"\0" in event.value.encode():
                raise ValueError("text must not hold NUL")
        written = yaml.safe_load(content)
        if not isinstance(written, dict):
            raise ValueError("it is no mapping")
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, OverflowError) as error:  # from tags such as !!int
        raise Invalid(NAME, f"is not readable: {' '.join(str(error).split())[:300]}") from None
    return {key: value for key, value in written.items() if value is not None}


def checked(written: Json) -> Json:
    try:
        return dict(ManifestSchema().load(written))
    except ValidationError as error:
        raise Invalid.of([f"{NAME}: {problem.replace('.value', '')}" for problem in flatten(error.messages)]) from None


def settle_inputs(manifest: Json, earlier: Json, given: Json) -> Json:
    """What is not given stays as it was. Null, or a blank where no text is meant, brings the default back."""
    specs = manifest["inputs"]
    settled = dict[str, Any]()
    problems = [f"inputs.{name[:100]}: {manifest['name']} has no such input" for name in given.keys() - specs]
    for name, spec in specs.items():
        value = (earlier | given).get(name)
        if value is None or (value == "" and (spec["type"] != "string" or spec["generate"] or spec["required"])):
            value = secrets.token_hex(24) if spec["generate"] else spec.get("default")
        try:
            if value is None and spec["required"]:
                raise ValidationError("is required")
            settled |= {} if value is None else {name: _field(spec).deserialize(value)}
        except ValidationError as error:
            problems += flatten(error.messages, ("inputs", name))
    if problems:
        raise Invalid.of(problems)
    return settled


def claims_gpus(manifest: Json, inputs: Json) -> bool:
    claim = manifest["claims_gpus"]
    return bool(claim if isinstance(claim, bool) else inputs.get(claim))
