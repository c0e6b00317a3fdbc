"""Lays a cluster out for slurm.conf: its preset, its nodes and its partitions, with the tenant's own inputs.

The first line of slurm.conf records the preset and a digest of those inputs. So a cluster keeps its preset until it is
given another, and the next run knows whether the tenant has changed something or only the nodes have.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from .inputs import JOINING, Inputs, Options, find_option, key_of
from .nodes import BASIC, TRAINING, Node, Offer, default_shares

# Slurm takes only one of these, and the tenant's wins.
_MEMORY_DEFAULTS = {"defmempercpu", "defmempergpu", "defmempernode"}
_FEWEST_KNOWN_NAMES = 64  # of each node group; a larger group can double before any slurmd must restart


@dataclass(frozen=True)
class _Partitions:
    groups: dict[str, list[Offer]]
    inputs: Inputs
    preset: str
    inputs_are_new: bool

    def lines(self) -> list[str]:
        names = [*sorted(self.groups), *(name for name in self.inputs.partitions if name not in self.groups)]
        default = self._default()
        return [self._line(name, is_default=name == default) for name in names]

    def _open_groups(self) -> dict[str, list[Offer]]:
        return {name: offers for name, offers in self.groups.items() if not name.startswith(JOINING)}

    def _default(self) -> str:
        for name, options in self.inputs.partitions.items():
            key = find_option(options, "Default")
            if key and options[key].upper() == "YES":
                return name
        offers = [offer for offers in self._open_groups().values() for offer in offers]
        return max(sorted(offers, key=_name), key=lambda offer: offer.node.gpu_count).node.partition

    def _chosen(self, partition: str, wanted: str) -> list[Offer]:
        """A name that was right when it was given may leave with a shrink, which it must not hold up."""
        known = self._open_groups()
        everything = [offer for offers in known.values() for offer in offers]
        known |= {_name(offer): [offer] for offer in everything} | {"ALL": everything}
        for name in wanted.split(","):
            if name not in known and self.inputs_are_new:
                raise ValueError(f"partitions: {partition} names {name}, which is neither a node group, a node nor ALL")
        chosen = {_name(offer): offer for name in wanted.split(",") for offer in known.get(name, [])}
        return sorted(chosen.values(), key=_name)

    def _line(self, name: str, is_default: bool) -> str:
        own = dict(self.inputs.partitions.get(name, {}))
        nodes_key = find_option(own, "Nodes")
        if name in self.groups:
            if nodes_key:
                raise ValueError(f"partitions: {name} is a node group's, so its Nodes cannot be chosen")
            offers = self.groups[name]
        elif nodes_key:
            offers = self._chosen(name, own.pop(nodes_key))
        elif self.inputs_are_new:
            raise ValueError(f"partitions: {name} is no node group's, so it needs Nodes")
        else:
            offers = []

        options: Options = {"Nodes": ",".join(map(_name, offers)) or '""', "MaxTime": "INFINITE"}
        options["Default"] = "YES" if is_default else "NO"
        taken = {key.lower() for key in own} | {key_of(line) for line in self.inputs.settings}
        if taken & _MEMORY_DEFAULTS:
            taken |= _MEMORY_DEFAULTS
        if self.preset != BASIC:
            options |= {key: str(value) for key, value in default_shares(offers).items()}
        options = {key: value for key, value in options.items() if key.lower() not in taken} | own
        return " ".join([f"PartitionName={name}", *(f"{key}={value}" for key, value in options.items())])


def _name(offer: Offer) -> str:
    return offer.node.name


def can_serve(controller: list[int], node: list[int]) -> bool:
    """Say whether these releases of Slurm, each a year and a month, lie close enough together."""
    return controller[0] - 1 <= node[0] <= controller[0]


def _require_one_version(nodes: list[Node], head: Node) -> None:
    """Releases that lie further apart than Slurm allows would fail later, and without a word of the cause."""
    for node in nodes:
        if node.version and head.version and not can_serve(head.version, node.version):
            mine, heads = ("{}.{:02}".format(*one.version) for one in (node, head))
            raise ValueError(
                f"{node.name} has Slurm {mine} and the head node {heads}; build the cluster's images on one base"
            )


def _spare_line(nodes: list[Node]) -> str:
    """Name nodes that may join later, so that a slurmd which is running by then can pass messages on to them."""
    highest: dict[str, int] = defaultdict(int)
    for node in nodes:
        numbered = re.fullmatch(r"(.*-)([1-9][0-9]{0,3})", node.name)
        if numbered:
            highest[numbered[1]] = max(highest[numbered[1]], int(numbered[2]))
    taken = {node.name for node in nodes}
    spares = []
    for prefix, number in highest.items():
        names = (f"{prefix}{spare}" for spare in range(1, max(2 * number, _FEWEST_KNOWN_NAMES) + 1))
        spares += [name for name in names if name not in taken]
    return f"NodeName={','.join(spares)} State=FUTURE\n" if spares else ""


def lay_out(reports: list[dict[str, Any]], controller: str, given: dict[str, Any]) -> dict[str, Any]:
    """`reports` describe the nodes, and `given` has the preset, settings, partitions and limits."""
    nodes = sorted(map(Node.from_report, reports), key=lambda node: node.name)
    head = next((node for node in nodes if node.name == controller), None)
    if head is None:
        raise ValueError(f"the controller {controller} is not among the nodes")
    _require_one_version(nodes, head)

    inputs = Inputs.read(given)
    configured = next((node for node in (head, *nodes) if node.preset), head)  # a new head node has no record
    preset = given.get("preset") or configured.preset or TRAINING
    has_accounting = preset != BASIC and head.has_database
    if inputs.limits and not has_accounting:
        raise ValueError("limits: they need the preset training, and slurmdbd with its database in the image")
    inputs_are_new = inputs.digest != configured.inputs_digest

    offers = [Offer(node, keeps_room=node is head and preset != BASIC) for node in nodes]
    groups = defaultdict(list)
    for offer in offers:
        groups[offer.node.partition].append(offer)
    gpu_types = sorted({node.gpu_type for node in nodes if node.gpu_count and node.gpu_type})
    return {
        "preset": preset,
        "inputs_digest": inputs.digest,
        "has_new_inputs": inputs_are_new or configured.preset not in (None, preset),
        "has_accounting": has_accounting,
        "has_pmix": preset != BASIC and all(node.has_pmix for node in nodes),
        "gpu_resources": ["gres/gpu", *(f"gres/gpu:{name}" for name in gpu_types)],
        "nodes": [vars(node) for node in nodes],  # asdict cannot copy Ansible's lazy lists
        "node_lines": [offer.node_line(preset) for offer in offers],
        "spare_line": _spare_line(nodes),
        "partition_lines": _Partitions(groups, inputs, preset, inputs_are_new).lines(),
        "settings": inputs.settings,
        "limits": inputs.limits,
    }


def finish_conf(rendered: str, cluster: dict[str, Any]) -> str:
    """Put the record of preset and inputs first, and the tenant's settings in place of those with the same key."""
    replaced = {key_of(line) for line in cluster["settings"]}
    lines = [line for line in rendered.splitlines() if key_of(line) not in replaced] + list(cluster["settings"])
    if cluster["preset"] != BASIC or cluster["inputs_digest"]:
        lines.insert(0, f"# Preset={cluster['preset']} Inputs={cluster['inputs_digest']}")
    return "".join(f"{line}\n" for line in lines)
