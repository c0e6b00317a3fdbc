"""What every storage backend must do, as nodes see it.

A test module gives the fixture `backend`: a driver, and two nodes. A node has `address`, `attach(volumes)`, and for an
attached volume's name `write`, `read`, `fill` and `size_gib`. `holds` searches a block volume's device for a text.
"""

from dataclasses import replace
from secrets import token_hex

import pytest

from dcsuite.volumes.driver import Client, Grant, Origin, Stored
from dcsuite.volumes.lifecycle import Kind
from support.site import wait_until

both_kinds = pytest.mark.parametrize("kind", [Kind.FILE, Kind.BLOCK])


class Backend:
    def __init__(self, driver, nodes):
        self.driver, self.nodes = driver, nodes
        self.clients = [
            Client(f"cluster{index}", node.address, token_hex().encode()) for index, node in enumerate(nodes)
        ]

    def create(self, kind, origin=None):
        volume = Stored(token_hex(8), token_hex(8), kind, size_gib=1)
        self.driver.create(volume, origin)
        return replace(volume, location=self.driver.create(volume, origin))

    def grant(self, volume, index=0, is_read_only=False):
        return Grant(volume, self.clients[index], token_hex(8), is_read_only)

    def entry(self, grant, **values):
        """The volume as the node's list has it. It is known by its id."""
        name = grant.volume.id
        usual = {"id": grant.attachment_id, "name": name, "path": f"/mnt/{name}", "keeps": {}, "is_private": False}
        usual |= {"is_read_only": grant.is_read_only, "is_leaving": False, "source": self.driver.source(grant)}
        return usual | values

    def use(self, grant, index=0, **values):
        """Make it the only grant, and return the node, which has it attached."""
        self.driver.admit([grant])
        assert self.nodes[index].attach([self.entry(grant, **values)])
        return self.nodes[index]

    def leave(self, grant, index=0):
        assert self.nodes[index].attach([self.entry(grant, is_leaving=True)])
        self.driver.admit([])


def test_it_says_how_full_it_is(backend):
    status = backend.driver.status()
    assert 0 <= status.used_bytes < status.total_bytes


@both_kinds
def test_a_volume_holds_its_size_grows_and_is_restored(backend, kind):
    volume = backend.create(kind)
    grant = backend.grant(volume)
    node = backend.use(grant)
    assert node.write(volume.id, "before")
    snapshot_id = token_hex(8)
    for _ in range(2):
        backend.driver.snapshot(volume, snapshot_id)
    assert node.write(volume.id, "after")
    assert (node.size_gib(volume.id), node.fill(volume.id, mib=1100)) == (1, False)

    for _ in range(2):
        backend.driver.grow(replace(volume, size_gib=2))
    assert node.attach([backend.entry(grant)])
    wait_until(lambda: node.size_gib(volume.id) == 2)
    assert (node.fill(volume.id, mib=1100), node.read(volume.id)) == (True, "after")
    backend.leave(grant)

    copy = backend.create(kind, Origin(volume, snapshot_id))
    for _ in range(2):
        backend.driver.delete_snapshot(volume, snapshot_id)
        backend.driver.delete(volume)
    grant = backend.grant(copy)
    assert backend.use(grant).read(copy.id) == "before"
    backend.leave(grant)
    backend.driver.delete(copy)


@both_kinds
def test_a_node_that_has_lost_its_grant_cannot_write_and_its_successor_can_only_read(backend, kind):
    volume = backend.create(kind)
    first = backend.use(backend.grant(volume))
    assert first.write(volume.id, "first")
    writable = backend.grant(volume, index=1)
    second = backend.use(writable, index=1)
    assert not first.write(volume.id, "stale")
    assert second.read(volume.id) == "first"
    assert first.attach([])
    backend.leave(writable, index=1)

    read_only = backend.grant(volume, index=1, is_read_only=True)
    assert backend.use(read_only, index=1).read(volume.id) == "first"
    backend.leave(read_only, index=1)
    backend.driver.admit([read_only])
    is_attached = second.attach([backend.entry(read_only, is_read_only=False)], expects_a_refusal=True)  # as root may
    assert not (is_attached and second.write(volume.id, "forbidden"))
    assert second.attach([])


@both_kinds
def test_a_nodes_keys_open_nothing_but_its_own_volume(backend, kind):
    mine, theirs = backend.create(kind), backend.create(kind)
    own, others = backend.grant(mine), backend.grant(theirs, index=1)
    backend.driver.admit([own, others])
    node = backend.nodes[0]
    assert not node.attach([backend.entry(replace(own, volume=theirs))], expects_a_refusal=True)
    assert node.attach([backend.entry(own)])
    backend.leave(own)


def test_a_deleted_volumes_data_is_not_in_the_next(backend):
    secret = token_hex(16)
    volume = backend.create(Kind.BLOCK)
    grant = backend.grant(volume)
    node = backend.use(grant, path=None)
    node.cover(volume.id, secret)
    assert node.holds(volume.id, secret)
    backend.leave(grant)
    backend.driver.delete(volume)

    following = backend.create(Kind.BLOCK)
    grant = backend.grant(following)
    assert not backend.use(grant, path=None).holds(following.id, secret)
    backend.leave(grant)
