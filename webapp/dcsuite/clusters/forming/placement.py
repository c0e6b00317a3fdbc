"""Decides which machines a cluster gets. It changes nothing."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ...core.errors import Conflict, DcsError
from ...fleet.driver import Offer, ProfileSpec, Unit
from ..models import NodeGroup

Free = dict[str, list[Unit]]  # by the profile's name
SpareGib = Callable[[Collection[str]], dict[str, int]]  # how much shared storage each of these machines could hold


@dataclass(frozen=True)
class Placed:
    group: NodeGroup
    offer: Offer


class Shortage(Conflict):
    code = "insufficient_capacity"

    def __init__(self, shortages: list[str]) -> None:
        self.details = "; ".join(shortages)
        super().__init__(f"insufficient capacity: {self.details}")


def shortage_in_words(profile: ProfileSpec, available: int, needed: int) -> str:
    how = " in whole allocation units" if profile.allocation_unit > 1 else ""
    return f"{profile.name} has {available} available{how}, {needed} needed"


def by_profile(node_counts: dict[NodeGroup, int]) -> dict[ProfileSpec, int]:
    """Add up the groups of each profile, and leave out those that come to nothing."""
    counts: Counter[ProfileSpec] = Counter()
    for group, count in node_counts.items():
        counts[group.profile] += count
    return dict(+counts)


def require_capacity(missing: dict[NodeGroup, int], free: Free) -> None:
    shortages = []
    for profile, count in by_profile(missing).items():
        available = sum(map(len, free[profile.name]))
        if available < count:
            shortages.append(shortage_in_words(profile, available, count))
    if shortages:
        raise Shortage(shortages)


def affordable(missing: dict[NodeGroup, int], free: Free, max_nodes: int) -> dict[NodeGroup, int]:
    """Return as many of the missing nodes as there are spares, in whole units, and at most `max_nodes` in all."""
    spares = {name: sum(map(len, units)) for name, units in free.items()}
    granted = {}
    for group, count in missing.items():
        profile = group.profile
        possible = max(min(count, spares[profile.name], max_nodes), 0)
        granted[group] = possible - possible % profile.allocation_unit
        spares[profile.name] -= granted[group]
        max_nodes -= granted[group]
    return granted


def is_warm_for(unit: Unit, group: NodeGroup, domains: Collection[str | None]) -> bool:
    """Say whether the unit runs the group's image already, in one of the cluster's fabric domains."""
    is_running = all(offer.is_warm and offer.staged_image_id == group.image_id for offer in unit)
    return is_running and unit[0].fabric_domain in domains


def narrowed_by_warmth(missing: dict[NodeGroup, int], free: Free, members: list[Placed], is_repair: bool) -> Free:
    """A repair takes warm spares if there are enough, and all else takes them only if it must."""
    domains = {member.offer.fabric_domain for member in members} or {None}
    narrowed = dict(free)
    for group in (group for group in missing if missing[group]):
        name = group.profile.name
        if is_repair:
            preferred = [unit for unit in free[name] if is_warm_for(unit, group, domains)]
        else:
            preferred = [unit for unit in free[name] if not any(offer.is_warm for offer in unit)]
        if sum(map(len, preferred)) >= sum(count for other, count in missing.items() if other.profile.name == name):
            narrowed[name] = preferred
    return narrowed


class _Distance(NamedTuple):
    """How far a unit is from the nodes that the cluster has."""

    is_in_another_domain: bool
    is_in_another_rack: bool


class _PlaceRank(NamedTuple):
    """How well a rack or a fabric domain suits. The parts count in this order, and the lowest is best."""

    is_in_another_domain: bool
    is_wider_than_a_rack: bool
    distance: _Distance  # of its nearest unit
    delay: int  # of the units that would be taken
    size: int  # the tightest fit leaves the large places for large clusters
    name: str


class _UnitRank(NamedTuple):
    """The order in which units are taken: near ones, then from the places that have the most, staged ones first."""

    distance: _Distance
    has_no_domain: bool
    fewer_in_domain: int
    domain: str
    delay: int
    has_no_rack: bool
    fewer_in_rack: int
    rack: str


class _Choice:
    """Chooses among the free units of one profile."""

    def __init__(self, units: list[Unit], near: Sequence[Offer], image_id: str) -> None:
        self._units = units
        self._image_id = image_id
        self._near_racks = {offer.rack for offer in near} - {None}
        self._near_domains = {offer.fabric_domain for offer in near} - {None}
        self._by_rack: dict[str | None, list[Unit]] = defaultdict(list)
        self._by_domain: dict[str | None, list[Unit]] = defaultdict(list)
        for unit in units:
            self._by_rack[unit[0].rack].append(unit)
            self._by_domain[unit[0].fabric_domain].append(unit)

    def _distance(self, unit: Unit) -> _Distance:
        return _Distance(unit[0].fabric_domain not in self._near_domains, unit[0].rack not in self._near_racks)

    def _delay(self, unit: Unit) -> int:
        """A staged unit needs one boot, another needs its image written, and a busy one must be stopped before that."""
        if any(offer.is_busy for offer in unit):
            return 2
        return 0 if all(offer.staged_image_id == self._image_id for offer in unit) else 1

    def _rank_place(self, name: str, units: list[Unit], count: int, is_a_domain: bool) -> _PlaceRank:
        return _PlaceRank(
            is_in_another_domain=self._distance(units[0]).is_in_another_domain,
            is_wider_than_a_rack=is_a_domain,
            distance=min(map(self._distance, units)),
            delay=sum(sorted(map(self._delay, units))[:count]),
            size=len(units),
            name=name,
        )

    def _rank_unit(self, unit: Unit) -> _UnitRank:
        domain = unit[0].fabric_domain
        rack = unit[0].rack
        return _UnitRank(
            distance=self._distance(unit),
            has_no_domain=not domain,
            fewer_in_domain=-len(self._by_domain[domain]),
            domain=domain or "",
            delay=self._delay(unit),
            has_no_rack=not rack,
            fewer_in_rack=-len(self._by_rack[rack]),
            rack=rack or "",
        )

    def closest(self, count: int) -> list[Unit]:
        """Return units from the best place that has enough, or from anywhere if none has."""
        places = {}
        for is_a_domain, units_by_name in ((False, self._by_rack), (True, self._by_domain)):
            for name, units in units_by_name.items():
                if name and len(units) >= count:
                    places[self._rank_place(name, units, count, is_a_domain)] = units
        candidates = places[min(places)] if places else self._units
        return sorted(candidates, key=self._rank_unit)[:count]


def _fill(missing: dict[NodeGroup, int], free: Free, members: list[Placed], settled: list[Placed]) -> list[Placed]:
    """Add to the nodes that are settled already, until each group has what it misses."""
    placed = list(settled)
    for group in sorted(missing, key=lambda group: -group.profile.gpu_count):  # the GPUs' closeness matters most
        taken = {chosen.offer.machine_id for chosen in placed}
        units = [unit for unit in free[group.profile.name] if unit[0].machine_id not in taken]
        node_count = missing[group] - sum(chosen.group.id == group.id for chosen in settled)
        choice = _Choice(units, [chosen.offer for chosen in members + placed], group.image_id)
        for unit in choice.closest(node_count // group.profile.allocation_unit):
            placed += [Placed(group, offer) for offer in unit]
    return placed


def choose_head(candidates: list[Placed], quota_gib: int, spare_gib: SpareGib) -> Placed:
    """Return the first of those with the fewest GPUs whose disk holds the shared storage."""
    by_gpus = sorted(candidates, key=lambda placed: placed.group.profile.gpu_count)
    most_gib = 0
    for some in (by_gpus[:1], by_gpus[1:]):  # as a rule, the first one settles it
        gib = spare_gib([placed.offer.machine_id for placed in some])
        for placed in some:
            if gib[placed.offer.machine_id] >= quota_gib:
                return placed
            most_gib = max(most_gib, gib[placed.offer.machine_id])
    raise DcsError(
        f"shared_storage_quota_gib is {quota_gib}, and no available node's disk holds more than {most_gib} GiB"
    )


def choose_machines(missing: dict[NodeGroup, int], free: Free, members: list[Placed]) -> list[Placed]:
    return _fill(missing, free, members, [])


def choose_machines_and_head(
    missing: dict[NodeGroup, int], free: Free, members: list[Placed], quota_gib: int, spare_gib: SpareGib
) -> tuple[list[Placed], Placed]:
    """A node that is fit to be the head node is taken even if it is further off than others."""
    placed = _fill(missing, free, members, [])
    others = [
        Placed(group, offer)
        for group in missing
        if missing[group]
        for unit in free[group.profile.name]
        for offer in unit
    ]
    head = choose_head(members + placed + others, quota_gib, spare_gib)
    if head in members + placed:
        return placed, head
    head_unit = next(unit for unit in free[head.group.profile.name] if head.offer in unit)
    return _fill(missing, free, members, [Placed(head.group, offer) for offer in head_unit]), head
