"""Describing a fabric: the rules, the addresses that follow from it, and the API."""

from ipaddress import IPv4Network

import pytest
import yaml

from ansible_collections.dcsuite.metal.plugins.module_utils import fabrics
from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError
from dcsuite.clusters.forming.addresses import choose_subnet
from dcsuite.core import site as core_site
from dcsuite.core.errors import DcsError
from dcsuite.fleet.models import Machine, Node
from dcsuite.fleet.variables import host_variables
from dcsuite.images.models import Image
from support.ansible import run_tasks


def roce(*networks, **more):
    rails = [{"pci_address": f"0000:{index + 1:02}:00.0", "network": one} for index, one in enumerate(networks)]
    return {"interconnect": "roce", "fabric": {"rails": rails, **more}}


def addresses(profile, node_address, subnet, **machine):
    return [rail["address"] for rail in fabrics.rails_of_node(profile, node_address, subnet, **machine)]


@pytest.mark.parametrize(
    ("profile", "message"),
    [
        ("{interconnect: roce}", "fabric.rails: the interconnect roce needs its rails"),
        ("{fabric: {rails: [{pci_address: '19:00.0'}]}}", "interconnect: must be infiniband or roce"),
        ("{interconnect: roce, fabric: {rails: [{pci_address: '19:00.0'}]}}", "fabric.rails.0.network: is needed"),
        ("{fabric: {rails: [{pci_address: 19:00.0}]}}", "fabric.rails.0.pci_address: must be a PCI .* in quotes"),
        ("{fabric: {rails: [{network: 10.200.0.1/16}]}}", "fabric.rails.0.network: .* has host bits set"),
        ("{fabric: {rails: 8}}", "fabric.rails: must be a list"),
        ("{fabric: {rail: []}}", "fabric.rail: is unknown"),
        ("{fabric: {mtu: 9000}}", "fabric.mtu: is for rails with a network"),
        ("{fabric: {bond_pci_addresses: ['29:00.0', '0000:29:00.0']}}", "names the PCI address 0000:29:00.0 twice"),
        ("{fabric: {bond_pci_addresses: ['29:00.0; reboot']}}", "fabric.bond_pci_addresses.0: must be a PCI"),
        (str(roce("10.200.0.0/16", "10.200.8.0/21")), "overlap, so two rails would get the same address"),
    ],
)
def test_a_static_inventorys_bad_fabric_is_refused_with_its_field(profile, message):
    with pytest.raises(MetalError, match=message):
        fabrics.checked(yaml.safe_load(profile))


def test_each_cluster_gets_its_own_part_of_each_rails_network():
    profile = roce("10.200.0.0/16", "172.16.0.0/20")
    assert addresses(profile, "10.128.0.1", "10.128.0.0/22") == ["10.200.0.1/22", "172.16.0.1/22"]
    assert addresses(profile, "10.128.5.7", "10.128.4.0/22") == ["10.200.5.7/22", "172.16.5.7/22"]
    with pytest.raises(MetalError, match=r"172.16.0.0/20 is smaller than the cluster's subnet"):
        addresses(profile, "10.128.0.1", "10.128.0.0/19")


def test_a_new_cluster_passes_over_subnets_whose_rail_addresses_are_taken(site):
    settings, rails = core_site.settings, [IPv4Network("172.16.0.0/21")]
    assert str(choose_subnet(settings, ["10.128.8.0/22"], rails)) == "10.128.4.0/22"
    with pytest.raises(DcsError, match=r"insufficient capacity: .* on the rails .172.16.0.0/21"):
        choose_subnet(settings, ["10.128.0.0/22", "10.128.12.0/22"], rails)


@pytest.mark.parametrize(
    ("machine", "message"),
    [
        ({}, "rail_addresses: needs one for each of the profile's 1 rails"),
        ({"addresses": ["10.201.0.1/31"]}, "rail_addresses: 10.201.0.1/31 is not in its rail's network"),
        ({"addresses": ["10.200.0.1/31"], "gateways": ["10.200.0.2"]}, "10.200.0.2 is not a neighbour"),
        ({"addresses": ["10.200.0.1"]}, "rail_addresses.0: needs its prefix length"),
        ({"guids": [0xA088C20300DA6342]}, "rail_guids.0: must be a GUID.* in quotes"),
    ],
)
def test_a_machine_must_fit_its_profiles_fabric(machine, message):
    with pytest.raises(MetalError, match=message):
        addresses(roce("10.200.0.0/16", addressing="machine"), "10.128.0.1", "10.128.0.0/22", **machine)


