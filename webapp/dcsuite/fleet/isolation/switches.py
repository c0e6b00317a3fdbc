"""Registering switches, and describing them to the drivers."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError
from ansible_collections.dcsuite.metal.plugins.module_utils.fabrics import INFINIBAND
from ansible_collections.dcsuite.metal.plugins.module_utils.isolation import switches as described
from ansible_collections.dcsuite.metal.plugins.module_utils.isolation.switches import OPENSM, SECRETS

from ...core import locks, secrets, site
from ...core.database import db
from ...core.errors import Conflict, Invalid
from ..lifecycle import IN_CLUSTER
from ..models import Machine, Node, Profile
from .models import HAS_A_PKEY, Binding, Status, Switch

Json = dict[str, Any]


def without_access(switch: Switch) -> Json:
    """Return what a playbook needs to tell which switch a cable leads to."""
    return {"driver": switch.driver} | {key: switch.settings.get(key) for key in ("lldp_ids", "uplinks")}


def with_access(switch: Switch) -> Json:
    own = {"driver": switch.driver, "ca_path": site.settings.switch_ca_path}
    return switch.settings | own | secrets.get_named(switch.id, SECRETS)


def for_driver(switch: Switch) -> described.Switch:
    return described.switch_from(with_access(switch) | {"name": switch.name})


def _store(switch: Switch, changes: Json) -> None:
    """A null takes a setting away."""
    try:
        known = secrets.get_named(switch.id, SECRETS)
        values = described.spelled(switch.settings | known | {"name": switch.name, "driver": switch.driver} | changes)
        described.switch_from(values).require_access()
    except MetalError as error:
        raise Invalid.of([str(error)]) from None
    switch.settings = {key: value for key, value in values.items() if key not in ("name", "driver", *SECRETS)}
    secrets.forget(switch.id)
    secrets.put_each({(switch.id, name): values[name] for name in SECRETS if name in values})


def _require_own_lldp_ids(switch: Switch) -> None:
    """Two switches that answer to one name would have each other's ports changed."""

    def ids_of(one: Switch) -> set[str]:
        return {one.name.lower(), *one.settings.get("lldp_ids", ())}

    for other in Switch.select().where(Switch.id != switch.id):
        for shared in ids_of(switch) & ids_of(other):
            raise Conflict(f"the switch {other} is known as {shared} already")


def _require_no_cluster_on_the_fabric() -> None:
    """Our file of partitions would cut such nodes off from each other, since they have no P_Key."""
    isolated = Binding.select(Binding.machine).where(HAS_A_PKEY)
    members = Node.select().join(Machine).join(Profile).where(Node.state == IN_CLUSTER, Machine.id.not_in(isolated))
    count = members.where(Profile.interconnect == INFINIBAND).count()
    if count:
        raise Conflict(
            f"{count} nodes in clusters use the default partition, which this closes; wait until they are free"
        )


def add_switch(values: Json) -> Switch:
    with db.atomic():
        if values["driver"] == OPENSM:
            _require_no_cluster_on_the_fabric()
        switch = Switch(name=values["name"], driver=values["driver"])
        _store(switch, values)
        _require_own_lldp_ids(switch)
        switch.save(force_insert=True)
        return switch


def change_switch(switch: Switch, changes: Json) -> None:
    """A stored password goes to no new address, or changing the address would reveal it."""
    with db.atomic():
        moves = "address" in changes and changes["address"] != switch.settings.get("address")
        if moves and "password" not in changes and secrets.get_named(switch.id, ["password"]):
            raise Invalid("password", "must be given again with a new address")
        _store(switch, changes)
        _require_own_lldp_ids(switch)
        is_uplink = for_driver(switch).is_uplink
        for binding in Binding.select().where(Binding.switch == switch):
            if is_uplink(str(binding.port)):
                if binding.holder:
                    raise Conflict(f"{switch}:{binding.port} is in a cluster's segment, so it cannot be an uplink")
                binding.delete_instance()
        switch.save()


def remove_switch(switch: Switch, is_gone: bool) -> None:
    """Its ports stay as they are. Only of a switch that is gone for good are bound ports given up."""
    with db.atomic():
        bound = (Binding.switch == switch) & Binding.holder.is_null(False)
        count = Binding.select().where(bound).count()
        if count and not is_gone:
            raise Conflict(f"{count} ports of {switch} may be in clusters' segments. If it is gone for good, force it")
        Binding.update(switch=None, port=None, status=Status.NOT_MANAGED).where(bound).execute()
        Binding.delete().where(Binding.switch == switch).execute()
        secrets.forget(switch.id)
        switch.delete_instance()


@contextmanager
def locked(machine_ids: Collection[str]) -> Iterator[None]:
    """Hold the lock of each switch that these machines have a port on. All take them in one order."""
    used = Binding.select(Binding.switch).where(Binding.machine.in_(list(machine_ids)))
    with ExitStack() as held:
        for switch in Switch.select().where(Switch.id.in_(used)).order_by(Switch.id):
            held.enter_context(locks.locked("switches", switch.id, f"the switch {switch}"))
        yield
