"""Events, webhooks and their deliveries get tables."""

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

    def reference(table: str, **options: Any) -> pw.TextField:
        return pw.TextField(index=True, constraints=[pw.SQL(f'REFERENCES "{table}" ("id")')], **options)

    class Webhook(Record):
        name = pw.TextField()
        organization_id = reference("organization", null=True)
        tenant_id = reference("tenant", null=True)
        format = pw.TextField()
        target = pw.TextField()
        kinds = pw.JSONField()
        permissions = pw.JSONField()
        is_enabled = pw.BooleanField()
        last_number = pw.BigIntegerField()
        old_secret_ends_at = pw.DateTimeField(null=True)
        last_delivered_at = pw.DateTimeField(null=True)
        failing_since = pw.DateTimeField(null=True)
        last_error = pw.TextField(null=True)

    class Delivery(Record):
        webhook = pw.ForeignKeyField(Webhook, index=False)
        kind = pw.TextField()
        event_count = pw.IntegerField()
        body = pw.TextField()
        status = pw.TextField()
        attempts = pw.IntegerField()
        next_attempt_at = pw.DateTimeField(null=True)
        gives_up_at = pw.DateTimeField()
        last_attempt_at = pw.DateTimeField(null=True)
        last_error = pw.TextField(null=True)

        class Meta:
            indexes = ((("webhook", "created_at"), False), (("status", "next_attempt_at"), False))

    db.create_tables([Event, Webhook, Delivery])
