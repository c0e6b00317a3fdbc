"""Repeats each step of a workflow, and fails each in turn, checking the rules after all of them."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import product, takewhile
from unittest import mock

import pytest

from dcsuite.clusters.health.condition import update_all_states
from dcsuite.clusters.health.reviving import revive_lost_heads
from dcsuite.clusters.logins.updating import follow_people
from dcsuite.clusters.volumes.attaching import follow_growth
from dcsuite.core.database import now
from dcsuite.core.errors import DcsError
from dcsuite.fleet.models import Allocation, Node
from dcsuite.fleet.sanitizing import start_owed_erases
from dcsuite.fleet.sweep import sweep
from dcsuite.fleet.warm_spares import keep_warm
from dcsuite.fleet.work.models import Job
from dcsuite.operations.models import NodeProgress, Operation
from dcsuite.operations.workflows import WORKFLOWS, Waiting
from support import windows
from support.baselines import change_a_setting_and_promote
from support.rules import admitted, check_rules, vlans_of
from support.simulated import Crash, instead, simulated_site
from support.swaps import request_a_disk_swap

KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB"
SOURCE = {"url": "http://127.0.0.1:1/disk.raw", "sha256": "0" * 64}


@dataclass
class Case:
    """The site has a cluster of two nodes, an idle node and a registered machine. Paths name them in braces."""

    path: str
    body: dict | None = None
    method: str = "POST"
    nodes_after: str = "IN_CLUSTER IN_CLUSTER AVAILABLE"
    before: str | None = None  # the case that leads up to it
    chore: Callable | None = None  # instead of a request: it gets the site, and has the worker start the operation


def _lose_the_head(site):
    site.api.send("PATCH", site.places["cluster"], {"auto_repair": True})
    site[site.names[0]].halt()
    sweep()
    update_all_states()
    revive_lost_heads()


def _save_a_key(site):
    site.api.post("/v1/ssh-keys", {"public_key": KEY})
    follow_people()


def _ask_for_a_spare(site):
    site.api.send("PATCH", "/v1/profiles/gpu", {"warm_spares": 1})
    keep_warm()


CASES = {
    "create_cluster": Case(
        "/v1/clusters",
        {"name": "c", "profile": "gpu", "node_count": 1, "init_script": "true"},
        nodes_after="IN_CLUSTER " * 3,
    ),
    "grow_cluster": Case("{cluster}/resize", {"node_count": 3}, nodes_after="IN_CLUSTER " * 3),
    "shrink_cluster": Case("{cluster}/resize", {"node_count": 1}, nodes_after="IN_CLUSTER AVAILABLE AVAILABLE"),
    "replace_node": Case("{cluster}/nodes/gpu-2/replace", nodes_after="IN_CLUSTER QUARANTINE IN_CLUSTER"),
    "check_health": Case("{cluster}/check"),
    "retest": Case("/v1/nodes/{idle}/sanitize", {"retest": True}),
    "swap_part": Case("", chore=request_a_disk_swap),
    "import_image": Case("/v1/images", {"name": "base", "version": "2", "source": SOURCE}),
    "apply_template": Case("{cluster}/stacks", {"name": "jupyterlab"}),
    "remove_template": Case("{cluster}/stacks/jupyterlab", method="DELETE", before="apply_template"),
    "delete_cluster": Case("{cluster}", method="DELETE", nodes_after="AVAILABLE " * 3),
    "stop_nodes": Case("{cluster}/power", {"action": "stop"}),
    "start_nodes": Case("{cluster}/power", {"action": "start"}, before="stop_nodes"),
    "reboot_nodes": Case("{cluster}/nodes/gpu-2/power", {"action": "reboot", "drain": True}),
    "replace_ssh_keys": Case("{cluster}/ssh-keys", {"ssh_keys": [KEY]}, "PUT"),
    "inspect_cluster": Case("{cluster}/reconcile?dry_run=true"),
    "reconcile_cluster": Case("{cluster}/reconcile"),
    "onboard": Case("/v1/machines/{new}/onboard", {"erase_disks": True}),
    "sanitize": Case("/v1/nodes/{idle}/sanitize"),
    "rotate_passwords": Case("/v1/machines/rotate-passwords", {"machines": ["{idle}"]}),
    "set_host_access": Case("/v1/machines/host-access", {"machines": ["{idle}"], "access": "closed"}),
    "decommission": Case("/v1/machines/{idle}/decommission", nodes_after="IN_CLUSTER IN_CLUSTER"),
    "restage": Case("/v1/nodes/restage"),
    "power_machines": Case("/v1/machines/power", {"machines": ["{idle}"], "action": "stop"}),
    "compare_site": Case("/v1/pause/compare"),
    "burn_in": Case("/v1/images/base/1/burnin", {"profile": "gpu"}),
    "build_image": Case("/v1/images", {"name": "base", "version": "2"}),
    "warm_spare": Case("", chore=_ask_for_a_spare),
    "make_way_for_maintenance": Case("", chore=windows.drain_a_node),
    "swap_nodes": Case("", nodes_after="IN_CLUSTER MAINTENANCE IN_CLUSTER", chore=windows.swap_a_node),
    "update_nodes_firmware": Case("", before="roll_out_baseline", chore=windows.update_both_nodes),
    "add_baseline": Case("/v1/baselines", {"profile": "gpu", "version": "1", "capture_from": "{idle}"}),
    "try_baseline": Case("/v1/baselines/gpu/1/promote", before="add_baseline"),
    "roll_out_baseline": Case("", before="try_baseline", chore=change_a_setting_and_promote),
}
# For these the cluster lives on volumes and has logins, and there is a block volume.
CASES_ON_VOLUMES = {
    "create_volume": Case("/v1/volumes", {"name": "new", "size_gib": 1}),
    "grow_volume": Case("{volume}/grow", {"size_gib": 20}, before="attach_volume"),
    "follow_volume_growth": Case("", before="grow_volume", chore=lambda _: follow_growth()),
    "snapshot_volume": Case("{volume}/snapshots", {"name": "first"}),
    "delete_snapshot": Case("{volume}/snapshots/first", method="DELETE", before="snapshot_volume"),
    "delete_volume": Case("{volume}", method="DELETE", before="snapshot_volume"),
    "attach_volume": Case("{cluster}/volumes", {"volume": "disk", "node": "gpu-1"}),
    "detach_volume": Case("{cluster}/volumes/disk", method="DELETE", before="attach_volume"),
    "replace_head": Case(
        "{cluster}/nodes/gpu-1/replace", nodes_after="QUARANTINE IN_CLUSTER IN_CLUSTER", before="attach_volume"
    ),
    "revive_head": Case("", chore=_lose_the_head),
    "swap_head": Case("", nodes_after="MAINTENANCE IN_CLUSTER IN_CLUSTER", chore=windows.swap_the_head),
    "reimage_cluster": Case("{cluster}/reimage", {"image_version": "next"}),
    "update_logins": Case("", chore=_save_a_key),
    "create_cluster": replace(
        CASES["create_cluster"],
        body=CASES["create_cluster"].body | {"capacity_wait_seconds": 60, "ends_at": "2090-01-01"},
    ),
    "delete_cluster": replace(CASES["delete_cluster"], path="{cluster}?volumes=erase"),
    "replace_node": CASES["replace_node"],
}
TAKE_A_NODE = {"create_cluster", "grow_cluster", "replace_node", "replace_head", "swap_nodes", "swap_head"}
TAKE_A_NODE |= {"burn_in", "retest", "swap_part"}


def arrange(site, on_volumes=False):
    profile, site.names = site.pool(3, site.profile(name="gpu", required_checks=["gpu", "scheduler"], staging=True))
    site.cases = CASES_ON_VOLUMES if on_volumes else CASES
    site.places = {"idle": site.names[2], "new": site.registered(profile)}
    if on_volumes:
        site.add_storage()
        site.image("base", "next", "CANARY")
        site.places["volume"] = site.volume("disk", kind="block")
    site.places["cluster"] = site.cluster(profile, 2, logins=on_volumes)
    site.arranged = site.snapshot()


def _start(site, kind):
    case = site.cases[kind]
    if case.before:
        site.finish(_start(site, case.before))
    if case.chore:
        case.chore(site)
        return Operation.get(kind=kind, status="PENDING").id
    if kind == "compare_site":
        site.api.post("/v1/pause")
    body = json.loads(json.dumps(case.body).replace("{idle}", site.places["idle"]))
    return site.start(case.path.format(**site.places), body, case.method)


def _sizes(site):
    return [
        (group["node_count"], group["held_node_count"]) for group in site.api.get(site.places["cluster"])["node_groups"]
    ]


def _nodes(site):
    return [node["state"] for node in site.api.get("/v1/nodes") if node["name"] in site.names]


def _work_then_crash(site, action, context):
    try:
        action(context)
    except Waiting:
        while site.work_on_nodes():
            pass
        action(context)
    else:
        # So that its playbooks run again. Node work has no such record, but for the rows that began with it.
        NodeProgress.delete().where(
            NodeProgress.step == context.step, NodeProgress.playbook.not_in(list(Job))
        ).execute()
    raise Crash


def _fail(*_):
    raise DcsError("injected")


def _repeat_each(site, operation_id):
    """Return each step's title, with the site as it was before that step."""
    before = []
    while name := site.next_step(operation_id):
        before.append((name, site.snapshot()))
        with instead(partial(_work_then_crash, site)), pytest.raises(Crash):
            site.step(operation_id)
        check_rules(site)
        site.step(operation_id)
        check_rules(site)
    return before


