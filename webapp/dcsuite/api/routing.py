"""What all routes share: the permission that each must declare, JSON bodies and paging."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from functools import wraps
from typing import Any, NoReturn

from flask import Request, request
from flask_smorest import Blueprint
from marshmallow import Schema, ValidationError, fields, missing, validate
from webargs.flaskparser import FlaskParser

from ..core.database import tuples
from ..core.errors import Invalid
from . import receipts, slow, versions
from .guard import OPEN
from .slow import OptionsSchema

View = Callable[..., Any]

DEEPEST_BODY = 16
MAX_VALUES = 50_000  # in a body


def _check_json(body: Any) -> None:
    level = [body]
    count = 0
    for _ in range(DEEPEST_BODY + 1):
        count += len(level)
        if count > MAX_VALUES:
            raise Invalid("body", f"has more than {MAX_VALUES} values")
        inner: list[Any] = []
        for value in level:
            if isinstance(value, dict):
                inner += [*value, *value.values()]
            elif isinstance(value, list):
                inner += value
            elif isinstance(value, str) and b"\0" in value.encode():
                raise ValueError("text must not hold NUL")
        level = inner
    if level:
        raise RecursionError


def _no_number(word: str) -> NoReturn:
    raise ValueError(f"{word} is not a number")


class _Parser(FlaskParser):
    DEFAULT_VALIDATION_STATUS = 400

    def load_json(self, req: Request, schema: Schema) -> Any:
        """Whatever the Content-Type says, since `curl -d` sets a wrong one."""
        if not (data := req.get_data()).strip():
            return missing
        try:
            body = json.loads(data, parse_float=Decimal, parse_constant=_no_number)
            _check_json(body)
        except RecursionError:
            raise Invalid("body", f"is nested deeper than {DEEPEST_BODY} levels") from None
        except (ValueError, ArithmeticError) as error:
            raise Invalid("body", f"is not valid JSON text ({error})") from None
        return body

    def handle_error(self, error: ValidationError, *_: Any, **__: Any) -> NoReturn:
        (messages,) = error.messages_dict.values()  # under the key "json" or "query"
        raise ValidationError(messages)


def uploaded() -> bytes:
    """The body, or the first file of a form."""
    upload = next(iter(request.files.values()), None) if request.mimetype == "multipart/form-data" else None
    return upload.read() if upload else request.get_data()


def _names(schema: type[Schema]) -> set[str]:
    return {field.data_key or name for name, field in schema().fields.items()}


class PageSchema(Schema):
    page = fields.Integer(load_default=1, validate=validate.Range(1, 10**9))
    per_page = fields.Integer(load_default=100, validate=validate.Range(1, 1000))


def having(query: Any, wanted: dict[str, str], **columns: Any) -> Any:
    """The rows that match each filter that was given."""
    return query.where(*(columns[name] == value for name, value in wanted.items())) if wanted else query


def require_known(name: str, value: str | None, known: Any) -> None:
    """Refuse a filter's value that the query of one column does not give. An empty list would look like an answer."""
    if value is not None and not known.where(known.selected_columns[0] == value).exists():
        raise Invalid.unknown(name, [one for (one,) in tuples(known.distinct()) if one is not None])


@dataclass(frozen=True)
class Presented:
    """A query whose rows are made fit to be shown together, a page at a time."""

    query: Any
    present: Callable[[list[Any]], list[Any]]

    def count(self) -> int:
        return int(self.query.count())

    def paginate(self, page: int, size: int) -> list[Any]:
        return self.present(list(self.query.paginate(page, size)))


class Routes(Blueprint):
    ARGUMENTS_PARSER = _Parser()

    def on(
        self,
        method: str,
        rule: str,
        permission: str,
        parameters: type[Schema] | None = None,
        upload_bytes: int | None = None,
        is_conditional: bool = False,
    ) -> Callable[[View], View]:
        """Of permissions with a bar between, one will do. A route takes only the query parameters that it declares.

        One that `is_conditional` compares the version in If-Match.
        """

        def register(view: Any) -> View:
            if parameters:
                view = self.arguments(parameters, location="query")(view)
                view.parameters = _names(parameters)
            if is_conditional:
                view = self._with_header(view, versions.PARAMETER)
            view.permissions = tuple(permission.split("|"))
            view.upload_bytes = upload_bytes
            view.is_conditional = is_conditional
            shown: dict[str, Any] = {"security": []} if permission == OPEN else {"x-permissions": permission.split("|")}
            return self.route(rule, methods=[method])(self.doc(**shown)(view))

        return register

    def _with_header(self, view: Any, parameter: dict[str, Any]) -> View:
        """Add to the OpenAPI document a header that the view reads by itself."""
        view = self.doc()(view)
        view._apidoc.setdefault("arguments", {}).setdefault("parameters", []).append(parameter)
        return view

    def slow(
        self,
        method: str,
        rule: str,
        permission: str,
        body: type[Schema] | None = None,
        is_body_optional: bool = False,
        plans_itself: bool = False,
        during_a_pause: bool = False,
        is_conditional: bool = False,
        options: type[OptionsSchema] = OptionsSchema,
    ) -> Callable[[View], View]:
        """For a route that starts an operation. Its body is validated before the write lock is taken."""

        def register(view: Any) -> View:
            view = slow.accepting(view, plans_itself, during_a_pause)
            if body:
                view = self.arguments(body, required=not is_body_optional)(view)
            view = self.arguments(receipts.KeySchema, location="headers")(view)
            view.plans_itself = plans_itself
            if not plans_itself:
                view = self.alt_response(200, schema=slow.PlanSchema, description="A dry run", success=True)(view)
            return self.on(method, rule, permission, options, is_conditional=is_conditional)(view)

        return register

    def whole_list(self, schema: type[Schema]) -> Callable[[View], View]:
        """For a list that is never cut into pages. Clients that page through every list may still ask."""

        def decorate(view: Any) -> View:
            view = self.response(200, schema(many=True))(view)
            view.parameters = _names(PageSchema)
            return view

        return decorate

    def listing(self, schema: type[Schema], more: type[PageSchema] = PageSchema) -> Callable[[View], View]:
        """For a view that returns an ordered query, or a list. The answer is one page of it."""

        def decorate(view: View) -> View:
            @wraps(view)
            def paged(wanted: dict[str, int], **path: str) -> Any:
                own = {name: wanted.pop(name) for name in wanted.keys() - {"page", "per_page"}}
                query = view(**path, **own)
                page = wanted["page"]
                size = wanted["per_page"]
                total = len(query) if isinstance(query, list) else query.count()
                paging = {"total": total, "total_pages": -(-total // size), **wanted}
                paging |= {"next_page": page + 1} if page * size < total else {}
                if isinstance(query, list):
                    rows = query[(page - 1) * size : page * size]
                else:
                    rows = query.paginate(page, size) if (page - 1) * size < total else []
                return list(rows), 200, {"X-Pagination": json.dumps(paging)}

            paged.parameters = _names(more)  # type: ignore[attr-defined]
            return self.arguments(more, location="query")(self.response(200, schema(many=True))(paged))

        return decorate
