"""The rules that always hold, checked against the records and against the simulated machines themselves."""

import json
import re
from collections import Counter, defaultdict

from dcsuite.clusters.models import Cluster
from dcsuite.core import secrets
from dcsuite.fleet.models import Allocation, Hold, Machine, Node
from dcsuite.fleet.work.models import Work
from dcsuite.operations.models import OPEN, Operation
from dcsuite.volumes.models import Attachment, Snapshot, StorageBackend, Volume
from dcsuite_lab.simulation.system import LOGIN_KEY_FILE
from support.switches import nvue_vlans

IN_USE = ("READY", "READY_DEGRADED")
VOLUMES_FILE = "/etc/dcsuite/volumes.json"
STRANGER = "a stranger"  # on a second disk, for somebody who used the machine without us


def _check_nodes(site, busy):
    holds = Allocation.select(Allocation.machine, Allocation.holder).where(Allocation.released_at.is_null()).tuples()
    nodes = list(Node.select(Node, Machine).join(Machine))
    held = [(node.get_id(), node.holder) for node in nodes if node.state in ("RESERVED", "IN_CLUSTER")]
    assert len(dict(holds)) == len(holds), "a node has two open allocations"
    assert set(held) <= set(holds), "a held node is not in the ledger"
    at_work = {work.get_id(): work.operation_id for work in Work.select()}
    assert set(at_work.values()) <= busy, "work has outlived its operation"
    for hold in Hold.select().where(Hold.purpose.not_in(("none", "cluster", "maintenance"))):
        assert hold.holder in busy, f"{hold.machine} is still held for {hold.purpose}"
    for node in nodes:
        system = site[str(node)]
        is_unheld = node.state in ("AVAILABLE", "QUARANTINE", "MAINTENANCE")
        assert (node.holder is None) == is_unheld, f"{node} has no holder"
        assert node.state != ("AVAILABLE" if node.machine.window_id else "MAINTENANCE"), f"{node} ignores its windows"
        assert node.reason or node.state != "QUARANTINE", f"{node} is quarantined without a reason"
        assert node.holder in busy or node.state not in ("RESERVED", "SANITIZING"), f"{node} has leaked as {node.state}"
        if system.is_serving:
            assert node.get_id() in dict(holds), f"{node} runs its tenant's system, and is not metered"
        if node.state == "AVAILABLE":
            assert node.get_id() not in dict(holds), f"{node} is AVAILABLE, and is metered"
            assert node.machine.state == "READY", f"{node} is AVAILABLE, and its machine is {node.machine.state}"
            assert system.second_disk <= {STRANGER}, f"{node} is AVAILABLE with a tenant's data"
            assert not node.suspicion, f"{node} is AVAILABLE without its retest"
        if (node.state == "AVAILABLE" or node.retest_at) and node.get_id() not in at_work:
            assert node.state in ("AVAILABLE", "QUARANTINE")
            is_clean = not system.files or system.hostname == "staged" or system.files.keys() <= {"image", "image_url"}
            assert is_clean, f"{node} is AVAILABLE and not erased"
            assert not node.staged_image or system.files["image"] == node.staged_image.sha256, f"{node} is not staged"
            assert not system.is_on or node.disks == "warm", f"{node} is AVAILABLE and running"
            assert not (site.switch / str(node)).exists(), f"{node} is AVAILABLE and attached"
    return held


def reachable_volumes(site, name, to_write=False):
    """Return the contents that the storage server lets a node reach with the keys on its disk, by the volume's name."""
    listed = json.loads(site[name].files.get(VOLUMES_FILE, "[]"))
    opened = {volume["name"]: site.storage.open(volume["source"], to_write) for volume in listed}
    return {volume: content for volume, content in opened.items() if content}


def _volumes_meant_for(cluster, member):
    attached = Attachment.filter(cluster_id=cluster.id, state="ATTACHED")
    own = [one for one in attached if one.hostname in (None, member.hostname)]
    return {one.volume.name for one in own if member.is_head or one.purpose != "state"}


def _check_storage(site, backend):
    storage = site.storage
    holders = Counter(grant["volume_id"] for grant in storage.admitted["blocks"])
    assert set(holders.values()) <= {1}, "a block volume is served to two nodes"
    states = dict(Volume.select(Volume.id, Volume.state).tuples())
    assert {key for key, state in states.items() if state in ("READY", "RECOVERABLE")} <= storage.volumes.keys()
    assert all(states[key] != "DELETED" for key in storage.volumes), "a deleted volume is still there"
    assert storage.snapshots.keys() <= {snapshot.id for snapshot in Snapshot.select()}, "a snapshot has leaked"
    if backend.applied_version != backend.wanted_version:
        return
    tenants = {member.name: cluster.tenant_id for cluster in Cluster.select() for member in cluster.member_rows()}
    for name in site.nodes:
        for volume in reachable_volumes(site, name):
            assert name in tenants, f"{name} has left its cluster, and still reaches {volume}"
            assert Volume.filter(name=volume, tenant=tenants[name]).exists(), f"{name} reaches another tenant's volume"
    state_holders = Counter(
        volume for name in site.nodes for volume in reachable_volumes(site, name) if "-state-" in volume
    )
    assert set(state_holders.values()) <= {1}, "two head nodes reach one cluster's state"


