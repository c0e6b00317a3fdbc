"""Published ports get tables, a template its chosen nodes, and the fleet what the driver `ironic` needs."""

import json
import secrets
from datetime import UTC, datetime
from typing import Any

import peewee as pw


def _reference(table: str, on_delete: str = "", **options: Any) -> pw.TextField:
    return pw.TextField(index=True, constraints=[pw.SQL(f'REFERENCES "{table}" ("id") {on_delete}')], **options)


class Record(pw.Model):
    id = pw.TextField(primary_key=True)
    created_at = pw.DateTimeField(index=True)

    class Meta:
        legacy_table_names = False


class PublishedPort(Record):
    cluster_id = _reference("cluster")
    name = pw.TextField()
    port = pw.IntegerField()
    node = pw.TextField(null=True)
    interface = pw.TextField()
    access = pw.TextField()
    allowed_networks = pw.JSONField()
    is_enabled = pw.BooleanField()
    rewrite_host = pw.BooleanField()
    stack_id = _reference("stack", "ON DELETE CASCADE", null=True)
    template_port = pw.TextField(null=True)

    class Meta:
        indexes = ((("cluster_id", "name"), True),)


class PortCertificate(Record):
    label = pw.TextField(unique=True)
    organization_id = _reference("organization")


class IronicSweep(Record):
    error = pw.TextField(null=True)
    lacking = pw.IntegerField()
    breaker_open = pw.BooleanField()
    left_out = pw.JSONField()


_TABLES = [PublishedPort, PortCertificate, IronicSweep]


def _publish_the_templates_ports(db: Any) -> None:
    """An uploaded template may have counted on SSH as its only guard, so its owner has to enable its port."""
    applied = db.execute_sql(
        'SELECT "stack"."id", "cluster_id", "stack"."name", "manifest", "archive" IS NULL FROM "stack" '
        'JOIN "cluster" ON "cluster"."id" = "cluster_id" '
        """WHERE "cluster"."state" NOT IN ('DELETING', 'DELETED') AND "tenant_id" IS NOT NULL"""
    )
    for stack_id, cluster_id, template, manifest, is_built_in in applied.fetchall():
        ports = (json.loads(manifest) if isinstance(manifest, str) else manifest)["ports"]
        for number, key in enumerate(key for key in ("web", "dashboard") if key in ports):
            row = PublishedPort.insert(
                id=secrets.token_hex(8),
                created_at=datetime.now(UTC).replace(tzinfo=None),
                cluster_id=cluster_id,
                name=f"{template[:30]}-{key}" if number else template,
                port=ports[key]["port"],
                interface="loopback",
                access="users",
                allowed_networks=[],
                is_enabled=bool(is_built_in),
                rewrite_host=True,
                stack_id=stack_id,
                template_port=key,
            )
            row.on_conflict_ignore().execute()


def up(migrator: Any, db: Any) -> None:
    def add_required(table: str, name: str, kind: type[pw.Field], default: str) -> Any:
        """The migrator's add_column would make SQLite drop the table and copy it."""
        field = kind(constraints=[pw.SQL(f"DEFAULT {default}")])
        return migrator.alter_add_column(table, name, field, allow_not_null=True)

    migrator.migrate(
        migrator.add_column("stack", "nodes", pw.JSONField(null=True)),
        add_required("profile", "driver", pw.TextField, "'native'"),
        add_required("profile", "require_full_erase", pw.BooleanField, "true"),
        migrator.add_column("profile", "resource_class", pw.TextField(null=True)),
        migrator.add_column("machine", "ironic_id", pw.TextField(null=True, unique=True)),
        migrator.add_column("machine", "boot_disk_gib", pw.IntegerField(null=True)),
        add_required("node", "may_be_claimed", pw.BooleanField, "false"),
        migrator.add_column("node", "ironic_status", pw.TextField(null=True)),
        migrator.add_column("node", "ironic_judged_at", pw.TextField(null=True)),
        migrator.add_column("work", "ironic_progress", pw.JSONField(null=True)),
        add_required("erasure", "erased_by", pw.TextField, "'native'"),
    )
    db.bind(_TABLES)
    db.create_tables(_TABLES)
    _publish_the_templates_ports(db)
