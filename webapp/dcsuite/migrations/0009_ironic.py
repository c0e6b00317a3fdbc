"""Profiles get a fleet driver, and machines, nodes, work and erases what the driver `ironic` needs."""

from typing import Any

import peewee as pw


def up(migrator: Any, db: Any) -> None:
    class IronicSweep(pw.Model):
        id = pw.TextField(primary_key=True)
        created_at = pw.DateTimeField(index=True)
        error = pw.TextField(null=True)
        lacking = pw.IntegerField()
        breaker_open = pw.BooleanField()
        left_out = pw.JSONField()

        class Meta:
            database = db
            legacy_table_names = False

    required = [
        ("profile", "driver", pw.TextField, "'native'"),
        ("profile", "require_full_erase", pw.BooleanField, "true"),
        ("node", "may_be_claimed", pw.BooleanField, "false"),
        ("erasure", "erased_by", pw.TextField, "'native'"),
    ]
    for table, name, kind, default in required:  # add_column would make SQLite drop the table and copy it
        field = kind(constraints=[pw.SQL(f"DEFAULT {default}")])
        migrator.migrate(migrator.alter_add_column(table, name, field, allow_not_null=True))
    migrator.migrate(
        migrator.add_column("profile", "resource_class", pw.TextField(null=True)),
        migrator.add_column("machine", "ironic_id", pw.TextField(null=True, unique=True)),
        migrator.add_column("machine", "boot_disk_gib", pw.IntegerField(null=True)),
        migrator.add_column("node", "ironic_status", pw.TextField(null=True)),
        migrator.add_column("node", "ironic_judged_at", pw.TextField(null=True)),
        migrator.add_column("work", "ironic_progress", pw.JSONField(null=True)),
    )
    db.create_tables([IronicSweep])
