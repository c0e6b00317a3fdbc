"""Signing a command line in: it shows a code, and a person approves that in the console."""

from typing import Any
from urllib.parse import urlencode

from flask import g, request
from marshmallow import Schema, fields

from ..core import site
from ..identity import devices
from ..identity.access import Caller
from ..identity.roles import SELF
from .fields import label
from .guard import OPEN, caller, note
from .identity import NewTokenSchema, with_secret
from .routing import Routes
from .sign_in import LoginSchema, provider_of

routes = Routes("devices", __name__)


class DeviceRequestSchema(LoginSchema):
    name = label(load_default="dcs", metadata={"description": "For the person who approves, and for the token."})


class DeviceGrantSchema(Schema):
    device_code = fields.String(required=True)


class DeviceAnswerSchema(DeviceGrantSchema):
    user_code = fields.String()
    verification_uri = fields.String()
    verification_uri_complete = fields.String()
    expires_in = fields.Integer()
    interval = fields.Integer()


class DeviceCodeSchema(Schema):
    user_code = fields.String()
    name = fields.String()
    address = fields.String(metadata={"description": "Where the request came from."})
    created_at = fields.DateTime()


@routes.on("POST", "/auth/device", OPEN)
@routes.arguments(DeviceRequestSchema, required=False)
@routes.response(200, DeviceAnswerSchema)
def begin_device_sign_in(body: dict[str, Any]) -> Any:
    """Start the device flow"""
    provider_of(body["org"])
    code, secret = devices.begin(body["name"], str(request.remote_addr))
    page = f"{site.settings.url}/console/device"
    org = {"org": body["org"]} if body["org"] else {}
    return {
        "device_code": secret,
        "user_code": code.user_code,
        "verification_uri": f"{page}?{urlencode(org)}".rstrip("?"),
        "verification_uri_complete": f"{page}?{urlencode(org | {'code': code.user_code})}",
        "expires_in": devices.LIFETIME.seconds,
        "interval": 2,
    }, {"Cache-Control": "no-store"}


@routes.on("POST", "/auth/device/token", OPEN)
@routes.arguments(DeviceGrantSchema)
@routes.response(200, NewTokenSchema)
def sign_device_in(body: dict[str, str]) -> Any:
    """Get a token of 30 days; until then, 400 with authorization_pending, access_denied or expired_token"""
    token, secret = devices.collect(body["device_code"])
    g.caller = Caller.of(token.user)
    g.is_audited = True
    note(id=token.id)
    return with_secret(token, secret)


@routes.on("GET", "/v1/device-codes/<user_code>", SELF)
@routes.response(200, DeviceCodeSchema)
def get_device_code(user_code: str) -> Any:
    """Show who waits for a code"""
    return devices.waiting(user_code)


@routes.on("POST", "/v1/device-codes/<user_code>/approve", SELF)
@routes.response(200, DeviceCodeSchema)
def approve_device(user_code: str) -> Any:
    """Give it a token with your rights"""
    return devices.decide(caller(), user_code, is_approved=True)


@routes.on("POST", "/v1/device-codes/<user_code>/deny", SELF)
@routes.response(200, DeviceCodeSchema)
def deny_device(user_code: str) -> Any:
    """Refuse it"""
    return devices.decide(caller(), user_code, is_approved=False)
