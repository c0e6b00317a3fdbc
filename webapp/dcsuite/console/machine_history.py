"""A machine's history, and its support bundle."""

import json

from flask import Blueprint, render_template, request

from .gateway import Json, get, page

pages = Blueprint("machine_history", __name__)
KINDS = {
    "state": "States",
    "hold": "Holds",
    "fault": "Faults",
    "health": "Health",
    "erase": "Erases",
    "part": "Parts",
    "firmware": "Firmware",
    "bmc": "BMC changes",
    "bmc_log": "BMC log",
    "maintenance": "Maintenance",
    "note": "Notes",
}


@pages.app_template_global()
def latest_history(machine_id: str) -> list[Json]:
    return page("machines", machine_id, "history", size=10, number=1).items


@pages.get("/machines/<key>/history")
def history(key: str) -> str:
    kind = request.args.get("kind")
    found = page("machines", key, "history", kind=kind)
    return render_template("fleet/history.html", machine=get("machines", key), found=found, kind=kind, kinds=KINDS)


@pages.get("/machines/<key>/support-bundle.json")
def support_bundle(key: str) -> tuple[str, dict[str, str]]:
    bundle = get("machines", key, "support-bundle")
    saved_as = f'attachment; filename="{bundle["name"]}-support.json"'
    return json.dumps(bundle, indent=2), {"Content-Type": "application/json", "Content-Disposition": saved_as}
