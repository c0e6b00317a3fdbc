"""Events get a table."""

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

    class Event(Record):
        number = pw.BigIntegerField(unique=True)
        kind = pw.TextField(index=True)
        severity = pw.TextField()
        summary = pw.TextField()
        permission = pw.TextField()
        organization_id = pw.TextField(null=True, index=True)
        tenant_id = pw.TextField(null=True)
        user_id = pw.TextField(null=True, index=True)
        machine = pw.TextField(null=True, index=True)
        cluster_id = pw.TextField(null=True, index=True)
        operation_id = pw.TextField(null=True)
        equipment = pw.TextField(null=True)
        details = pw.JSONField()
        once_key = pw.TextField(null=True, unique=True)

        class Meta:
            indexes = ((("tenant_id", "number"), False),)

    db.create_tables([Event])
