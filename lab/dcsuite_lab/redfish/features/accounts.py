"""Accounts, with limits on passwords and a lock-out after refused logins."""

import hashlib
import json
import re
import time
from collections import Counter

from .. import trees
from ..exchange import Handler, Request, Response, error
from ..service import Service
from . import Feature

SERVICE = f"{trees.ROOT}/AccountService"
POLICY = {
    "MinPasswordLength": 8,
    "MaxPasswordLength": 20,
    "AccountLockoutThreshold": 5,
    "AccountLockoutDuration": 600,
}
_WRITABLE = {"UserName", "Password", "RoleId", "Enabled"}
_ROLES = ("Administrator", "Operator", "ReadOnly")


class Accounts(Feature):
    def __init__(self, service: Service) -> None:
        self._service = service
        self._passwords: dict[str, str] = {}  # by username, but for the service's own
        self._refused_in_a_row: Counter[str] = Counter()
        self._locked_until: dict[str, float] = {}
        self.refused_logins = 0
        # How vendors differ.
        self.needs_if_match = False  # a DGX
        self.has_fixed_slots = False  # iDRAC
        self.must_change_password = False  # a new BMC

    @property
    def policy(self) -> trees.Json:
        return self._service.tree[SERVICE]

    def _listed(self) -> list[trees.Json]:
        return [self._service.tree[member["@odata.id"]] for member in self._service.tree[trees.ACCOUNTS]["Members"]]

    def named(self, username: str) -> trees.Json | None:
        return next((account for account in self._listed() if account.get("UserName") == username), None)

    def password_of(self, username: str) -> str | None:
        return self._service.password if username == self._service.username else self._passwords.get(username)

    def is_locked(self, username: str) -> bool:
        return time.monotonic() < self._locked_until.get(username, 0)

    def accepts_login(self, username: str, password: str) -> bool:
        is_enabled = (self.named(username) or {}).get("Enabled") is not False
        if is_enabled and password == self.password_of(username) and not self.is_locked(username):
            del self._refused_in_a_row[username]
            return True
        self.refused_logins += 1
        self._refused_in_a_row[username] += 1
        if self._refused_in_a_row[username] >= self.policy["AccountLockoutThreshold"]:
            self._locked_until[username] = time.monotonic() + self.policy["AccountLockoutDuration"]
            del self._refused_in_a_row[username]
        return False

    def use_fixed_slots(self, count: int) -> None:
        self.has_fixed_slots = True
        for _ in range(count - len(self._listed())):
            self._add({"UserName": "", "RoleId": "None", "Enabled": False})

    def require_password_change(self) -> None:
        """Open sessions with a warning, and allow them nothing but the change."""
        self.must_change_password = True

        def warn_at_login(request: Request, answer: Handler) -> Response:
            response = answer(request)
            if self.must_change_password and "X-Auth-Token" in response.headers:
                response.body = self._demand_a_change().body
            return response

        self._service.faults.append(warn_at_login)

    def _own_uri(self) -> str:
        return str((self.named(self._service.username) or {})["@odata.id"])

    def _demand_a_change(self) -> Response:
        return error(403, "Base.1.8.PasswordChangeRequired", "The password must be changed first.", self._own_uri())

    def answer(self, request: Request) -> Response | None:
        path = request.path.rstrip("/")
        is_always_allowed = path == trees.ROOT or path.startswith(self._service.sessions_uri)
        if self.must_change_password and not is_always_allowed and path != self._own_uri():
            return self._demand_a_change()
        if path == trees.ACCOUNTS and request.method == "POST":
            return self._create(request.body)
        account = self._service.at(path) if re.fullmatch(f"{trees.ACCOUNTS}/[^/]+", path) else None
        if account is None:
            return None
        tag = f'"{hashlib.sha256(json.dumps(account).encode()).hexdigest()[:8]}"'
        if request.method == "GET":
            return Response(200, account | {"Password": None}, {"ETag": tag})
        if request.method == "DELETE":
            return self._remove(account)
        if self.needs_if_match and "if-match" not in request.headers:
            return error(428, "Ami.1.0.PreconditionHeaderMissing")
        if request.headers.get("if-match", tag) != tag:
            return error(412, "Base.1.0.PreconditionFailed")
        return self._find_fault(request.body) or self._change(account, request.body)

    def _find_fault(self, body: trees.Json) -> Response | None:
        if body.keys() - _WRITABLE:
            return error(400, "Base.1.0.PropertyNotWritable")
        if body.get("RoleId", _ROLES[0]) not in _ROLES:
            return error(400, "Base.1.0.PropertyValueNotInList", f"{body['RoleId']} is no role.")
        password = body.get("Password")
        if password is None:
            return None
        if len(password) < self.policy["MinPasswordLength"] or password.isalpha() or password.isdigit():
            return error(400, "Base.1.0.PropertyValueFormatError", f"The value {password} is too simple.")
        return None

    def _change(self, account: trees.Json, body: trees.Json) -> Response:
        account.update({key: value for key, value in body.items() if key != "Password"})
        if "Password" not in body:
            return Response(204)
        password = body["Password"][: self.policy.get("MaxPasswordLength", POLICY["MaxPasswordLength"])]  # silently
        if account["UserName"] == self._service.username:
            self._service.password = password
            self._service.sessions.clear()
            self.must_change_password = False
        else:
            self._passwords[account["UserName"]] = password
        return Response(204)

    def _add(self, values: trees.Json) -> trees.Json:
        number = max(int(account["Id"]) for account in self._listed()) + 1
        uri = f"{trees.ACCOUNTS}/{number}"
        self._service.tree[uri] = trees.to(uri) | {"Id": str(number), "Name": "User Account"} | values
        self._service.tree[trees.ACCOUNTS]["Members"].append(trees.to(uri))
        return self._service.tree[uri]

    def _create(self, body: trees.Json) -> Response:
        if self.has_fixed_slots:
            return error(405, "Base.1.0.OperationNotAllowed")
        if self.named(body["UserName"]):
            return error(409, "Base.1.0.ResourceAlreadyExists")
        fault = self._find_fault(body)
        if fault:
            return fault
        account = self._add({})
        self._change(account, body)
        return Response(201, account, {"Location": account["@odata.id"]})

    def _remove(self, account: trees.Json) -> Response:
        if self.has_fixed_slots:
            return error(405, "Base.1.0.OperationNotAllowed")
        self._service.tree[trees.ACCOUNTS]["Members"].remove(trees.to(account["@odata.id"]))
        del self._service.tree[account["@odata.id"]]
        self._passwords.pop(account["UserName"], None)
        return Response(204)


def install(service: Service) -> None:
    """The captured trees have no accounts, and get none: what is read of them must stay as the real machine had it."""
    if trees.SYSTEM not in service.tree or SERVICE not in service.tree:
        return
    service.tree[SERVICE].update(POLICY)
    accounts = Accounts(service)
    service.accepts_login = accounts.accepts_login
    service.features.append(accounts)
