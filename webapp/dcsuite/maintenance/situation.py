"""What the records say of one cluster's planned work."""

import functools
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ..clusters.health import condition
from ..clusters.lifecycle import ACTIVE as IS_A_FULL_MEMBER
from ..clusters.lifecycle import LEAVING
from ..clusters.models import Cluster, Member
from ..clusters.outages import DRAINING, Outage
from ..clusters.software import stacks
from ..clusters.software.scheduler import Downtime, PlannedWork
from ..core.database import now, tuples
from ..fleet.windows.keeping import windows_by_machine
from ..fleet.windows.models import ACTIVE, IN_FORCE, Action, MaintenanceWindow, RunningJobs

HANDED_OVER = (IS_A_FULL_MEMBER, LEAVING)


class Seat(NamedTuple):
    """A member in brief, which is far cheaper to read."""

    machine_id: str
    name: str
    hostname: str
    is_head: bool


class Situation:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        handed_over = cluster.member_rows().where(Member.state.in_(HANDED_OVER))
        columns = Member.machine_id, Member.name, Member.hostname, Member.is_head
        self.seats = [Seat(*row) for row in tuples(handed_over.select(*columns))]
        self.windows = windows_by_machine(seat.machine_id for seat in self.seats)
        self.outages = list(
            Outage.select().where(Outage.cluster == cluster, Outage.ended_at.is_null()).order_by(Outage.name)
        )

    @functools.cached_property
    def members(self) -> dict[str, Member]:
        """Return the members that have been handed over, by allocation."""
        return {member.node.allocation_id: member for member in self.cluster.members(*HANDED_OVER)}

    def member_of(self, outage: Outage) -> Member:
        return self.members[outage.allocation_id]

    def in_state(self, state: str) -> list[Outage]:
        return [outage for outage in self.outages if outage.state == state]

    def open_windows(self, machine_id: str) -> list[MaintenanceWindow]:
        return [window for window in self.windows[machine_id] if window.state == ACTIVE]

    def is_to_be_swapped(self, outage: Outage) -> bool:
        return is_to_be_swapped(outage, self.open_windows(outage.machine_id))

    def is_to_be_updated(self, outage: Outage) -> bool:
        return is_to_be_updated(outage, self.open_windows(outage.machine_id))

    @functools.cached_property
    def being_reimaged(self) -> set[str]:
        """Return the names of the nodes that a re-imaging has taken, and will bring back before anything else."""
        if not condition.reimaging_of(self.cluster):
            return set()
        return {member.name for member in self.cluster.member_rows().where(Member.is_reimaging)}

    @functools.cached_property
    def why_the_head_stays(self) -> str | None:
        """Say what the cluster would lose with its head node's disks, if anything."""
        if not self.cluster.lives_on_volumes:
            return "the head node holds the shared data, so it cannot be replaced"
        if stacks.kubernetes_of(self.cluster):
            return "the head node holds the only copy of Kubernetes' objects"
        return None

    def draining(self) -> list[Outage]:
        """Return the outages that wait for nothing but jobs."""
        return [outage for outage in self.in_state(DRAINING) if outage.name not in self.being_reimaged]

    def hostnames_drained_for(self, outage: Outage) -> set[str]:
        return {seat.hostname for seat in self.seats} if outage.stops_cluster else {outage.hostname}

    def _is_out_of_time(self, outage: Outage) -> bool:
        """The jobs that a re-imaging runs to check a node are left to finish."""
        windows = [] if outage.name in self.being_reimaged else self.open_windows(outage.machine_id)
        return any(one.running_jobs == RunningJobs.REQUEUE and one.drains_until <= now() for one in windows)

    def _downtimes(self) -> list[Downtime]:
        """No job runs without the head node's storage, so its window takes in all nodes unless it is swapped."""
        hostnames: dict[MaintenanceWindow, set[str]] = defaultdict(set)
        for seat in self.seats:
            for window in self.windows[seat.machine_id]:
                stops_cluster = seat.is_head and (window.action != Action.SWAP or self.why_the_head_stays)
                affected = self.seats if stops_cluster else [seat]
                hostnames[window].update(one.hostname for one in affected)
        return [
            Downtime(sorted(hostnames[window]), window.starts_at.isoformat(), window.ends_at.isoformat())
            for window in sorted(hostnames, key=str)
            if window.state in IN_FORCE
        ]

    def _hostnames(self, outages: Iterable[Outage]) -> list[str]:
        return sorted({hostname for outage in outages for hostname in self.hostnames_drained_for(outage)})

    def planned_work(self) -> PlannedWork:
        out_of_time = filter(self._is_out_of_time, self.outages)
        return PlannedWork(self._downtimes(), self._hostnames(self.outages), self._hostnames(out_of_time))


def is_to_be_swapped(outage: Outage, open_windows: list[MaintenanceWindow]) -> bool:
    return outage.why_not_swapped is None and any(window.action == Action.SWAP for window in open_windows)


def is_to_be_updated(outage: Outage, open_windows: list[MaintenanceWindow]) -> bool:
    return not outage.has_tried_firmware and any(window.update_firmware for window in open_windows)
