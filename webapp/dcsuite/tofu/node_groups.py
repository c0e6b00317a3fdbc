"""A cluster's node groups, which are written either as `node_groups` or in the shorthand for one group.

The state has both forms. A plan carries a change of either into `node_groups`, and an apply reads only that.
"""

from collections.abc import Iterator
from typing import Any

from tf.types import Unknown

from ansible_collections.dcsuite.metal.plugins.module_utils.api import Json, path
from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError

from .attributes import State, changed, given, is_known
from .control_plane import ControlPlane
from .resource import lacking

SHORTHAND = ("profile", "node_count", "image_version")
Groups = dict[str, State]


def _image_version(cluster: Json, group: Json, nodes: list[Json]) -> str:
    """A re-imaging that was cut short leaves several, and the list of them differs from any that is asked for."""
    renewable = [node for node in nodes if cluster["storage"] == "volumes" or not node["is_head"]]
    versions = {node["image_version"] for node in renewable if node["node_group"] == group["name"]} - {None}
    return ", ".join(sorted(versions | {group["image_version"]}))


def show(cluster: Json, nodes: list[Json]) -> State:
    """Return both forms. A cluster with several groups has only its total in the shorthand."""
    groups = {
        group["name"]: given(group, *SHORTHAND) | {"image_version": _image_version(cluster, group, nodes)}
        for group in cluster["node_groups"]
    }
    shorthand = next(iter(groups.values())) if len(groups) == 1 else dict.fromkeys(SHORTHAND)
    return shorthand | {"node_count": cluster["node_count"], "node_groups": groups}


def _planned_group(site: ControlPlane, wanted: Any, present: State | None) -> Any:
    if wanted is Unknown or wanted is None:
        return wanted
    if present is None:
        return wanted | ({"image_version": Unknown} if wanted["image_version"] is None else {})
    planned = wanted | {"image_version": wanted["image_version"] or present["image_version"]}
    if changed(present, wanted, "profile") and site.are_one("profiles", wanted["profile"], present["profile"]):
        planned["profile"] = present["profile"]
    return planned


def are_the_same(site: ControlPlane, groups: Groups, present: Groups) -> bool:
    """A blank version is not kept as a spelling, since a later plan must know which one the nodes have."""
    respelled = {name: _planned_group(site, group, present.get(name)) for name, group in groups.items()}
    return respelled == present and all(group["image_version"] for group in groups.values())


def plan(site: ControlPlane, prior: State | None, config: State, planned: State) -> None:
    """Refuse a mix of the forms, and plan each from the other."""
    wanted = config["node_groups"]
    if wanted is None and (config["profile"] is None or config["node_count"] is None):
        raise MetalError("give profile and node_count, or node_groups")
    present = prior["node_groups"] if prior else {}
    if isinstance(wanted, dict):
        if None in wanted.values():
            raise MetalError("node_groups: a group cannot be null")
        planned["node_groups"] = {name: _planned_group(site, one, present.get(name)) for name, one in wanted.items()}
    if prior and all(planned[name] == prior[name] for name in (*SHORTHAND, "node_groups")):
        return  # both forms may be given while they agree, as in a configuration that an import has generated
    if wanted is not None and any(config[name] is not None for name in SHORTHAND):
        raise MetalError("profile, node_count and image_version belong in each of node_groups when those are given")
    if prior is None:
        return
    if wanted is not None:
        planned |= {"node_count": Unknown, "image_version": Unknown}
    elif len(present) == 1:
        changes = {name: planned[name] for name in SHORTHAND if planned[name] != prior[name]}
        planned["node_groups"] = {name: group | changes for name, group in present.items()}


def keeps_its_layout(prior: State, planned: State) -> bool:
    """Say whether the cluster is known to keep its groups and their profiles."""
    groups = planned["node_groups"]
    if groups is Unknown or Unknown in groups.values():
        return False
    present = {name: group["profile"] for name, group in prior["node_groups"].items()}
    return {name: group["profile"] for name, group in groups.items()} == present


def _changes(prior: State, planned: State, attribute: str) -> Iterator[tuple[str, Any, Any]]:
    """Yield each group whose attribute is known to change: its name, what it has, and what it is to have."""
    groups = {} if planned["node_groups"] is Unknown else planned["node_groups"]
    for name, present in prior["node_groups"].items():
        group = groups.get(name, Unknown)
        if group is not Unknown and is_known(group[attribute]) and group[attribute] != present[attribute]:
            yield name, present[attribute], group[attribute]


def require_opt_ins(prior: State, config: State, planned: State) -> None:
    for name, count, wanted in _changes(prior, planned, "node_count"):
        shrinking = f"shrinking the group {name} of the cluster {prior['name']} from {count} to {wanted} nodes"
        if wanted < count and config["allow_shrink"] is not True:
            raise lacking("allow_shrink", f"{shrinking} erases nodes")
        if wanted < count and prior["deletion_protection"] and planned["deletion_protection"] is True:
            raise MetalError(f"{shrinking} is barred by its deletion_protection. Set that to false")
    for name, version, wanted in _changes(prior, planned, "image_version"):
        if config["allow_reimage"] is not True:
            group = f"the group {name} of the cluster {prior['name']}"
            taking = f"taking {group} from the image version {version} to {wanted}"
            raise lacking("allow_reimage", f"{taking} writes its boot disks anew")


def require_profiles(site: ControlPlane, planned: State) -> None:
    """Refuse a new cluster whose profile does not exist, as far as it is known."""
    groups = [planned] if planned["node_groups"] is Unknown else planned["node_groups"].values()
    for group in groups:
        if group is not Unknown and group["profile"] is not Unknown:
            site.api.get(path("profiles", group["profile"]))


def for_a_create(planned: State) -> Json:
    if planned["node_groups"] is Unknown:
        return given(planned, *SHORTHAND)
    return {"node_groups": [{"name": name} | given(one, *SHORTHAND) for name, one in planned["node_groups"].items()]}


def _change_group(site: ControlPlane, prior: State, planned: State, name: str, attribute: str, action: str) -> None:
    """Judge the group once nothing else is at it, since an operation that was under way may have changed it."""
    cluster_id = prior["id"]
    site.wait_until_idle(cluster_id)
    cluster = site.record("clusters", cluster_id)
    nodes = list(site.api.every(path("clusters", cluster_id, "nodes")))
    present = show(cluster, nodes)["node_groups"][name][attribute]
    wanted = planned["node_groups"][name][attribute]
    if present == wanted:
        return
    if attribute == "node_count" and present > max(wanted, prior["node_groups"][name]["node_count"]):
        raise MetalError(f"the group {name} has grown to {present} nodes since the plan was made; plan again")
    body = {"node_group": name, attribute: wanted} | given(planned, "drain_timeout_seconds")
    site.carry_out("POST", path("clusters", cluster_id, action), body, subject=cluster_id, version=cluster["version"])


def change(site: ControlPlane, prior: State, planned: State) -> None:
    """Shrinking comes first, since it frees quota, and growing last, so that new nodes get the new image."""
    resizes = list(_changes(prior, planned, "node_count"))
    for name in [name for name, count, wanted in resizes if wanted < count]:
        _change_group(site, prior, planned, name, "node_count", "resize")
    for name, _, _ in _changes(prior, planned, "image_version"):
        _change_group(site, prior, planned, name, "image_version", "reimage")
    for name in [name for name, count, wanted in resizes if wanted > count]:
        _change_group(site, prior, planned, name, "node_count", "resize")
