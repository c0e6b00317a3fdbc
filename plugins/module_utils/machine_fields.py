"""What an operator says about a machine.

The API's schema, the import's columns, the CLI's options, the module's options and the console's form are all made
from this list. A new field needs an entry here, and a column of the same name with its migration.
"""

import ipaddress
import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from . import fabrics, labels, wiring
from .addresses import normalize_mac
from .bmc.access import normalize_fingerprint, origin


class Kind(StrEnum):
    TEXT = "text"
    SECRET = "secret"  # it is stored encrypted, and never shown
    FLAG = "flag"
    PORT = "port"
    LIST = "list"  # of text
    LABELS = "labels"  # keys with their values


@dataclass(frozen=True)
class MachineField:
    name: str
    title: str
    description: str
    kind: Kind = Kind.TEXT
    is_required: bool = False
    # It brings text, or each item of a list, into its one spelling, or raises ValueError with the reason.
    clean: Callable[[str], object] | None = None
    choices: tuple[str, ...] = ()  # the first is the default
    default: bool | int | None = None
    max_items: int = 0
    item_name: str = ""  # of a list, for the CLI's repeatable option
    other_headings: str = ""  # in files, as letters and digits only, with spaces between them
    lesser_headings: str = ""  # likewise, and such a column counts only in a file that has no better one
    changes_in_service: bool = False  # the others change only before onboarding, or in quarantine
    is_host_variable: bool = False  # the playbooks get it as machine_NAME
    is_usual: bool = False  # the form shows it without being asked for more

    @property
    def is_ironics(self) -> bool:
        """Say whether Ironic decides it for a machine that it manages. The profile follows from the resource class."""
        return self.name in ("profile", "allow_network_boot") or self.name.startswith(("bmc_", "boot_"))

    @property
    def may_be_null(self) -> bool:
        return self.kind == Kind.TEXT and not (self.is_required or self.choices)


def _machine_name(text: str) -> str:
    means_something_to_ansible = text in ("all", "ungrouped", "nodes", "head", "localhost", "127.0.0.1")
    if means_something_to_ansible or not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,62}", text):
        raise ValueError(
            "must be up to 63 letters, digits, dots, hyphens and underscores, "
            "and not all, ungrouped, nodes, head or localhost"
        )
    return text


def _mac(text: str) -> str:
    mac = normalize_mac(text)
    if mac:
        return mac
    if re.fullmatch(r"\d{1,11}|\d[.,]?\d*E\+\d+", text, re.I):
        raise ValueError("looks like a MAC address that a spreadsheet took for a number; format the column as text")
    raise ValueError("must be a MAC address, such as 3c:ec:ef:12:34:56")


def _interface(text: str) -> ipaddress.IPv4Interface:
    if "/" not in text:
        raise ValueError(
            "needs its prefix length, as in 192.0.2.10/24; an address that DHCP gives out belongs in ssh_host"
        )
    return ipaddress.IPv4Interface(text)


def _host(text: str) -> object:
    if re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9.-]*", text):
        return text
    return ipaddress.IPv6Address(text.split("%")[0])


def _ciphers(text: str) -> str:
    if not re.fullmatch(r"[\w:@=!+,.-]{1,200}", text):
        raise ValueError("must be an OpenSSL cipher list, or an IPMI cipher suite")
    return text


_IDENTITY = [
    MachineField(
        "name",
        "Name",
        "Its name.",
        is_required=True,
        clean=_machine_name,
        other_headings="hostname host machine machinename node nodename server servername",
        lesser_headings="device devicename",
        is_usual=True,
    ),
    MachineField("profile", "Profile", "Its profile's name, which onboarding needs.", is_usual=True),
    MachineField(
        "serial",
        "Serial",
        "The serial that its BMC must report.",
        other_headings="serialnumber serialno",
        lesser_headings="servicetag",
    ),
]

