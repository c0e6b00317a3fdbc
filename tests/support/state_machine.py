"""Users, operators, faults and a worker that crashes, in any order. The rules must hold after every move."""

from collections import Counter
from contextlib import suppress
from functools import partial

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from dcsuite import worker
from dcsuite.clusters.lifecycle import CLUSTER, IN_USE
from dcsuite.clusters.models import Cluster
from dcsuite.core.database import now
from dcsuite.fleet.models import Machine, Node
from dcsuite.fleet.sweep import MISSES_UNTIL_GONE, sweep
from dcsuite.fleet.work import shards
from dcsuite.images.service_image import service_image_dir
from dcsuite.operations.models import OPEN, Operation
from support.rules import check_rules
from support.simulated import Crash, instead

any_one = st.integers(0, 7)
_mishap = st.sampled_from(["crash", "cancel", "crash in a playbook", 0])
courses = st.tuples(st.sampled_from([5, 24, 9, 2, 7, 13, 0]), _mishap, st.sampled_from([24, 0, 3]))


def pick(items, index):
    items = list(items)
    return items[index % len(items)] if items else None


class Fleet(RuleBasedStateMachine):
    def __init__(self, site, start, seen):
        super().__init__()
        self.site, self.seen = site, seen
        site.restore(start)
        (service_image_dir() / "manifest.json").touch()

    def ask(self, method, path, body=None, course=()):
        """Make a request. Its course is a list of numbers of steps that the worker gets to do, crashes and cancels."""
        reply = self.site.api.send(method, path, body)
        assert reply.status_code in (200, 202, 400, 404, 409), reply.text
        for event in course if reply.ok else ():
            if event == "cancel":
                self.ask("POST", f"/v1/operations/{reply.json()['operation_id']}/cancel")
            elif isinstance(event, str):
                self.crash(-1, in_playbook=event == "crash in a playbook")
            else:
                self.work(-1, event)
        return reply

    def cluster(self, index, states=IN_USE):
        of_tenants = Cluster.select().where(Cluster.tenant.is_null(False)).order_by(Cluster.created_at)
        alive = list(of_tenants.where(Cluster.state.in_(states)))
        return f"/v1/clusters/{pick(alive or of_tenants, index).id}"

    @precondition(lambda _: Node.select().where(Node.state == "AVAILABLE").count() > 2)
    @rule(profile=st.sampled_from(["gpu", "pair"]), size=st.integers(1, 2), lenient=st.booleans(), course=courses)
    def create(self, profile, size, lenient, course):
        body = {"name": "c", "profile": profile, "node_count": size * (2 if profile == "pair" else 1)}
        self.ask("POST", "/v1/clusters", body | {"failure_policy": "best_effort" if lenient else "fail_fast"}, course)

    @rule(which=any_one, size=st.integers(1, 4), course=courses)
    def resize(self, which, size, course):
        self.ask("POST", f"{self.cluster(which)}/resize", {"node_count": size}, course)

    @rule(which=any_one, course=courses)
    def retry(self, which, course):
        self.ask("POST", f"{self.cluster(which, ['FAILED'])}/retry", None, course)

    @rule(which=any_one, node=any_one, action=st.sampled_from(["stop", "start", "reboot"]), course=courses)
    def power(self, which, node, action, course):
        if name := pick(self.site.members(self.cluster(which)), node):
            self.ask("POST", f"{self.cluster(which)}/nodes/{name}/power", {"action": action}, course)

    @rule(which=any_one, node=any_one, course=courses)
    def replace(self, which, node, course):
        if name := pick(reversed(self.site.members(self.cluster(which))), node):
            self.ask("POST", f"{self.cluster(which)}/nodes/{name}/replace", None, course)

    @rule(which=any_one, course=courses)
    def check(self, which, course):
        self.ask("POST", f"{self.cluster(which)}/check", None, course)

    @rule(steps=st.sampled_from([40, 0, 8]))
    def let_time_pass(self, steps):
        Node.update(retest_at=now()).where(Node.retest_at.is_null(False)).execute()
        Node.update(erase_due_at=now()).where(Node.erase_due_at.is_null(False)).execute()
        worker.do_chores(worker.DUE_WORK)
        self.work(-1, steps)

    @rule(which=any_one, course=courses)
    def delete(self, which, course):
        self.ask("DELETE", self.cluster(which, CLUSTER.moves.keys() - {"DELETED"}), None, course)

    @rule(which=any_one, course=courses)
    def cancel(self, which, course):
        if operation := pick(
            Operation.select().where(Operation.status.in_(OPEN)).order_by(Operation.created_at), which
        ):
            self.ask("POST", f"/v1/operations/{operation.id}/cancel", None, course)

    @rule(course=courses)
    def restage(self, course):
        self.ask("POST", "/v1/nodes/restage", {"nodes_at_once": 2}, course)

    @rule(node=any_one)
    def quarantine(self, node):
        self.ask("POST", f"/v1/nodes/{pick(self.site.nodes, node)}/quarantine", {"reason": "a hunch"})

    @rule(node=any_one, course=courses)
    def mend_and_sanitize(self, node, course):
        self.site[pick(self.site.nodes, node)].faults.clear()
        self.ask("POST", f"/v1/nodes/{pick(self.site.nodes, node)}/sanitize", {"retest": node > 4}, course)

    @rule(node=any_one, fault=st.sampled_from(["gpu", "boot", "disk_image", "disk_erase"]))
    def break_a_node(self, node, fault):
        self.site[pick(self.site.nodes, node)].faults.add(fault)

    @rule(times=st.sampled_from([1, MISSES_UNTIL_GONE]))
    def sweep(self, times):
        for _ in range(times):
            sweep()
            worker.do_chores(worker.AFTER_A_SWEEP)
        for node in self.site.api.get("/v1/nodes?state=AVAILABLE"):
            if self.site.bmcs[node["name"]].is_up:
                assert not self.site[node["name"]].second_disk, f"{node['name']} was used, and stays AVAILABLE"

    @rule(node=any_one)
    def use_an_idle_node_by_hand(self, node):
        idle = [node["name"] for node in self.site.api.get("/v1/nodes?state=AVAILABLE")]
        name = pick(idle, node)
        if name and not Operation.select().where(Operation.status.in_(OPEN)).exists():
            self.site.use_by_hand(name)

    @rule(node=any_one, is_used=st.booleans())
    def begin_maintenance(self, node, is_used):
        name = pick(self.site.nodes, node)
        is_idle = self.site.api.send("GET", f"/v1/nodes/{name}").json().get("state") == "AVAILABLE"
        if self.ask("PATCH", f"/v1/machines/{name}", {"maintenance": True}).ok:
            self.site[name].is_serving = False  # what runs on it is the operator's business now
            if is_idle and is_used:
                self.site.use_by_hand(name)

    @rule(steps=st.sampled_from([20, 0]))
    def end_maintenance(self, steps):
        for machine in Machine.select().where(Machine.maintenance):
            self.ask("PATCH", f"/v1/machines/{machine}", {"maintenance": False})
        self.sweep(1)
        self.work(-1, steps)

    @rule(first=any_one, action=st.sampled_from(["stop", "start", "reboot"]), graceful=st.booleans(), course=courses)
    def power_in_bulk(self, first, action, graceful, course):
        names = [pick(self.site.nodes, first), pick(self.site.nodes, first + 3)]
        reply = self.ask(
            "POST", "/v1/machines/power", {"machines": names, "action": action, "graceful": graceful}, course
        )
        if action == "stop" and not graceful:
            assert reply.ok, f"a forced stop was refused: {reply.text}"

    @rule(node=st.integers(-1, 7), course=courses)
    def onboard(self, node, course):
        self.ask("POST", f"/v1/machines/{pick(self.site.nodes, node)}/onboard", {"erase_disks": True}, course)

    @rule(node=st.integers(-1, 7), erase=st.booleans(), course=courses)
    def decommission(self, node, erase, course):
        name = pick(self.site.nodes, node)
        if self.ask("POST", f"/v1/machines/{name}/decommission?dry_run=true", {"erase_disks": erase}).ok:
            self.site[name].is_serving &= erase  # without an erase, the operator vouches that it is dead
            self.ask("POST", f"/v1/machines/{name}/decommission", {"erase_disks": erase}, course)

    @rule(first=any_one, count=st.sampled_from([2, 10]))
    def lose_bmcs(self, first, count):
        self.seen["outage"] += 1
        for number in range(count):
            self.site.bmcs[pick(self.site.nodes, first + number)].stop()

    @rule()
    def bring_the_bmcs_back(self):
        for name in self.site.nodes:
            self.site.bring_bmc_back(name)

    @precondition(lambda self: hasattr(self.site, "mirror_is_down"))  # only the stand-in can build one in a moment
    @rule(mirror_is_down=st.booleans())
    def need_a_new_service_image(self, mirror_is_down):
        self.site.mirror_is_down = mirror_is_down
        (service_image_dir() / "manifest.json").unlink(missing_ok=True)

    @rule(which=any_one, in_playbook=st.booleans())
    def crash(self, which, in_playbook):
        def work_then_crash(action, context):
            self.seen["crash"] += 1
            with suppress(Exception):
                action(context)
            raise Crash

        self.site.crash_in_playbook = in_playbook
        with instead(work_then_crash), suppress(Crash):
            self.work(which, 1)
        self.site.crash_in_playbook = False

    @rule(which=any_one, steps=st.integers(1, 8))
    def work(self, which, steps):
        for _ in range(steps):
            moves = [partial(self.site.advance, operation_id) for operation_id in self.site.runnable()]
            moves += [partial(shards.carry_out, shard_id) for shard_id in self.site.due_shards()]
            if moves:
                pick(moves, which)()

    @invariant()
    def the_rules_hold(self):
        check_rules(self.site)

    def teardown(self):
        """Once the outages are over, all that was owed is done without a command."""
        self.site.settle()
        self.bring_the_bmcs_back()
        if hasattr(self.site, "mirror_is_down"):
            self.site.mirror_is_down = False
        self.sweep(1)
        self.let_time_pass(0)
        self.site.settle()
        for node in self.site.api.get("/v1/nodes"):
            assert node["state"] == "IN_CLUSTER" or not self.site[node["name"]].is_serving, f"{node['name']} runs on"
        for operation in list(Operation.select().order_by(Operation.created_at))[1:]:
            assert "internal error" not in str(operation.reason)
            self.seen[
                f"{operation.kind} {'cancelled' if operation.reason == 'cancelled on request' else operation.status}"
            ] += 1


def explore(site, chosen_seed, runs, moves):
    """Return how often each outcome came up."""
    site.pool(5, site.profile(name="gpu", staging=True))
    for unit in "ab":
        site.pool(2, "pair" if unit == "b" else site.profile(name="pair", allocation_unit=2), unit_id=unit)
    site.registered("gpu")
    site.cluster("gpu", 2, auto_repair=True)
    start, seen = site.snapshot(), Counter()
    options = {
        "database": None,
        "deadline": None,
        "suppress_health_check": list(HealthCheck),
        "phases": [Phase.generate],
    }
    machine = seed(chosen_seed)(lambda: Fleet(site, start, seen))
    run_state_machine_as_test(machine, settings=settings(max_examples=runs, stateful_step_count=moves, **options))
    print(dict(seen))
    return seen
