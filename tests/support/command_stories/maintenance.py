"""Maintenance windows."""

import re

from dcsuite.maintenance.tending import tend_windows
from support.site import wait_until
from support.windows import WINDOWS, in_hours


def story(dcs, site, directory):
    profile, (_, worker, idle) = site.pool(3)
    dcs(f"cluster create c --profile {profile} -n 2")
    planning = f"maintenance plan {worker} {idle} --name pdu/7 --starts-at {in_hours(5)} --hours 2 --message 'New feed'"
    assert f"c of org/team: {worker}" in dcs(f"{planning} --dry-run").stderr
    assert dcs.json("maintenance list") == []
    dcs(planning)
    assert re.search(r"pdu/7 +SCHEDULED .* New feed", dcs("maintenance list --cluster c").stdout)
    window = dcs.json("maintenance update pdu/7 --action swap")
    for listing in ("machine list", "node list", "cluster nodes c"):
        assert window["starts_at"][:10] in dcs(listing).stdout
    assert "not ready yet: 2 planned" in dcs("maintenance wait pdu/7 --timeout-seconds 0", 7).stderr
    assert dcs.json("maintenance cancel pdu/7")["state"] == "CANCELLED"

    window = dcs.json(f"maintenance plan {worker} --name now --hours 1")
    wait_until(lambda: tend_windows() or site.api.get(f"{WINDOWS}/now")["ready_count"])
    assert re.search(rf"{worker} +ready", dcs("maintenance wait now").stdout)
    assert dcs.json("maintenance extend now --hours 1")["ends_at"] > window["ends_at"]
    assert "Nobody may be at work" in dcs("maintenance end now").stderr
    wait_until(lambda: tend_windows() or dcs.json("maintenance show now")["state"] == "ENDED")
    dcs("maintenance wait now --for ended")
    assert "not yours to power off" in dcs("maintenance wait now", 3).stderr
