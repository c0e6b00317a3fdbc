"""Firmware baselines, flashes and machines' firmware get tables, and node work what an update needs."""

from typing import Any

import peewee as pw


def up(migrator: Any, db: Any) -> None:
    class Table(pw.Model):
        class Meta:
            database = db
            legacy_table_names = False

    class Record(Table):
        id = pw.TextField(primary_key=True)
        created_at = pw.DateTimeField(index=True)

    class Profile(Record):
        pass

    class Machine(Record):
        pass

    class Operation(Record):
        pass

    class FirmwareBaseline(Record):
        profile = pw.ForeignKeyField(Profile)
        version = pw.TextField()
        state = pw.TextField()
        was_stable = pw.BooleanField()
        firmware = pw.JSONField()
        bios_settings = pw.JSONField()
        captured_from = pw.TextField(null=True)
        canary = pw.ForeignKeyField(Machine, null=True)
        operation = pw.ForeignKeyField(Operation, null=True)
        stopped_at = pw.DateTimeField(null=True)
        stopped_reason = pw.TextField(null=True)

        class Meta:
            indexes = ((("profile", "version"), True),)

    class MachineFirmware(Table):
        machine = pw.ForeignKeyField(Machine, primary_key=True)
        baseline = pw.ForeignKeyField(FirmwareBaseline, null=True, backref="+")
        compared_with = pw.ForeignKeyField(FirmwareBaseline, null=True, backref="+")
        read_at = pw.DateTimeField(null=True)
        differences = pw.JSONField()
        differs = pw.BooleanField()
        error = pw.TextField(null=True)

    class Flash(Table):
        machine = pw.ForeignKeyField(Machine, primary_key=True)
        component = pw.TextField()
        version = pw.TextField()
        sha256 = pw.TextField()
        file_name = pw.TextField()
        token = pw.TextField(unique=True)
        ticket = pw.JSONField()
        deadline = pw.DateTimeField()
        failure = pw.TextField(null=True)

    db.create_tables([FirmwareBaseline, MachineFirmware, Flash])
    is_flashing = pw.BooleanField(constraints=[pw.SQL("DEFAULT false")])
    migrator.migrate(
        migrator.alter_add_column("work", "is_flashing", is_flashing, allow_not_null=True),
        migrator.add_column("work", "firmware_progress", pw.JSONField(null=True)),
    )
