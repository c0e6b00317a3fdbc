"""Maintenance windows get tables, and machines say which one has them."""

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

    def reference(table: str, **options: Any) -> pw.TextField:
        is_indexed = not options.get("primary_key")
        return pw.TextField(index=is_indexed, constraints=[pw.SQL(f'REFERENCES "{table}" ("id")')], **options)

    class MaintenanceWindow(Record):
        name = pw.TextField()
        message = pw.TextField(null=True)
        state = pw.TextField(index=True)
        starts_at = pw.DateTimeField()
        ends_at = pw.DateTimeField()
        action = pw.TextField()
        running_jobs = pw.TextField()
        drain_timeout_seconds = pw.IntegerField()
        update_firmware = pw.BooleanField()
        is_reminded = pw.BooleanField()

    class WindowMachine(Table):
        id = pw.AutoField()
        window = pw.ForeignKeyField(MaintenanceWindow, on_delete="CASCADE")
        machine_id = reference("machine")
        is_let_go = pw.BooleanField()

        class Meta:
            indexes = ((("window", "machine_id"), True),)

    class Outage(Record):
        cluster_id = reference("cluster")
        allocation_id = reference("allocation")
        machine_id = pw.TextField(index=True)
        window_id = pw.TextField()
        name = pw.TextField()
        hostname = pw.TextField()
        state = pw.TextField(index=True)
        is_to_run = pw.BooleanField()
        stops_cluster = pw.BooleanField()
        is_swapped = pw.BooleanField()
        why_not_swapped = pw.TextField(null=True)
        has_tried_firmware = pw.BooleanField()
        firmware_failure = pw.TextField(null=True)
        operation_id = pw.TextField(null=True)
        drained_at = pw.DateTimeField(null=True)
        ended_at = pw.DateTimeField(null=True)

        class Meta:
            indexes = ((("window_id", "machine_id"), False),)

    class SchedulerNotice(Table):
        cluster_id = reference("cluster", primary_key=True)
        digest = pw.TextField()
        due_at = pw.DateTimeField()
        failures = pw.IntegerField()
        failing_since = pw.DateTimeField(null=True)

    stage = pw.TextField(constraints=[pw.SQL("DEFAULT 'none'")])
    migrator.migrate(
        migrator.add_column("machine", "window_id", pw.TextField(null=True)),
        migrator.alter_add_column("machine", "window_stage", stage, allow_not_null=True),
    )
    db.create_tables([MaintenanceWindow, WindowMachine, Outage, SchedulerNotice])
