"""The resource dcsuite_cluster."""

from typing import Any

from tf.types import Unknown

from ansible_collections.dcsuite.metal.plugins.module_utils.api import Json, path
from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError
from ansible_collections.dcsuite.metal.plugins.plugin_utils.moments import read_moment

from . import node_groups
from .attributes import State, changed, given, of_tenant
from .cluster_fields import FIELDS, OF_THE_HEAD
from .cluster_part import GONE, cluster_named
from .resource import Accepted, Resource, taken
from .template_inputs import Inputs
from .volume import grow_volume, require_no_shrink

_IN_USE = ("READY", "READY_DEGRADED")
_QUOTA = "shared_storage_quota_gib"
_AS_IN_THE_API = (
    *("name", "failure_policy", "min_nodes", "storage", _QUOTA),
    *("logins", "ssh_keys", "auto_repair", "deletion_protection"),
)


def _own_end(state: State, cluster: Json) -> str | None:
    """The API records no choice of an end that the cluster's reservation gives it anyway."""
    asked, due = state["ends_at"], cluster["ends_at"]
    is_due_as_asked = asked and due and read_moment("ends_at", asked) == read_moment("ends_at", due)
    return due if is_due_as_asked else cluster["chosen_ends_at"]


class Cluster(Resource):
    """A cluster. It is resized, re-imaged and renamed in place, and replaced only if you allow that."""

    noun = "cluster"
    fields = FIELDS
    results = ("state", "reason", "effective_ends_at")
    loss = "all that is on its nodes, and the /shared that was made for it"

    def identify(self, key: str) -> State:
        cluster_id = cluster_named(self.site, key)
        script = self.site.api.get(path("clusters", cluster_id, "init-script"))["init_script"]
        return {"id": cluster_id, "init_script": script}

    def look_up(self, state: State) -> State | None:
        cluster = self.site.record("clusters", state["id"])
        if cluster["state"] in GONE:
            return None
        nodes = list(self.site.api.every(path("clusters", state["id"], "nodes")))
        head = cluster["head"] or {}
        has_failed = state["state"] == "FAILED" or bool(state["was_retried"])
        return {
            **{name: cluster[name] for name in (*_AS_IN_THE_API, "state", "reason", "ssh_user")},
            **of_tenant(cluster["tenant_id"], f"{cluster['organization']}/{cluster['tenant']}"),
            **node_groups.show(cluster, nodes),
            **self._shared_volume(cluster),
            **self._scheduler(state),
            **{name: head.get(name) for name in ("ssh_host", "ssh_port", "host_public_key")},
            "head_hostname": head.get("hostname"),
            "hostnames": [node["hostname"] for node in nodes],
            "init_script": state["init_script"] or "",  # it cannot change, and reading it takes the right to write
            "ends_at": _own_end(state, cluster),
            "effective_ends_at": cluster["ends_at"],
            "was_retried": has_failed and cluster["state"] != "FAILED",
        }

    def _shared_volume(self, cluster: Json) -> State:
        """A volume that has grown has left the cluster's own figure behind."""
        for attachment in self.site.api.every(path("clusters", cluster["id"], "volumes")):
            if attachment["purpose"] == "shared":
                volume = self.site.record("volumes", attachment["volume_id"])
                return {"shared_volume_id": volume["id"], _QUOTA: volume["stored_gib"] or volume["size_gib"]}
        return {}

    def _scheduler(self, state: State) -> State:
        """The API does not say which template came with the create, so an import cannot always tell."""
        stacks = {one["name"]: one for one in self.site.api.every(path("clusters", state["id"], "stacks"))}
        name = state["scheduler"]
        if name is None and not stacks:
            name = "none"
        elif name is None and "slurm" in stacks:
            name = "slurm"
        inputs = state["scheduler_inputs"] or {}
        if name in stacks:
            inputs = Inputs(self.site, name).as_texts(stacks[name]["inputs"], inputs)
        return {"scheduler": name, "scheduler_inputs": inputs}

    def is_another_spelling(self, name: str, value: Any, state: State) -> bool:
        match name:
            case "profile":
                return self.site.are_one("profiles", value, state[name])
            case "shared_volume_id":
                return value == "" or self.site.are_one("volumes", value, state[name])
            case "image_version":
                return bool(value == "")
            case "node_groups":
                return node_groups.are_the_same(self.site, value, state[name])
            case "scheduler_inputs" if state["scheduler"]:
                return Inputs(self.site, state["scheduler"]).are_the_same(value, state[name])
        return False

    def refine(self, prior: State | None, config: State, planned: State) -> None:
        node_groups.plan(self.site, prior, config, planned)
        planned["was_retried"] = False
        if config["scheduler"] == "":
            raise MetalError("scheduler: must be a template's name, or none")
        scheduler = planned["scheduler"] if prior else config["scheduler"] or "slurm"
        is_new = prior is None or planned["scheduler_inputs"] != prior["scheduler_inputs"]
        if config["scheduler_inputs"] and is_new and scheduler is not Unknown:
            if scheduler in (None, "none"):
                raise MetalError("scheduler_inputs: the cluster has no scheduler")
            Inputs(self.site, scheduler).check(config["scheduler_inputs"], {})

    def is_spent(self, prior: State, planned: State) -> bool:
        """Only a cluster that was never handed over can be FAILED, and its nodes have been released."""
        return bool(prior["state"] == "FAILED")

    def is_settled(self, prior: State) -> bool:
        return prior["state"] in _IN_USE

    def fixed_changes(self, prior: State, planned: State) -> list[str]:
        names = super().fixed_changes(prior, planned)
        if prior["scheduler"] is None and planned["scheduler"] not in (None, "slurm"):  # an import could not tell
            names.remove("scheduler")
        if "profile" not in names and not node_groups.keeps_its_layout(prior, planned):
            names.append("node_groups")
        if planned[_QUOTA] != prior[_QUOTA] and prior["storage"] != "volumes":
            names.append(_QUOTA)
        return names

    def plan_update(self, prior: State, config: State, planned: State) -> None:
        node_groups.require_opt_ins(prior, config, planned)
        require_no_shrink(f"/shared of the cluster {prior['name']}", _QUOTA, prior, planned)
        if planned["node_groups"] != prior["node_groups"] or not self.is_settled(prior):
            planned["hostnames"] = Unknown
        if not self.is_settled(prior):
            planned |= {field.name: Unknown for field in OF_THE_HEAD}

    def require_deletable(self, prior: State) -> None:
        """A failed create leaves a taint, which outlasts a retry in the console and the work that is done after it."""
        if prior["was_retried"]:
            raise MetalError(
                f"the cluster {prior['name']} has been retried since its create failed, and may be in use. "
                "Run `tofu untaint ADDRESS` and apply, which keeps it. After that it can be destroyed"
            )
        if prior["deletion_protection"] and prior["state"] != "FAILED":
            raise MetalError(
                f"the cluster {prior['name']} has deletion_protection. Set that to false, and apply it in place first, "
                "for which it must not be tainted"
            )

    def require_replaceable(self, prior: State, planned: State) -> None:
        super().require_replaceable(prior, planned)
        node_groups.require_profiles(self.site, planned)
        if changed(prior, planned, "volumes_at_delete") and prior["state"] != "FAILED":
            raise MetalError(
                f"the cluster {prior['name']} would be destroyed with its former volumes_at_delete, "
                f"{prior['volumes_at_delete']}. Apply the new one in place first"
            )

    def request(self, planned: State) -> Accepted:
        body = given(planned, *_AS_IN_THE_API, "init_script", "scheduler", "ends_at", "capacity_wait_seconds")
        body |= node_groups.for_a_create(planned)
        body["tenant"] = self.tenant_id(planned)
        body["shared_volume"] = given(planned, "shared_volume_id").get("shared_volume_id")
        if given(planned, "scheduler_inputs").get("scheduler_inputs"):
            inputs = Inputs(self.site, body.get("scheduler", "slurm"))
            body["scheduler_inputs"] = inputs.for_the_api(planned["scheduler_inputs"])
        with self.site.lock("cluster", planned["name"]):
            if not planned["allow_same_name"]:
                self._require_a_free_name(planned["name"], body["tenant"])
            answer = self.site.send("POST", path("clusters"), body)
        return Accepted(answer["cluster"]["id"], answer["operation_id"])

    def _granted_tenant_ids(self) -> set[str]:
        """Return those among which the API chooses by default. If there are none, it takes the only one in reach."""
        grants = self.site.api.get(path("whoami"), brief=True)["effective_grants"]
        return {grant["tenant_id"] for grant in grants if "cluster:write" in grant["permissions"]} - {None}

    def _require_a_free_name(self, name: str, tenant_id: str | None) -> None:
        """An apply that is killed records nothing, so its cluster's name is all by which the next can notice it."""
        tenant_ids = {tenant_id} if tenant_id else self._granted_tenant_ids()
        for other in self.site.api.every(path("clusters"), name=name, deleted=False):
            if other["state"] not in GONE and (other["tenant_id"] in tenant_ids or not tenant_ids):
                what = f"the tenant {other['tenant']} has a cluster {name}"
                raise taken(what, other["id"], ". Else choose another name, or set allow_same_name = true")

    def change(self, prior: State, planned: State) -> None:
        """Protection is lifted first and set last, since it bars a shrink."""
        cluster_id = prior["id"]
        settings = changed(prior, planned, "name", "auto_repair", "ends_at", "deletion_protection")
        is_to_be_protected = settings.get("deletion_protection") and settings.pop("deletion_protection")
        if settings:
            self.site.send("PATCH", path("clusters", cluster_id), settings)
        if not self.is_settled(prior):
            self._wait_until_formed(cluster_id)
        if changed(prior, planned, "ssh_keys"):
            keys = given(planned, "ssh_keys")
            self.site.carry_out("PUT", path("clusters", cluster_id, "ssh-keys"), keys, subject=cluster_id)
        node_groups.change(self.site, prior, planned)
        if changed(prior, planned, _QUOTA):
            grow_volume(self.site, self._shared_volume(prior)["shared_volume_id"], planned[_QUOTA])
        if changed(prior, planned, "scheduler_inputs"):
            inputs = Inputs(self.site, planned["scheduler"]).for_the_api(planned["scheduler_inputs"])
            body = {"name": planned["scheduler"], "inputs": inputs}
            self.site.carry_out("POST", path("clusters", cluster_id, "stacks"), body, subject=cluster_id)
        if is_to_be_protected:
            self.site.send("PATCH", path("clusters", cluster_id), {"deletion_protection": True})

    def _wait_until_formed(self, cluster_id: str) -> None:
        self.site.wait_until_idle(cluster_id)
        cluster = self.site.record("clusters", cluster_id)
        if cluster["state"] not in _IN_USE:
            reason = f": {cluster['reason']}" if cluster["reason"] else ""
            raise MetalError(f"the cluster {cluster['name']} is {cluster['state']}{reason}")

    def remove(self, prior: State) -> None:
        cluster = self.site.record("clusters", prior["id"])
        target = path("clusters", prior["id"])
        if cluster["state"] == "DELETED":
            return
        if prior["state"] == "FAILED" and cluster["state"] not in ("FAILED", *GONE):
            raise MetalError(f"the cluster {cluster['name']} has been retried since the plan was made; plan again")
        if cluster["state"] == "FAILED" and cluster["deletion_protection"]:  # a tainted resource cannot be changed
            self.site.send("PATCH", target, {"deletion_protection": False})
        self.site.carry_out("DELETE", target, volumes=prior["volumes_at_delete"])
