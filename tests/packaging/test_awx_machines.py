"""The job templates for many machines and for swaps, run as AWX would."""

import pytest

from support.awx_jobs import launch  # noqa: F401
from support.busy_site import busy_site
from support.swaps import swap_disk

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def site(tmp_path_factory, certificates):
    with busy_site(tmp_path_factory.mktemp("site"), certificates) as opened:
        yield opened


def test_a_range_with_commas_is_quarantined(site, launch):  # noqa: F811
    _, (first, spared, last) = site.pool(3)
    chosen = f"m[{first[1:]},{last[1:]}]"
    answers = {"machine_command": "quarantine", "reason": "dust", "skip_refused": "no", "erase_disks": "no"}
    run = launch("Command many machines", machines=chosen, **answers)
    assert run.returned["dcs_outcomes"] == {first: "done", last: "done"}
    assert site.states(first, spared, last) == ["QUARANTINE", "AVAILABLE", "QUARANTINE"]


def test_a_swap_is_recorded_once_for_its_ticket(site, launch):  # noqa: F811
    _, (name,) = site.pool(1)
    site.api.post(f"/v1/nodes/{name}/quarantine", {"reason": "a dying disk"})
    site.do("/v1/machines/power", {"machines": [name], "action": "start"})
    old, new = swap_disk(site, name, 1)
    answers = {"machine": name, "part": "disk", "ticket": "4711", "erase_disks": "yes"}
    assert launch("Record a board or disk swap", **answers).returned["dcs_disks_not_erased"] == [old]
    assert (new in str(site.api.get(f"/v1/machines/{name}")["disks"]), site.states(name)) == (True, ["AVAILABLE"])
    assert launch("Record a board or disk swap", **answers).returned["dcs_operation_ids"] == []
