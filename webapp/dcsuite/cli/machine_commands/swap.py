"""`dcs machine swap`."""

from typing import Any

import click

from ..kit.connection import Json, api, path
from ..kit.inputs import body, secret
from ..kit.names import MACHINE
from ..kit.output import say, table
from ..kit.slow import Request, slow


def _outcome(answer: Json) -> None:
    table("name state reason")([answer["node"]])
    for verdict in answer["operation"]["result"].get("not_erased", {}).values():
        say(f"Warning: {verdict}.")


@click.command()
@click.argument("part", type=click.Choice(["board", "disk"]))
@click.argument("machine", type=MACHINE)
@click.option("--ticket", help="Its number at the vendor, or in your own system.")
@click.option("--old-disk", "old_disks", multiple=True, metavar="SERIAL", help="A disk that was taken out. Repeatable.")
@click.option("--new-bmc-password", is_flag=True, help="Take the new BMC's from DCS_BMC_PASSWORD, or ask for it.")
@click.option("--bmc-password-stdin", is_flag=True, help="Read it from stdin instead.")
@click.option("--bmc-username", help="The new BMC's account, if it is another.")
@click.option("--bmc-address", help="The new BMC's address, if it is another.")
@click.option("--bmc-fingerprint", help="SHA-256 of the new BMC's certificate.")
@click.option("--bmc-pin-on-first-contact", is_flag=True, default=None, help="Instead, trust the one that it shows.")
@click.option("--serial", help="The serial that the new board must report.")
@click.option("--mac", help="The new provisioning NIC, if the BMC does not tell.")
@click.option("--cluster-mac", help="Likewise, the second NIC.")
@click.option("--rail-guid", "rail_guids", multiple=True, help="By default read from the host. Repeatable.")
@click.option("--ssh-host", help="Where SSH reaches it now, if DHCP gives it another address.")
@slow(destructive=True, view=_outcome)
def swap(machine: str, new_bmc_password: bool, bmc_password_stdin: bool, **options: Any) -> Request:
    """Record a new board or disk, then erase the node, validate it and burn it in.

    Run it once the part is in. It shows the old and the new, and refuses a machine in which more has changed.
    """
    if new_bmc_password or bmc_password_stdin:
        options["bmc_password"] = secret("new BMC's password", "DCS_BMC_PASSWORD", bmc_password_stdin)
    return Request(
        "POST",
        path("machines", machine, "swap"),
        body(**options, erase_disks=True),
        f"This powers {machine} off, and takes it to have a new {options['part']}.",
        lambda _: {"node": api().get(path("nodes", machine))},
        confirms_its_plan=True,
    )
