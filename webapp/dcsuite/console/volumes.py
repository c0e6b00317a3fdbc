"""Volumes, and the storage backends that hold them."""

from flask import Blueprint, render_template

from .gateway import every, get, page
from .sessions import may

pages = Blueprint("volumes", __name__)


@pages.get("/volumes")
def index() -> str:
    tenants = every("tenants") if may("cluster:write") and may("tenancy:read") else []
    writable = [one for one in tenants if may("cluster:write", one | {"tenant_id": one["id"]})]
    return render_template("volumes/index.html", found=page("volumes"), tenants=writable)


@pages.get("/volumes/<key>")
def volume(key: str) -> str:
    found = get("volumes", key)
    return render_template(
        "volumes/volume.html",
        volume=found,
        snapshots=every("volumes", key, "snapshots"),
        recent=page("operations", size=10, number=1, subject=found["id"], brief=True).items,
    )


@pages.get("/storage")
def backends() -> str:
    return render_template("volumes/backends.html", backends=every("storage-backends"))
