"""The resource dcsuite_port."""

from .attributes import FLAG, ID, NUMBER, TEXT, TEXT_SET, State, changed, defaulted, one_of, optional, required, shown
from .cluster_part import CLUSTER_ID, ClusterPart
from .resource import Accepted, taken

_DEFINITION = ("port", "node", "interface", "access", "allowed_networks", "is_enabled", "rewrite_host")


class Port(ClusterPart):
    """A published port: an HTTPS address for a web server on a node. What is left out goes back to its default."""

    noun = "port"
    listing = "ports"
    fields = (
        ID,
        CLUSTER_ID,
        required("name", TEXT, "The start of its host name.", is_fixed=True),
        required("port", NUMBER, "Where the server listens on its node."),
        optional("node", TEXT, "A node's host name. By default the head node."),
        defaulted(
            "interface",
            TEXT,
            "loopback",
            "loopback, or cluster for a server that listens only on the node's cluster address.",
            meaning=one_of("loopback", "cluster"),
        ),
        defaulted(
            "access",
            TEXT,
            "users",
            "users, who sign in; networks, which adds anyone from allowed_networks; or public.",
            meaning=one_of("users", "networks", "public"),
        ),
        defaulted("allowed_networks", TEXT_SET, [], "For the access networks.", meaning=lambda _, given: set(given)),
        defaulted("is_enabled", FLAG, True, "A disabled port keeps its definition, and lets nobody in."),
        defaulted("rewrite_host", FLAG, False, "Ask the server as localhost, for one that refuses other host names."),
        shown("url", TEXT, "Null while the site has no domain for published ports."),
        shown("problem", TEXT, "Why it leads nowhere now, if that is known."),
    )
    results = ("problem",)

    def look_up(self, state: State) -> State | None:
        found = self.find(state)
        return found and {name: found[name] for name in (*_DEFINITION, "url", "problem")}

    def request(self, planned: State) -> Accepted:
        if self.find(planned):
            raise taken(f"the cluster has a published port {planned['name']}", self.id_of(planned))
        body = {name: planned[name] for name in ("name", *_DEFINITION)} | {"node": self.node_of(planned)}
        self.site.send("POST", self.route(planned), body)
        return Accepted(self.id_of(planned))

    def change(self, prior: State, planned: State) -> None:
        changes = changed(prior, planned, *_DEFINITION)
        if "node" in changes:
            changes["node"] = self.node_of(planned)
        self.site.send("PATCH", self.route(prior, prior["name"]), changes)

    def remove(self, prior: State) -> None:
        if self.find(prior):
            self.site.send("DELETE", self.route(prior, prior["name"]))
