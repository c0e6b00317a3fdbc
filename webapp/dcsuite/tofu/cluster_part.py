"""What attachments, templates and ports share: each is an item in a list of a cluster, and is gone with it."""

from typing import Any

from ansible_collections.dcsuite.metal.plugins.module_utils.api import Json, path
from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError

from .attributes import TEXT, State, required
from .control_plane import ControlPlane
from .resource import Resource

GONE = ("DELETING", "DELETED")
CLUSTER_ID = required("cluster_id", TEXT, "The id of its cluster.", is_fixed=True)


def cluster_named(site: ControlPlane, key: str) -> str:
    """Return the id of the cluster that an import names."""
    cluster = site.api.cluster(key)
    if cluster is None:
        raise MetalError(f"you have no cluster {key}")
    return str(cluster["id"])


class ClusterPart(Resource):
    listing: str  # the last part of the list's route
    key = "name"  # the attribute that tells it from the others

    def id_of(self, state: State) -> str:
        return f"{state['cluster_id']}/{state[self.key]}"

    def route(self, state: State, *more: str) -> str:
        return path("clusters", state["cluster_id"], self.listing, *more)

    def identify(self, key: str) -> State:
        cluster, _, own_key = key.rpartition("/")
        if not cluster:
            raise MetalError(f"its id is CLUSTER/{self.key.upper()}")
        state = {"cluster_id": cluster_named(self.site, cluster), self.key: own_key}
        return state | {"id": self.id_of(state)}

    def members(self, state: State) -> dict[str, str]:
        """Return the host names of the cluster's nodes, by all that the API knows them by."""
        nodes = list(self.site.api.every(path("clusters", state["cluster_id"], "nodes")))
        return {node[name]: node["hostname"] for name in ("hostname", "name", "id") for node in nodes}

    def _successors(self, state: State) -> dict[str, str]:
        """Return the host name of the latest spare, by the machine's name and the host name of each replaced node."""
        successors: dict[str, str] = {}
        replacements = {"subject": state["cluster_id"], "kind": "replace_node", "status": "COMPLETED"}
        for operation in self.site.api.every(path("operations"), **replacements):  # the newest comes first
            removed, added = operation["result"]["removed"], operation["result"]["added"]
            for (machine, hostname), spare in zip(removed.items(), added.values(), strict=False):
                latest = successors.get(spare, spare)
                successors |= {machine: latest, hostname: latest}
        return successors

    def hostnames(self, state: State, keys: list[str]) -> set[str]:
        """Return the host names of these nodes. One that was replaced stands for its spare, which has another name."""
        known = self.members(state) if keys else {}
        if set(keys) - known.keys():
            known = self._successors(state) | known
        return {known.get(key, key) for key in keys}

    def node_of(self, planned: State) -> str | None:
        """Return the host name that its `node` stands for now."""
        return self.hostnames(planned, [planned["node"]]).pop() if planned["node"] else None

    def is_another_spelling(self, name: str, value: Any, state: State) -> bool:
        return name == "node" and len(self.hostnames(state, [value, state[name]])) == 1

    def is_meant(self, item: Json, key: str) -> bool:
        return bool(item[self.key] == key)

    def find(self, state: State) -> Json | None:
        if self.site.record("clusters", state["cluster_id"])["state"] in GONE:
            return None
        return next(
            (one for one in self.site.api.every(self.route(state)) if self.is_meant(one, state[self.key])), None
        )
