"""Kinds of input that several resources have."""

import re
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from marshmallow import Schema, ValidationError, fields, validate

from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError

from ..core.lifecycle import Lifecycle


class Cleaned(fields.String):
    """Text that a function brings into its one spelling, or refuses with the reason."""

    def __init__(self, clean: Callable[[str], object], longest: int = 255, **options: Any) -> None:
        super().__init__(**options)
        self._clean = clean
        self._longest = longest

    def _deserialize(self, value: Any, *args: Any, **options: Any) -> Any:
        given = validate.Length(max=self._longest)(super()._deserialize(value, *args, **options))
        if not given.strip() and self.allow_none:
            return None
        try:
            return str(self._clean(given.strip()))
        except (ValueError, MetalError) as error:
            raise ValidationError(str(error)) from None


def matching(pattern: str, rule: str, **options: Any) -> fields.String:
    return fields.String(validate=validate.Regexp(rf"(?:{pattern})\Z", error=f"must be {rule}"), **options)


def slug(**options: Any) -> fields.String:
    """Fit to be part of a host name."""
    rule = "up to 40 lowercase letters, digits and inner hyphens, starting with a letter"
    return matching(r"[a-z]([a-z0-9-]{0,38}[a-z0-9])?", rule, **options)


def mount_path(**options: Any) -> fields.String:
    system = "bin|boot|dev|etc|home|lib|lib64|proc|root|run|sbin|scratch|shared|sys|tmp|usr|var"
    rule = "an absolute path of up to 50 letters, digits, hyphens and underscores, outside the system's directories"
    return matching(rf"(?!/({system})(/|\Z))(?=.{{,50}}\Z)(/[A-Za-z0-9_-]+)+", rule, **options)


def label(**options: Any) -> fields.String:
    def printable(text: str) -> None:
        if not text.strip() or not text.isprintable():
            raise ValidationError("must be printable text")

    return fields.String(validate=[validate.Length(max=200), printable], **options)


def script(**options: Any) -> fields.String:
    return fields.String(validate=validate.Length(max=256 << 10), **options)


def number(least: int, most: int, **options: Any) -> fields.Integer:
    return fields.Integer(strict=True, validate=validate.Range(least, most), **options)


def one_of(choices: Sequence[str], **options: Any) -> fields.String:
    return fields.String(validate=validate.OneOf(choices), **options)


def state_filter(lifecycle: Lifecycle, **options: Any) -> fields.String:
    return one_of(list(lifecycle.moves), **options)


def state_of(lifecycle: Lifecycle, **options: Any) -> fields.String:
    """The OpenAPI document lists its values. Nothing is validated, since it is only ever shown."""
    return choice_shown(list(lifecycle.moves), **options)


def choice_shown(choices: Iterable[str], description: str = "", **options: Any) -> fields.String:
    values = [*map(str, choices), *([None] if options.get("allow_none") else [])]
    return fields.String(metadata={"enum": values} | ({"description": description} if description else {}), **options)


class Moment(fields.Field[datetime]):
    """A date or a time in ISO 8601, in UTC unless it says otherwise."""

    def __init__(self, **options: Any) -> None:
        super().__init__(
            metadata={"type": "string", "description": "A date, or a time in ISO 8601; UTC by default."}, **options
        )

    def _serialize(self, value: datetime | None, *_: Any, **__: Any) -> str | None:
        return value.isoformat() if value else None

    def _deserialize(self, value: Any, *_: Any, **__: Any) -> datetime:
        try:
            moment = datetime.fromisoformat(
                re.sub(r"(:\d\d(\.\d+)?) (?=\d\d:?\d\d$)", r"\1+", value)
            )  # a query's + is a space
        except (ValueError, TypeError):
            raise ValidationError("must be a date such as 2026-12-01, or a time such as 2026-12-01T08:00:00Z") from None
        if not 1971 <= moment.year <= 2999:
            raise ValidationError("must lie between 1971 and 2999")
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def currency(**options: Any) -> Cleaned:
    def code(text: str) -> str:
        if not re.fullmatch("[A-Za-z]{3}", text):
            raise ValueError("must be a currency's three letters, such as EUR")
        return text.upper()

    return Cleaned(code, **options)


class Exact(fields.Decimal):
    """Shown as text, so that no client makes a float of it."""

    def __init__(self, **options: Any) -> None:
        super().__init__(as_string=True, metadata={"type": "string"}, **options)

    def _deserialize(self, *arguments: Any, **options: Any) -> Decimal:
        value = super()._deserialize(*arguments, **options)
        if value.is_signed() or value.adjusted() > 8 or int(value.as_tuple().exponent) < -12:
            raise ValidationError("must be from 0 to below a thousand million, with at most 12 decimal places")
        return value


class Several(fields.List):
    """Its length is checked before its items, of which there may be very many."""

    def _deserialize(self, value: Any, *arguments: Any, **options: Any) -> list[Any]:
        if isinstance(value, list):
            self._validate(value)
        return super()._deserialize(value, *arguments, **options)


def several(item: fields.Field, most: int, least: int | None = None, **options: Any) -> fields.List:
    return Several(item, validate=validate.Length(least, most), **options)


class RecordSchema(Schema):
    id = fields.String(dump_only=True)
    created_at = fields.DateTime(dump_only=True)


class AcceptedSchema(Schema):
    operation_id = fields.String()
