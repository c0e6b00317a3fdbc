"""The caller, and the caller's own tokens and SSH keys."""

from typing import Any

from marshmallow import Schema, fields

from ..clusters.changing.ssh_keys import following_access
from ..core import site
from ..identity import people, tokens
from ..identity.models import SshKey, Tenant, Token
from ..identity.roles import SELF
from ..operations import pause
from ..volumes import backends
from .fields import Cleaned, RecordSchema, label, number
from .grants import GrantSchema, UserSchema
from .guard import caller, note
from .routing import Routes
from .tenancy import TenantSchema

routes = Routes("identity", __name__, url_prefix="/v1")


def public_key(**options: Any) -> Cleaned:
    return Cleaned(people.clean_public_key, longest=8192, **options)


class EffectiveGrantSchema(GrantSchema):
    id = fields.String(allow_none=True, metadata={"description": "Null if it comes from the settings."})
    created_at = fields.DateTime(allow_none=True)
    permissions = fields.List(fields.String())


class WhoamiSchema(Schema):
    user = fields.Nested(UserSchema)
    installation_admin = fields.Boolean()
    effective_grants = fields.List(fields.Nested(EffectiveGrantSchema))
    quota = fields.Nested(TenantSchema, many=True, metadata={"description": "Of up to 100 tenants that you can use."})
    note = fields.String(allow_none=True, metadata={"description": "Whom to ask, if you have no grant."})
    pause_reason = fields.String(allow_none=True, metadata={"description": "Why the site is paused, if it is."})
    has_volumes = fields.Boolean(metadata={"description": "Whether the site has a storage backend for new volumes."})
    volume_retention_days = fields.Integer(metadata={"description": "For which a deleted cluster's can be recovered."})


class WhoamiOptionsSchema(Schema):
    brief = fields.Boolean(load_default=False, metadata={"description": "Leave the quota out."})


class TokenSchema(RecordSchema):
    name = label(required=True)
    expires_in_days = number(1, 366, load_default=30, load_only=True)
    expires_at = fields.DateTime(dump_only=True)


class NewTokenSchema(TokenSchema):
    token = fields.String(metadata={"description": "Shown this once."})


class SshKeySchema(RecordSchema):
    name = label(load_default="key")
    public_key = public_key(required=True)


def with_secret(token: Token, secret: str) -> Any:
    return {**token.__data__, "token": secret}, {"Cache-Control": "no-store"}


def _own(model: Any) -> Any:
    return model.select().where(model.user == caller().user).order_by(model.created_at)


@routes.on("GET", "/whoami", SELF, WhoamiOptionsSchema)
@routes.response(200, WhoamiSchema)
def whoami(options: dict[str, bool]) -> Any:
    """Who you are and what you may do"""
    me = caller()
    for grant, permissions in me.held:
        grant.permissions = sorted(permissions)  # type: ignore[attr-defined]
    usable = me.tenants("cluster:read", "cluster:write").order_by(Tenant.name).limit(100)
    return {
        "user": me.user,
        "installation_admin": me.is_admin,
        "effective_grants": [grant for grant, _ in me.held],
        **({} if options["brief"] else {"quota": usable}),
        "note": None if me.held else me.whom_to_ask(),
        "pause_reason": paused.reason if (paused := pause.current()) else None,
        "has_volumes": backends.default() is not None,
        "volume_retention_days": site.settings.volume_retention_days,
    }


@routes.on("GET", "/tokens", SELF)
@routes.listing(TokenSchema)
def list_tokens() -> Any:
    """List your tokens"""
    return _own(Token)


@routes.on("POST", "/tokens", SELF)
@routes.arguments(TokenSchema)
@routes.response(201, NewTokenSchema)
def create_token(body: dict[str, Any]) -> Any:
    """Make a token with your rights"""
    note(**body)
    return with_secret(*tokens.issue_for(caller(), caller().user, **body))


@routes.on("DELETE", "/tokens/<token_id>", SELF)
@routes.response(204)
def revoke_token(token_id: str) -> None:
    """Revoke a token"""
    token = Token.find(token_id, _own(Token))
    note(name=token.name)
    token.delete_instance()


@routes.on("GET", "/ssh-keys", SELF)
@routes.listing(SshKeySchema)
def list_keys() -> Any:
    """List your SSH keys"""
    return _own(SshKey)


@routes.on("POST", "/ssh-keys", SELF)
@routes.arguments(SshKeySchema)
@routes.response(201, SshKeySchema)
def add_key(body: dict[str, Any]) -> Any:
    """Save a key, which your new clusters will admit"""
    note(name=body["name"])
    return SshKey.get_or_create(user=caller().user, public_key=body["public_key"], defaults=body)[0]


@routes.on("DELETE", "/ssh-keys/<key_id>", SELF)
@routes.response(204)
def remove_key(key_id: str) -> None:
    """Remove a saved key"""
    key = SshKey.find(key_id, _own(SshKey))
    note(name=key.name)
    with following_access():
        key.delete_instance()
