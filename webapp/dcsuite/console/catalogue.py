"""Images and templates."""

from flask import Blueprint, render_template, request

from .gateway import every, get, page
from .sessions import may

pages = Blueprint("catalogue", __name__)


@pages.get("/images")
def images() -> str:
    return render_template("images/index.html", found=page("images"))


@pages.get("/images/<name>/<version>")
def image(name: str, version: str) -> str:
    return render_template(
        "images/image.html",
        image=get("images", name, version),
        burn_ins=page("images", name, version, "burnin", size=5) if may("baremetal:read") else None,
        profiles=[one["name"] for one in every("profiles") if one["image"] == name] if may("image:write") else [],
    )


@pages.get("/templates")
def templates() -> str:
    categories = sorted({template["category"] for template in every("stacks")})
    found = every("stacks", search=request.args.get("search"), category=request.args.get("category"))
    return render_template("templates/index.html", templates=found, categories=categories)


@pages.get("/templates/<name>")
def template(name: str) -> str:
    states = ("READY", "READY_DEGRADED") if may("cluster:read") else ()
    usable = [one for state in states for one in every("clusters", state=state) if may("cluster:write", one)]
    have_it = [one for one in usable if any(stack["name"] == name for stack in every("clusters", one["id"], "stacks"))]
    others = [one for one in usable if one not in have_it]
    return render_template("templates/template.html", template=get("stacks", name), clusters=others, have_it=have_it)
