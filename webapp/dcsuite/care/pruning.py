"""Removes what is older than the settings keep. Records of clusters, holds, erasures, verdicts and costs stay."""

import shutil
import time
from datetime import datetime, timedelta
from typing import Any

from ..clusters.health.condition import REIMAGE_KIND
from ..clusters.lifecycle import DELETED
from ..clusters.models import CheckRun, Cluster, Member, NodeGroup, RawOutput
from ..clusters.outages import Outage
from ..core import logs, site
from ..core.database import batches, db, now, tuples
from ..core.errors import DcsError
from ..events.models import Event
from ..fleet.consoles.models import ConsoleRecording
from ..fleet.firmware import files
from ..fleet.history import HistoryLine
from ..fleet.models import Allocation
from ..fleet.windows.models import MaintenanceWindow, over_before
from ..identity import audit
from ..identity.models import AuditEvent, Token
from ..images import store
from ..images.models import DEPRECATED, Image
from ..images.service_image import service_image_dir
from ..operations.models import LogLine, NodeProgress, Operation, Step, open_operations
from ..webhooks import retention
from ..webhooks.models import Delivery
from . import machine_history

_FOUND_AT_ONCE = 20_000


def _ago(days: int) -> datetime:
    return now() - timedelta(days=min(days, 36500))


def _delete(model: Any, condition: Any) -> int:
    """Delete the rows that meet the condition, and return how many there were.

    They are found without the write lock. After each few, other writers get as long as those took.
    """
    key = model._meta.primary_key
    total = 0
    while found := [value for (value,) in tuples(model.select(key).where(condition).limit(_FOUND_AT_ONCE))]:
        for some in batches(found):
            began = time.monotonic()
            total += model.delete().where(key.in_(some)).execute()
            time.sleep(time.monotonic() - began)
    return total


def _mark_images() -> None:
    """Mark the deprecated images whose disks may go: the old ones that are neither in use nor needed to roll back."""
    with db.atomic():
        groups = NodeGroup.select(NodeGroup.image, NodeGroup.previous_image).join(Cluster)
        in_use = {key for keys in tuples(groups.where(Cluster.state != DELETED)) for key in keys}
        in_use |= {key for (key,) in tuples(Member.select(Member.image).distinct())}
        for operation in open_operations().where(Operation.kind == REIMAGE_KIND):
            in_use |= set(operation.arguments["image_ids"].values())
        deprecated = Image.select().where(Image.state == DEPRECATED, Image.pruned_at.is_null())
        rollbacks = {image.name: image for image in deprecated.where(Image.was_stable).order_by(Image.deprecated_at)}
        old = Image.deprecated_at < _ago(site.settings.image_retention_days)
        for image in deprecated.where(old, Image.id.not_in(in_use - {None})):
            if image != rollbacks.get(image.name):
                image.change(pruned_at=now())
                audit.by_system("prune_image", f"/v1/images/{image}")


def _remove_disks() -> int:
    """Remove the marked images' disks, and old service images. The directory goes last, so a failure is tried again."""
    gone = [image for image in Image.select().where(Image.pruned_at.is_null(False)) if image.directory.exists()]
    for image in gone:
        try:
            if image.bucket:
                store.discard(image.directory, image.bucket)
            shutil.rmtree(image.directory)
        except (DcsError, OSError) as error:
            logs.event("an image could not be pruned", image=str(image), reason=str(error))
    current = service_image_dir()
    for directory in current.parent.glob("service-*"):
        if not directory.name.startswith(current.name):
            shutil.rmtree(directory, ignore_errors=True)
    return len(gone)


def prune() -> None:
    oldest = _ago(site.settings.log_retention_days)
    oldest_audited = _ago(site.settings.audit_retention_days)
    oldest_event = _ago(site.settings.event_retention_days)
    ended = Operation.select(Operation.id).where(Operation.finished_at < oldest)
    old_allocations = Allocation.select(Allocation.id).where(Allocation.released_at < oldest)
    released = CheckRun.select(CheckRun.id).where(CheckRun.allocation_id.in_(old_allocations))
    _mark_images()
    logs.event(
        "pruned",
        log_lines=_delete(LogLine, LogLine.operation.in_(ended)),
        node_progress=_delete(
            NodeProgress, NodeProgress.step.in_(Step.select(Step.id).where(Step.operation.in_(ended)))
        ),
        raw_outputs=_delete(RawOutput, RawOutput.run.in_(released)),
        console_recordings=_delete(ConsoleRecording, ConsoleRecording.ended_at < oldest),
        tokens=_delete(Token, Token.expires_at < oldest),
        audit_events=_delete(AuditEvent, AuditEvent.created_at < oldest_audited),
        events=_delete(Event, retention.old_events(oldest_event)),
        deliveries=_delete(Delivery, retention.old_deliveries(oldest_event)),
        maintenance_windows=_delete(MaintenanceWindow, over_before(oldest_audited)),
        outages=_delete(Outage, Outage.ended_at < oldest_audited),
        firmware_files=files.remove_unused(),
        history_lines=_delete(HistoryLine, machine_history.is_outdated(oldest_audited)),
        images=_remove_disks(),
    )
