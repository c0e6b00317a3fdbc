"""Adding, changing and removing profiles."""

from typing import Any

from ansible_collections.dcsuite.metal.plugins.module_utils.checks.verdicts import BUILT_IN

from ..core.database import db, referring_columns, tuples
from ..core.errors import Conflict, Invalid, NotFound
from .fabrics import checked_fabric
from .ironic.api import what_is_lacking
from .lifecycle import DECOMMISSIONED, QUARANTINE, Disks, Driver
from .models import Machine, Node, Profile
from .quarantine import users_of_all
from .standing import changing

OF_THE_HARDWARE = ("gpu_model", "gpu_count", "memory_gib", "root_size_gib", "allocation_unit", "local_scratch")
_NOT_WITH_IRONIC = {
    "staging": "Ironic writes an image only when a cluster takes the node",
    "warm_spares": "Ironic boots a node only when a cluster takes it",
    "firmware_erase": "Ironic chooses how a disk is erased, and does not tell",
}


def profile_named(name: str, field: str = "profile") -> Profile:
    try:
        return Profile.find(name)
    except NotFound as error:
        raise Invalid(field, str(error)) from None


def _required_checks(before: Profile, values: dict[str, Any]) -> list[str]:
    """A new check of the operator's is required, unless the list is given too."""
    had = [check["name"] for check in before.custom_checks]
    own = [check["name"] for check in values.get("custom_checks", before.custom_checks)]
    if len({*BUILT_IN, *own}) < len(BUILT_IN) + len(own):
        raise Invalid("custom_checks", f"each needs a name of its own, other than {', '.join(BUILT_IN)}")
    known = [*BUILT_IN, *own]
    kept = [name for name in known if name in before.required_checks or name not in (*BUILT_IN, *had)]
    required = values.get("required_checks", kept)
    if not required or set(required) - set(known):
        raise Invalid("required_checks", f"must name some of {', '.join(known)}")
    return list(dict.fromkeys(required))


def _check_warm_spares(after: dict[str, Any]) -> None:
    if after["warm_spares"] and not after["staging"]:
        raise Invalid("warm_spares", "needs staging, since a warm spare runs its staged image")
    if after["warm_spares"] % after["allocation_unit"]:
        raise Invalid("warm_spares", f"must be whole allocation units, of {after['allocation_unit']} nodes")


def _for_ironic(before: Profile, values: dict[str, Any]) -> dict[str, Any]:
    """Return the values that follow from that driver. The resource class is the profile's name unless it is given."""
    lacking = what_is_lacking()
    if lacking and before.driver != Driver.IRONIC:
        raise Invalid("driver", lacking)
    for name, why in _NOT_WITH_IRONIC.items():
        if values.get(name):
            raise Invalid(name, f"does not go with the driver ironic, since {why}")
    resource_class = values.get("resource_class") or before.resource_class or values.get("name", before.name)
    other = Profile.get_or_none(Profile.resource_class == resource_class, Profile.id != before.id)
    if other:
        raise Conflict(f"resource_class: the profile {other.name} has {resource_class} already")
    return {"resource_class": resource_class, "staging": False, "warm_spares": 0, "firmware_erase": False}


def _for_the_driver(before: Profile, values: dict[str, Any]) -> dict[str, Any]:
    if values.get("driver", before.driver) == Driver.IRONIC:
        return values | _for_ironic(before, values)
    if values.get("resource_class"):
        raise Invalid("resource_class", "is only for the driver ironic")
    if values.get("require_full_erase") is False:
        raise Invalid("require_full_erase", "can be false only with the driver ironic")
    return values | {"resource_class": None, "require_full_erase": True}


def _completed(before: Profile, given: dict[str, Any]) -> dict[str, Any]:
    values = _for_the_driver(before, given)
    _check_warm_spares(before.__data__ | values)
    return values | {"required_checks": _required_checks(before, values), "fabric": checked_fabric(before, values)}


def _forget_staged_disks(profile: Profile) -> None:
    staged = Node.select(Node.machine).join(Machine).where(Machine.profile == profile, Node.staged_image.is_null(False))
    with changing(machine_id for (machine_id,) in tuples(staged)) as standings:
        for standing in standings:
            standing.forget_staged_image()


def add_profile(values: dict[str, Any]) -> Profile:
    with db.atomic():
        if Profile.get_or_none(name=values["name"]):
            raise Conflict(f"the profile {values['name']} exists already")
        return Profile.create(**_completed(Profile(), values))


def _require_no_machine_in_service(profile: Profile, field: str) -> None:
    busy = users_of_all()
    machines = (
        Machine.select(Machine.id, Machine.name, Node.state).left_outer_join(Node).where(Machine.profile == profile)
    )
    for machine_id, name, state in tuples(machines.where(Machine.state != DECOMMISSIONED)):
        if machine_id in busy or state not in (None, QUARANTINE):
            text = (
                f"{name} is in service; it can change only while all machines of the profile are new or in quarantine"
            )
            raise Conflict(f"{field}: {text}")


def _require_new_validation(profile: Profile) -> None:
    """A node that would return by itself was validated against what the profile used to say."""
    with changing(
        key for (key,) in tuples(Node.select(Node.machine).join(Machine).where(Machine.profile == profile))
    ) as standings:
        for standing in standings:
            if standing.machine.state != DECOMMISSIONED:
                standing.condemn_hardware("its profile has been corrected, so it must be sanitized")


def _machines_of(profile: Profile) -> Any:
    return Machine.select(Machine.id, Machine.name).where(Machine.profile == profile, Machine.state != DECOMMISSIONED)


def _require_no_machines(profile: Profile, field: str) -> None:
    machine = _machines_of(profile).first()
    if machine:
        raise Conflict(f"{field}: it cannot change while the profile has machines, such as {machine}")


def _require_none_held(profile: Profile, field: str) -> None:
    """Ironic's nodes join the pool by themselves, and are not validated against their profile there."""
    machine = _machines_of(profile).join(Node).where(Node.holder.is_null(False)).first()
    if machine:
        raise Conflict(f"{field}: {machine} is in use; it can change only while no machine of the profile is")


def change_profile(profile: Profile, changes: dict[str, Any]) -> None:
    """Call it in the transaction that read the profile."""
    changed = [name for name, value in changes.items() if value != getattr(profile, name)]
    for name in ("driver", "resource_class"):
        if name in changed:
            _require_no_machines(profile, name)
    corrected = [name for name in OF_THE_HARDWARE if name in changed]
    if corrected and profile.driver == Driver.IRONIC:
        _require_none_held(profile, corrected[0])
    elif corrected:
        _require_no_machine_in_service(profile, corrected[0])
        _require_new_validation(profile)
    if "require_full_erase" in changed:  # the next sweep judges the cleanings anew that were not enough
        is_dirty = Node.machine.in_(_machines_of(profile).select(Machine.id)) & (Node.disks == Disks.DIRTY)
        Node.update(ironic_judged_at=None).where(is_dirty).execute()
    bond = profile.fabric.get("bond_pci_addresses")
    profile.change(**_completed(profile, changes))
    if profile.fabric.get("bond_pci_addresses") != bond:  # a staged disk would boot with the old one
        _forget_staged_disks(profile)


def remove_profile(name: str) -> None:
    """Records that are kept, such as a deleted cluster's, count as uses."""
    with db.atomic():
        profile = Profile.find(name)
        for column in referring_columns(Profile):
            if column.model.select().where(column == profile.id).exists():
                kind = column.model._meta.table_name.replace("_", " ")
                raise Conflict(f"the profile {profile.name} cannot be removed, since a {kind} refers to it")
        profile.delete_instance()
