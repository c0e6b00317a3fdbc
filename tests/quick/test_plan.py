"""The cluster plan, which is a pure function."""

from dataclasses import replace

from dcsuite.clusters.plan import GroupSpec, ObservedMember, Plan, Role, Spec, plan


def members(count, **changes):
    """Return n1 and so on, of which n1 is the head node. `changes` has other values by name."""
    usual = [
        ObservedMember(f"n{n}", "gpu", f"n{n}", n, frozenset(Role if n == 1 else [Role.COMPUTE]), "image", 1)
        for n in range(1, count + 1)
    ]
    return [replace(member, **changes.get(member.name, {})) for member in usual]


def spec(node_count, image_id="image", version=1, **more):
    return Spec([GroupSpec("gpu", node_count, image_id)], version, **more)


def test_a_cluster_that_is_as_wanted_needs_nothing():
    assert plan(spec(2), members(2)) == Plan()


def test_growing_adds_nodes_and_configures_those_that_run():
    assert plan(spec(5), members(3, n2={"is_stopped": True})) == Plan(add={"gpu": 2}, configure=["n1", "n3"])


def test_shrinking_removes_broken_nodes_then_idle_ones_then_the_youngest_and_never_the_head():
    observed = members(5, n1={"is_broken": True}, n2={"is_broken": True}, n5={"runs_jobs": True})
    removed = [plan(spec(count), observed).remove for count in (4, 3, 2, 1)]
    assert removed == [["n2"], ["n2", "n4"], ["n2", "n3", "n4"], ["n2", "n3", "n4", "n5"]]


def test_replacing_takes_the_whole_allocation_unit():
    observed = members(4, n3={"unit": "pair"}, n4={"unit": "pair"})
    planned = plan(spec(4, unwanted=frozenset({"n3"})), observed)
    assert planned == Plan(add={"gpu": 2}, remove=["n3", "n4"], configure=["n1", "n2"])


def test_a_started_node_is_configured_only_if_it_has_missed_a_change():
    starting = spec(2, to_start=frozenset({"n2"}))
    assert plan(starting, members(2, n2={"is_stopped": True})) == Plan(start=["n2"])
    behind = members(2, n2={"is_stopped": True, "applied_version": 0})
    assert plan(starting, behind) == Plan(start=["n2"], configure=["n2"])


def test_another_image_is_written_where_it_is_missing():
    renewing = Spec([GroupSpec("gpu", 2, "new", renews_images=True)], 1)
    assert plan(renewing, members(2, n1={"image_id": "new"})).write_image == ["n2"]


def test_without_a_reimaging_only_new_nodes_are_written():
    observed = members(3, n3={"image_id": None, "is_new": True})
    assert plan(spec(3, image_id="new"), observed).write_image == ["n3"]


def test_reconciling_configures_all_whatever_they_have_applied():
    assert plan(spec(2, distrusts_versions=True), members(2)).actions() == [
        {"action": "configure", "nodes": ["n1", "n2"]}
    ]
