"""Maintenance windows."""

from flask import Blueprint, render_template, request

from .gateway import get, page

pages = Blueprint("maintenance", __name__)


@pages.get("/maintenance-windows")
def index() -> str:
    shows_ended = "ended" in request.args
    found = page("maintenance-windows", ended=shows_ended)
    return render_template("maintenance/index.html", found=found, shows_ended=shows_ended)


@pages.get("/maintenance-windows/<key>")
def window(key: str) -> str:
    found = get("maintenance-windows", key)
    clusters = {cluster["id"]: cluster for cluster in found["clusters"]}
    return render_template("maintenance/window.html", window=found, clusters=clusters)
