"""Labels, commands for many machines, and a swap."""

import re

from dcsuite.fleet.models import Machine
from support.swaps import swap_disk


def _labels(dcs, directory, everyone, first, second):
    dcs(f"machine label {everyone} --add row=a --add spare")
    dcs(f"machine label {second} --add row=b --remove spare")
    assert dcs("machine list --label row=b --query [].name").stdout.split() == [second]
    assert second not in dcs("node list --label spare").stdout
    assert dcs.json(f"machine show {everyone} --state available --label row=a --query [0].labels") == {
        "row": "a",
        "spare": "",
    }
    assert dcs(f"node show {first},{second}").stdout.count("AVAILABLE") == 2

    exported = directory / "machines.csv"
    exported.write_text(dcs(f"machine export {everyone}").stdout)
    dcs(f"machine update {everyone} --unset labels --rack B2")
    assert dcs.json("machine list --label row") == []
    assert len(dcs.json(f"machine import {exported}")["updated"]) == 3
    assert dcs.json(f"machine show {second} --query labels") == {"row": "b"}


def _several_names_in_a_script(dcs, site):
    profile = site.profile()
    names = sorted((site.registered(profile) for _ in range(2)), reverse=True)
    both = " ".join(names)
    dcs(f"machine onboard {both} nobody --yes", 5)
    assert dcs.json(f"machine onboard {both} --dry-run --query [].plan.kind") == ["onboard", "onboard"]
    assert all(name in dcs(f"machine onboard {both} --dry-run").stdout for name in names)
    assert dcs.json(f"machine onboard {both} --yes --query [].machine.name") == names

    answer = dcs.json(f"machine power stop {both} --yes")
    assert answer["operation"]["status"] == "COMPLETED"
    assert [line["outcome"] for line in answer["machines"]] == ["completed", "completed"]
    with site.paused:
        (operation_id,) = dcs(f"machine power stop {both} --yes --no-wait").stdout.split()
        assert not dcs(f"machine power stop {both} --yes --json --timeout-seconds 0", 7).stdout
    site.api.wait(operation_id)
    dcs(f"machine maintenance start {both}")
    assert not dcs(f"machine power start {both} --dry-run --json", 1).stdout
    assert dcs(f"machine power start {both} --dry-run --skip-refused", 1).stdout.count("refused") == 2


def story(dcs, site, directory):
    profile = site.profile()
    first, second, third = names = [site.registered(profile) for _ in range(3)]
    everyone = f"m[{first[1:]}-{third[1:]}]"
    assert f"This erases every disk of {everyone} (3 in all)" in dcs(f"machine onboard {everyone}", 2).stderr
    assert dcs(f"machine onboard --profile {profile} --yes").stdout.count("completed") == 3
    _labels(dcs, directory, everyone, first, second)

    dcs(f"machine maintenance start {third}")
    assert "With --skip-refused" in dcs("node sanitize --rack B2", 1).stderr
    site[second].faults.add("disk_erase")
    lines = dcs.json("node sanitize --rack B2 --skip-refused --yes", 3)["machines"]
    assert [line["outcome"] for line in lines] == ["completed", "failed", "refused"]
    assert site.states(*names) == ["AVAILABLE", "QUARANTINE", "QUARANTINE"]
    site[second].faults.clear()
    dcs("machine update --with-rack B2 --no-maintenance")

    for name in (second, third):
        Machine.get(name=name).change(baseline={"firmware": ["BIOS 1"]}, latest_baseline={"firmware": ["BIOS 2"]})
    asked = dcs("node accept-drift --state quarantine", 2).stderr
    assert f"m[{second[1:]}-{third[1:]}]: firmware gained BIOS 2, lost BIOS 1" in asked
    dcs("node accept-drift --state quarantine --yes")
    assert Machine.get(name=third).baseline == {"firmware": ["BIOS 2"]}

    old, new = swap_disk(site, first, 1)
    assert f"disk: {old} (4096 GiB) ->" in dcs(f"machine swap disk {first} --old-disk {old}", 2).stderr
    assert new in dcs(f"machine swap disk {first} --ticket RMA-1 --yes").stdout
    assert re.search(rf"\n{first} .* full ", dcs(f"node checks {everyone}").stdout)

    site.cluster(profile, 1, name="busy")
    assert "busy of org/team" in dcs("machine power stop --rack B2 --dry-run").stdout
    dcs("node quarantine --state available --reason leak")
    dcs("machine decommission --state quarantine --yes")
    assert len(dcs.json("machine list --state decommissioned")) == 2
    assert len(dcs.json("machine list --state in_cluster --rack B2")) == 1
    _several_names_in_a_script(dcs, site)
