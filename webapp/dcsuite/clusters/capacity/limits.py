"""Holds reservations to the quotas of their tenant and its organization, over the whole of their time."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from ...core.database import now, tuples
from ...core.errors import Conflict
from ...fleet.drivers import fleet
from ...identity import tenancy
from ...identity.models import Holder, Tenant
from ...identity.quotas import tenant_ids_of
from ..lifecycle import CLUSTER, DELETED, DELETING, FAILED
from ..models import Cluster, NodeGroup
from .book import NEVER, Span, Timeline
from .models import ClusterEnd, Draw, Reservation, open_draws, open_reservations
from .times import in_words


def _claims(holder: Holder, at: datetime) -> Iterator[tuple[str, Span]]:
    """Yield, each with its profile, spans whose sum is what the holder has or is promised."""
    tenant_ids = tenant_ids_of(holder)
    reservations = {one.id: one for one in open_reservations(at).where(Reservation.tenant.in_(tenant_ids))}
    for reservation in reservations.values():
        yield reservation.profile_id, Span(reservation.node_count, reservation.starts_at, reservation.ends_at)
    ends = dict(tuples(ClusterEnd.select(ClusterEnd.cluster, ClusterEnd.due_at)))
    is_alive = Cluster.state.in_(CLUSTER.moves.keys() - {FAILED, DELETING, DELETED})
    for group in NodeGroup.select().join(Cluster).where(is_alive, Cluster.tenant.in_(tenant_ids)):
        yield group.profile_id, Span(group.node_count, at, ends.get(group.cluster_id, NEVER))
    for draw in open_draws().where(Draw.reservation.in_(list(reservations))):
        reservation = reservations[draw.reservation_id]
        yield (
            reservation.profile_id,
            Span(-draw.node_count, at, min(ends.get(draw.cluster_id, NEVER), reservation.ends_at)),
        )


def _timelines(holder: Holder, at: datetime) -> dict[str, Timeline]:
    profile_of = functools.cache(fleet().profile)
    claims = list(_claims(holder, at))
    gpus = (span._replace(node_count=span.node_count * profile_of(key).gpu_count) for key, span in claims)
    return {"nodes": Timeline(at, (span for _, span in claims)), "gpus": Timeline(at, gpus)}


def _require_within(holder: Holder, kind: str, before: Timeline, after: Timeline) -> None:
    allowed = holder.quota.get(kind)
    if allowed is None:
        return
    for moment in sorted({*before.moments, *after.moments}):
        had = before.at(moment)
        if after.at(moment) > max(allowed, had):
            text = (
                f"over quota: {tenancy.in_words(holder)} may have {allowed} {kind}, has {had} at {in_words(moment)} "
                f"in clusters and reservations, and this needs {after.at(moment) - had} more"
            )
            raise Conflict(text, code="over_quota")


@contextmanager
def within_quotas(tenant: Tenant) -> Iterator[None]:
    """Refuse what the block promises beyond a quota of nodes or GPUs. Use it in a transaction."""
    at = now()
    holders: list[Holder] = [tenant, tenant.organization]
    before = [(holder, _timelines(holder, at)) for holder in holders if holder.quota]
    yield
    for holder, timelines in before:
        for kind, after in _timelines(holder, at).items():
            _require_within(holder, kind, timelines[kind], after)
