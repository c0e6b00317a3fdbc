"""Machines get labels, and allocations the disks that left their machine without an erase."""

from typing import Any

import peewee as pw


def up(migrator: Any, db: Any) -> None:
    # The migrator's add_column would make SQLite drop the table and copy it, and rows refer to this one.
    labels = pw.JSONField(constraints=[pw.SQL("DEFAULT '{}'")])
    migrator.migrate(
        migrator.alter_add_column("machine", "labels", labels, allow_not_null=True),
        migrator.add_column("allocation", "unerased_disks", pw.JSONField(null=True)),
    )
