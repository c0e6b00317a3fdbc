"""What an operator and a user do through the API. Each act first looks at what exists, so it can be repeated."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from ansible_collections.dcsuite.metal.plugins.plugin_utils.state_directory import stored_ssh_key

from .client import Client, Json, LabError
from .rack import Machine

IMAGE = "lab"
_PROFILE = {"image": IMAGE, "memory_gib": 1, "root_size_gib": 32}
_EXPECTED = {"nccl_node_gbyte_per_second": 10, "nccl_pair_gbyte_per_second": 10}
GPU_PROFILE = {"name": "gpu-l40s", "gpu_model": "L40S", "gpu_count": 4, "expected": _EXPECTED, **_PROFILE}
CPU_PROFILE = {"name": "cpu", **_PROFILE}
TRAINING_1 = {
    "name": "training-1",
    "profile": "gpu-l40s",
    "node_count": 2,
    "image_version": "",
    "failure_policy": "fail_fast",
    "shared_storage_quota_gib": 512,
}


class Story:
    def __init__(self, api: Client, watch: Callable[[Json], None] = lambda _: None) -> None:
        self.api = api
        self._watch = watch

    def finish(self, *operation_ids: str | None) -> None:
        for operation_id in filter(None, operation_ids):
            operation = self.api.wait(operation_id, self._watch)
            if operation["status"] == "FAILED":
                raise LabError(f"{operation['kind']} failed: {operation['reason']}")

    def running(self, subject: str) -> str | None:
        found = self.api.find("/v1/operations", lambda one: one["subject"] == subject and not one["finished_at"])
        return found and found["id"]

    def set_up_site(self, key_file: Path) -> None:
        api = self.api
        tenant = api.ensure(f"/v1/orgs/{api.ensure('/v1/orgs', {'name': 'lab'})['id']}/tenants", {"name": "research"})
        api.post(
            "/v1/grants",
            {"user_id": api.get("/v1/whoami")["user"]["id"], "role": "tenant_user", "tenant_id": tenant["id"]},
        )
        api.post("/v1/ssh-keys", {"name": "lab", "public_key": stored_ssh_key(key_file)["public"]})

    def start_onboarding(self, machine: Machine) -> str | None:
        profile = self.api.ensure("/v1/profiles", GPU_PROFILE if machine.vm.spec.gpu_count else CPU_PROFILE)["name"]
        known = self.api.ensure("/v1/machines", machine.registration() | {"profile": profile})
        if known["state"] in ("REGISTERED", "ERROR"):
            return self.api.post(f"/v1/machines/{known['id']}/onboard", {"erase_disks": True})["operation_id"]
        return self.running(known["id"])

    def start_build(self, version: str, recipe: Json) -> str | None:
        operation_id = self.running(f"{IMAGE}/{version}")
        if operation_id or self.api.send("GET", f"/v1/images/{IMAGE}/{version}").ok:
            return operation_id
        return self.api.post("/v1/images", {"name": IMAGE, "version": version, "recipe": recipe})["operation_id"]

    def burn_in_and_promote(self, version: str) -> Json:
        """Return the burn-in."""
        image = f"/v1/images/{IMAGE}/{version}"
        usable = self.api.find(f"{image}/burnin", lambda one: one["state"] != "FAILED")
        self.finish((usable or self.api.post(f"{image}/burnin", {"profile": "gpu-l40s"}))["operation_id"])
        while self.api.get(image)["state"] in ("BUILT", "CANARY"):
            self.api.post(f"{image}/promote")
        return self.api.get(f"{image}/burnin")[0]

    def cluster(self, request: Json) -> Json:
        """Return it once it is READY."""
        for old in self.api.get("/v1/clusters?per_page=1000"):
            if old["state"] in ("DELETING", "FAILED") and (operation_id := self.running(old["id"])):
                self.api.wait(operation_id, self._watch)
        ended = ("FAILED", "DELETING", "DELETED")
        cluster = self.api.find(
            "/v1/clusters", lambda one: one["name"] == request["name"] and one["state"] not in ended
        )
        path = f"/v1/clusters/{(cluster or self.api.post('/v1/clusters', request)['cluster'])['id']}"
        self.finish(self.api.get(f"{path}/operations")[-1]["id"])
        return self.api.get(path)

    def seconds_to_ssh(self, cluster: Json) -> dict[str, float]:
        """Return how long each node's last boot in the create took, from the operation's log."""
        create = self.api.get(f"/v1/clusters/{cluster['id']}/operations")[-1]["id"]
        started_at: dict[str, datetime] = {}
        took = {}
        for line in self.api.get(f"/v1/operations/{create}/log?per_page=1000"):
            name, _, task = line["text"].partition(": ")
            time = datetime.fromisoformat(line["time"])
            if task == "Boot the written image":
                started_at[name] = time
            elif task == "Wait for the host to answer" and name in started_at:  # it says so again when SSH answers
                took[name] = (time - started_at[name]).total_seconds()
        return took
