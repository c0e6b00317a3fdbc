"""Problems, an operator's replacing of nodes, histories, notes and support bundles."""

import json

from support.problems import cluster_with_a_fault


def story(dcs, site, directory):
    assert "Nothing is broken" in dcs("problems").stderr
    _, head, first = cluster_with_a_fault(site)
    _, _, second = cluster_with_a_fault(site, name="d")
    listed = dcs("problems").stdout
    assert f"machine {first}: node_faulty, since 20" in listed and f"    dcs node replace {first}\n" in listed

    assert "will be erased" in dcs(f"node replace {first}", 2).stderr
    assert dcs.json(f"node replace {first} --yes")["operation"]["status"] == "COMPLETED"
    assert "no fault on record" in dcs(f"node replace {head} {second} --yes --skip-refused", 1).stdout
    assert not [problem for problem in dcs.json("problems") if problem["cluster_id"]]

    dcs(f"machine note {first} {second} --text 'GPU 3 goes back' --ticket RMA-1")
    assert "GPU 3 goes back" in dcs(f"machine history {second} --ticket RMA-1").stdout
    assert "could not work in its cluster" in dcs(f"machine history {first} --kind fault").stdout

    assert dcs(f"machine history {first} {second} --kind note").stdout.count("RMA-1") == 2

    dcs(f"machine support-bundle {first} {second} --directory {directory}")
    for name in (first, second):
        assert json.loads((directory / f"{name}-support.json").read_text())["tickets"] == ["RMA-1"]
    assert "exists" in dcs(f"machine support-bundle {first} --directory {directory}", 1).stderr
