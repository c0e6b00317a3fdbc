"""The first page, and operations."""

from flask import Blueprint, render_template, request

from .gateway import Json, count, every, get, page
from .sessions import may

pages = Blueprint("overview", __name__)
LOG_LINES = 300
PROBLEMS_ON_A_PAGE = 10


def log_end(operation: Json) -> list[Json]:
    path = ("operations", operation["id"], "log")
    total = count(*path)
    last = -(-total // LOG_LINES)
    numbers = range(max(last - 1, 1), last + 1)
    return [line for number in numbers for line in page(*path, size=LOG_LINES, number=number).items][-LOG_LINES:]


@pages.get("/")
def home() -> str:
    sees_operations = may("cluster:read") or may("baremetal:read")
    return render_template(
        "home.html",
        clusters=page("clusters", size=5, deleted=False) if may("cluster:read") else None,
        profiles=every("profiles") if may("profile:read") else None,
        quarantined=count("nodes", state="QUARANTINE") if may("baremetal:read") else None,
        problems=page("problems", size=PROBLEMS_ON_A_PAGE) if sees_operations else None,
        running=page("operations", size=6, status="RUNNING", brief=True) if sees_operations else None,
        recent=page("operations", size=6, brief=True) if sees_operations else None,
    )


@pages.get("/operations")
def operations() -> str:
    found = page("operations", size=25, status=request.args.get("status"), brief=True)
    return render_template("operations.html", found=found)


@pages.get("/operations/<key>")
def operation(key: str) -> str:
    found = get("operations", key)
    return render_template("operation.html", operation=found, log=log_end(found))


@pages.get("/operations/<key>/log.txt")
def log(key: str) -> tuple[str, dict[str, str]]:
    text = "".join(f"{line['time']} {line['text']}\n" for line in every("operations", key, "log"))
    return text, {"Content-Type": "text/plain; charset=utf-8"}
