"""Firmware baselines, and which nodes differ from theirs."""

from flask import Blueprint, render_template, request

from .gateway import count, every, get, page

pages = Blueprint("baselines", __name__)
_STATUSES = ("differs", "unknown", "compliant")


@pages.get("/baselines")
def index() -> str:
    return render_template(
        "baselines/index.html", found=page("baselines"), profiles=[one["name"] for one in every("profiles")]
    )


@pages.get("/baselines/compliance")
def compliance() -> str:
    profile = request.args.get("profile")
    status = request.args.get("status", _STATUSES[0])
    return render_template(
        "baselines/compliance.html",
        found=page("baselines", "compliance", profile=profile, status=status),
        counts={one: count("baselines", "compliance", profile=profile, status=one) for one in _STATUSES},
        profile=profile,
        status=status,
    )


@pages.get("/baselines/<profile>/<version>")
def baseline(profile: str, version: str) -> str:
    found = get("baselines", profile, version)
    operation = found["operation_id"] and get("operations", found["operation_id"])
    return render_template("baselines/baseline.html", baseline=found, operation=operation)