def _fail_and_settle(site, operation_id):
    with instead(_fail):
        site.step(operation_id)
    site.settle()
    return Operation.get_by_id(operation_id)


def check_every_step(site, kind):
    site.restore(site.arranged)
    workflow, operation_id, cluster = WORKFLOWS[kind], _start(site, kind), site.places["cluster"]
    sizes, members, holds = _sizes(site), site.members(cluster), Allocation.select().count()
    nodes_after = site.cases[kind].nodes_after.split()

    operation = Operation.get_by_id(operation_id)
    titles = [step_kind.title for step_kind in workflow.steps_of(operation)]
    clean_up_titles = [step_kind.title for step_kind in workflow.on_failure if step_kind.applies_to(operation)]
    before = _repeat_each(site, operation_id)
    assert list(dict(before)) == titles
    assert site.finish(operation_id)["kind"] == kind
    assert _nodes(site) == nodes_after
    assert Allocation.select().count() - holds == (kind in TAKE_A_NODE)

    for name, snapshot in before:
        site.restore(snapshot)
        operation = _fail_and_settle(site, operation_id)
        if name in clean_up_titles:  # which is tried again
            assert (operation.status, _nodes(site)) == ("COMPLETED", nodes_after), name
            continue
        assert (operation.status, operation.reason) == ("FAILED", "injected"), name
        assert (_sizes(site), site.members(cluster)) == (sizes, members), name
        is_held_back = kind in ("sanitize", "decommission", "retest", "swap_part") and name != "Report the outcome"
        assert _nodes(site)[2] == ("QUARANTINE" if is_held_back else "AVAILABLE"), name
        yield

    if workflow.on_failure and (last := list(takewhile(lambda step: step[0] not in clean_up_titles, before))[-1:]):
        site.restore(last[0][1])
        with instead(_fail):
            site.step(operation_id)
        clean_up = _repeat_each(site, operation_id)
        assert list(dict(clean_up)) == clean_up_titles
        site.finish(operation_id, "FAILED")
        ended = _nodes(site)
        for name, snapshot in clean_up:
            site.restore(snapshot)
            assert (_fail_and_settle(site, operation_id).reason, _nodes(site)) == ("injected", ended), name
            yield


