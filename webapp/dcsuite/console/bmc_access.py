"""A machine's BMC password and its host's ways in, and the recordings of serial consoles."""

from flask import Blueprint, render_template

from .gateway import every, get

pages = Blueprint("bmc_access", __name__)


@pages.get("/machines/<key>/bmc")
def machine(key: str) -> str:
    return render_template(
        "fleet/bmc_access.html",
        machine=get("machines", key),
        access=get("machines", key, "bmc-access"),
        recordings=every("machines", key, "console-log"),
    )


@pages.get("/clusters/<key>/nodes/<node>/console")
def node(key: str, node: str) -> str:
    recordings = every("clusters", key, "nodes", node, "console-log")
    return render_template("clusters/console_log.html", cluster=get("clusters", key), node=node, recordings=recordings)
