"""A cluster's stacks, for the modules that compare or show them."""

from typing import Any

from ansible.module_utils.common import validation

from ..module_utils.api import Api, Json, Missing, path
from ..module_utils.errors import MetalError
from .declared import Plan

_CASTS = {
    "string": validation.check_type_str,
    "integer": validation.check_type_int,
    "number": validation.check_type_float,
    "boolean": validation.check_type_bool,
    "list": lambda value: [str(item).strip() for item in validation.check_type_list(value)],
}


def cluster_id(api: Api, args: Json) -> str:
    cluster = api.cluster(args["cluster"], args.get("tenant"))
    if not cluster or cluster["state"] == "DELETED":
        raise Missing(f"there is no cluster {args['cluster']}")
    return str(cluster["id"])


def stacks_of(api: Api, cluster: str, with_outputs: bool = False) -> dict[str, Json]:
    listed = api.every(path("clusters", cluster, "stacks"))
    return {one["name"]: one if with_outputs else one | {"outputs": None} for one in listed}


def split_inputs(api: Api, template: str, inputs: Json) -> tuple[Json, Json]:
    """The plain and the secret ones, in the types of the template's manifest. Null stands for the default."""
    plain = dict[str, Any]()
    secret = dict[str, Any]()
    inputs = {name: value for name, value in inputs.items() if value != ""}
    specs = api.get(path("stacks", template))["inputs"] if inputs else {}
    for name, value in inputs.items():
        spec = specs.get(name)
        if not spec:
            raise MetalError(f"the template {template} has no input {name}; it has {', '.join(specs) or 'none'}")
        try:
            cast = spec.get("default") if value is None else _CASTS[spec["type"]](value)
        except (TypeError, ValueError):
            raise MetalError(f"the input {name} of {template} must be of type {spec['type']}") from None
        (secret if spec["secret"] else plain)[name] = cast
    return plain, secret


def inputs_differ(plan: Plan, label: str, stack: Json | None, plain: Json) -> bool:
    def labelled(inputs: Json) -> Json:
        return {f"{label}.{name}": value for name, value in inputs.items()}

    return bool(plan.compare(stack and labelled(stack["inputs"]), labelled(plain)))
