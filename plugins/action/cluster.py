"""The cluster module."""

from ..module_utils.api import Json, path
from ..module_utils.errors import MetalError
from ..module_utils.public_keys import in_openssh_form
from ..plugin_utils.declared import Declared, Plan
from ..plugin_utils.moments import read_moment
from ..plugin_utils.stacks import inputs_differ, split_inputs, stacks_of

SHORTHAND = ("profile", "node_count", "image_version")
POWER = {"started": "start", "stopped": "stop", "rebooted": "reboot"}
NOT_FOR_A_CREATE = (
    "allow_shrink",
    "allow_reimage",
    "nodes_at_once",
    "drain",
    "drain_timeout_seconds",
    "power",
    "volumes_at_delete",
)
FIXED = ("failure_policy", "min_nodes", "shared_storage_quota_gib", "storage", "logins")
ANEW = "that takes a new cluster, so delete this one first"


class ActionModule(Declared):
    rules = {"mutually_exclusive": [("node_groups", name) for name in SHORTHAND]}
    id: str | None = None  # of the one that was changed, which a name no longer finds once it is deleted

    def read(self) -> Json | None:
        return self.api.cluster(self.id or self.args["name"], self.args.get("tenant"))

    def under_way(self) -> list[str]:
        found = self.read()
        if not found or (self.args["state"] == "absent" and found["state"] != "DELETING"):  # a delete cancels them
            return []
        return self.open_operations(found["id"])

    def decide(self, plan: Plan, found: Json | None) -> None:
        is_there = found and found["state"] not in ("DELETING", "DELETED")
        if self.args["state"] == "absent":
            if found and is_there:
                self._delete(plan, found)
        elif found and is_there:
            self._change(plan, found)
        elif found and found["id"] == self.args["name"]:
            raise MetalError(f"{self.subject} is {found['state']}")
        else:
            self._create(plan)

    def _send(self, method: str, part: str | None = None, body: Json | None = None) -> Json:
        return dict(self.api.call(method, path("clusters", self.id, *filter(None, [part])), body))

    def _post(self, body: Json) -> Json:
        answer = self.api.call("POST", path("clusters"), body | {"tenant": self.tenant_id()})
        self.id = answer["cluster"]["id"]
        return dict(answer)

    def _create(self, plan: Plan) -> None:
        body = self.pick_but(*NOT_FOR_A_CREATE) | self._end()
        if not all("profile" in group and "node_count" in group for group in body.get("node_groups") or [body]):
            raise MetalError(f"there is no cluster {body['name']}; to create it, give profile and node_count")
        plan.compare(None, body | dict.fromkeys(self.pick("init_script", "scheduler_inputs"), "(not shown)"))
        if "scheduler_inputs" in body:
            body["scheduler_inputs"] = {name: one for name, one in body["scheduler_inputs"].items() if one != ""}
        plan.do(self._post, body)
        if self.args.get("power") == "stopped":
            plan.do(self._send, "POST", "power", {"action": "stop"})

    def _end(self) -> Json:
        """Return the option ends_at as the API takes and shows it, if it was given."""
        text = self.args.get("ends_at")
        if text is None:
            return {}
        return {"ends_at": None if text == "never" else read_moment("ends_at", text).isoformat()}

    def _compare_end(self, plan: Plan, found: Json) -> Json:
        """An end that was asked for before is as declared, also if a reservation ends the cluster sooner."""
        wanted = self._end()
        if wanted.get("ends_at") and wanted["ends_at"] == found["chosen_ends_at"]:
            return {}
        return plan.compare(found, wanted)

    def _is_protected(self, found: Json) -> bool:
        return bool(found["deletion_protection"] and self.args.get("deletion_protection", True))

    def _delete(self, plan: Plan, found: Json) -> None:
        self.id = found["id"]
        if self._is_protected(found):
            plan.refusals.append("it has deletion_protection; set that to false to delete it")
        elif found["deletion_protection"]:
            plan.do(self._send, "PATCH", None, {"deletion_protection": False})
        fate = self.args.get("volumes_at_delete")
        plan.remove(lambda: self.api.call("DELETE", path("clusters", self.id), volumes=fate))

    def _change(self, plan: Plan, found: Json) -> None:
        self.id = found["id"]
        plan.require_same(found, self.pick(*FIXED), ANEW)
        settings = plan.compare(found, self.pick("deletion_protection", "auto_repair")) | self._compare_end(plan, found)
        protects = settings.get("deletion_protection")  # which comes last, since it forbids shrinking
        if settings and not protects:
            plan.do(self._send, "PATCH", None, settings)
        pairs = self._pair_groups(plan, found)
        power = self.args.get("power")
        if found["state"] == "FAILED":
            self._retry(plan, found, pairs)
        else:
            if power == "started":
                self._switch(plan, power)
            self._reimage(plan, found, pairs)
            self._resize(plan, found, pairs)
        if "ssh_keys" in self.args:
            keys = {"ssh_keys": sorted({" ".join(in_openssh_form(key).split()) for key in self.args["ssh_keys"]})}
            if plan.compare({"ssh_keys": sorted(set(found["ssh_keys"]))}, keys):
                plan.do(self._send, "PUT", "ssh-keys", keys)
        self._compare_scheduler(plan, found)
        if power == "stopped" or (power == "rebooted" and found["state"] != "FAILED"):
            self._switch(plan, power)
        if protects:
            plan.do(self._send, "PATCH", None, settings)

    def _pair_groups(self, plan: Plan, found: Json) -> list[tuple[Json, Json]]:
        """Each group that is asked for, with the one that the cluster has."""
        groups = {group["name"]: group for group in found["node_groups"]}
        pairs = []
        for wanted in self.args.get("node_groups") or filter(None, [self.pick(*SHORTHAND)]):
            is_the_only = len(groups) == 1 and "name" not in wanted and len(self.args.get("node_groups", ())) < 2
            name = next(iter(groups)) if is_the_only else wanted.get("name") or wanted.get("profile")
            if not name:
                raise MetalError(f"{self.subject} has the node groups {', '.join(groups)}; name one in node_groups")
            if name in groups:
                pairs.append((groups[name], wanted))
                plan.require_same(*_of_group(groups[name], wanted, "profile"), ANEW)
            else:
                plan.compare({}, {f"node_groups.{name}": wanted})
                plan.refusals.append(f"it has no node group {name}, only {', '.join(groups)}; {ANEW}")
        return pairs

    def _retry(self, plan: Plan, found: Json, pairs: list[tuple[Json, Json]]) -> None:
        plan.compare(found, {"state": "READY"})
        body = self.pick("init_script", "capacity_wait_seconds")
        versions = {one["name"]: one["image_version"] for one in found["node_groups"]}
        versions |= {group["name"]: wanted["image_version"] for group, wanted in pairs if "image_version" in wanted}
        for group, wanted in pairs:
            plan.require_same(*_of_group(group, wanted, "node_count"), "it is FAILED, so delete it first")
            if len(set(versions.values())) > 1:  # a retry gives one version to all groups
                plan.require_same(*_of_group(group, wanted, "image_version"), ANEW)
            elif plan.compare(*_of_group(group, wanted, "image_version")):
                body["image_version"] = wanted["image_version"]
        plan.do(self._send, "POST", "retry", body)

    def _reimage(self, plan: Plan, found: Json, pairs: list[tuple[Json, Json]]) -> None:
        """By what each node runs, since a rollout that was cut short leaves some behind."""
        if not self.args["allow_reimage"]:
            for group, wanted in pairs:
                plan.require_same(*_of_group(group, wanted, "image_version"), "that needs allow_reimage")
            return
        nodes = self.api.every(path("clusters", self.id, "nodes"))
        renewable = [node for node in nodes if found["storage"] == "volumes" or not node["is_head"]]
        for group, wanted in pairs:
            version = wanted.get("image_version")
            own = [node for node in renewable if node["node_group"] == group["name"]]
            behind = [node for node in own if node["image_version"] != version or node["is_reimaging"]]
            if version and behind:
                plan.compare(
                    *_of_group(group | {"image_version": f"{len(behind)} nodes lack it"}, wanted, "image_version")
                )
                body = {"node_group": group["name"], "image_version": version}
                plan.do(self._send, "POST", "reimage", body | self.pick("nodes_at_once", "drain_timeout_seconds"))

    def _resize(self, plan: Plan, found: Json, pairs: list[tuple[Json, Json]]) -> None:
        """Shrinking comes first, since it frees quota."""
        for group, wanted in sorted(pairs, key=lambda pair: pair[1].get("node_count", 0) - pair[0]["node_count"]):
            if not plan.compare(*_of_group(group, wanted, "node_count")):
                continue
            name = group["name"]
            have = group["node_count"]
            count = wanted["node_count"]
            if count < have and not self.args["allow_shrink"]:
                plan.refusals.append(f"shrinking {name} from {have} to {count} erases nodes, so it needs allow_shrink")
            if count < have and self._is_protected(found):
                plan.refusals.append("it has deletion_protection; set that to false to shrink it")
            body = {"node_group": name, "node_count": count} | self.pick("drain_timeout_seconds")
            plan.do(self._send, "POST", "resize", body)

    def _compare_scheduler(self, plan: Plan, found: Json) -> None:
        if not self.pick("scheduler", "scheduler_inputs"):
            return
        stacks = stacks_of(self.api, found["id"])
        name = self.args.get("scheduler", "slurm")
        if name not in stacks:
            has = {"scheduler": "slurm" if "slurm" in stacks else "none"}
            plan.require_same(has, {"scheduler": name}, "change it with the stack module")
            return
        plain, _ = split_inputs(self.api, name, self.args.get("scheduler_inputs", {}))
        if inputs_differ(plan, "scheduler_inputs", stacks[name], plain):
            plan.do(self._send, "POST", "stacks", {"name": name, "inputs": plain})

    def _draining(self, power: str) -> Json:
        drains = power == "rebooted" and self.args.get("drain")
        return self.pick("drain", "drain_timeout_seconds") if drains else {}

    def _switch(self, plan: Plan, power: str) -> None:
        """By what was intended for each node, and by what its BMC reports."""
        nodes = [] if power == "rebooted" else self.api.get(path("clusters", self.id, "power"))
        states = {node[key] for node in nodes for key in ("intended_power_state", "power_state")} & {"On", "Off"}
        now = "stopped" if states == {"Off"} else "partly stopped" if "Off" in states else "started"
        if plan.compare({"power": now}, {"power": power}):
            plan.do(self._send, "POST", "power", {"action": POWER[power]} | self._draining(power))


def _of_group(group: Json, wanted: Json, name: str) -> tuple[Json, Json]:
    label = f"node_groups.{group['name']}.{name}"
    return {label: group[name]}, {label: wanted[name]} if name in wanted else {}
