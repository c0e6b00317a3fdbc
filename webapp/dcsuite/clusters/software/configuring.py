"""Brings the nodes to the cluster's declared state. Stopped ones keep their place, and catch up when they start."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from ansible_collections.dcsuite.metal.plugins.module_utils.fabrics import rails_of_node

from ...core import site
from ...core.bulk import save_all
from ...core.database import db
from ...fleet.drivers import fleet
from ...operations.models import COMPLETED, NodeProgress
from ...operations.playbooks import play
from ...operations.runner import Run
from ...operations.workflows import Context
from ..contracts import Arguments, Progress
from ..lifecycle import ACTIVE, JOINING
from ..logins.people import People, people_of
from ..models import Cluster, Member
from ..volumes import access
from .inventory import cluster_run
from .scheduler import scheduler_of
from .storage import storage_of

Json = dict[str, Any]


def keep_from_users_jobs(run: Run, members: list[Member]) -> None:
    """Put nodes in partitions of their own, where no user's job waits. A group's name has no underscore."""
    for member in members:
        run.hosts[member.name]["node_group"] = f"joining_{member.group.name}"


def _describe_absent(cluster: Cluster, members: list[Member]) -> list[Json]:
    """Tell the others what a node that is not in the run would have told them itself."""
    machines = fleet().host_variables(cluster.id, [member.name for member in members])
    described = []
    for member in members:
        machine = machines[member.name]
        rails = rails_of_node(
            machine["machine_profile"],
            member.address,
            str(cluster.subnet),
            machine["machine_rail_guids"],
            machine["machine_rail_addresses"],
            machine["machine_rail_gateways"],
        )
        described.append(
            {
                "name": member.hostname,
                "address": member.address,
                "host_public_key": member.host_public_key,
                "slurm_node": member.slurm_node,
                "rail_addresses": [rail["address"] for rail in rails],
            }
        )
    return described


def _variables(cluster: Cluster, absent: list[Member]) -> Json:
    scrapers = site.settings.scrapers
    return {
        **scheduler_of(cluster).variables(),
        **storage_of(cluster).variables(),
        "cluster_absent_members": _describe_absent(cluster, absent),
        "exporter_firewall_openings": [{"port": site.settings.exporter_port, "sources": scrapers}] if scrapers else [],
    }


def _record_applied(
    cluster: Cluster, members: list[Member], outcomes: dict[str, NodeProgress], people: People | None
) -> None:
    with db.atomic():
        has_todays_keys = cluster.fresh().ssh_keys == cluster.ssh_keys  # else one was withdrawn meanwhile
        for member in members:
            member.applied_version = cluster.spec_version
            member.ssh_keys_confirmed = has_todays_keys
            member.logins_digest = people.digest if people else None
            member.slurm_node = outcomes[member.name].results.get("slurm_node")
        save_all(members)


def running_and_absent(
    context: Context, cluster: Cluster, silent: Collection[str] = ()
) -> tuple[list[Member], list[Member]]:
    """Return the members that this operation may log in to, and the others, which keep their place."""
    left_out = {*silent, *context.arguments(Arguments).silent}
    renewed = context.state(Progress).renewed
    running = []
    absent = []
    for member in cluster.members(JOINING, ACTIVE):
        if member.is_stopped or member.name in left_out or (member.is_reimaging and member.name not in renewed):
            absent.append(member)
        else:
            running.append(member)
    return running, absent


def configure(
    context: Context,
    cluster: Cluster,
    opens_new_nodes: bool = True,
    check_mode: bool = False,
    silent: Collection[str] = (),
    changes_all: bool = True,
) -> dict[str, NodeProgress]:
    """Configure all members that run, and return their outcomes. `silent` names more that are treated as stopped.

    Unless it `changes_all`, those that are left out do not fall behind.
    """
    context.keep_state(replace(context.state(Progress), has_configured=True))
    if not check_mode:
        access.enforce_for(cluster)
    if changes_all and not check_mode:
        cluster.change(spec_version=cluster.spec_version + 1)
    running, absent = running_and_absent(context, cluster, silent)
    people = people_of(cluster) if cluster.has_logins else None

    run = cluster_run("configure", cluster, running, **_variables(cluster, absent))
    run.variables |= people.variables() if people else {}
    for name, variables in access.lists_for_nodes(cluster, running).items():
        run.hosts[name] |= variables
    renewed = context.state(Progress).renewed
    if renewed:
        unchecked = [member for member in running + absent if member.name in renewed or member.is_reimaging]
        run.variables["slurm_unchecked_nodes"] = [member.hostname for member in unchecked]
    if not opens_new_nodes:
        keep_from_users_jobs(run, [member for member in running if member.state == JOINING])
    outcomes = play(context, replace(run, check_mode=check_mode))
    if not check_mode and all(outcome.status == COMPLETED for outcome in outcomes.values()):
        _record_applied(cluster, running, outcomes, people)
    return outcomes