def test_a_routed_fabric_reaches_the_playbooks_from_an_imported_file(site):
    profile = site.profile(**roce("10.210.0.0/16", "10.210.0.0/16", addressing="machine"))
    row = site.registration(profile, bmc_password="secret")
    row |= {"Rail IPs": "10.210.0.1/31 10.210.1.1/31", "Rail gateways": "10.210.0.0;10.210.1.0"}
    row["Rail GUIDs"] = "A088:C203:0000:0A01 0xa088c20300000a02"
    table = ",".join(row) + "\n" + ",".join(map(str, row.values()))
    assert site.api.send("POST", "/v1/machines/import", data=table.encode()).status_code == 200
    given = host_variables(Machine.get(name=row["name"]))
    own = [given[f"machine_rail_{name}"] for name in ("guids", "addresses", "gateways")]
    assert fabrics.rails_of_node(given["machine_profile"], "10.128.0.1", "10.128.0.0/22", *own)[0] == {
        "name": "rail0",
        "pci_address": "",
        "guid": "0xa088c20300000a01",
        "network": "10.210.0.0/16",
        "address": "10.210.0.1/31",
        "gateway": "10.210.0.0",
    }

    def refusal(status, **values):
        return site.refusal("POST", "/v1/machines", site.registration(profile, **values), status)

    assert refusal(400).startswith("rail_addresses: needs one for each")
    taken = refusal(409, rail_addresses=["10.210.0.3/31", "10.210.1.1/24"])
    assert taken == f"rail_addresses: the machine {row['name']} has 10.210.1.1 already"
    assert "has 10.210.0.3 already" in refusal(409, rail_addresses=["10.210.0.3/31"] * 2)
    Node.create(machine=Machine.get(name=row["name"]), state="IN_CLUSTER", holder="a cluster")
    moved = {"rail_addresses": ["10.210.0.1/24", "10.210.1.1/24"]}
    assert "only once it is erased" in site.refusal("PATCH", f"/v1/machines/{row['name']}", moved, 409)


def test_a_rail_network_may_not_collide_with_anything_of_the_site(site):
    site.profile(**roce("10.220.0.0/16"))
    site.profile(**roce("10.220.0.0/16"))

    def refusal(values):
        return site.refusal("POST", "/v1/profiles", {"name": "refused", "image": "base"} | values)

    assert "where the clusters' subnets come from" in refusal(roce("10.130.0.0/16"))
    assert "overlaps 10.220.0.0/16 of the profile" in refusal(roce("10.220.0.0/17"))
    assert "overlaps 10.220.0.0/16 of the profile" in refusal(roce("10.220.0.0/16", addressing="machine"))
    assert "is smaller than a cluster's subnet" in refusal(roce("10.221.0.0/24"))
    names = [site.node(site.profile()) for _ in range(2)]
    for name, subnet in zip(names, ("10.143.0.0/22", "10.143.16.0/22"), strict=True):
        Node.get(machine=Machine.get(name=name)).change(attachment={"cluster_subnet": subnet})
    assert "too small to keep today's clusters apart" in refusal(roce("10.221.0.0/20"))
    Node.update(attachment=None).where(Node.machine.in_(Machine.select().where(Machine.name.in_(names)))).execute()


def test_a_profile_in_use_takes_only_a_fabric_that_its_machines_have(site):
    name = site.node(profile := site.profile())
    machine, target = Machine.get(name=name), f"/v1/profiles/{profile}"
    machine.change(hardware={"host": {"network_adapters": {"0000:01:00.0": [], "0000:29:00.0": []}}})
    Node.get(machine=machine).change(disks="staged", staged_image=Image.get())

    mistyped = roce("10.230.0.0/16", "10.231.0.0/16")
    assert (
        site.refusal("PATCH", target, mistyped) == f"fabric: the machine {name} has no network adapter at 0000:02:00.0"
    )
    assert f"{name} (rail_addresses: needs" in site.refusal(
        "PATCH", target, roce("10.230.0.0/16", addressing="machine")
    )
    assert site.api.get(target)["fabric"] == {}

    assert site.api.send("PATCH", target, roce("10.230.0.0/16")).status_code == 200
    assert Node.get(machine=machine).staged_image is not None
    assert site.refusal("PATCH", target, {"interconnect": "ethernet"}).startswith("interconnect: must be")
    assert site.api.send("PATCH", target, roce("10.230.0.0/16", bond_pci_addresses=["29:00.0"])).status_code == 200
    assert Node.get(machine=machine).staged_image is None


def test_the_modules_declare_a_fabric_in_any_spelling(site, tmp_path):
    login = {"url": site.api.url, "token": site.api.token}
    profile = login | {"name": "declared", "image": "base", "interconnect": "infiniband", "firmware_erase": True}
    with_rails = {"dcsuite.metal.profile": profile | {"fabric": {"rails": [{"pci_address": "DC:00.0"}]}}}
    name = site.machine(None)
    guids = {"dcsuite.metal.machine": login | {"name": name, "rail_guids": ["A088:C203:0000:0B01"]}}
    without = {"dcsuite.metal.profile": profile | {"fabric": {}}}
    results = run_tasks(tmp_path, with_rails, with_rails, guids, guids, without, without)
    assert [result["changed"] for result in results] == [True, False] * 3
    assert results[1]["profile"]["fabric"] == {"rails": [{"pci_address": "0000:dc:00.0"}]}
    assert results[3]["machine"]["rail_guids"] == ["0xa088c20300000b01"]
    assert (results[5]["profile"]["fabric"], results[5]["profile"]["firmware_erase"]) == ({}, True)
