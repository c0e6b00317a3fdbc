"""Decides what must be done to a cluster, from what is wanted and what is there. It reads and changes nothing."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple


class Role(StrEnum):
    COMPUTE = "compute"
    LOGIN = "login"
    SCHEDULER = "scheduler"
    STORAGE = "storage"


@dataclass(frozen=True)
class GroupSpec:
    name: str
    node_count: int
    image_id: str
    renews_images: bool = False  # members that run another image get this one; otherwise they keep theirs


@dataclass(frozen=True)
class Spec:
    groups: Sequence[GroupSpec]
    version: int  # of the configuration
    unwanted: frozenset[str] = frozenset()  # nodes that must leave, each with its allocation unit
    to_start: frozenset[str] = frozenset()
    distrusts_versions: bool = False  # every node is configured, since one may have drifted from what it applied


@dataclass(frozen=True)
class ObservedMember:
    name: str
    group: str
    unit: str | None
    seniority: int  # the lowest has been a member the longest
    roles: frozenset[Role]
    image_id: str | None  # of the image that it runs
    applied_version: int
    is_new: bool = False  # nothing has been written to it yet
    is_stopped: bool = False
    is_broken: bool = False
    runs_jobs: bool = False


@dataclass
class Plan:
    """The actions, in the order in which they are carried out."""

    add: dict[str, int] = field(default_factory=dict)  # how many nodes, by group
    write_image: list[str] = field(default_factory=list)
    start: list[str] = field(default_factory=list)
    remove: list[str] = field(default_factory=list)
    configure: list[str] = field(default_factory=list)  # among today's members; those that are added follow

    def actions(self) -> list[dict[str, object]]:
        """Return it as a dry run prints it."""
        listed: list[dict[str, object]] = [
            {"action": "add", "node_group": group, "node_count": count} for group, count in self.add.items()
        ]
        for action in ("write_image", "start", "remove", "configure"):
            if getattr(self, action):
                listed.append({"action": action, "nodes": getattr(self, action)})
        return listed


class _Attachment(NamedTuple):
    """How much a cluster wants to keep an allocation unit. The parts count in order, and the least leaves first."""

    serves_the_cluster: bool
    works: bool
    nodes_with_jobs: int
    age: int


def _attachment(unit: list[ObservedMember]) -> _Attachment:
    return _Attachment(
        serves_the_cluster=any(member.roles - {Role.COMPUTE} for member in unit),
        works=not any(member.is_stopped or member.is_broken for member in unit),
        nodes_with_jobs=sum(member.runs_jobs for member in unit),
        age=-unit[0].seniority,
    )


def _choose_leavers(group: GroupSpec, members: list[ObservedMember], unwanted: frozenset[str]) -> list[ObservedMember]:
    """Return whole units: the unwanted ones, and then as many more as the group has too many."""
    units: dict[str | None, list[ObservedMember]] = defaultdict(list)
    for member in members:
        units[member.unit].append(member)
    leaving = []
    others = []
    for unit in units.values():
        if any(member.name in unwanted for member in unit):
            leaving += unit
        else:
            others.append(unit)
    for unit in sorted(others, key=_attachment):
        if len(members) - len(leaving) <= group.node_count:
            break
        leaving += unit
    return leaving


def plan(spec: Spec, observed: Sequence[ObservedMember]) -> Plan:
    planned = Plan()
    for group in spec.groups:
        members = [member for member in observed if member.group == group.name]
        leaving = {member.name for member in _choose_leavers(group, members, spec.unwanted)}
        staying = [member for member in members if member.name not in leaving]
        planned.remove += [member.name for member in members if member.name in leaving]
        lacking = [member for member in staying if member.image_id != group.image_id]
        planned.write_image += [member.name for member in lacking if member.is_new or group.renews_images]
        if len(staying) < group.node_count:
            planned.add[group.name] = group.node_count - len(staying)

    removed = set(planned.remove)
    planned.start = [member.name for member in observed if member.name in spec.to_start - removed]
    concerns_all = bool(planned.add or planned.remove or planned.write_image or spec.distrusts_versions)
    for member in observed:
        will_run = member.name not in removed and (not member.is_stopped or member.name in spec.to_start)
        if will_run and (concerns_all or member.applied_version != spec.version):
            planned.configure.append(member.name)
    return planned
