"""Service accounts: users that never sign in, and have only the tokens that their owners make."""

from typing import Any

from marshmallow import fields

from ..clusters.changing.ssh_keys import following_access
from ..identity import granting, tokens
from ..identity.access import reach_of
from ..identity.models import INSTALLATION, SERVICE_ISSUER, Token, User
from .fields import RecordSchema, slug
from .guard import caller, note, permit
from .identity import NewTokenSchema, TokenSchema, with_secret
from .routing import Routes
from .tenancy import find_organization

routes = Routes("service_accounts", __name__, url_prefix="/v1/service-accounts")


class ServiceAccountSchema(RecordSchema):
    name = slug(required=True, attribute="display_name")
    organization_id = fields.String(load_default=None, metadata={"description": "It can hold grants only there."})


def _visible() -> Any:
    return granting.visible_users(caller()).where(User.issuer == SERVICE_ISSUER)


def _account(account_id: str, to_control: bool = True) -> User:
    account = User.find(account_id, _visible())
    permit(reach_of(account) or INSTALLATION)
    if to_control:
        granting.require_control(caller(), account)
    return account


def _tokens(account: User) -> Any:
    return Token.select().where(Token.user == account).order_by(Token.created_at)


@routes.on("GET", "", "grant:read")
@routes.listing(ServiceAccountSchema)
def list_service_accounts() -> Any:
    """List service accounts"""
    return _visible().order_by(User.display_name, User.id)


@routes.on("POST", "", "grant:write")
@routes.arguments(ServiceAccountSchema)
@routes.response(201, ServiceAccountSchema)
def add_service_account(body: dict[str, Any]) -> Any:
    """Add a service account. Its id is a user id for grants"""
    scope = INSTALLATION if body["organization_id"] is None else find_organization(body["organization_id"]).scope
    permit(scope)
    note(name=body["display_name"])
    return granting.add_service_account(body["display_name"], scope.organization_id)


@routes.on("DELETE", "/<account_id>", "grant:write")
@routes.response(204)
def remove_service_account(account_id: str) -> None:
    """Remove a service account, with its tokens and grants"""
    with following_access():
        granting.remove_service_account(_account(account_id))


@routes.on("GET", "/<account_id>/tokens", "grant:read")
@routes.listing(TokenSchema)
def list_service_tokens(account_id: str) -> Any:
    """List its tokens"""
    return _tokens(_account(account_id, to_control=False))


@routes.on("POST", "/<account_id>/tokens", "grant:write")
@routes.arguments(TokenSchema)
@routes.response(201, NewTokenSchema)
def create_service_token(body: dict[str, Any], account_id: str) -> Any:
    """Make a token for it, if you hold all that it holds"""
    return with_secret(*tokens.issue_for(caller(), _account(account_id), **body))


@routes.on("DELETE", "/<account_id>/tokens/<token_id>", "grant:write")
@routes.response(204)
def revoke_service_token(account_id: str, token_id: str) -> None:
    """Revoke one of its tokens"""
    Token.find(token_id, _tokens(_account(account_id))).delete_instance()
