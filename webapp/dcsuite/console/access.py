"""People, grants, quotas and audit; and a person's own tokens, keys and devices."""

from flask import Blueprint, g, render_template, request
from werkzeug.exceptions import BadRequest, NotFound

from .gateway import Json, every, get, page
from .sessions import may

pages = Blueprint("access", __name__)


def _scopes(with_archived: bool = False) -> dict[str, list[Json]]:
    """Each with the ids by which `may` knows it."""
    organizations = every("orgs", with_archived=with_archived) if may("tenancy:read") else []
    tenants = every("tenants", with_archived=with_archived) if may("tenancy:read") else []
    return {
        "organizations": [one | {"organization_id": one["id"]} for one in organizations],
        "tenants": [one | {"tenant_id": one["id"]} for one in tenants],
    }


@pages.get("/people")
def people() -> str:
    found = page("users")
    accounts = [user for user in found.items if user["issuer"] == "dcsuite"]
    tokens = {one["id"]: every("service-accounts", one["id"], "tokens") for one in accounts}
    return render_template("access/people.html", found=found, tokens=tokens, **_scopes())


@pages.get("/grants")
def grants() -> str:
    users = {user["id"]: user for user in (g.me["user"], *every("users"))}
    return render_template("access/grants.html", found=page("grants"), users=users, roles=get("roles"), **_scopes())


@pages.get("/roles")
def roles() -> str:
    return render_template("access/roles.html", roles=get("roles"))


@pages.get("/mounts")
def mounts() -> str:
    return render_template("access/mounts.html", mounts=every("mounts"), tenants=every("tenants"))


@pages.get("/orgs/<key>/provider")
def provider(key: str) -> str:
    organization = get("orgs", key)
    try:
        found = get("orgs", key, "provider")
    except NotFound:
        found = None
    return render_template("access/provider.html", organization=organization, provider=found)


@pages.get("/tenants")
def tenants() -> str:
    return render_template("access/tenants.html", **_scopes("archived" in request.args))


@pages.get("/audit")
def audit() -> str:
    wanted = {name: request.args.get(name, "").strip() for name in ("action", "outcome", "request_id", "actor_id")}
    try:
        return render_template("access/audit.html", found=page("audit", **wanted), problem=None)  # type: ignore[arg-type]
    except BadRequest as error:
        return render_template("access/audit.html", found=None, problem=error.description)


@pages.get("/account")
def account() -> str:
    return render_template("access/account.html", tokens=every("tokens"), keys=every("ssh-keys"))


@pages.get("/device")
def device() -> str:
    code = "".join(filter(str.isalnum, request.args.get("code", "")))
    try:
        return render_template("access/device.html", waiting=code and get("device-codes", code), problem=None)
    except NotFound as error:
        return render_template("access/device.html", waiting=None, problem=error.description)
