"""Machines get a history, ports the time since which they differ, and operators' replacements a record."""

from typing import Any

import peewee as pw


def up(migrator: Any, db: Any) -> None:
    class Table(pw.Model):
        class Meta:
            database = db
            legacy_table_names = False

    class HistoryLine(Table):
        id = pw.BigAutoField()
        machine_id = pw.TextField(constraints=[pw.SQL('REFERENCES "machine" ("id")')])
        time = pw.DateTimeField()
        kind = pw.TextField()
        text = pw.TextField()
        actor = pw.TextField(null=True)
        ticket = pw.TextField(null=True)
        operation_id = pw.TextField(null=True)
        begins = pw.TextField(null=True)

        class Meta:
            indexes = ((("machine_id", "kind", "time"), False), (("begins", "machine_id"), False))

    class BmcLogReading(Table):
        machine_id = pw.TextField(primary_key=True, constraints=[pw.SQL('REFERENCES "machine" ("id")')])
        tried_at = pw.DateTimeField()
        read_at = pw.DateTimeField(null=True)
        known_entries = pw.JSONField()

    class Intervention(Table):
        operation_id = pw.TextField(primary_key=True, constraints=[pw.SQL('REFERENCES "operation" ("id")')])
        machine_id = pw.TextField(index=True, constraints=[pw.SQL('REFERENCES "machine" ("id")')])
        operator = pw.TextField()

    migrator.migrate(migrator.add_column("binding", "differs_since", pw.DateTimeField(null=True)))
    db.create_tables([HistoryLine, BmcLogReading, Intervention])
