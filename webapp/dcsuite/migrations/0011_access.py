"""Changes to BMCs, recordings of serial consoles, and the host keys of the BMCs' SSH get tables."""

from typing import Any

import peewee as pw


def _of_a_machine(**options: Any) -> pw.TextField:
    return pw.TextField(constraints=[pw.SQL('REFERENCES "machine" ("id") ON DELETE CASCADE')], **options)


def up(migrator: Any, db: Any) -> None:
    class Table(pw.Model):
        class Meta:
            database = db
            legacy_table_names = False

    class BmcSecurity(Table):
        machine_id = _of_a_machine(primary_key=True)
        locked_until = pw.DateTimeField(index=True)
        locked_by = pw.TextField(null=True)
        sent_at = pw.DateTimeField(null=True)
        sent_by = pw.TextField(null=True)
        is_generated = pw.BooleanField()
        settle_at = pw.DateTimeField(null=True, index=True)
        rotated_at = pw.DateTimeField(null=True)
        ways = pw.JSONField(null=True)
        ways_read_at = pw.DateTimeField(null=True)

    class ConsoleRecording(Table):
        id = pw.TextField(primary_key=True)
        created_at = pw.DateTimeField(index=True)
        machine_id = _of_a_machine(index=True)
        generation = pw.IntegerField()
        job = pw.TextField()
        operation_id = pw.TextField()
        tenant_id = pw.TextField(null=True)
        cluster_id = pw.TextField(null=True, index=True)
        ends_by = pw.DateTimeField(null=True)
        ended_at = pw.DateTimeField(null=True, index=True)
        protocol = pw.TextField(null=True)
        problem = pw.TextField(null=True)
        text = pw.TextField()

    class ConsoleHostKey(Table):
        machine_id = _of_a_machine(primary_key=True)
        bmc = pw.TextField()
        fingerprint = pw.TextField()

    db.create_tables([BmcSecurity, ConsoleRecording, ConsoleHostKey])
