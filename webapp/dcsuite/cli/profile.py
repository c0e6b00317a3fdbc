"""`dcs profile`."""

from typing import Any

import click

from .kit.connection import api, path
from .kit.inputs import body, changes, file_option, remove, several, switch, yes_option
from .kit.names import PROFILE, TENANT
from .kit.output import shows, table

profile = click.Group("profile")
named = click.argument("profile", type=PROFILE)
changeable = several(
    click.option("--image", help="The name of its image."),
    click.option("--driver", type=click.Choice(["native", "ironic"]), help="Who manages its machines."),
    click.option("--resource-class", help="That of its nodes in Ironic; by default the profile's name."),
    switch("require-full-erase", "Count Ironic's cleaning after a cluster only with the step erase_devices."),
    click.option("--gpu-model"),
    click.option("--gpu-count", type=int),
    click.option("--memory-gib", type=int),
    click.option("--root-size-gib", type=int),
    click.option("--allocation-unit", type=int, help="How many nodes are always given out together."),
    switch("local-scratch", "Make scratch space of the other disks."),
    switch("staging", "End each erase by writing the STABLE image."),
    click.option("--warm-spares", type=int, help="How many idle nodes are kept booted and checked, for repairs."),
    switch("firmware-erase", "Count only an erase by the disk's firmware."),
    click.option("--interconnect", type=click.Choice(["ethernet", "infiniband", "roce"])),
    click.option("--required-check", "required_checks", multiple=True, help="Repeatable."),
    file_option,
)


@profile.command("list")
@click.option("--tenant", type=TENANT, help="Whose create it would be, if you have several.")
@click.option("--ends-at", help="The end of that cluster. Nodes that are promised only later can be had until then.")
@shows(table("name available available_to_you gpu_count gpu_model memory_gib interconnect image allocation_unit"))
def list_(tenant: str | None, ends_at: str | None) -> Any:
    """List profiles, with how many nodes are available, and how many of those a create of yours would get."""
    return api().every(path("profiles"), tenant=TENANT.id(tenant), ends_at=ends_at)


@profile.command()
@named
@shows(table("starts_at ends_at node_count"))
def capacity(profile: str) -> Any:
    """Show how many nodes are free and promised to nobody, from now on."""
    return api().get(path("profiles", profile, "capacity"))


@profile.command()
@named
@shows()
def show(profile: str) -> Any:
    """Show a profile."""
    return api().get(path("profiles", profile))


@profile.command()
@click.argument("name", required=False)
@changeable
@shows()
def create(**options: Any) -> Any:
    """Add a profile. `fabric`, `expected` and `custom_checks` go in --file."""
    return api().call("POST", path("profiles"), body(**options))


@profile.command()
@named
@changeable
@shows()
def update(profile: str, **options: Any) -> Any:
    """Change a profile. Its hardware can be corrected while all its machines are new or in quarantine."""
    return api().call("PATCH", path("profiles", profile), changes(**options))


@profile.command()
@named
@yes_option
def delete(profile: str, yes: bool) -> None:
    """Delete a profile that is not in use."""
    name = api().get(target := path("profiles", profile))["name"]
    remove(target, f"the profile {name}", yes)
