"""Published ports, and templates on chosen nodes."""

import re


def story(dcs, site, directory):
    profile, _ = site.pool(2)
    dcs(f"cluster create c --profile {profile} -n 2")
    worker = dcs.json("cluster nodes c")[1]
    made = dcs.json(f"port publish c board 6006 --node {worker['name']} --allow 192.0.2.0/24")
    assert (made["node"], made["access"]) == (worker["hostname"], "networks")
    assert "dcs cluster forward" in made["problem"]
    dcs("port update c board --access users --disable")
    shown = dcs.json("port show c board")
    assert (shown["allowed_networks"], shown["is_enabled"]) == ([], False)
    assert re.search(rf"board .*{worker['hostname']} +6006 +users", dcs("port list c").stdout)
    dcs("port remove c board --yes")
    assert dcs.json("port list c") == []

    assert [one["name"] for one in dcs.json("template list --search dashboard --category schedulers")] == ["ray"]
    dcs(f"template apply c monitoring --node {worker['hostname']}")
    assert dcs.json("template applied c")[-1]["nodes"] == [worker["hostname"]]
    dcs("template apply c monitoring --all-nodes")
    assert dcs.json("template applied c")[-1]["nodes"] is None
