"""Switches and the bindings of ports get tables, machines their wiring, and nodes a mark for having bindings."""

from typing import Any

import peewee as pw


def up(migrator: Any, db: Any) -> None:
    class Record(pw.Model):
        id = pw.TextField(primary_key=True)
        created_at = pw.DateTimeField(index=True)

        class Meta:
            database = db
            legacy_table_names = False

    class Switch(Record):
        name = pw.TextField(unique=True)
        driver = pw.TextField()
        settings = pw.JSONField()
        last_read_at = pw.DateTimeField(null=True)
        last_error = pw.TextField(null=True)

    class Binding(Record):
        machine_id = pw.TextField(index=True, constraints=[pw.SQL('REFERENCES "machine" ("id") ON DELETE CASCADE')])
        nic = pw.TextField()
        purpose = pw.TextField()
        switch = pw.ForeignKeyField(Switch, null=True)
        port = pw.TextField(null=True)
        holder = pw.TextField(null=True, index=True)
        segment = pw.IntegerField(null=True)
        sender_mac = pw.TextField(null=True)
        sender_address = pw.TextField(null=True)
        is_leaving = pw.BooleanField()
        status = pw.TextField()
        read_segments = pw.JSONField()
        read_at = pw.DateTimeField(null=True)
        is_absent = pw.BooleanField()
        problem = pw.TextField(null=True)
        restored_at = pw.DateTimeField(null=True)

        class Meta:
            indexes = ((("switch", "port"), True),)

    def add_required(table: str, name: str, kind: type[pw.Field], default: str) -> Any:
        """The migrator's add_column would make SQLite drop the table and copy it, and rows refer to this one."""
        field = kind(constraints=[pw.SQL(f"DEFAULT {default}")])
        return migrator.alter_add_column(table, name, field, allow_not_null=True)

    migrator.migrate(
        add_required("machine", "cables", pw.JSONField, "'[]'"),
        migrator.add_column("machine", "wiring", pw.JSONField(null=True)),
        migrator.add_column("machine", "leaf", pw.TextField(null=True)),
        add_required("node", "has_bindings", pw.BooleanField, "false"),
    )
    db.create_tables([Switch, Binding])
