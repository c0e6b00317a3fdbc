"""Organizations get rates and states, clusters credits, and months can be closed."""

from typing import Any

import peewee as pw


def up(migrator: Any, db: Any) -> None:
    class Record(pw.Model):
        id = pw.TextField(primary_key=True)
        created_at = pw.DateTimeField(index=True)

        class Meta:
            database = db
            legacy_table_names = False

    def reference(table: str, **options: Any) -> pw.Field:
        return pw.TextField(index=True, constraints=[pw.SQL(f'REFERENCES "{table}" ("id")')], **options)

    class OrganizationRate(Record):
        organization_id = reference("organization")
        profile_id = reference("profile", null=True)
        starts_at = pw.DateTimeField()
        ends_at = pw.DateTimeField(null=True)
        currency = pw.TextField()
        node_hour_price = pw.TextField()
        gpu_hour_price = pw.TextField()
        gib_hour_price = pw.TextField()

    class Credit(Record):
        cluster_id = reference("cluster")
        allocation_id = reference("allocation")
        node = pw.TextField()
        cause = pw.TextField()
        reason = pw.TextField()
        began_at = pw.DateTimeField()
        ended_at = pw.DateTimeField(null=True)
        withdrawn_from = pw.DateTimeField(null=True)
        withdrawal_reason = pw.TextField(null=True)

    class ClosedMonth(Record):
        name = pw.TextField(unique=True)
        starts_at = pw.DateTimeField()
        ends_at = pw.DateTimeField()
        currencies = pw.JSONField()
        lines = pw.JSONField()

    def add_required(table: str, name: str, kind: type[pw.Field], default: str) -> Any:
        field = kind(constraints=[pw.SQL(f"DEFAULT {default}")])
        return migrator.alter_add_column(table, name, field, allow_not_null=True)

    for table in ("organization", "tenant"):
        migrator.migrate(
            add_required(table, "state", pw.TextField, "'ACTIVE'"),
            migrator.add_column(table, "state_reason", pw.TextField(null=True)),
        )
    migrator.migrate(add_required("tenant", "is_state_the_operators", pw.BooleanField, "false"))
    db.create_tables([OrganizationRate, Credit, ClosedMonth])
