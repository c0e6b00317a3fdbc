"""The resource dcsuite_volume."""

from ansible_collections.dcsuite.metal.plugins.module_utils.api import path
from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError

from .attributes import (
    ALLOW_REPLACE,
    FLAG,
    ID,
    NUMBER,
    STATE,
    TENANT,
    TEXT,
    State,
    changed,
    chosen,
    for_destroy,
    given,
    of_tenant,
    required,
)
from .cluster_part import GONE
from .control_plane import ControlPlane
from .resource import IF_DESTROYING, Accepted, Resource


def grow_volume(site: ControlPlane, volume_id: str, size_gib: int) -> None:
    """Bring a volume to this size, unless a growth that was under way does."""
    site.wait_until_idle(volume_id)
    if site.record("volumes", volume_id)["stored_gib"] != size_gib:
        site.carry_out("POST", path("volumes", volume_id, "grow"), {"size_gib": size_gib}, subject=volume_id)


def require_no_shrink(what: str, attribute: str, prior: State, planned: State) -> None:
    """A smaller size takes no new volume either, since it is what a plan finds after someone has grown this one."""
    size_gib = prior[attribute]
    if changed(prior, planned, attribute) and planned[attribute] < size_gib:
        raise MetalError(f"{what} has {size_gib} GiB, and never shrinks. Set {attribute} to that. {IF_DESTROYING}")


class Volume(Resource):
    """File or block storage that outlives clusters. It grows in place, and is protected unless you say otherwise."""

    noun = "volume"
    fields = (
        ID,
        required("name", TEXT, "Lowercase letters, digits and hyphens.", is_fixed=True),
        *TENANT,
        chosen("kind", TEXT, "file, which is the default, or block.", is_fixed=True),
        required("size_gib", NUMBER, "It can grow, also while it is attached, and never shrinks."),
        for_destroy("deletion_protection", FLAG, True, "While it is true, this provider does not erase the volume."),
        ALLOW_REPLACE,
        STATE,
    )
    results = ("state",)
    loss = "its data and its snapshots"

    def identify(self, key: str) -> State:
        return self.only_named(key, self.site.api.every(path("volumes"), name=key))

    def look_up(self, state: State) -> State | None:
        """The size is what the backend has confirmed, so that a growth which failed is planned again."""
        volume = self.site.record("volumes", state["id"])
        if volume["state"] in GONE:
            return None
        size = {"size_gib": volume["stored_gib"] or volume["size_gib"]}
        return given(volume, "name", "kind", "state") | size | of_tenant(volume["tenant_id"], volume["tenant_name"])

    def is_spent(self, prior: State, planned: State) -> bool:
        return bool(prior["state"] == "FAILED")

    def is_settled(self, prior: State) -> bool:
        return bool(prior["state"] == "READY")

    def plan_update(self, prior: State, config: State, planned: State) -> None:
        require_no_shrink(f"the volume {prior['name']}", "size_gib", prior, planned)

    def require_deletable(self, prior: State) -> None:
        """One that could not be made holds nothing."""
        if prior["deletion_protection"] and prior["state"] != "FAILED":
            raise MetalError(
                f"the volume {prior['name']} has deletion_protection. To erase it with its snapshots, set that to "
                "false, and apply it in place first. To keep it, forget it with `tofu state rm`"
            )

    def request(self, planned: State) -> Accepted:
        body = given(planned, "name", "kind", "size_gib") | {"tenant": self.tenant_id(planned)}
        answer = self.site.send("POST", path("volumes"), body)
        return Accepted(answer["volume"]["id"], answer["operation_id"])

    def change(self, prior: State, planned: State) -> None:
        if prior["state"] == "RECOVERABLE":
            self.site.send("POST", path("volumes", prior["id"], "recover"))
        if changed(prior, planned, "size_gib") or not self.is_settled(prior):
            grow_volume(self.site, prior["id"], planned["size_gib"])

    def remove(self, prior: State) -> None:
        if self.site.record("volumes", prior["id"])["state"] != "DELETED":
            self.site.carry_out("DELETE", path("volumes", prior["id"]), subject=prior["id"])
