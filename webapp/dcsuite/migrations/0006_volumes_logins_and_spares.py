"""Volumes, people's accounts, faults and storage rates get tables, and clusters what re-imaging and logins need."""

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

    class StorageBackend(Record):
        name = pw.TextField(unique=True)
        driver = pw.TextField()
        settings = pw.JSONField()
        is_default = pw.BooleanField()
        overcommit_percent = pw.IntegerField()
        facts = pw.JSONField()
        total_gib = pw.BigIntegerField(null=True)
        used_gib = pw.BigIntegerField(null=True)
        last_read_at = pw.DateTimeField(null=True)
        last_error = pw.TextField(null=True)
        wanted_version = pw.IntegerField()
        applied_version = pw.IntegerField()

    class Volume(Record):
        tenant_id = reference("tenant")
        backend = pw.ForeignKeyField(StorageBackend, null=True)
        name = pw.TextField()
        kind = pw.TextField()
        state = pw.TextField(index=True)
        reason = pw.TextField(null=True)
        size_gib = pw.IntegerField()
        stored_gib = pw.IntegerField()
        location = pw.JSONField()
        cluster_id = reference("cluster", null=True)
        origin_id = pw.TextField(null=True)
        erase_at = pw.DateTimeField(null=True, index=True)
        erased_at = pw.DateTimeField(null=True)

    class Snapshot(Record):
        volume = pw.ForeignKeyField(Volume)
        name = pw.TextField()
        state = pw.TextField()
        size_gib = pw.IntegerField()

    class Attachment(Record):
        volume = pw.ForeignKeyField(Volume)
        cluster_id = reference("cluster")
        purpose = pw.TextField()
        state = pw.TextField(index=True)
        path = pw.TextField(null=True)
        hostname = pw.TextField(null=True)
        is_read_only = pw.BooleanField()
        told_gib = pw.IntegerField()

    class StorageUse(Table):
        id = pw.AutoField()
        volume = pw.ForeignKeyField(Volume)
        size_gib = pw.IntegerField()
        began_at = pw.DateTimeField()
        ended_at = pw.DateTimeField(null=True, index=True)

    class StorageRate(Record):
        starts_at = pw.DateTimeField()
        currency = pw.TextField()
        gib_hour_price = pw.TextField()

    class Account(Table):
        user_id = reference("user", primary_key=True)
        name = pw.TextField(unique=True)
        uid = pw.IntegerField(unique=True)

    class Fault(Record):
        cluster_id = reference("cluster")
        allocation_id = reference("allocation")
        name = pw.TextField()
        hostname = pw.TextField()
        cause = pw.TextField()
        ended_at = pw.DateTimeField(null=True)
        outcome = pw.TextField(null=True)

    def add_required(table: str, name: str, kind: type[pw.Field], default: str) -> Any:
        """The migrator's add_column would make SQLite drop the table and copy it, and rows refer to these."""
        field = kind(constraints=[pw.SQL(f"DEFAULT {default}")])
        return migrator.alter_add_column(table, name, field, allow_not_null=True)

    migrator.migrate(
        add_required("cluster", "lives_on_volumes", pw.BooleanField, "false"),
        add_required("cluster", "has_logins", pw.BooleanField, "false"),
        migrator.add_column("cluster", "logins_digest", pw.TextField(null=True)),
        migrator.add_column("node_group", "previous_image_id", reference("image", null=True)),
        add_required("member", "is_reimaging", pw.BooleanField, "false"),
        migrator.add_column("member", "logins_digest", pw.TextField(null=True)),
        add_required("operation", "runs_beside", pw.BooleanField, "false"),
        add_required("profile", "warm_spares", pw.IntegerField, "0"),
    )
    db.create_tables([StorageBackend, Volume, Snapshot, Attachment, StorageUse, StorageRate, Account, Fault])
