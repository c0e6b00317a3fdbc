"""Reservations, a cluster's end, and a create that waits."""

import re
from datetime import datetime, timedelta


def story(dcs, site, directory):
    profile, _ = site.pool(2)
    dcs("tenant create other --org org")
    march = f"--profile {profile} --starts-at 2090-03-01 --ends-at 2090-04-01"
    assert "Nothing was changed" in dcs(f"reservation create march --tenant other -n 2 {march} --dry-run").stderr
    assert dcs.json("reservation list") == []
    made = dcs.json(f"reservation create march --tenant other -n 2 {march}")
    assert "from 2090-04-01T02:02:00Z" in dcs(f"reservation create also --tenant team -n 1 {march}", 1).stderr
    assert re.search(r"\n2090-03-01 00:00:00Z +2090-04-01 02:00:00Z +0\n", dcs(f"profile capacity {profile}").stdout)
    assert re.search(rf"\n{profile} +2 +0 ", dcs("profile list").stdout)
    assert re.search(rf"\n{profile} +2 +2 ", dcs("profile list --tenant team --ends-at 2090-01-01").stdout)

    assert "no later than 2090-02-28T22:00:00Z" in dcs(f"cluster create no --profile {profile} -n 1", 3).stderr
    created = dcs(f"cluster create c --profile {profile} -n 2 --hours 5")
    assert "The cluster c is deleted at" in created.stderr
    assert "dcs cluster extend c" in dcs("cluster list").stderr
    first = datetime.fromisoformat(dcs.json("cluster show c")["ends_at"])
    assert datetime.fromisoformat(dcs.json("cluster extend c --hours 48")["ends_at"]) == first + timedelta(days=2)
    assert dcs("cluster show c").stderr == ""
    assert "2090-02-28T22:00:00Z at the latest" in dcs("cluster extend c --no-end", 1).stderr
    assert "give one of" in dcs("cluster extend c", 2).stderr
    waiting = f"cluster create w --profile {profile} -n 1 --hours 1 --capacity-wait-seconds 600 --timeout-seconds 1"
    assert f"{profile} has 0 available, 1 needed" in dcs(f"{waiting} --dry-run").stdout

    assert dcs.json("reservation update march -n 1 --ends-at 2090-05-01")["node_count"] == 1
    assert re.search(r"\nmarch +SCHEDULED +org/other .* 2090-05-01 ", dcs("reservation list").stdout)
    assert "This cancels the reservation march of org/other" in dcs("reservation cancel march", 2).stderr
    dcs("reservation cancel march --yes")
    assert dcs.json(f"reservation show {made['id']}")["state"] == "CANCELLED"
    assert (dcs.json("reservation list"), len(dcs.json("reservation list --all"))) == ([], 1)
    assert dcs.json("cluster extend c --no-end")["ends_at"] is None
