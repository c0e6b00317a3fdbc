"""`dcs switch`."""

from typing import Any

import click

from .kit import inputs
from .kit.connection import Json, api, path
from .kit.names import SWITCH
from .kit.output import shows, table

switch = click.Group("switch")
named = click.argument("switch", type=SWITCH)
changeable = inputs.several(
    click.option("--address", help="Its host, or host:port."),
    click.option("--username"),
    click.option("--password-stdin", is_flag=True, help="Read the password, or UFM's token, from stdin."),
    click.option("--private-key", type=inputs.TextFile(), help="For SSH, the key that logs in."),
    click.option("--host-key", type=inputs.TextFile(), help="For SSH, its public host key."),
    click.option("--fingerprint", help="For HTTPS, the SHA-256 of its certificate."),
    click.option("--uplink", "uplinks", multiple=True, help="A port or bond that is never changed. Repeatable."),
    click.option("--lldp-id", "lldp_ids", multiple=True, help="Another name or chassis id of it. Repeatable."),
    click.option("--bridge"),
    click.option("--vni-offset", type=int, help="With EVPN, a cluster's VNI is its VLAN id plus this."),
    inputs.file_option,
)


def _password(from_stdin: bool) -> str:
    return inputs.secret("switch's password", "DCS_SWITCH_PASSWORD", from_stdin)


@switch.command("list")
@shows(table("name driver address last_read_at last_error"))
def list_() -> Any:
    """List the switches and subnet managers."""
    return api().every(path("switches"))


@switch.command()
@named
@shows()
def show(switch: str) -> Any:
    """Show a switch."""
    return api().get(path("switches", switch))


@switch.command()
@named
@shows(table("port machine purpose segment status read_at restored_at problem", "No machine is cabled to it."))
def ports(switch: str) -> Any:
    """List the ports that machines are cabled to, as they were last read back."""
    return api().every(path("switches", switch, "ports"))


@switch.command()
@click.argument("name", required=False)
@click.option("--driver", type=click.Choice(["nvue", "eapi", "ovs", "opensm", "ufm"]))
@changeable
@shows()
def add(password_stdin: bool, **options: Any) -> Any:
    """Register a switch. A password comes from DCS_SWITCH_PASSWORD or a prompt. OpenSM's files go in --file."""
    given: Json = inputs.body(**options)
    if given.get("driver") in ("nvue", "eapi", "ufm") and "password" not in given:
        given["password"] = _password(password_stdin)
    return api().call("POST", path("switches"), given)


@switch.command()
@named
@changeable
@shows()
def update(switch: str, password_stdin: bool, **options: Any) -> Any:
    """Change a switch."""
    password = _password(from_stdin=True) if password_stdin else None
    return api().call("PATCH", path("switches", switch), inputs.changes(password=password, **options))


@switch.command()
@named
@click.option("--force", is_flag=True, help="It is gone for good, so give up its ports in clusters' segments.")
@inputs.yes_option
def remove(switch: str, force: bool, yes: bool) -> None:
    """Remove a switch. Its ports stay as they are."""
    target = path("switches", switch)
    name = api().get(target)["name"]
    inputs.remove(f"{target}?force=true" if force else target, f"the switch {name}", yes)
