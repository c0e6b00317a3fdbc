"""Reads a request for an update, by multipart push or by SimpleUpdate, as strictly as BMCs do."""

import io
import json
from dataclasses import dataclass

from werkzeug.formparser import FormDataParser
from werkzeug.http import parse_options_header

from ..hardware import open_loopback
from .exchange import Request
from .trees import Json, Tree


class Refused(Exception):
    """The BMC answers 400 with these words, and starts no task."""


@dataclass
class Delivery:
    parameters: Json
    content: bytes | None  # None if the BMC could not fetch it
    was_pushed: bool


def read_push(request: Request) -> Delivery:
    mimetype, options = parse_options_header(request.headers.get("content-type"))
    _, fields, files = FormDataParser().parse(io.BytesIO(request.form), mimetype, len(request.form), options)
    if list(fields) != ["UpdateParameters"] or list(files) != ["UpdateFile"]:
        raise Refused("The parts must be UpdateParameters and UpdateFile.")
    before_the_file = request.form[: request.form.index(b"UpdateFile")]
    if b"application/json" not in before_the_file:
        raise Refused("UpdateParameters must come first, as application/json.")
    file = files["UpdateFile"]
    with file.stream:
        if file.mimetype != "application/octet-stream" or "/" in (file.filename or ""):
            raise Refused("UpdateFile must be application/octet-stream, with a bare file name.")
        return Delivery(json.loads(fields["UpdateParameters"]), file.read(), was_pushed=True)


def read_simple_update(request: Request, action: Json, tree: Tree) -> Delivery:
    """Check the parameters against what the action advertises, and fetch the file."""
    described = tree.get(action.get("@Redfish.ActionInfo", ""), {}).get("Parameters", [])
    required = {"ImageURI"} | {parameter["Name"] for parameter in described if parameter.get("Required")}
    for name in required - set(request.body):
        raise Refused(f"The parameter {name} is missing.")
    allowed = {parameter["Name"]: parameter.get("AllowableValues") for parameter in described}
    for name in {"TransferProtocol", "Targets"} & set(request.body):
        values = request.body[name] if name == "Targets" else [request.body[name]]
        if not set(values) <= set(action.get(f"{name}@Redfish.AllowableValues") or allowed.get(name) or []):
            raise Refused(f"The value of {name} is not in the list of acceptable values.")
    try:
        with open_loopback(request.body["ImageURI"]) as source:
            return Delivery(request.body, source.read(), was_pushed=False)
    except OSError:
        return Delivery(request.body, None, was_pushed=False)
