"""Organizations' own rates, credits, closed months, and suspending."""

import re


def story(dcs, site, directory):
    profile, (name,) = site.pool(1)
    own = dcs.json(f"org-rate add org {profile} --starts-at 2020-01-01 --currency usd --gpu-hour-price 1.10")
    dcs(f"org-rate end {own['id']} 2090-01-01")
    assert re.search(rf"\norg +{profile} .* USD ", dcs("org-rate list").stdout)

    site[name].faults.add("boot")
    dcs(f"cluster create c --profile {profile} -n 1", 3)
    assert "CREDITED_NODE_HOURS" in dcs("cost report").stdout
    (credit,) = dcs.json("credit list --tenant team")
    dcs(f"credit withdraw {credit['id']} --reason 'A test'")
    assert "CREDITED_NODE_HOURS" not in dcs("cost report").stdout
    dcs(f"org-rate remove {own['id']} --yes")

    assert "never change" in dcs("cost close 2021-03", 2).stderr
    dcs("cost close 2021-03 --yes")
    assert "2021-03" in dcs("cost closed").stdout

    dcs("org suspend org --reason Overdue")
    assert "suspended (Overdue)" in dcs(f"cluster create d --profile {profile} -n 1", 1).stderr
    dcs("org resume org")
    assert "the cluster c" in dcs("tenant archive team", 1).stderr
    dcs("cluster delete c --yes")
    dcs("tenant archive team")
    assert "team" not in dcs("tenant list").stdout
    assert "ARCHIVED" in dcs("tenant list --with-archived").stdout
    assert dcs.json("tenant resume team")["state"] == "ACTIVE"
