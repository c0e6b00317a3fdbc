"""The firmware inventory of a lab BMC, generated or captured."""

import re
from dataclasses import dataclass

from .trees import Json, Tree, to
from .vendors import UPDATE_SERVICE

INVENTORY = f"{UPDATE_SERVICE}/FirmwareInventory"

_KINDS = {
    "bios": r"BIOS|BIOS Firmware|UEFI|HostBIOS_0|System ROM",
    "bmc": r"BMC|BMC-Primary|iDRAC\..*|iLO \d|HostBMC_0|FW_BMC_0",
    "nic": r"NIC.*|CX\d_\d|.*Ethernet.*",
}


@dataclass
class Component:
    tree: Tree
    uri: str

    @property
    def resource(self) -> Json:
        return self.tree[self.uri]

    @property
    def id(self) -> str:
        """Return the end of its URI, or on a Dell what follows the version there."""
        return self.uri.rpartition("/")[2].rpartition("__")[2]

    @property
    def kind(self) -> str:
        names = (self.id, self.resource.get("Name") or "")
        for kind, pattern in _KINDS.items():
            if any(re.fullmatch(pattern, name) for name in names):
                return kind
        return "other"

    def show_version(self, version: str) -> None:
        """Show another version. On a Dell the resource moves, since its URI holds the version."""
        moved = self.uri.replace(f"-{self.resource['Version']}__", f"-{version}__")
        self.resource["Version"] = version
        if moved != self.uri:
            members = self.tree[INVENTORY]["Members"]
            members[members.index(to(self.uri))] = to(moved)
            self.tree[moved] = self.tree.pop(self.uri) | to(moved) | {"Id": moved.rpartition("/")[2]}
            self.uri = moved


def components_of(tree: Tree) -> dict[str, Component]:
    uris = [member["@odata.id"].rstrip("/") for member in tree.get(INVENTORY, {}).get("Members", [])]
    found = [Component(tree, uri) for uri in uris if uri in tree and not re.search("/(Current|Previous)-", uri)]
    return {component.id: component for component in found}


def add_component(tree: Tree, component: str, version: str) -> Component:
    uri = f"{INVENTORY}/{component}"
    tree[uri] = to(uri) | {"Id": component, "Name": component, "Version": version, "Updateable": True}
    tree[INVENTORY]["Members"].append(to(uri))
    return Component(tree, uri)