_BMC = [
    MachineField(
        "bmc_address",
        "BMC address",
        "The BMC, as a host, host:port or URL.",
        is_required=True,
        clean=origin,
        other_headings="bmc bmcip bmcipaddress bmchost bmchostname bmcurl bmcaddr "
        "ipmi ipmiip ipmiaddress idrac idracip ilo iloip",
        lesser_headings="oobip oobipaddress oobaddress outofbandip redfishaddress",
        is_usual=True,
    ),
    MachineField(
        "bmc_system_id",
        "BMC system",
        "The system to use, where one BMC manages several hosts.",
        other_headings="systemid",
    ),
]

BMC_LOGIN = [
    MachineField(
        "bmc_username",
        "BMC user",
        "The BMC account.",
        is_required=True,
        other_headings="username user login bmcuser bmclogin ipmiuser ipmiusername",
        lesser_headings="redfishusername oobuser oobusername",
        changes_in_service=True,
        is_usual=True,
    ),
    MachineField(
        "bmc_password",
        "BMC password",
        "Its password, which cannot be read back and is never shown.",
        Kind.SECRET,
        is_required=True,
        other_headings="password pass bmcpass ipmipassword",
        lesser_headings="redfishpassword oobpassword",
        changes_in_service=True,
        is_usual=True,
    ),
    MachineField(
        "bmc_validate_certs",
        "Verify the BMC's certificate",
        "Verify the BMC's certificate.",
        Kind.FLAG,
        default=True,
        changes_in_service=True,
    ),
    MachineField(
        "bmc_fingerprint",
        "BMC fingerprint",
        "SHA-256 of the BMC's certificate. It takes the place of a CA.",
        clean=normalize_fingerprint,
        other_headings="fingerprint",
        changes_in_service=True,
    ),
    MachineField(
        "bmc_pin_on_first_contact",
        "Pin the BMC's certificate on first contact",
        "Store the fingerprint that the BMC first shows.",
        Kind.FLAG,
        changes_in_service=True,
        is_usual=True,
    ),
    MachineField(
        "bmc_ciphers",
        "BMC ciphers",
        "For old BMCs, an OpenSSL cipher list. For IPMI, a suite's number.",
        clean=_ciphers,
        changes_in_service=True,
    ),
]

_NETWORK = [
    MachineField(
        "mac",
        "Provisioning MAC",
        "The NIC on the provisioning network.",
        is_required=True,
        clean=_mac,
        other_headings="macaddress macaddr provisioningmac bootmac pxemac",
        lesser_headings="adminmac primarymac primarymacaddress",
        is_host_variable=True,
        is_usual=True,
    ),
    MachineField(
        "cluster_mac", "Cluster MAC", "A second NIC for the cluster network.", clean=_mac, is_host_variable=True
    ),
    MachineField(
        "address",
        "Static address",
        "A static address with its prefix length, such as 192.0.2.10/24. Without one it uses DHCP.",
        clean=_interface,
        other_headings="ip ipaddress ipaddr ipv4 hostip provisioningaddress provisioningip",
        lesser_headings="adminip ipv4address primaryip primaryip4 primaryipv4",
        is_host_variable=True,
        is_usual=True,
    ),
    MachineField(
        "gateway",
        "Gateway",
        "The gateway for that address.",
        clean=ipaddress.IPv4Address,
        lesser_headings="defaultgateway ipv4gateway gw",
        is_host_variable=True,
        is_usual=True,
    ),
    MachineField(
        "dns_servers",
        "DNS servers",
        "Up to three IPv4 addresses.",
        Kind.LIST,
        clean=ipaddress.IPv4Address,
        max_items=3,
        item_name="dns_server",
        other_headings="dns",
        lesser_headings="nameservers nameserver dnsserver ipv4nameserver",
        is_host_variable=True,
    ),
    MachineField(
        "time_servers",
        "Time servers",
        "Names or addresses of NTP servers.",
        Kind.LIST,
        clean=_host,
        max_items=8,
        item_name="time_server",
        other_headings="ntp ntpservers",
        is_host_variable=True,
    ),
    MachineField(
        "ssh_host", "SSH host", "Where SSH reaches it, if not at its address or name.", clean=_host, is_usual=True
    ),
    MachineField("ssh_port", "SSH port", "The port on which SSH reaches it.", Kind.PORT, default=22),
]

