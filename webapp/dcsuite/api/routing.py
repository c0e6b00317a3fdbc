"""What all routes share: the permission that each must declare, JSON bodies and paging."""

import json
from collections.abc import Callable
from decimal import Decimal
from functools import wraps
from typing import Any, NoReturn

from flask import Request, request
from flask_smorest import Blueprint
from marshmallow import Schema, ValidationError, fields, missing, validate
from webargs.flaskparser import FlaskParser

from ..core.errors import Invalid
from . import slow
from .guard import OPEN

View = Callable[..., Any]

LARGEST_BODY = 1 << 20
DEEPEST_BODY = 16


def _check_json(value: Any, depth: int = 0) -> None:
    if depth > DEEPEST_BODY:
        raise RecursionError
    if isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            _check_json(item, depth + 1)
    elif isinstance(value, str) and b"\0" in value.encode():
        raise ValueError("text must not hold NUL")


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


def uploaded(most_bytes: int) -> bytes:
    """The body, or the first file of a form."""
    request.max_content_length = most_bytes
    upload = next(iter(request.files.values()), None) if request.mimetype == "multipart/form-data" else None
    return upload.read() if upload else request.get_data()


class PageSchema(Schema):
    page = fields.Integer(load_default=1, validate=validate.Range(1, 10**9))
    per_page = fields.Integer(load_default=100, validate=validate.Range(1, 1000))


def having(query: Any, wanted: dict[str, str], **columns: Any) -> Any:
    """The rows that match each filter that was given."""
    return query.where(*(columns[name] == value for name, value in wanted.items())) if wanted else query


class Routes(Blueprint):
    ARGUMENTS_PARSER = _Parser()

    def on(
        self, method: str, rule: str, permission: str, parameters: type[Schema] | None = None
    ) -> Callable[[View], View]:
        """Of permissions with a bar between, one will do. A change takes only the query parameters declared here."""

        def register(view: View) -> View:
            if parameters:
                view = self.arguments(parameters, location="query")(view)
            view.parameters = set(parameters().fields if parameters else ())  # type: ignore[attr-defined]
            view.permissions = tuple(permission.split("|"))  # type: ignore[attr-defined]
            shown: dict[str, Any] = {"security": []} if permission == OPEN else {"x-permissions": permission.split("|")}
            return self.route(rule, methods=[method])(self.doc(**shown)(view))

        return register

    def slow(
        self, method: str, rule: str, permission: str, plans_itself: bool = False, during_a_pause: bool = False
    ) -> Callable[[View], View]:
        """For a route that starts an operation."""

        def register(view: View) -> View:
            view = self.arguments(slow.KeySchema, location="headers")(
                slow.accepting(view, plans_itself, during_a_pause)
            )
            view.plans_itself = plans_itself
            if not plans_itself:
                view = self.alt_response(200, schema=slow.PlanSchema, description="A dry run", success=True)(view)
            return self.on(method, rule, permission, slow.OptionsSchema)(view)

        return register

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
                rows = query[(page - 1) * size : page * size] if isinstance(query, list) else query.paginate(page, size)
                return list(rows), 200, {"X-Pagination": json.dumps(paging)}

            return self.arguments(more, location="query")(self.response(200, schema(many=True))(paged))

        return decorate
