"""The map of the fleet, machines and profiles."""

from collections import Counter

from flask import Blueprint, abort, current_app, render_template, request

from ansible_collections.dcsuite.metal.plugins.module_utils import disks, labels, name_ranges
from ansible_collections.dcsuite.metal.plugins.module_utils.machine_fields import FIELDS

from .gateway import Json, Page, every, get, page

pages = Blueprint("fleet", __name__)
ROWS = 50
pages.add_app_template_filter(labels.as_texts, "label_texts")
pages.add_app_template_filter(disks.drive_serial, "drive")


def _wanted(machines: list[Json]) -> list[Json]:
    """Return the machines that match the filters. A name may be a part of one, or several with ranges."""
    asked = {key: request.args.get(key, "").strip() for key in ("state", "rack", "profile", "name", "labels")}
    try:
        wanted_labels = [labels.wanted(text) for text in asked["labels"].replace(",", " ").split()]
        names = None if name_ranges.is_one_name(asked["name"]) else set(name_ranges.expand([asked["name"]]))
    except ValueError as error:
        abort(400, f"the filter cannot be read: {error}")

    def is_wanted(machine: Json) -> bool:
        is_equal = all(asked[key] in ("", machine[key]) for key in ("state", "rack", "profile"))
        is_named = asked["name"].lower() in machine["name"].lower() if names is None else machine["name"] in names
        return is_equal and is_named and all(label.is_among(machine["labels"]) for label in wanted_labels)

    return list(filter(is_wanted, machines))


def _actions() -> list[str]:
    """Return the templates of what can be done to the chosen machines, in the order of their names."""
    return sorted(name for name in current_app.jinja_env.list_templates() if name.startswith("fleet/actions/"))


@pages.get("/fleet")
def index() -> str:
    if "decommissioned" in request.args:
        return render_template("fleet/decommissioned.html", found=page("machines", state="DECOMMISSIONED"))
    racks = get("racks")
    machines = [machine | {"rack": rack["name"]} for rack in racks for machine in rack["machines"]]
    found = sorted(_wanted(machines), key=lambda machine: not machine["reason"])  # trouble first
    number = max(request.args.get("page", 1, type=int), 1)
    return render_template(
        "fleet/index.html",
        racks=racks,
        states=Counter(machine["state"] for machine in machines),
        wanted={machine["name"] for machine in found},
        new=[machine for machine in found if machine["state"] in ("REGISTERED", "ERROR") and machine["profile"]],
        actions=_actions(),
        wanted_racks={machine["rack"] for machine in found},
        found=Page(found[(number - 1) * ROWS : number * ROWS], number, -(-len(found) // ROWS), len(found)),
        profiles=every("profiles"),
        machine_fields=FIELDS,
    )


@pages.get("/machines/<key>")
def machine(key: str) -> str:
    found = get("machines", key)
    return render_template(
        "fleet/machine.html",
        machine=found,
        node=get("nodes", key) if found["state"] == "READY" else None,
        history=page("operations", size=15, subject=found["id"], brief=True),
        holds=page("nodes", key, "holds", size=10, number=1).items,
        runs=page("nodes", key, "checks", size=10, number=1).items,
        profiles=every("profiles"),
        machine_fields=FIELDS,
    )


@pages.get("/checks/<key>")
def check_run(key: str) -> str:
    return render_template("fleet/check_run.html", run=get("checks", key))


@pages.get("/switches")
def switches() -> str:
    return render_template("fleet/switches.html", switches=every("switches"))


@pages.get("/switches/<key>")
def switch(key: str) -> str:
    return render_template("fleet/switch.html", switch=get("switches", key), ports=page("switches", key, "ports"))


@pages.get("/profiles")
def profiles() -> str:
    return render_template("fleet/profiles.html", profiles=every("profiles"))


@pages.get("/profiles/<name>")
def profile(name: str) -> str:
    return render_template("fleet/profile.html", profile=get("profiles", name))
