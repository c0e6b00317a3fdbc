"""The resource dcsuite_volume_attachment."""

from typing import Any

from ansible_collections.dcsuite.metal.plugins.module_utils.api import Json
from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError

from .attributes import FLAG, ID, STATE, TEXT, State, changed, defaulted, for_destroy, given, optional, required
from .cluster_part import CLUSTER_ID, ClusterPart
from .resource import Accepted


class Attachment(ClusterPart):
    """A volume on a cluster. A change detaches it and attaches it again, and its data stays."""

    noun = "volume attachment"
    listing = "volumes"
    key = "volume_id"
    fields = (
        ID,
        CLUSTER_ID,
        required("volume_id", TEXT, "The id of the volume.", is_fixed=True),
        optional("path", TEXT, "Where it is mounted. Without one, a block volume is only a device.", is_fixed=True),
        # It is not fixed, since one that comes from the cluster's hostnames is unknown in the plan of each resize.
        optional("node", TEXT, "The host name of the one node that gets a block volume."),
        defaulted("read_only", FLAG, False, "Whether the nodes may only read it.", is_fixed=True),
        for_destroy("force_destroy", FLAG, False, "Detach it without asking the nodes, which loses unwritten data."),
        STATE,
    )
    results = ("state",)

    def is_meant(self, item: Json, key: str) -> bool:
        return key in (item["volume_id"], item["volume"])

    def look_up(self, state: State) -> State | None:
        found = self.find(state)
        return found and {name: found[name] for name in ("volume_id", "path", "node", "read_only", "state")}

    def is_another_spelling(self, name: str, value: Any, state: State) -> bool:
        if name == "volume_id":
            return self.site.are_one("volumes", value, state[name])
        return super().is_another_spelling(name, value, state)

    def is_spent(self, prior: State, planned: State) -> bool:
        return prior["state"] in ("DETACHING", "FENCING")

    def is_settled(self, prior: State) -> bool:
        return bool(prior["state"] == "ATTACHED")

    def _start_attaching(self, planned: State) -> str:
        body = {"volume": planned["volume_id"], "node": self.node_of(planned)} | given(planned, "path", "read_only")
        return str(self.site.send("POST", self.route(planned), body, subject=planned["cluster_id"])["operation_id"])

    def request(self, planned: State) -> Accepted:
        return Accepted(self.id_of(planned), self._start_attaching(planned))

    def change(self, prior: State, planned: State) -> None:
        if changed(prior, planned, "node"):
            if self.node_of(planned) not in self.members(planned):
                raise MetalError(f"node: must be one of the cluster's. The volume stays on {prior['node']}")
            self.remove(prior)
            self.site.finish(self._start_attaching(planned))
        elif not self.is_settled(prior):
            self.site.wait_until_idle(prior["cluster_id"])
            found = self.find(prior)
            if found is None or not self.is_settled(found):
                raise MetalError(f"the volume {prior['volume_id']} could not be attached; apply again")

    def remove(self, prior: State) -> None:
        if not self.is_settled(prior):  # what is under way may end it
            self.site.wait_until_idle(prior["cluster_id"])
        if self.find(prior):
            target = self.route(prior, prior["volume_id"])
            self.site.carry_out("DELETE", target, subject=prior["cluster_id"], force=prior["force_destroy"])
