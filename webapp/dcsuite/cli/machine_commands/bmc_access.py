"""`dcs machine` for the passwords of BMCs, their hosts' ways in, and serial consoles."""

from typing import Any

import click

from ..kit import recordings
from ..kit.connection import Json, api, path
from ..kit.inputs import secret
from ..kit.many import ManyRequest, choosing, for_many, names_in, only_name, rows_of_each
from ..kit.names import MACHINE
from ..kit.output import details, say, shows, table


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
@choosing()
@click.option("--rotations", type=int, default=1, show_default=True, help="How often each was rotated since then.")
@for_many()
def recover_passwords(selection: Json, rotations: int) -> ManyRequest:
    """After a restore, find the BMC passwords again that were generated since the backup."""
    wanted = selection | {"rotations": rotations}
    return ManyRequest(path("machines", "recover-passwords"), wanted, "This looks for the BMC password of")


@click.command()
@click.argument("machine", type=MACHINE)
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


def _access_view(found: Json | list[Json]) -> None:
    if isinstance(found, list):
        open_ways = "ways[?state != 'closed'].name"
        table("machine_name password_rotated_at password_is_in_doubt ways_read_at open", open=open_ways)(found)
        return
    details({name: value for name, value in found.items() if name != "ways"})
    table("name state why", "Its host's ways in have never been set.")(found["ways"] or [])


@click.command()
@choosing()
@shows(_access_view)
def bmc_access(selection: Json) -> Any:
    """Show when BMC passwords were rotated, and which of the hosts' ways in are closed."""
    found = rows_of_each(selection, lambda name: [api().get(path("machines", name, "bmc-access"))])
    return found[0] if only_name(selection) else found


@click.command()
@choosing()
@recordings.count_option
@shows(recordings.view)
def console_log(selection: Json, boots: int) -> Any:
    """Show what machines printed on their serial consoles while we booted them."""
    return rows_of_each(selection, lambda name: api().get(path("machines", name, "console-log"), per_page=boots))


@click.command()
@choosing()
def forget_console_key(selection: Json) -> None:
    """Forget the host keys of the BMCs' SSH, and their refused logins to the console."""
    for name in names_in(selection):
        api().call("DELETE", path("machines", name, "console-host-key"))
    say("The next recording of each pins the key that its BMC shows then.")
