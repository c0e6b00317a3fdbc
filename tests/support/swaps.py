"""A technician's work on simulated machines."""

from dataclasses import replace
from itertools import count

from dcsuite_lab.redfish import trees
from dcsuite_lab.redfish.server import BmcServer
from dcsuite_lab.redfish.service import Service
from support.site import PASSWORD

FACTORY_PASSWORD = "printed-on-the-label"
_numbers = count(60_000)


def swap_disk(site, name, bay, serial=None):
    """Return the serials of the old disk and the new."""
    system = site[name]
    old, new = system.disks[bay]["serial"], f"NEW{next(_numbers)}" if serial is None else serial
    system.halt()
    system.disk_serials[bay] = new
    if bay == 0:
        system.files = {}
    else:
        system.second_disk = set()
    return old, new


def swap_board(site, name, certificates=None, number=None):
    """The disks and the cables stay. With certificates, the BMC shows those, and has its factory password.

    Return the new board's spec.
    """
    system, old_bmc = site[name], site.bmcs[name]
    system.halt()
    system.disk_serials = {bay: disk["serial"] for bay, disk in enumerate(system.disks)}
    old, new = system.spec, replace(system.spec, number=number or next(_numbers))
    system.spec = new
    renamed = dict(zip(old.macs, new.macs, strict=True))
    system.wiring = {renamed.get(nic, nic): found for nic, found in system.wiring.items()}
    tree = trees.generate(new)
    tree[f"{trees.ACCOUNTS}/1"]["UserName"] = username = "root" if certificates else "admin"
    service = Service(tree, site.nodes[name], username, FACTORY_PASSWORD if certificates else PASSWORD)
    old_bmc.stop()
    site.bmcs[name] = BmcServer(service, (certificates or site.certificates).context, old_bmc.server_port)
    return new


def request_a_disk_swap(site):
    """For the step harness, on its idle node."""
    swap_disk(site, site.places["idle"], 1)
    site.start(f"/v1/machines/{site.places['idle']}/swap", {"part": "disk", "erase_disks": True})
