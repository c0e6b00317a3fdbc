"""Reservations, and what is left to promise."""

from flask import Blueprint, render_template, request

from .gateway import every, get, page
from .sessions import may

pages = Blueprint("reservations", __name__, url_prefix="/reservations")


@pages.get("")
def index() -> str:
    is_an_operator = may("reservation:write") or may("baremetal:read")
    profiles = [one["name"] for one in every("profiles")] if is_an_operator and may("profile:read") else []
    return render_template(
        "reservations/index.html",
        found=page("reservations", ended="ended" in request.args),
        tenants=every("tenants") if may("reservation:write") and may("tenancy:read") else [],
        unpromised={name: get("profiles", name, "capacity") for name in profiles},
    )


@pages.get("/<key>")
def reservation(key: str) -> str:
    found = get("reservations", key)
    readable = every("clusters", deleted=False) if found["cluster_ids"] and may("cluster:read") else []
    clusters = [one for one in readable if one["id"] in found["cluster_ids"]]
    return render_template("reservations/reservation.html", reservation=found, clusters=clusters)
