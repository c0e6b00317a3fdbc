"""Decides which nodes re-imaging takes, and in which order. It changes nothing.

Slurm's upgrade notes ask for the database and the controller first, and allow no step back for either. So the head node
goes first if the image has a later Slurm. Otherwise it goes last, when other nodes have proved the image.
"""

import re
from dataclasses import dataclass

from ansible_collections.dcsuite.metal.plugins.plugin_utils.slurm.layout import can_serve

from ...core.errors import Conflict
from ...images.models import Image
from ..models import Cluster, Member
from ..planning import lacking_their_image

Release = list[int]  # such as [24, 11]; it is empty if the image does not say


@dataclass(frozen=True)
class Rollout:
    pending: list[Member]  # in their order
    skipped: dict[str, str]  # why, by name


def _release_in(image: Image) -> Release:
    found = re.match(r"(?:\d+:)?(\d+)\.(\d+)", image.packages.get("slurmctld", ""))
    return [int(found[1]), int(found[2])] if found else []


def _spelled(release: Release) -> str:
    return "{}.{:02}".format(*release)


class Releases:
    """The releases of Slurm that the members have, and that they are to get."""

    def __init__(self, cluster: Cluster, image_ids: dict[str, str]) -> None:
        self._cluster = cluster
        self._image_ids = image_ids
        self._by_image = {image.id: _release_in(image) for image in Image.select(Image.id, Image.packages)}

    def now(self, member: Member) -> Release:
        return self._by_image[member.image_id or member.group.image_id] if self._cluster.slurm is not None else []

    def wanted(self, member: Member) -> Release:
        image_id = self._image_ids.get(member.group.name)
        return self._by_image[image_id] if image_id and self._cluster.slurm is not None else self.now(member)

    def goes_back(self, member: Member) -> bool:
        return bool(self.wanted(member)) and self.wanted(member) < self.now(member)

    def is_known_to_stay(self, member: Member) -> bool:
        return self._cluster.slurm is None or (bool(self.now(member)) and self.now(member) == self.wanted(member))


def _why_skipped(cluster: Cluster, member: Member, releases: Releases) -> str | None:
    if member.is_head and not cluster.lives_on_volumes:
        return "it is the head node, and its disk holds the shared storage"
    if member.is_head and releases.goes_back(member):
        return "it is the head node, and an earlier Slurm could not read its state and its accounting"
    if member.node.is_in_maintenance:
        return "it is in maintenance"
    if member.is_stopped:
        return "it is stopped"
    if member.may_be_dead and not member.is_reimaging:
        return "it has a fault"
    return None


def plan_rollout(cluster: Cluster, image_ids: dict[str, str]) -> Rollout:
    """Nodes whose re-imaging has failed come before the others, since they do no work anyway."""
    releases = Releases(cluster, image_ids)
    pending = []
    skipped = {}
    for member in lacking_their_image(cluster, image_ids):
        reason = _why_skipped(cluster, member, releases)
        if reason:
            skipped[member.name] = reason
        else:
            pending.append(member)

    def rank(member: Member) -> int:
        if member.is_head:
            return 3 if releases.is_known_to_stay(member) and not member.is_reimaging else 0
        return 1 if member.is_reimaging else 2

    return Rollout(sorted(pending, key=rank), skipped)


def require_one_slurm(cluster: Cluster, image_ids: dict[str, str], rollout: Rollout) -> None:
    """Refuse a rollout in which the head node, at some time, could not serve another node or read its own state."""
    releases = Releases(cluster, image_ids)
    members = cluster.members()
    head = members[0]
    served_by = releases.wanted(head) if head in rollout.pending else releases.now(head)
    for member in members:
        for release in (releases.now(member), *([releases.wanted(member)] if member in rollout.pending else [])):
            if release and served_by and (release > served_by or not can_serve(served_by, release)):
                why = rollout.skipped.get(head.name)
                advice = f"The head node keeps its image, since {why}" if why else "Make a new cluster on its volumes"
                text = (
                    f"Slurm {_spelled(served_by)} on the head node does not work with {_spelled(release)} on {member}"
                )
                raise Conflict(f"{text}. {advice}")
