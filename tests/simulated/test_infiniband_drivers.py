"""The InfiniBand drivers: against the real OpenSM on ibsim, and against the lab's front for UFM."""

import random
from itertools import combinations

import pytest

from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError
from ansible_collections.dcsuite.metal.plugins.module_utils.isolation import partitions_file
from ansible_collections.dcsuite.metal.plugins.module_utils.isolation.converging import concerns_about
from ansible_collections.dcsuite.metal.plugins.module_utils.isolation.switches import switch_from
from ansible_collections.dcsuite.metal.plugins.module_utils.unsafe import as_text
from dcsuite_lab.switches.infiniband import InfinibandFabric
from dcsuite_lab.switches.ufm import TOKEN, UfmFront
from support.ansible import run_tasks
from support.site import wait_until
from support.switches import described, set_ports

HOSTS = ["a1", "a2", "b1", "b2", "idle"]
GUIDS = [f"0xa088c20300da{number:04x}" for number in range(4)]


@pytest.fixture
def fabric():
    with InfinibandFabric([*HOSTS, "storage"]) as opened:
        opened.settings["name"] = "sm"
        yield opened


def ports(fabric, **pkeys):
    return [{"name": fabric.guids[host], "segment": pkey} for host, pkey in pkeys.items()]


def paths(fabric):
    return {pair for pair in combinations(HOSTS, 2) if fabric.has_path(*pair)}


def test_opensm_gives_paths_within_a_cluster_and_none_across(fabric, tmp_path):
    def task(**keywords):
        options = {"switch": fabric.settings, "ports": ports(fabric, a1=0x100, a2=0x100, b1=0x101, b2=0x101)}
        return {"dcsuite.metal.switch_ports": as_text(options)} | keywords

    assert run_tasks(tmp_path, task(check_mode=True))[0]["changed"]
    assert paths(fabric) == set(combinations(HOSTS, 2)), "without the driver, all reach all"
    bound, again = run_tasks(tmp_path, task(), task())
    assert (bound["changed"], again["changed"]) == (True, False)
    assert again["ports"][fabric.guids["b1"]]["segments"] == [0x101]
    assert paths(fabric) == {("a1", "a2"), ("b1", "b2")}

    assert not set_ports(fabric.settings, *ports(fabric, a2=0x101, b1=None))
    assert paths(fabric) == {("a2", "b2")}
    assert "0x8101 0x7fff" in fabric.run("smpquery", "-G", "pkeys", fabric.guids["a2"]), "NCCL takes the first"


def test_a_full_member_is_reached_by_all_and_joins_no_two_tenants(fabric):
    settings = fabric.settings | {"full_members": [fabric.guids["storage"]]}
    assert not set_ports(settings, *ports(fabric, a1=0x100, b1=0x101))
    wait_until(lambda: not fabric.has_path("idle", "a2"))
    assert (paths(fabric), fabric.has_path("a1", "storage"), fabric.has_path("b1", "storage")) == (set(), True, True)


@pytest.mark.parametrize("damage", ["", "Default=0x7fff ALL", f"a=0x100 : {', '.join(GUIDS * 80)} ;"], ids=len)
def test_a_file_that_opens_everything_is_noticed_and_written_anew(fabric, damage):
    wanted = ports(fabric, a1=0x100, a2=0x100, b1=0x101)
    assert not set_ports(fabric.settings, *wanted)
    fabric.partitions_file.write_text(damage)
    fabric.reload()
    wait_until(lambda: fabric.has_path("a1", "b1"))
    problems = set_ports(fabric.settings, *wanted, check_mode=True, other_ports=[])
    assert "full member of the default partition" in problems[fabric.guids["a1"]]
    if damage:
        with pytest.raises(MetalError, match="a file of partitions that we did not write"):
            set_ports(fabric.settings, *wanted)
    assert not set_ports(fabric.settings, *wanted, other_ports=[])
    assert paths(fabric) == {("a1", "a2")}
    kept = [path.read_text() for path in fabric.directory.glob("partitions.conf.replaced*")]
    assert kept == ([damage] if damage else [])


