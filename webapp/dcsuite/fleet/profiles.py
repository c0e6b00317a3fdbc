"""Adding, changing and removing profiles."""

from typing import Any

from ansible_collections.dcsuite.metal.plugins.module_utils.checks.verdicts import BUILT_IN

from ..core.database import db, referring_columns, tuples
from ..core.errors import Conflict, Invalid, NotFound
from .fabrics import checked_fabric
from .lifecycle import DECOMMISSIONED, QUARANTINE
from .models import Machine, Node, Profile
from .quarantine import users_of_all
from .standing import changing

OF_THE_HARDWARE = ("gpu_model", "gpu_count", "memory_gib", "root_size_gib", "allocation_unit", "local_scratch")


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


def _completed(before: Profile, values: dict[str, Any]) -> dict[str, Any]:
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


def change_profile(profile: Profile, changes: dict[str, Any]) -> None:
    """Call it in the transaction that read the profile."""
    corrected = [name for name in OF_THE_HARDWARE if name in changes and changes[name] != getattr(profile, name)]
    if corrected:
        _require_no_machine_in_service(profile, corrected[0])
        _require_new_validation(profile)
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
