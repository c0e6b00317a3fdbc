"""`dcs machine`."""

from collections import Counter
from collections.abc import Callable
from typing import IO, Any

import click

from ansible_collections.dcsuite.metal.plugins.module_utils import machine_reports
from ansible_collections.dcsuite.metal.plugins.module_utils.machine_fields import FIELDS, Kind, MachineField

from . import machine_commands
from .kit.connection import Json, api, path
from .kit.groups import group_of
from .kit.inputs import body, changes, file_option, secret, several, switch
from .kit.many import (
    ManyRequest,
    carry_out_for_many,
    change,
    choosing,
    each,
    for_many,
    machine_filters,
    only_name,
    only_names,
    wants_a_report,
)
from .kit.names import PROFILE
from .kit.output import Command, say, shows, table, verbatim
from .kit.slow import Manner, Request, carry_out, with_manner

machine = group_of("machine", machine_commands)


def _option(field: MachineField) -> Callable[[Command], Command]:
    spelled = (field.item_name or field.name).replace("_", "-")
    match field.kind:
        case Kind.SECRET:
            return click.option(f"--{spelled}-stdin", is_flag=True, help="Read the password from stdin.")
        case Kind.FLAG:
            return switch(spelled, field.description)
        case Kind.LIST:
            return click.option(f"--{spelled}", field.name, multiple=True, help=f"{field.description} Repeatable.")
        case Kind.LABELS:
            text = f"{field.description} Repeatable."
            return click.option(f"--{spelled}", field.name, multiple=True, metavar="KEY[=VALUE]", help=text)
        case Kind.PORT:
            return click.option(f"--{spelled}", type=int, help=field.description)
    if field.choices:
        return click.option(f"--{spelled}", type=click.Choice(field.choices), help=field.description)
    return click.option(f"--{spelled}", type=PROFILE if field.name == "profile" else str, help=field.description)


settings = several(*(_option(field) for field in FIELDS if field.name != "name"), file_option)


def _password(from_stdin: bool) -> str:
    return secret("BMC password", "DCS_BMC_PASSWORD", from_stdin)


def _described(key: str) -> str:
    found = api().get(path("machines", key))
    if found.get("ironic_id"):
        return f"{found['name']} (node {found['ironic_id']} in Ironic)"
    disks = ", ".join(str(disk.get("serial")) for disk in found["disks"] or [])
    if disks:
        return f"{found['name']} (BMC {found['bmc_address']}; disks {disks})"
    return f"{found['name']} (BMC {found['bmc_address']})"


def _afterwards(key: str) -> Any:
    return lambda _: {"machine": api().get(path("machines", key))}


def _state(answer: Json) -> None:
    table("name state last_error")([answer["machine"]])


def _onboarding(key: str) -> Request:
    warning = f"This erases every disk of {_described(key)}."
    return Request("POST", path("machines", key, "onboard"), {"erase_disks": True}, warning, _afterwards(key))


def _power_warning(action: str, names: list[str]) -> str:
    warning = f"This will {action} {', '.join(names)}."
    if action != "stop":
        warning += " Idle nodes leave the pool."
    if action != "start":
        warning += " Running jobs end."
    return warning


def _outcomes(answer: Json) -> Json:
    machine_reports.take_outcomes(answer["machines"], answer["operation"])
    return answer


def _racks(racks: list[Json]) -> None:
    counted = [rack | {"states": Counter(one["state"] for one in rack["machines"])} for rack in racks]
    table("name machines states", machines="length(machines)")(counted)


def _update_one(key: str, wanted: Json) -> Any:
    updated = api().call("PATCH", path("machines", key), wanted)
    if "bmc_password_trial" in updated:
        say(f"The password: {updated['bmc_password_trial']['detail']}.")
    return updated


@machine.command("list")
@choosing(is_optional=True)
@shows(
    table(
        "name state profile rack power_state health bmc_address problem maintenance window labels",
        "There are none. `dcs machine register` and `dcs machine import` add them.",
        problem="last_error || bmc_error || health_cause",
        window="maintenance_window.starts_at",
    )
)
def list_(selection: Json) -> Any:
    """List machines."""
    return api().every(path("machines"), **machine_filters(selection))


@machine.command()
@choosing()
@shows(each)
def show(selection: Json) -> Any:
    """Show machines, with their hardware."""
    name = only_name(selection)
    return api().get(path("machines", name)) if name else api().every(path("machines"), **machine_filters(selection))


@machine.command()
@choosing(is_optional=True)
def export(selection: Json) -> None:
    """Print machines' settings, without passwords, as a CSV file that `import` takes."""
    with api().open("GET", path("machines", "export.csv"), **machine_filters(selection)) as response:
        verbatim(response.read().decode())


@machine.command()
@click.argument("name", required=False)
@settings
@shows()
def register(bmc_password_stdin: bool, **options: Any) -> Any:
    """Register a machine, which changes nothing on it.

    The BMC's password comes from stdin, the file, DCS_BMC_PASSWORD or a prompt.
    """
    request = body(**options)
    if bmc_password_stdin or "bmc_password" not in request:
        request["bmc_password"] = _password(bmc_password_stdin)
    return api().call("POST", path("machines"), request)


