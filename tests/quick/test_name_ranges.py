"""Ranges of names."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.dcsuite.metal.plugins.module_utils.name_ranges import expand, fold


@pytest.mark.parametrize(
    ("texts", "names"),
    [
        (["gpu-[008-010]"], "gpu-008 gpu-009 gpu-010"),
        (["n[9-10,07]"], "n9 n10 n07"),
        (["r[1-2]n[1-2].a"], "r1n1.a r1n2.a r2n1.a r2n2.a"),
        (["a, b c", "a"], "a b c"),
        (["gpu-[1", "3]", "cpu"], "gpu-1 gpu-3 cpu"),
    ],
)
def test_ranges_stand_for_their_names(texts, names):
    assert expand(texts) == names.split()


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("gpu-[5-1]", "backwards"),
        ("gpu-[1-040]", "padded differently"),
        ("gpu-[001-40]", "padded differently"),
        ("gpu-[a-c]", "must have numbers"),
        ("gpu-[]", "must have numbers"),
        ("gpu-[1-3", "without its partner"),
        ("gpu-[[1]]", "inside another"),
        ("gpu-[1-999999999]", "more than 10000"),
        ("a[1-9999]b[1-9999]c[1-9999]", "more than 10000"),
        ("a[1-9999],b[1-9999]", "more than 10000"),
        ("a" + "[1]" * 9, "8 brackets"),
    ],
)
def test_a_bad_or_huge_range_is_refused(text, complaint):
    with pytest.raises(ValueError, match=complaint):
        expand([text])


def test_folding_joins_neighbours():
    assert fold(["gpu-010", "head", "gpu-009", "gpu-008", "gpu-020", "cpu1"]) == "cpu1,gpu-[008-010,020],head"


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.sets(st.from_regex(r"[ab]-?0{0,2}[019]{0,3}", fullmatch=True), max_size=30))
def test_what_is_folded_expands_to_the_same_names(names):
    assert sorted(expand([fold(names)])) == sorted(names)
