"""Machines get a history."""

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

        class Meta:
            indexes = ((("machine_id", "kind", "time"), False),)

    db.create_tables([HistoryLine])
