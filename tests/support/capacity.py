"""A small site for the tests of capacity, and ways to reserve, create and let time pass on it."""

from contextlib import contextmanager
from datetime import datetime, timedelta

import pytest

from dcsuite.clusters.capacity import expiry, reservations, risks, waiting
from dcsuite.clusters.capacity.models import ClusterEnd, Draw, FormerSize, Reservation
from dcsuite.core.database import now
from dcsuite.events.models import Event
from dcsuite.operations.models import Operation, Step
from support.simulated import simulated_site
from support.stand_in import replace_playbooks
from support.world import person

MINUTE = timedelta(minutes=1)
HOUR = timedelta(hours=1)
DAY = timedelta(days=1)


@contextmanager
def capacity_site(directory, certificates):
    """Yield a site with four nodes, and a second tenant that has a user."""
    with simulated_site(directory, certificates) as site, pytest.MonkeyPatch.context() as patch:
        replace_playbooks(site, patch)
        _, site.names = site.pool(4, site.profile(name="gpu", required_checks=["gpu"]))
        site.other = site.api.post("/v1/orgs/org/tenants", {"name": "other"})
        site.guest = person(site, "guest", "tenant_user", tenant_id=site.other["id"])
        yield site


def after(time):
    return (now() + time).replace(microsecond=0).isoformat()


def in_words(moment, shift=timedelta()):
    return f"{datetime.fromisoformat(moment) + shift:%Y-%m-%dT%H:%M:%SZ}"


def asked(node_count, starts_in, ends_in, **more):
    times = {"starts_at": after(starts_in), "ends_at": after(ends_in)}
    return {"name": "r", "tenant": "other", "profile": "gpu", "node_count": node_count} | times | more


def reserve(site, node_count, starts_in=-HOUR, ends_in=5 * DAY, **more):
    return f"/v1/reservations/{site.api.post('/v1/reservations', asked(node_count, starts_in, ends_in, **more))['id']}"


def work(site):
    """Do what the worker would, until only creates that wait are left."""
    reservations.follow_the_clock()
    expiry.follow_ends()
    while True:
        waiting.wake_those_due()
        if runnable := site.runnable():
            site.advance(runnable[0])
        elif not site.work_on_nodes():
            break
    risks.flag_reservations_at_risk()


def create(site, node_count, **values):
    """Return the cluster's path, and what has become of it."""
    path = f"/v1/clusters/{site.create('gpu', node_count, **values)[0]}"
    work(site)
    return path, site.api.get(path)


def pass_time(time, is_watched=True):
    """Move the records back. If it `is_watched`, the ends are followed at each moment at which that matters."""
    columns = [Reservation.starts_at, Reservation.ends_at, Reservation.cancelled_at, Draw.began_at, Draw.ended_at]
    columns += [ClusterEnd.due_at, ClusterEnd.chosen_at, ClusterEnd.set_at, ClusterEnd.warned_at, FormerSize.ended_at]
    while time:
        stops = [end.due_at - lead - now() for end in ClusterEnd.select() for lead in (DAY, HOUR, timedelta())]
        step = min([time, *(stop for stop in stops if is_watched and stop > timedelta())])
        for column in [*columns, Operation.created_at, Step.finished_at]:
            for row in column.model.select().where(column.is_null(False)):
                row.change(**{column.name: getattr(row, column.name) - step})
        time -= step
        if is_watched:
            reservations.follow_the_clock()
            expiry.follow_ends()


def told(prefix):
    return [event.kind for event in Event.select().where(Event.kind.startswith(prefix)).order_by(Event.number)]


def change(site, path, **body):
    return site.api.patch(path, body)


def to_you(client, query=""):
    return client.get(f"/v1/profiles/gpu{query}")["available_to_you"]