def _check_cluster_in_use(site, cluster, members):
    assert {member.state for member in members} == {"ACTIVE"}
    assert sum(member.is_head for member in members) == 1
    assert (cluster.state == "READY") <= (len(members) == sum(group.node_count for group in cluster.node_groups))
    units = Counter((member.group.profile, member.node.unit) for member in members)
    assert all(size == profile.allocation_unit for (profile, _), size in units.items()), "a unit is split"
    for member in (member for member in members if not member.is_reimaging):
        files = site[str(member)].files
        if member.applied_version == cluster.spec_version and not site.storage.is_down:
            assert set(reachable_volumes(site, str(member))) == _volumes_meant_for(cluster, member), member
        assert files.get("/etc/munge/munge.key") == secrets.get(cluster.id, "munge"), f"{member} has lost its data"
        assert site[str(member)].second_disk <= {files[LOGIN_KEY_FILE]}, f"{member} was handed out with others' data"
        assert files["image"] == member.image.sha256


def vlans_of(site, name):
    """Return the clusters' VLANs that the switch lets a node into. A port that was never set has None among them."""
    found = set()
    for neighbour in filter(None, (cable["neighbour"] for cable in site[name].wiring.values())):
        _, tagged = nvue_vlans(site.leaf, neighbour["port"])
        found |= {None} if len(tagged) > 1 else tagged
    return found


def _check_isolation(site):
    """It goes by the switch and by what the nodes run, and asks the records only who has which VLAN."""
    vlan_ids = {cluster.id: cluster.vlan_id for cluster in Cluster.select()}
    tenants_by_vlan = defaultdict(set)
    for node in Node.select(Node, Machine).join(Machine):
        vlans = vlans_of(site, str(node))
        place = node.attachment or {}
        assert vlans - {None} <= {place.get("cluster_vlan_id")}, f"{node} is in a VLAN that is not on its record"
        if site[str(node)].is_serving:
            assert vlans == {place["cluster_vlan_id"]}, f"{node} was handed to its tenant before it was isolated"
        for vlan_id in vlans - {None}:
            tenants_by_vlan[vlan_id].add(place["cluster_id"])
    for cluster_id, vlan_id in vlan_ids.items():
        assert tenants_by_vlan[vlan_id] <= {cluster_id}, f"the VLAN {vlan_id} was given out with ports still in it"


def check_rules(site):
    if site.leaf:
        _check_isolation(site)
    for backend in StorageBackend.select():
        _check_storage(site, backend)
    open_ones = Operation.select(Operation.id, Operation.subject).where(Operation.status.in_(OPEN)).tuples()
    busy = {key for pair in open_ones for key in pair}
    held, membership = _check_nodes(site, busy), []
    for cluster in Cluster.select():
        members = cluster.members()
        assert len(members) == cluster.member_rows().count(), "a member's node is not held"
        membership += [(member.machine_id, cluster.id) for member in members]
        for field in ("hostname", "address"):
            staying = [member for member in members if member.state != "LEAVING"]
            assert len({getattr(member, field) for member in staying}) == len(staying)
        if cluster.id in busy:
            continue
        if cluster.state in IN_USE:
            _check_cluster_in_use(site, cluster, members)
        else:
            assert cluster.state in ("FAILED", "DELETED"), f"the cluster is stuck as {cluster.state}"
            assert (members, cluster.subnet) == ([], None)
            assert not secrets.Secret.select().where(secrets.Secret.owner == cluster.id).exists()
    assert sorted(membership) == sorted(held), "each held node is a member of its holder"
    for machine in Machine.select(Machine.id, Machine.state).where(Machine.id.not_in(busy)):
        assert not machine.state.endswith("ING"), f"a machine is stuck as {machine.state}"


def admitted(site, name):
    """Whom a node's host names, firewall and scheduler know."""
    files = site[name].files
    hosts = dict(line.split() for line in files["/etc/hosts"].splitlines()[2:])
    (members,) = re.findall(r"elements = \{ (.*) \}", files["/etc/nftables.conf"])
    assert set(members.split(", ")) == hosts.keys()
    assert set(re.findall(r"NodeName=(\S+) (?!State=FUTURE)", files["/etc/slurm/slurm.conf"])) == set(hosts.values())
    assert "/etc/exports" not in files or set(files["/etc/exports"].split()[2:]) == hosts.keys()
    assert "joining_" not in files["/etc/slurm/slurm.conf"]
    return sorted(hosts.values())