_RAILS = [
    MachineField(
        "rail_guids",
        "Rail GUIDs",
        "The GUID of each rail, in the order of its profile's fabric. They replace the PCI addresses.",
        Kind.LIST,
        clean=fabrics.guid,
        max_items=fabrics.MAX_RAILS,
        item_name="rail_guid",
        changes_in_service=True,
        is_host_variable=True,
    ),
    MachineField(
        "rail_addresses",
        "Rail addresses",
        "Its address on each rail, with the prefix length, where the fabric is addressed by machine.",
        Kind.LIST,
        clean=fabrics.rail_address,
        max_items=fabrics.MAX_RAILS,
        item_name="rail_address",
        other_headings="railips",
        changes_in_service=True,
        is_host_variable=True,
    ),
    MachineField(
        "rail_gateways",
        "Rail gateways",
        "Its gateway on each rail, where the fabric is routed.",
        Kind.LIST,
        clean=ipaddress.IPv4Address,
        max_items=fabrics.MAX_RAILS,
        item_name="rail_gateway",
        changes_in_service=True,
        is_host_variable=True,
    ),
]

_PLACE = [
    MachineField("rack", "Rack", "Its rack.", changes_in_service=True, is_host_variable=True, is_usual=True),
    MachineField(
        "labels",
        "Labels",
        "Your own words on it, by which it can be chosen. These take the place of all that it has.",
        Kind.LABELS,
        max_items=labels.MAX_LABELS,
        item_name="label",
        changes_in_service=True,
        is_usual=True,
    ),
    MachineField(
        "fabric_domain",
        "Fabric domain",
        "The part of the interconnect that it is in.",
        other_headings="fabric",
        changes_in_service=True,
        is_host_variable=True,
    ),
    MachineField(
        "unit_id",
        "Allocation unit",
        "Its allocation unit; by default its rack.",
        other_headings="allocationunit nvlinkdomain",
    ),
    MachineField(
        "switch_ports",
        "Switch ports",
        "Its ports, for the switch playbooks.",
        Kind.LIST,
        max_items=64,
        item_name="switch_port",
        other_headings="switchport",
        changes_in_service=True,
    ),
    MachineField(
        "cables",
        "Cables",
        "Where its NICs are plugged in, as MAC=SWITCH:PORT. They are needed only where LLDP does not tell.",
        Kind.LIST,
        clean=wiring.cable_text,
        max_items=64,
        item_name="cable",
        is_host_variable=True,
    ),
]

_BOOT = [
    MachineField(
        "boot_method",
        "Boot method",
        "How the service image is booted.",
        choices=("auto", "virtual_media", "http_uri", "network"),
        changes_in_service=True,
        is_host_variable=True,
    ),
    MachineField(
        "boot_target",
        "Boot target",
        "The BMC's name for the device to boot from.",
        changes_in_service=True,
        is_host_variable=True,
    ),
    MachineField(
        "allow_network_boot",
        "Allow plain network boot, which proves less",
        "Allow plain network boot, which proves less about the host.",
        Kind.FLAG,
        changes_in_service=True,
        is_host_variable=True,
    ),
    MachineField("boot_disk_serial", "Boot disk's serial", "The disk that gets the image.", is_host_variable=True),
]

_MAINTENANCE = MachineField(
    "maintenance",
    "In maintenance: sweeps leave it alone",
    "While true, it is neither polled, allocated nor touched.",
    Kind.FLAG,
    changes_in_service=True,
    is_usual=True,
)

FIELDS = [*_IDENTITY, *_BMC, *BMC_LOGIN, *_NETWORK, *_RAILS, *_PLACE, *_BOOT, _MAINTENANCE]
REQUIRED = [field.name for field in FIELDS if field.is_required]
# Other tools keep these outside their lists of machines, so an import takes them for the new machines that lack them.
IMPORT_DEFAULTS = ("bmc_username", "bmc_password", "profile", "gateway")
