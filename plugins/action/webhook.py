"""The webhook module."""

from ..module_utils.api import Json, path
from ..module_utils.errors import MetalError
from ..plugin_utils.api_action import matching
from ..plugin_utils.declared import Declared, Plan

SCOPES = ("tenant", "organization", "installation")
SECRETS = ("receiver_url", "secret")


class ActionModule(Declared):
    rules = {"mutually_exclusive": [SCOPES], "required_one_of": [SCOPES]}

    def _key(self) -> Json:
        if "tenant" in self.args:
            return self.pick("name") | {"tenant_id": self.tenant_id()}
        if "organization" in self.args:
            return self.pick("name") | {"organization_id": self.organization()["id"], "tenant_id": None}
        if not self.args["installation"]:
            raise MetalError("give a tenant or an organization, or set installation to true")
        return self.pick("name") | {"organization_id": None}

    def read(self) -> Json | None:
        return next(iter(matching(self.api.every(path("webhooks")), self._key())), None)

    def _add(self, plan: Plan, wanted: Json) -> None:
        if "receiver_url" not in self.args:
            raise MetalError("receiver_url is required for a new webhook")
        plan.compare(None, self.pick("name") | wanted | dict.fromkeys(self.pick(*SECRETS), "(not shown)"))
        body = wanted | self.pick("secret") | {"url": self.args["receiver_url"]}
        plan.do(lambda: self.api.call("POST", path("webhooks"), self._key() | body))

    def _change(self, plan: Plan, found: Json, wanted: Json) -> None:
        target = path("webhooks", found["id"])
        changes = plan.compare(found, wanted)
        secrets = self.pick(*SECRETS) if self.args["update_secrets"] == "always" else {}
        plan.compare(None, dict.fromkeys(secrets, "(not shown)"))
        if "receiver_url" in secrets:
            changes["url"] = secrets["receiver_url"]
        if changes:
            plan.do(self.api.call, "PATCH", target, changes)
        if "secret" in secrets:
            plan.do(self.api.call, "POST", f"{target}/rotate-secret", self.pick("secret"))

    def decide(self, plan: Plan, found: Json | None) -> None:
        if self.args["state"] == "absent":
            if found:
                plan.remove(self.api.call, "DELETE", path("webhooks", found["id"]))
            return
        wanted = self.pick("kinds", "is_enabled")
        if "kinds" in wanted:
            wanted["kinds"] = sorted(set(wanted["kinds"]))  # as they are stored
        if found:
            self._change(plan, found, wanted)
        else:
            self._add(plan, wanted)
