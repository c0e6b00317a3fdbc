"""Reservations, what clusters draw on them, and the ends of clusters get tables."""

from typing import Any

import peewee as pw


def up(migrator: Any, db: Any) -> None:
    class Table(pw.Model):
        class Meta:
            database = db
            legacy_table_names = False

    def reference(table: str, **options: Any) -> pw.TextField:
        is_indexed = not options.get("primary_key")
        return pw.TextField(index=is_indexed, constraints=[pw.SQL(f'REFERENCES "{table}" ("id")')], **options)

    class Reservation(Table):
        id = pw.TextField(primary_key=True)
        created_at = pw.DateTimeField(index=True)
        name = pw.TextField()
        tenant_id = reference("tenant")
        profile_id = reference("profile")
        node_count = pw.IntegerField()
        starts_at = pw.DateTimeField()
        ends_at = pw.DateTimeField(index=True)
        cancelled_at = pw.DateTimeField(null=True)
        announced_state = pw.TextField(index=True)
        lacking_node_count = pw.IntegerField()
        at_risk_since = pw.DateTimeField(null=True)

    class FormerSize(Table):
        id = pw.AutoField()
        reservation = pw.ForeignKeyField(Reservation)
        node_count = pw.IntegerField()
        ended_at = pw.DateTimeField()

    class Draw(Table):
        id = pw.AutoField()
        reservation = pw.ForeignKeyField(Reservation)
        cluster_id = reference("cluster")
        node_count = pw.IntegerField()
        began_at = pw.DateTimeField()
        ended_at = pw.DateTimeField(null=True, index=True)

    class ClusterEnd(Table):
        cluster_id = reference("cluster", primary_key=True)
        due_at = pw.DateTimeField(index=True)
        chosen_at = pw.DateTimeField(null=True)
        reservation = pw.ForeignKeyField(Reservation, null=True)
        set_at = pw.DateTimeField()
        warned_at = pw.DateTimeField(null=True)

    db.create_tables([Reservation, FormerSize, Draw, ClusterEnd])
