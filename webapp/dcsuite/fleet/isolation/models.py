"""Switches, and the bindings of machines' ports."""

from enum import StrEnum

import peewee

from ansible_collections.dcsuite.metal.plugins.module_utils.isolation.ports import Port, Purpose
from ansible_collections.dcsuite.metal.plugins.module_utils.isolation.switches import ETHERNET_DRIVERS

from ...core.database import EnumField, Record, UtcField
from ..models import Machine


class Switch(Record):
    name = peewee.TextField(unique=True)
    driver = peewee.TextField()
    settings = peewee.JSONField(default=dict)  # all others of the collection's `Switch`, but for its secrets
    last_read_at = UtcField(null=True)
    last_error = peewee.TextField(null=True)

    def __str__(self) -> str:
        return self.name

    @property
    def is_ethernet(self) -> bool:
        return self.driver in ETHERNET_DRIVERS


class Status(StrEnum):
    OWED = "owed"  # it has not been read back since it was last wanted otherwise
    CONFIRMED = "confirmed"
    DIFFERS = "differs"
    NOT_MANAGED = "not_managed"  # no driver looks after it


class Binding(Record):
    machine = peewee.ForeignKeyField(Machine, on_delete="CASCADE")
    machine_id: str
    nic = peewee.TextField()  # its MAC address or GUID
    purpose = EnumField(Purpose)
    switch = peewee.ForeignKeyField(Switch, null=True)
    switch_id: str | None
    port = peewee.TextField(null=True)

    holder = peewee.TextField(null=True, index=True)  # the cluster whose segment it may be in
    segment = peewee.IntegerField(null=True)  # that cluster's VLAN id or P_Key
    sender_mac = peewee.TextField(null=True)
    sender_address = peewee.TextField(null=True)
    is_leaving = peewee.BooleanField(default=False)  # it is wanted parked

    status = EnumField(Status, default=Status.OWED)
    read_segments = peewee.JSONField(default=list)
    read_at = UtcField(null=True)
    is_absent = peewee.BooleanField(default=False)  # its subnet manager does not see it
    problem = peewee.TextField(null=True)
    differs_since = UtcField(null=True)  # when that was first read
    restored_at = UtcField(null=True)  # when a sweep last undid somebody's change, in this holder's time

    class Meta:
        indexes = ((("switch", "port"), True),)

    @property
    def is_infiniband(self) -> bool:
        return self.nic.startswith("0x")

    @property
    def wanted(self) -> Port:
        purpose = Purpose(self.purpose)
        if self.holder is None or self.is_leaving:
            return Port(str(self.port), purpose)
        return Port(str(self.port), purpose, self.segment, self.sender_mac, self.sender_address)


HAS_A_PKEY = Binding.nic.startswith("0x") & Binding.segment.is_null(False)
