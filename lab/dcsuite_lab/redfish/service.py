"""A well-behaved Redfish service: it shows a tree and carries out what the tree advertises."""

import base64
import secrets
import threading
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import jmespath

from ..hardware import Chassis
from .exchange import Fault, Handler, Request, Response, error
from .features import Feature, install_features
from .tasks import now
from .trees import ROOT, Json, Tree

TARGET = "BootSourceOverrideTarget"
ENABLED = "BootSourceOverrideEnabled"

SomeFeature = TypeVar("SomeFeature", bound=Feature)


class Service:
    def __init__(self, tree: Tree, chassis: Chassis, username: str, password: str) -> None:
        self.tree = tree
        self.chassis = chassis
        self.username = username
        self.password = password
        self.sessions: dict[str, str] = {}  # token to URI
        self.faults: list[Fault] = []
        self.requests: list[Request] = []
        self.boots = 0
        self.boot_target: str | None = None  # of the latest boot
        self.system = next(body for body in tree.values() if "#ComputerSystem.Reset" in (body.get("Actions") or {}))
        settings = self.at(jmespath.search('"@Redfish.Settings".SettingsObject."@odata.id"', self.system)) or {}
        self.boot_holder = settings if TARGET in (settings.get("Boot") or {}) else self.system
        self.sessions_uri = (jmespath.search('Links.Sessions."@odata.id"', tree[ROOT]) or "none").rstrip("/")
        self.lock = threading.RLock()
        self.accepts_login: Callable[[str, str], bool] = self._is_own_login
        self.features: list[Feature] = []
        install_features(self)

    def feature(self, kind: type[SomeFeature]) -> SomeFeature:
        return next(feature for feature in self.features if isinstance(feature, kind))

    def at(self, uri: str | None) -> Json | None:
        return self.tree.get(uri.rstrip("/")) if uri else None

    def handle(self, request: Request) -> Response:
        self.requests.append(request)
        handler: Handler = self._answer
        for fault in self.faults:
            handler = partial(lambda fault, inner, request: fault(request, inner), fault, handler)
        return handler(request)

    def _answer(self, request: Request) -> Response:
        with self.lock:
            path = request.path.rstrip("/")
            if request.method == "POST" and path == self.sessions_uri:
                return self._log_in(request.body)
            if path != ROOT and not self._is_logged_in(request):
                return error(401, "Base.1.0.NoValidSession")
            self.system["PowerState"] = "On" if self.chassis.is_on else "Off"
            for feature in self.features:
                response = feature.answer(request)
                if response:
                    return response
            resource = self.at(path) or self.at(path.replace("/?", "?"))
            if request.method == "DELETE" and path in self.sessions.values():
                self.sessions = {token: uri for token, uri in self.sessions.items() if uri != path}
                return Response(204)
            if request.method == "POST":
                return self._act(path, request.body)
            if resource is None:
                return error(404, "Base.1.0.ResourceMissingAtURI")
            return self._patch(resource, request.body) if request.method == "PATCH" else Response(200, resource)

    def _log_in(self, body: Json) -> Response:
        if not self.accepts_login(body.get("UserName", ""), body.get("Password", "")):
            return error(401, "Base.1.0.ResourceAtUriUnauthorized", "Invalid username or password.")
        token = secrets.token_hex()
        uri = f"{self.sessions_uri}/{secrets.token_hex(4)}"
        self.sessions[token] = uri
        return Response(201, {"@odata.id": uri}, {"X-Auth-Token": token, "Location": uri})

    def _is_logged_in(self, request: Request) -> bool:
        if request.headers.get("x-auth-token") in self.sessions:
            return True
        scheme, _, encoded = request.headers.get("authorization", "").partition(" ")
        if scheme != "Basic":
            return False
        username, _, password = base64.b64decode(encoded).decode().partition(":")
        return self.accepts_login(username, password)

    def _is_own_login(self, username: str, password: str) -> bool:
        return (username, password) == (self.username, self.password)

    def _act(self, path: str, body: Json) -> Response:
        for resource in self.tree.values():
            for name, action in (resource.get("Actions") or {}).items():
                if not isinstance(action, dict) or str(action.get("target")).rstrip("/") != path:
                    continue
                if name == "#ComputerSystem.Reset":
                    return self.reset(action, body.get("ResetType", ""))
                if name.startswith("#VirtualMedia."):
                    return self._load(resource, body.get("Image") if "Insert" in name else None)
        return error(404, "Base.1.0.ActionNotSupported")

    def reset(self, action: Json, kind: str) -> Response:
        listed = jmespath.search("Parameters[0].AllowableValues", self.at(action.get("@Redfish.ActionInfo")))
        if kind not in (action.get("ResetType@Redfish.AllowableValues") or listed or [kind]):
            return error(400, "Base.1.0.ActionParameterValueNotInList", f"{kind} is not allowed.")
        if kind not in ("On", "ForceOn") and self.chassis.is_on:
            for feature in self.features:
                feature.host_stops()
        if kind == "GracefulShutdown":
            self.chassis.shut_down()
        elif kind not in ("On", "ForceOn"):
            self.chassis.power_off()
        if kind not in ("ForceOff", "Off", "GracefulShutdown") and not self.chassis.is_on:
            boot = self.boot_holder.get("Boot") or {}
            self.boot_target = boot.get(TARGET) if boot.get(ENABLED) in ("Once", "Continuous") else None
            for feature in self.features:
                feature.host_starts()
            self.chassis.power_on(self.boot_target, boot.get("HttpBootUri"))
            self.boots += 1
            if "LastResetTime" in self.system:
                self.system["LastResetTime"] = now()
            if boot.get(ENABLED) == "Once":
                boot.update({ENABLED: "Disabled", TARGET: "None"})
        return Response(204)

    def _load(self, slot: Json, image: str | None) -> Response:
        if image and slot.get("Inserted"):
            return error(400, "Base.1.0.ResourceInUse", "The drive holds another image.")
        try:
            self.chassis.insert(image) if image else self.chassis.eject()
        except OSError as problem:
            return error(400, "Base.1.0.CouldNotEstablishConnection", f"Cannot read {image}: {problem}")
        slot.update(Image=image, Inserted=bool(image), ConnectedVia="URI" if image else "NotConnected")
        return Response(204)

    def _patch(self, resource: Json, body: Json) -> Response:
        if "MediaTypes" in resource and "Image" in body:
            return self._load(resource, body["Image"])
        if resource is not self.boot_holder or set(body) != {"Boot"}:
            return error(400, "Base.1.0.PropertyNotWritable")
        for key, value in body["Boot"].items():
            if value not in (resource["Boot"].get(f"{key}@Redfish.AllowableValues") or [value]):
                return error(400, "Base.1.0.PropertyValueNotInList", f"{value} is not allowed for {key}.")
        resource["Boot"].update(body["Boot"])
        return Response(204)
