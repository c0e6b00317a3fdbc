"""A machine's labels in a request, and the filters that lists of machines have beside state, rack and profile."""

from typing import Any

from marshmallow import Schema, ValidationError, fields, validate

from ansible_collections.dcsuite.metal.plugins.module_utils import labels


class Labels(fields.Field[dict[str, str]]):
    """A mapping of keys to values. A list of KEY=VALUE, as a file's cell gives it, will do too."""

    def __init__(self, metadata: dict[str, Any], **options: Any) -> None:
        super().__init__(metadata=metadata | {"type": "object", "additionalProperties": {"type": "string"}}, **options)

    def _deserialize(self, value: Any, *_: Any, **__: Any) -> dict[str, str]:
        items = value.values() if isinstance(value, dict) else value
        if not (isinstance(value, dict | list) and all(isinstance(item, str) for item in items)):
            raise ValidationError('must map keys to texts, such as {"row": "a", "spare": ""}')
        if len(value) > labels.MAX_LABELS:
            raise ValidationError(f"must be at most {labels.MAX_LABELS}")
        try:
            if isinstance(value, list):
                return labels.from_texts(value)
            return {labels.check_key(key): labels.check_value(text) for key, text in value.items()}
        except ValueError as error:
            raise ValidationError(str(error)) from None


class NamesAndLabelsSchema(Schema):
    machines = fields.String(
        validate=validate.Length(min=1),
        metadata={"description": "Names, ids and ranges such as gpu-[001-040], with commas between them."},
    )
    labels = fields.String(
        validate=validate.Length(min=1),
        metadata={"description": "Each of these, with commas between them: KEY=VALUE, or KEY for any value."},
    )
