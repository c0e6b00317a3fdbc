"""`dcs machine` for the passwords of BMCs, their hosts' ways in, and serial consoles."""

from typing import Any

import click

from ..kit import recordings
from ..kit.connection import Json, api, path
from ..kit.inputs import secret
from ..kit.many import ManyRequest, choosing, for_many
from ..kit.names import MACHINE
from ..kit.output import details, say, shows, table

named = click.argument("machine", type=MACHINE)


@click.command()
@choosing()
@click.option("--give-password", is_flag=True, help="One for all, from DCS_BMC_PASSWORD or asked for.")
@click.option("--password-stdin", is_flag=True, help="One for all, from standard input.")
@for_many(disruptive=True)
def rotate_passwords(selection: Json, give_password: bool, password_stdin: bool) -> ManyRequest:
    """Change the passwords on the machines' BMCs. By default each gets a generated one of its own."""
    is_given = give_password or password_stdin
    given = {"password": secret("new BMC password", "DCS_BMC_PASSWORD", password_stdin)} if is_given else {}
    return ManyRequest(path("machines", "rotate-passwords"), selection | given, "This changes the BMC password of")


@click.command()
@named
@shows()
def reveal_password(machine: str) -> Any:
    """Show a BMC password that a rotation has generated. The audit says who asked."""
    return api().call("POST", path("machines", machine, "reveal-password"))


def _host_access(selection: Json, access: str, verb: str) -> ManyRequest:
    consequence = f"This {verb} the host's ways into the BMC of"
    return ManyRequest(path("machines", "host-access"), selection | {"access": access}, consequence)


@click.command()
@choosing()
@for_many(disruptive=True)
def close_host_access(selection: Json) -> ManyRequest:
    """Close the hosts' ways into their BMCs, as far as each vendor allows."""
    return _host_access(selection, "closed", "closes")


@click.command()
@choosing()
@for_many(disruptive=True)
def open_host_access(selection: Json) -> ManyRequest:
    """Open the hosts' ways into their BMCs, such as for a vendor's tool."""
    return _host_access(selection, "open", "opens")


def _access_view(found: Json) -> None:
    details({name: value for name, value in found.items() if name != "ways"})
    table("name state why", "Its host's ways in have never been set.")(found["ways"] or [])


@click.command()
@named
@shows(_access_view)
def bmc_access(machine: str) -> Any:
    """Show when a BMC's password was rotated, and which of its host's ways in are closed."""
    return api().get(path("machines", machine, "bmc-access"))


@click.command()
@named
@recordings.count_option
@shows(recordings.view)
def console_log(machine: str, boots: int) -> Any:
    """Show what a machine printed on its serial console while we booted it."""
    return api().get(path("machines", machine, "console-log"), per_page=boots)


@click.command()
@named
def forget_console_key(machine: str) -> None:
    """Forget the host key of a BMC's SSH, after the BMC was reset."""
    api().call("DELETE", path("machines", machine, "console-host-key"))
    say("The next recording pins the key that the BMC shows then.")
