"""The contract that every fleet driver must meet, through the protocol alone. Ironic is a real one."""

import pytest

from ansible_collections.dcsuite.metal.plugins.module_utils import keys
from dcsuite.core import secrets
from dcsuite.core.errors import Conflict, NotFound
from dcsuite.fleet import drivers
from dcsuite.fleet.driver import OFF, ON, NetworkPlace, Order
from dcsuite.fleet.lifecycle import Driver
from dcsuite.images.models import Image
from dcsuite.operations.models import COMPLETED, Operation, Step
from dcsuite.operations.workflows import Context, Waiting
from dcsuite_lab.simulation.system import HOST_KEY_FILE
from support import ironic_site
from support.simulated import simulated_site

HOLDER = "holder"
ironic = ironic_site.ironic


@pytest.fixture
def fleet():
    return drivers.fleet()


@pytest.fixture(params=Driver)
def site(request, tmp_path, certificates):
    if request.param == Driver.IRONIC:
        with ironic_site.opened(tmp_path, certificates, request.getfixturevalue("ironic")) as opened:
            opened.profile_name, opened.names = opened.ironic_pool(3)
            yield opened
    else:
        with simulated_site(tmp_path, certificates) as opened:
            opened.profile_name, opened.names = opened.pool(3)
            yield opened


def free(fleet, site):
    """Return the ids of the free machines by name."""
    units = fleet.offers(fleet.profile(site.profile_name).id)
    return {offer.name: offer.machine_id for unit in units for offer in unit}


def in_a_step(site, work):
    """Call the work as a step does, again after each wait, and return what it returns."""
    operation = Operation.create(kind="contract", subject=HOLDER, status=COMPLETED)
    context = Context(operation, Step.create(operation=operation, round=1, key="step", name="Step"), True)
    while True:
        try:
            return work(context)
        except Waiting:
            assert site.work_on_nodes()


def order(name, number):
    place = NetworkPlace(HOLDER, None, "10.128.0.0/22", 1000, 1500, f"n-{number}", f"10.128.0.{number}", "n")
    for key_name in ("admin", name):
        secrets.get_or_make(HOLDER, key_name, keys.new_ssh_key)
    return Order(name, Image.get().id, place, "admin", name)


def test_an_unknown_profile_is_not_found(fleet, site):
    with pytest.raises(NotFound):
        fleet.profile("none")


def test_a_reservation_takes_all_or_none_and_an_untouched_node_returns_at_once(fleet, site):
    first, second, third = site.names
    ids = free(fleet, site)
    fleet.reserve(HOLDER, site.tenant["id"], [ids[second]])
    with pytest.raises(Conflict):
        fleet.reserve("another", site.tenant["id"], [ids[first], ids[second]])
    assert (free(fleet, site).keys(), fleet.observe("another")) == ({first, third}, {})

    fleet.release("another", [second])
    assert fleet.observe(HOLDER).keys() == {second}
    fleet.release(HOLDER)
    assert (free(fleet, site), fleet.lingering([site.tenant["id"]])) == (ids, [])


def test_a_nodes_time_in_a_cluster(fleet, site):
    good, faulty, _ = site.names
    ids = free(fleet, site)
    fleet.reserve(HOLDER, site.tenant["id"], [ids[good], ids[faulty]])
    assert in_a_step(site, lambda context: fleet.inspect(context, HOLDER)) == []

    site[faulty].faults.add("disk_image")
    orders = [order(good, 1), order(faulty, 2)]
    (failure,) = in_a_step(site, lambda context: fleet.provision(context, HOLDER, orders, fail_fast=False))
    assert (failure.node, site[good].hostname, site[good].files["image"]) == (faulty, "n-1", Image.get().sha256)
    assert site[good].files[HOST_KEY_FILE].strip() == keys.public_half(secrets.get(HOLDER, good))
    assert {place.node_address for place in fleet.places_in_use()} == {"10.128.0.1", "10.128.0.2"}
    assert not [name for name in fleet.host_variables(HOLDER, [good])[good] if name.startswith("bmc_")]

    for power in (OFF, ON):
        fleet.intend_power(HOLDER, [good], power)
        assert not fleet.observe(HOLDER)[good].is_stopped
        assert in_a_step(site, lambda context, power=power: fleet.power(context, HOLDER, [good], power)) == []
        assert (fleet.read_power(HOLDER)[good].state, fleet.observe(HOLDER)[good].is_stopped) == (power, power == OFF)

    def release(context):
        fleet.release(HOLDER, context=context)
        lingering.append(len(fleet.lingering([site.tenant["id"]])))
        return fleet.await_release(context, HOLDER)

    lingering = []
    site[good].serve()
    fleet.report_fault(HOLDER, faulty, "it smokes")
    assert in_a_step(site, release) == {faulty: "it smokes"}
    assert (lingering[0], lingering[-1], fleet.observe(HOLDER), fleet.places_in_use()) == (2, 0, {}, [])
    assert (good in free(fleet, site), faulty in free(fleet, site)) == (True, False)
    assert (site[good].is_on, site[good].second_disk) == (False, set())
