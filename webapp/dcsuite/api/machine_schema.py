"""A machine's fields, as one request or one row of an import gives them."""

import ipaddress
import re
from typing import Any

from marshmallow import Schema, fields, validate

from ansible_collections.dcsuite.metal.plugins.module_utils import fabrics
from ansible_collections.dcsuite.metal.plugins.module_utils.addresses import normalize_mac
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.access import normalize_fingerprint, origin

from ..fleet.lifecycle import DECOMMISSIONED, MACHINE
from .fields import Cleaned, RecordSchema, label, matching, number, several, state_of
from .routing import PageSchema


def _mac(text: str) -> str:
    if mac := normalize_mac(text):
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
    return text if re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9.-]*", text) else ipaddress.IPv6Address(text.split("%")[0])


class MachineFilterSchema(PageSchema):
    state = fields.String()
    rack = fields.String()
    profile = fields.String()


class ErasureSchema(Schema):
    created_at = fields.DateTime()
    operation_id = fields.String()
    disks = fields.List(fields.Dict(), metadata={"description": "Serial, result, method and coverage of each disk."})


class _ProfileName(fields.String):
    def _serialize(self, value: Any, *_: Any, **__: Any) -> str | None:
        return value and value.name


class MachineSchema(RecordSchema):
    # Ansible gives the excluded names a meaning of their own.
    name = matching(
        r"(?!(all|ungrouped|nodes|head|localhost|127\.0\.0\.1)\Z)[A-Za-z0-9][A-Za-z0-9._-]{0,62}",
        "up to 63 letters, digits, dots, hyphens and underscores, and not all, ungrouped, nodes, head or localhost",
        required=True,
    )
    profile = _ProfileName(allow_none=True)
    serial = label(allow_none=True)
    maintenance = fields.Boolean()
    rack = label(allow_none=True)
    fabric_domain = label(allow_none=True)
    unit_id = label(allow_none=True)
    switch_ports = several(label(), 64)
    bmc_address = Cleaned(origin, required=True)
    bmc_username = label(required=True)
    bmc_password = fields.String(required=True, load_only=True, validate=validate.Length(1, 256))
    bmc_password_set = fields.Function(lambda machine: machine.state != DECOMMISSIONED, metadata={"type": "boolean"})
    bmc_validate_certs = fields.Boolean()
    bmc_fingerprint = Cleaned(normalize_fingerprint, allow_none=True)
    bmc_system_id = label(allow_none=True)
    bmc_pin_on_first_contact = fields.Boolean()
    bmc_ciphers = matching(r"[\w:@=!+,.-]{1,200}", "an OpenSSL cipher list, or an IPMI cipher suite", allow_none=True)
    boot_method = fields.String(validate=validate.OneOf(["auto", "virtual_media", "http_uri", "network"]))
    boot_target = label(allow_none=True)
    allow_network_boot = fields.Boolean()
    mac = Cleaned(_mac, required=True)
    cluster_mac = Cleaned(_mac, allow_none=True)
    address = Cleaned(_interface, allow_none=True)
    gateway = Cleaned(ipaddress.IPv4Address, allow_none=True)
    dns_servers = several(Cleaned(ipaddress.IPv4Address), 3)
    time_servers = several(Cleaned(_host), 8)
    rail_guids = several(Cleaned(fabrics.guid), fabrics.MOST_RAILS)
    rail_addresses = several(Cleaned(fabrics.rail_address), fabrics.MOST_RAILS)
    rail_gateways = several(Cleaned(ipaddress.IPv4Address), fabrics.MOST_RAILS)
    ssh_host = Cleaned(_host, allow_none=True)
    ssh_port = number(1, 65535)
    boot_disk_serial = label(allow_none=True)
    state = state_of(MACHINE, dump_only=True)
    last_error = fields.String(dump_only=True, allow_none=True)
    suggested_profile = fields.String(dump_only=True, allow_none=True)
    power_state = fields.String(dump_only=True, allow_none=True)
    health = fields.String(dump_only=True, allow_none=True)
    last_seen_at = fields.DateTime(dump_only=True, allow_none=True)
    bmc_error = fields.String(dump_only=True, allow_none=True)
    drift = fields.List(fields.String(), dump_only=True)
    warnings = fields.List(fields.String(), dump_only=True)
    last_erasure = fields.Nested(ErasureSchema, dump_only=True, allow_none=True)
    hardware = fields.Dict(dump_only=True, allow_none=True)
    disks = fields.List(fields.Dict(), dump_only=True, allow_none=True)


class MachineChangesSchema(MachineSchema):
    """The same fields, none required."""
