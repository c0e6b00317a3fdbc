"""A firmware baseline, from its capture to its removal."""

from dcsuite.fleet.firmware import compliance
from support.baselines import bios, offer, updates


def story(dcs, site, directory):
    profile, (first, second) = site.pool(2, site.profile(required_checks=["gpu"]))
    name = f"{profile}/2027.1"
    entry = offer("BIOS", "2.0")
    firmware = f"--firmware bios 2.0 {entry['url']} {entry['sha256']}"
    dcs(f"baseline add {name} --capture-from {first} {firmware} --bios NumaNodesPerSocket=2 --without-bios Iommu")
    assert "BIOS-2.0.bin" in dcs(f"baseline show {name}").stdout
    assert "Iommu" not in dcs.json(f"baseline show {name}")["bios_settings"]

    assert f"{second} is flashed, burned in and erased" in dcs(f"baseline promote {name} --machine {second}", 2).stderr
    dcs(f"baseline promote {name} --machine {second} --yes")
    assert "CANARY" in dcs("baseline list").stdout
    dcs(f"baseline promote {name} --yes")
    assert (updates(site, first).version("BIOS"), bios(site, first).attributes["NumaNodesPerSocket"]) == ("2.0", 2)

    updates(site, first).set_version("BMC", "6.6")
    dcs(f"baseline recheck {first}")
    compliance.read_what_is_due()
    assert "BMC is 6.6, not 1.0 (needs an operator)" in dcs("baseline compliance --status differs").stdout
    assert "BMC is 6.6" in dcs(f"baseline rollout {name} --yes").stdout

    assert "deprecate it first" in dcs(f"baseline remove {name} --yes", 1).stderr
    dcs(f"baseline deprecate {name}")
    dcs(f"baseline remove {name} --yes")
    assert not dcs.json("baseline list")