@machine.command()
@choosing(prefix="with-")
@click.option("--name")
@click.option("--new-bmc-password", is_flag=True, help="Take it from DCS_BMC_PASSWORD, or ask for it.")
@click.option("--unset", multiple=True, metavar="FIELD", help="Empty a field, such as rack. Repeatable.")
@settings
@with_manner(asks=True, is_for_many=True)
def update(
    selection: Json,
    new_bmc_password: bool,
    bmc_password_stdin: bool,
    unset: tuple[str, ...],
    manner: Manner,
    **options: Any,
) -> None:
    """Correct machines' settings.

    --with-rack and the like choose machines, and --rack and the like are what they get.
    """
    if new_bmc_password or bmc_password_stdin:
        options["bmc_password"] = _password(bmc_password_stdin)
    fields = [name.replace("-", "_") for name in unset]
    emptied: Json = {name: [] if isinstance(options.get(name), tuple) else None for name in fields}
    options["file"] = (options["file"] or {}) | emptied
    wanted = changes(**options)
    many = ManyRequest(path("machines", "update"), selection | {"changes": wanted}, "This changes")
    change(selection, lambda name: _update_one(name, wanted), many, manner)


@machine.command()
@click.argument("action", type=click.Choice(["start", "end"]))
@choosing()
@for_many(disruptive=True)
def maintenance(action: str, selection: Json) -> ManyRequest:
    """Have machines left alone from now on, or end that. Nothing is drained."""
    request = selection | {"changes": {"maintenance": action == "start"}}
    return ManyRequest(path("machines", "update"), request, f"This {action}s the maintenance of")


@machine.command()
@choosing()
@click.option("--add", multiple=True, metavar="KEY[=VALUE]", help="Give them this label. Repeatable.")
@click.option("--remove", multiple=True, metavar="KEY", help="Take this label away. Repeatable.")
@for_many()
def label(selection: Json, add: tuple[str, ...], remove: tuple[str, ...]) -> ManyRequest:
    """Add labels to machines, or remove some. Their other labels stay."""
    return ManyRequest(path("machines", "label"), selection | changes(add=add, remove=remove), "This labels")


@machine.command("import")
@click.argument("file", type=click.File("rb"))
@click.option("--dry-run", is_flag=True, help="Show what would change.")
@click.option("--bmc-pin-on-first-contact", is_flag=True, help="Trust the certificates that are seen first.")
@click.option("--bmc-username", help="For new machines that the file gives none, as are the next four.")
@click.option("--with-bmc-password", is_flag=True, help="Take it from DCS_BMC_PASSWORD, or ask for it.")
@click.option("--profile", type=PROFILE)
@click.option("--gateway")
@click.option("--netmask", help="Such as 255.255.255.0 or 24, for addresses without one.")
@shows()
def import_(
    file: IO[bytes], dry_run: bool, bmc_pin_on_first_contact: bool, with_bmc_password: bool, **defaults: Any
) -> Any:
    """Register or update the machines in a CSV, YAML or .xlsx file: all, or none."""
    from urllib3 import encode_multipart_formdata  # slow to import

    form = body(**defaults, bmc_password=_password(from_stdin=False) if with_bmc_password else None)
    data, content_type = encode_multipart_formdata(form | {"file": ("machines", file.read())})
    options = {"dry_run": dry_run, "bmc_pin_on_first_contact": bmc_pin_on_first_contact}
    return api().call("POST", path("machines", "import"), data, {"Content-Type": content_type}, **options)


@machine.command()
@choosing()
@with_manner(asks=True, is_for_many=True)
def onboard(selection: Json, manner: Manner) -> None:
    """Inspect and erase machines, and add them to the pool."""
    singly = [_onboarding(name) for name in dict.fromkeys(only_names(selection))]  # an unknown name ends it here
    if wants_a_report(selection, manner):
        many = ManyRequest(path("machines", "onboard"), selection | {"erase_disks": True}, "This erases every disk of")
        carry_out_for_many(many, manner, needs_consent=True)
    else:
        carry_out(singly, manner, needs_consent=True, view=_state)


@machine.command()
@choosing()
@click.option("--no-erase", is_flag=True, help="For machines that are dead. Their disks keep their data.")
@for_many(destructive=True, view=_state)
def decommission(selection: Json, no_erase: bool) -> Request | ManyRequest:
    """Erase machines and take them out of the fleet."""
    request = {"erase_disks": not no_erase}
    name = only_name(selection)
    if name:
        warning = f"This takes {_described(name)} out of the fleet."
        return Request("POST", path("machines", name, "decommission"), request, warning, _afterwards(name))
    consequence = "This takes out of the fleet, for good:" if no_erase else "This erases and takes out of the fleet"
    return ManyRequest(path("machines", "decommission"), selection | request, consequence)


@machine.command()
@click.argument("action", type=click.Choice(["start", "stop", "reboot"]))
@choosing()
@click.option("--graceful", is_flag=True, help="Ask the systems, and never cut the power.")
@click.option("--interrupt-flash", is_flag=True, help="Stop even while firmware is written, which can ruin it.")
@with_manner(asks=True, is_for_many=True)
def power(action: str, selection: Json, graceful: bool, interrupt_flash: bool, manner: Manner) -> None:
    """Start, stop or reboot machines."""
    target = path("machines", "power")
    wanted = selection | {"action": action, "graceful": graceful}
    if interrupt_flash:
        wanted["interrupt_flash"] = True
    if wants_a_report(selection, manner):
        carry_out_for_many(ManyRequest(target, wanted, f"This will {action}"), manner, needs_consent=True)
    else:
        warning = _power_warning(action, only_names(selection))
        request = Request("POST", target, wanted, warning, _outcomes, confirms_its_plan=True)
        carry_out(request, manner, needs_consent=True, view=None)


@machine.command()
@shows(_racks)
def racks() -> Any:
    """Count the machines of each rack by state."""
    return api().get(path("racks"))


@machine.command()
def dnsmasq() -> None:
    """Print the dnsmasq configuration for network boot."""
    with api().open("GET", path("machines", "dnsmasq.conf")) as response:
        verbatim(response.read().decode())


@machine.command()
@shows()
def sweep() -> Any:
    """Show how the latest sweep of the BMCs went."""
    return api().get(path("sweep"))
