"""A cluster's published ports: where their Open buttons lead, and the console's part in signing in to one."""

import re
from typing import Any

from flask import Blueprint, redirect, request

from .gateway import Json, every, post
from .sessions import may

pages = Blueprint("ports", __name__, url_prefix="/clusters/<key>/ports")


def _first_page(port: Json, stacks: list[Json]) -> str:
    """Return the path of its template's output `url`, which may hold the server's own token. It is the node's word."""
    outputs = next((stack["outputs"] for stack in stacks if stack["name"] == port["template"]), None) or {}
    found = re.fullmatch(rf"http://(?:127\.0\.0\.1|localhost):{port['port']}(/[!-~]*)", str(outputs.get("url")))
    return found[1] if found else "/"


def ports_to_open(cluster: Json, stacks: list[Json]) -> list[Json]:
    """Return the cluster's ports, each with an `open_url` if this person can open it now."""
    is_a_user = may("cluster:write", cluster) or bool(cluster["login"])
    ports = every("clusters", cluster["id"], "ports")
    for port in ports:
        is_open = port["is_enabled"] and not port["problem"] and (is_a_user or port["access"] != "users")
        port["open_url"] = port["url"] + _first_page(port, stacks) if is_open else None
    return ports


@pages.get("/<name>/open")
def sign_in(key: str, name: str) -> Any:
    """A port's gate sends a browser here. The API alone says where it goes next."""
    challenge = request.args.get("challenge", "")
    return redirect(post("clusters", key, "ports", name, "sign-in", body={"challenge": challenge})["url"])
