"""The resource dcsuite_reservation."""

from datetime import UTC, datetime
from typing import Any

from ansible_collections.dcsuite.metal.plugins.module_utils.api import path
from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError
from ansible_collections.dcsuite.metal.plugins.plugin_utils.moments import read_moment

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
    opt_in,
    required,
)
from .resource import Accepted, Resource, lacking

_CHANGEABLE = ("name", "node_count", "starts_at", "ends_at")


class Reservation(Resource):
    """Nodes of a profile that are promised to a tenant for a time. One that has ended stays in the state."""

    noun = "reservation"
    fields = (
        ID,
        required("name", TEXT, "No other open reservation of the tenant may have it."),
        *TENANT,
        required("profile", TEXT, "A profile's name or id.", is_fixed=True),
        required("node_count", NUMBER, "How many nodes are promised."),
        chosen("starts_at", TEXT, "In ISO 8601. By default now, as for any time in the past.", meaning=read_moment),
        required("ends_at", TEXT, "In ISO 8601.", meaning=read_moment),
        for_destroy("force_destroy", FLAG, False, "Cancel it even while clusters draw on it, which may delete them."),
        opt_in("allow_shrink", "Let an earlier ends_at bring forward the ends of the clusters that draw on it."),
        ALLOW_REPLACE,
        STATE,
    )
    results = ("state",)
    loss = "the promise of its nodes"

    def identify(self, key: str) -> State:
        return self.only_named(key, self.site.api.every(path("reservations"), name=key))

    def look_up(self, state: State) -> State | None:
        found = self.site.record("reservations", state["id"])
        if found["state"] == "CANCELLED":
            return None
        return given(found, *_CHANGEABLE, "profile", "state") | of_tenant(found["tenant_id"], found["tenant_name"])

    def is_another_spelling(self, name: str, value: Any, state: State) -> bool:
        if name == "starts_at":  # it started when it was made, at the earliest
            return state["state"] != "SCHEDULED" and read_moment(name, value) <= datetime.now(UTC)
        return name == "profile" and self.site.are_one("profiles", value, state[name])

    def is_spent(self, prior: State, planned: State) -> bool:
        """One that has run its course is made again only for another time."""
        return bool(prior["state"] == "ENDED" and planned["ends_at"] != prior["ends_at"])

    def plan_update(self, prior: State, config: State, planned: State) -> None:
        if config["allow_shrink"] is True or not changed(prior, planned, "ends_at"):
            return
        is_earlier = read_moment("ends_at", planned["ends_at"]) < read_moment("ends_at", prior["ends_at"])
        drawing = self.site.record("reservations", prior["id"])["cluster_ids"]
        if is_earlier and drawing:
            harm = f"ending the reservation {prior['name']} earlier may delete the clusters {', '.join(drawing)}"
            raise lacking("allow_shrink", harm)

    def request(self, planned: State) -> Accepted:
        body = given(planned, *_CHANGEABLE, "profile") | {"tenant": self.tenant_id(planned)}
        return Accepted(self.site.send("POST", path("reservations"), body)["id"])

    def change(self, prior: State, planned: State) -> None:
        changes = changed(prior, planned, *_CHANGEABLE)
        if changes:
            self.site.send("PATCH", path("reservations", prior["id"]), changes)

    def remove(self, prior: State) -> None:
        """Only now is it known whether its clusters have been destroyed before it."""
        found = self.site.record("reservations", prior["id"])
        if found["state"] in ("ENDED", "CANCELLED"):
            return
        if found["cluster_ids"] and not prior["force_destroy"]:
            raise MetalError(
                f"the clusters {', '.join(found['cluster_ids'])} draw on the reservation {found['name']}, and may be "
                "deleted without it. Destroy them first, or set force_destroy = true and apply"
            )
        self.site.send("DELETE", path("reservations", prior["id"]))
