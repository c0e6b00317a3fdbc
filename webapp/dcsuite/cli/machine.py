"""`dcs machine`."""

from collections import Counter
from collections.abc import Callable
from typing import IO, Any

import click

from ansible_collections.dcsuite.metal.plugins.module_utils.machine_fields import FIELDS, Kind, MachineField

from . import machine_commands
from .kit.connection import Json, api, path
from .kit.groups import group_of
from .kit.inputs import body, changes, file_option, secret, several, switch
from .kit.names import MACHINE, PROFILE
from .kit.output import Command, shows, table, verbatim
from .kit.slow import Request, slow

machine = group_of("machine", machine_commands)
named = click.argument("machine", type=MACHINE)
filters = several(
    click.option("--state", type=str.upper, metavar="STATE"),
    click.option("--rack"),
    click.option("--profile", type=PROFILE),
)


def _option(field: MachineField) -> Callable[[Command], Command]:
    spelled = (field.item_name or field.name).replace("_", "-")
    match field.kind:
        case Kind.SECRET:
            return click.option(f"--{spelled}-stdin", is_flag=True, help="Read the password from stdin.")
        case Kind.FLAG:
            return switch(spelled, field.description)
        case Kind.LIST:
            return click.option(f"--{spelled}", field.name, multiple=True, help=f"{field.description} Repeatable.")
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
    disks = ", ".join(str(disk.get("serial")) for disk in found["disks"] or [])
    if disks:
        return f"{found['name']} (BMC {found['bmc_address']}; disks {disks})"
    return f"{found['name']} (BMC {found['bmc_address']})"


def _afterwards(key: str) -> Any:
    return lambda _: {"machine": api().get(path("machines", key))}


def _state(answer: Json) -> None:
    table("name state last_error")([answer["machine"]])


def _racks(racks: list[Json]) -> None:
    counted = [rack | {"states": Counter(one["state"] for one in rack["machines"])} for rack in racks]
    table("name machines states", machines="length(machines)")(counted)


@machine.command("list")
@filters
@shows(
    table(
        "name state profile rack power_state health bmc_address problem maintenance",
        "There are none. `dcs machine register` and `dcs machine import` add them.",
        problem="last_error || bmc_error || health_cause",
    )
)
def list_(**equal: str | None) -> Any:
    """List machines."""
    return api().every(path("machines"), **equal)


@machine.command()
@named
@shows()
def show(machine: str) -> Any:
    """Show a machine, with its hardware."""
    return api().get(path("machines", machine))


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
@named
@click.option("--name")
@click.option("--new-bmc-password", is_flag=True, help="Take it from DCS_BMC_PASSWORD, or ask for it.")
@click.option("--unset", multiple=True, metavar="FIELD", help="Empty a field, such as rack. Repeatable.")
@settings
@shows()
def update(
    machine: str, new_bmc_password: bool, bmc_password_stdin: bool, unset: tuple[str, ...], **options: Any
) -> Any:
    """Correct a machine's settings."""
    if new_bmc_password or bmc_password_stdin:
        options["bmc_password"] = _password(bmc_password_stdin)
    fields = [name.replace("-", "_") for name in unset]
    emptied: Json = {name: [] if isinstance(options.get(name), tuple) else None for name in fields}
    options["file"] = (options["file"] or {}) | emptied
    return api().call("PATCH", path("machines", machine), changes(**options))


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
@click.argument("machines", type=MACHINE, nargs=-1, required=True)
@slow(destructive=True, view=_state)
def onboard(machines: tuple[str, ...]) -> list[Request]:
    """Inspect and erase machines, and add them to the pool."""
    return [
        Request(
            "POST",
            path("machines", key, "onboard"),
            {"erase_disks": True},
            f"This erases every disk of {_described(key)}.",
            _afterwards(key),
        )
        for key in dict.fromkeys(machines)
    ]


@machine.command()
@named
@click.option("--no-erase", is_flag=True, help="For a machine that is dead. Its disks keep their data.")
@slow(destructive=True, view=_state)
def decommission(machine: str, no_erase: bool) -> Request:
    """Erase a machine and take it out of the fleet."""
    warning = f"This takes {_described(machine)} out of the fleet."
    target = path("machines", machine, "decommission")
    return Request("POST", target, {"erase_disks": not no_erase}, warning, _afterwards(machine))


@machine.command()
@click.argument("action", type=click.Choice(["start", "stop", "reboot"]))
@click.argument("machines", type=MACHINE, nargs=-1, required=True)
@click.option("--graceful", is_flag=True, help="Ask the systems, and never cut the power.")
@slow(destructive=True)
def power(action: str, machines: tuple[str, ...], graceful: bool) -> Request:
    """Start, stop or reboot many machines at once."""
    warning = f"This will {action} {', '.join(machines)}."
    if action != "stop":
        warning += " Idle nodes leave the pool."
    if action != "start":
        warning += " Running jobs end."
    request = {"machines": machines, "action": action, "graceful": graceful}
    return Request("POST", path("machines", "power"), request, warning)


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
