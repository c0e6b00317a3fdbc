"""Events, and the webhooks that deliver them."""

from flask import Blueprint, render_template, request

from .gateway import Json, every, get, page
from .sessions import may

pages = Blueprint("events", __name__)


def _kind_groups() -> list[str]:
    return list(dict.fromkeys(f"{kind['name'].partition('.')[0]}.*" for kind in get("events", "kinds")))


def _may_change(scope: Json) -> bool:
    return may("cluster:write", scope) if scope.get("organization_id") else may("baremetal:write")


def _scopes_to_add_in() -> list[tuple[str, Json]]:
    """Return the name and the ids of each scope in which this person may add a webhook."""
    scopes: list[tuple[str, Json]] = [("The installation", {})]
    if may("cluster:write") and may("tenancy:read"):
        for tenant in every("tenants"):
            ids = {"organization_id": tenant["organization_id"], "tenant_id": tenant["id"]}
            scopes.append((f"{tenant['organization']} / {tenant['name']}", ids))
        scopes += [(f"All of {one['name']}", {"organization_id": one["id"]}) for one in every("orgs")]
    return [(name, ids) for name, ids in scopes if _may_change(ids)]


@pages.get("/events")
def index() -> str:
    wanted: Json = {name: request.args.get(name) for name in ("kind", "severity", "machine", "cluster_id")}
    return render_template("events/index.html", found=page("events", **wanted), groups=_kind_groups())


@pages.get("/webhooks")
def webhooks() -> str:
    return render_template("events/webhooks.html", found=page("webhooks"), scopes=_scopes_to_add_in())


@pages.get("/webhooks/<key>")
def webhook(key: str) -> str:
    found = get("webhooks", key)
    deliveries = page("webhooks", key, "deliveries")
    return render_template("events/webhook.html", webhook=found, deliveries=deliveries, may_change=_may_change(found))
