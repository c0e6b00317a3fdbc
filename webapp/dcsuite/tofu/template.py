"""The resource dcsuite_template."""

from typing import Any

from tf.types import Map, Unknown

from ansible_collections.dcsuite.metal.plugins.module_utils.api import path

from .attributes import (
    FLAG,
    ID,
    NUMBER,
    STATE,
    TEXT,
    TEXT_MAP,
    TEXT_SET,
    State,
    changed,
    defaulted,
    for_destroy,
    required,
    shown,
)
from .cluster_part import CLUSTER_ID, ClusterPart
from .resource import Accepted, LeftInPlace, taken
from .template_inputs import Inputs, as_text


class Template(ClusterPart):
    """A template that is applied to a cluster. A change of its inputs applies it again."""

    noun = "template"
    listing = "stacks"
    fields = (
        ID,
        CLUSTER_ID,
        required("name", TEXT, "Its name in the catalogue.", is_fixed=True),
        defaulted("inputs", TEXT_MAP, {}, "Those left out have their defaults. Write a list with jsonencode."),
        defaulted("secret_inputs", TEXT_MAP, {}, "The inputs that the API never gives back.", sensitive=True),
        defaulted("nodes", TEXT_SET, [], "The host names of the nodes that get it. By default all."),
        for_destroy("force_destroy", FLAG, False, "Forget it even if its own removal fails."),
        STATE,
        shown("ports", Map(NUMBER), "The ports that it listens on, by name."),
        shown("urls", TEXT_MAP, "The addresses of the ports that were published with it, by their names."),
        shown("outputs", TEXT_MAP, "What it tells its users, which may hold secrets.", sensitive=True),
    )
    results = ("state", "ports", "urls", "outputs")

    def look_up(self, state: State) -> State | None:
        stack = self.find(state)
        if stack is None:
            return None
        plain = {name: value for name, value in stack["inputs"].items() if name not in state["secret_inputs"]}
        outputs = stack["outputs"]  # a token that may only read is not given them
        published = self.site.api.every(path("clusters", state["cluster_id"], "ports"))
        return {
            "state": stack["state"],
            "nodes": stack["nodes"] or [],
            "urls": {port["name"]: port["url"] for port in published if port["template"] == state["name"]},
            "inputs": Inputs(self.site, state["name"]).as_texts(plain, state["inputs"]),
            "ports": {name: port["port"] for name, port in stack["ports"].items()},
            "outputs": state["outputs"] if outputs is None else {name: as_text(outputs[name]) for name in outputs},
        }

    def is_another_spelling(self, name: str, value: Any, state: State) -> bool:
        if name == "nodes":
            return self.hostnames(state, value) == self.hostnames(state, state[name])
        return name == "inputs" and Inputs(self.site, state["name"]).are_the_same(value, state[name])

    def refine(self, prior: State | None, config: State, planned: State) -> None:
        is_new = prior is None or any(planned[name] != prior[name] for name in ("name", "inputs", "secret_inputs"))
        if is_new and planned["name"] is not Unknown:
            Inputs(self.site, planned["name"]).check(planned["inputs"], planned["secret_inputs"])

    def is_settled(self, prior: State) -> bool:
        return bool(prior["state"] == "APPLIED")

    def _start_applying(self, planned: State, earlier_secrets: State) -> str:
        texts = dict.fromkeys(earlier_secrets) | planned["inputs"] | planned["secret_inputs"]
        inputs = Inputs(self.site, planned["name"]).for_the_api(texts)
        body = {"name": planned["name"], "inputs": inputs, "nodes": sorted(self.hostnames(planned, planned["nodes"]))}
        return str(self.site.send("POST", self.route(planned), body, subject=planned["cluster_id"])["operation_id"])

    def request(self, planned: State) -> Accepted:
        """The API would apply one that is there again, and a destroy would then remove what is another's."""
        with self.site.lock("template", self.id_of(planned)):
            if self.find(planned):
                raise taken(f"the cluster has the template {planned['name']}", self.id_of(planned))
            return Accepted(self.id_of(planned), self._start_applying(planned, {}))

    def _ends_up_applied(self, prior: State) -> bool:
        if self.is_settled(prior):
            return True
        self.site.wait_until_idle(prior["cluster_id"])
        stack = self.find(prior)
        return stack is not None and self.is_settled(stack)

    def change(self, prior: State, planned: State) -> None:
        if changed(prior, planned, "inputs", "secret_inputs", "nodes") or not self._ends_up_applied(prior):
            self.site.finish(self._start_applying(planned, prior["secret_inputs"]))

    def remove(self, prior: State) -> None:
        if not self.is_settled(prior):  # what is under way may be its removal
            self.site.wait_until_idle(prior["cluster_id"])
        if not self.find(prior):
            return
        if self.site.record("clusters", prior["cluster_id"])["is_stopped"]:
            raise LeftInPlace(
                f"its cluster is stopped, so {prior['name']} stays until that is deleted. To remove it sooner, start "
                f"the cluster, and run `dcs template remove {prior['cluster_id']} {prior['name']}`"
            )
        body = {"force": prior["force_destroy"]}
        self.site.carry_out("DELETE", self.route(prior, prior["name"]), body, subject=prior["cluster_id"])