@pytest.mark.parametrize("cluster_count", [1, 1000])
def test_the_real_opensm_takes_our_file_for_a_thousand_nodes_of_eight_ports(fabric, cluster_count):
    """The fabric's own ports come last in the file, so they get their keys only if all before them was read."""
    chance = random.Random(1)
    guids = [f"{guid:#018x}" for guid in chance.sample(range(1 << 40, 1 << 62), 8000)]
    others = [{"name": guid, "segment": 0x100 + index // 8 % cluster_count} for index, guid in enumerate(guids)]
    assert not set_ports(fabric.settings, *ports(fabric, a1=0x7FFD, a2=0x7FFD, b1=0x7FFE), other_ports=others)
    lines = fabric.partitions_file.read_text().splitlines()
    assert (len(lines), max(map(len, lines)) < 200) == (8005, True)
    assert "PARSE ERROR" not in fabric.log.read_text() + (fabric.directory / "opensm.out").read_text()
    assert paths(fabric) == {("a1", "a2")}


@pytest.mark.parametrize(
    ("pkeys", "message"),
    [
        ({GUIDS[0]: 0x7FFF}, "a P_Key must be from"),
        ({GUIDS[0]: 0}, "a P_Key must be from"),
        ({GUIDS[1]: 0x100}, "cannot be one of full_members"),
        ({f"{GUIDS[0]}, ALL": 0x100}, "must be a GUID"),
    ],
)
def test_no_file_is_made_of_a_value_that_opensm_would_misread(pkeys, message):
    with pytest.raises((MetalError, ValueError), match=message):
        partitions_file.render(pkeys, [GUIDS[1]])


def test_a_port_that_is_off_gets_its_key_in_the_file(fabric, tmp_path):
    options = {"switch": fabric.settings, "ports": [{"name": GUIDS[0], "segment": 0x100}]}
    (result,) = run_tasks(tmp_path, {"dcsuite.metal.switch_ports": as_text(options)})
    assert result["ports"][GUIDS[0]] == {"segments": [], "differences": [], "refusal": None, "is_absent": True}
    assert f"{GUIDS[0]}=full" in fabric.partitions_file.read_text()


def test_opensms_settings_that_let_root_escape_are_named_without_their_values(fabric):
    def named():
        return [concern.split()[0] for concern in concerns_about(switch_from(fabric.settings))]

    assert named()[:-1] == [
        "m_key",
        "m_key_protection_level",
        "m_key_per_port",
        "sm_key",
        "sa_key",
        "sa_enhanced_trust_model",
    ]
    assert not set_ports(fabric.settings, *ports(fabric, a1=None))
    safe = "m_key 0x5eC2e7\nm_key_protection_level 2\nsm_key 0x5ec2e8\nsa_key 0x5ec2e9\n"
    fabric.config_file.write_text(f"{safe}m_key_per_port TRUE\nsa_enhanced_trust_model TRUE\npart_enforce in\n")
    assert named() == ["part_enforce"]


@pytest.fixture
def ufm(certificates):
    with UfmFront(certificates.context, GUIDS) as front:
        front.settings = described(front, certificates)
        yield front


def members(ufm):
    return {pkey: sorted(f"0x{guid}" for guid in guids) for pkey, guids in ufm.state["partitions"].items() if guids}


@pytest.mark.parametrize("login", [{}, {"username": "", "password": TOKEN}])
def test_ufm_binds_repeats_moves_and_parks(ufm, login):
    settings = ufm.settings | login
    bound = [{"name": guid, "segment": 0x100} for guid in GUIDS[:3]]
    assert set_ports(settings, *bound, check_mode=True).keys() == set(GUIDS[:3])
    assert not set_ports(settings, *bound)
    assert not set_ports(settings, *bound)
    assert (members(ufm), ufm.changes) == ({0x100: GUIDS[:3]}, 1)
    assert ufm.state["partitions"][0x100][GUIDS[0][2:]] == {"membership": "full", "index0": True}
    assert not set_ports(settings, {"name": GUIDS[0], "segment": 0x101}, {"name": GUIDS[1]})
    assert members(ufm) == {0x100: [GUIDS[2]], 0x101: [GUIDS[0]]}


def test_ufm_that_keeps_a_port_in_its_old_partition_is_not_believed(ufm):
    assert not set_ports(ufm.settings, *({"name": guid, "segment": 0x100} for guid in GUIDS))
    ufm.stuck_ports = {GUIDS[0]}
    assert set_ports(ufm.settings, *({"name": guid} for guid in GUIDS)).keys() == {GUIDS[0]}


def test_ufm_with_full_default_membership_isolates_nothing(ufm):
    ufm.state["default_membership"] = "full"
    assert "set default_membership to limited" in set_ports(ufm.settings, {"name": GUIDS[0], "segment": 1})[GUIDS[0]]
    concerns = concerns_about(switch_from(ufm.settings))
    assert [concern.split()[0] for concern in concerns] == ["m_key", "m_key_per_port", "sm_key", "sa_key", "every"]