def check_a_failing_switch(site, kind):
    """From each step on, the switch is down or applies nothing. What is left undone must be owed, and then be done."""
    site.restore(site.arranged)
    operation_id = _start(site, kind)
    before = []
    while site.next_step(operation_id):
        before.append(site.snapshot())
        site.step(operation_id)
    all_ports = set(site.leaf.state["running"]["interface"])
    outcomes = set()
    for snapshot, fault in product(before, ({"is_down": True}, {"stuck_ports": all_ports})):
        site.restore(snapshot)
        with mock.patch.multiple(site.leaf, **fault):
            site.settle()
        owed = [node for node in site.api.get("/v1/nodes") if node["state"] == "QUARANTINE" and node["may_return"]]
        outcomes.add((Operation.get_by_id(operation_id).status, bool(owed)))
        Node.update(erase_due_at=now()).where(Node.erase_due_at.is_null(False)).execute()
        start_owed_erases()
        site.settle()
        for node in (site.api.get(f"/v1/nodes/{node['name']}") for node in owed):
            assert node["state"] == "AVAILABLE" or "waits for a retest" in node["reason"], node["reason"]
        assert not [name for name in site.names if vlans_of(site, name) - {None} and not site[name].is_serving]
    return outcomes


def through_the_playbooks(directory, certificates, kind):
    with simulated_site(directory, certificates) as site:
        arrange(site, on_volumes=kind not in CASES)
        for _ in check_every_step(site, kind):
            if not any(node["is_reimaging"] for node in site.api.get(f"{site.places['cluster']}/nodes")):
                assert [admitted(site, name) for name in site.names[:2]] == [["gpu-1", "gpu-2"]] * 2
                assert set(site[site.names[0]].drained.values()) <= {"planned maintenance"}  # whose window is open
                assert not site[site.names[0]].held
