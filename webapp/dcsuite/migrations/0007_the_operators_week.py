"""Firmware baselines, BMC passwords, histories, windows, events, reservations, credits and closed months get tables."""

from typing import Any

import peewee as pw


def _reference(table: str, **options: Any) -> pw.TextField:
    is_indexed = not options.get("primary_key")
    return pw.TextField(index=is_indexed, constraints=[pw.SQL(f'REFERENCES "{table}" ("id")')], **options)


def _of_a_machine(**options: Any) -> pw.TextField:
    return pw.TextField(constraints=[pw.SQL('REFERENCES "machine" ("id") ON DELETE CASCADE')], **options)


class Table(pw.Model):
    class Meta:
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


class Webhook(Record):
    name = pw.TextField()
    organization_id = _reference("organization", null=True)
    tenant_id = _reference("tenant", null=True)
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


class HistoryLine(Table):
    id = pw.BigAutoField()
    machine_id = pw.TextField(constraints=[pw.SQL('REFERENCES "machine" ("id")')])
    time = pw.DateTimeField()
    kind = pw.TextField()
    text = pw.TextField()
    actor = pw.TextField(null=True)
    ticket = pw.TextField(null=True)
    operation_id = pw.TextField(null=True)
    begins = pw.TextField(null=True)

    class Meta:
        indexes = ((("machine_id", "kind", "time"), False), (("begins", "machine_id"), False))


class BmcLogReading(Table):
    machine_id = _reference("machine", primary_key=True)
    tried_at = pw.DateTimeField()
    read_at = pw.DateTimeField(null=True)
    known_entries = pw.JSONField()


class Intervention(Table):
    operation_id = _reference("operation", primary_key=True)
    machine_id = _reference("machine")
    operator = pw.TextField()


class FirmwareBaseline(Record):
    profile_id = _reference("profile")
    version = pw.TextField()
    state = pw.TextField()
    was_stable = pw.BooleanField()
    firmware = pw.JSONField()
    bios_settings = pw.JSONField()
    captured_from = pw.TextField(null=True)
    canary_id = _reference("machine", null=True)
    operation_id = _reference("operation", null=True)
    stopped_at = pw.DateTimeField(null=True)
    stopped_reason = pw.TextField(null=True)

    class Meta:
        indexes = ((("profile_id", "version"), True),)


class MachineFirmware(Table):
    machine_id = _reference("machine", primary_key=True)
    baseline = pw.ForeignKeyField(FirmwareBaseline, null=True, backref="+")
    compared_with = pw.ForeignKeyField(FirmwareBaseline, null=True, backref="+")
    read_at = pw.DateTimeField(null=True)
    differences = pw.JSONField()
    differs = pw.BooleanField()
    error = pw.TextField(null=True)


class Flash(Table):
    machine_id = _reference("machine", primary_key=True)
    component = pw.TextField()
    version = pw.TextField()
    sha256 = pw.TextField()
    file_name = pw.TextField()
    token = pw.TextField(unique=True)
    ticket = pw.JSONField()
    deadline = pw.DateTimeField()
    failure = pw.TextField(null=True)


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
    generated_count = pw.IntegerField(null=True)
    console_refused_at = pw.DateTimeField(null=True)


class ConsoleRecording(Record):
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
    machine_id = _reference("machine")
    is_let_go = pw.BooleanField()

    class Meta:
        indexes = ((("window", "machine_id"), True),)


class Outage(Record):
    cluster_id = _reference("cluster")
    allocation_id = _reference("allocation")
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
    cluster_id = _reference("cluster", primary_key=True)
    digest = pw.TextField()
    due_at = pw.DateTimeField()
    failures = pw.IntegerField()
    failing_since = pw.DateTimeField(null=True)


class Reservation(Record):
    name = pw.TextField()
    tenant_id = _reference("tenant")
    profile_id = _reference("profile")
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
    cluster_id = _reference("cluster")
    node_count = pw.IntegerField()
    began_at = pw.DateTimeField()
    ended_at = pw.DateTimeField(null=True, index=True)


class ClusterEnd(Table):
    cluster_id = _reference("cluster", primary_key=True)
    due_at = pw.DateTimeField(index=True)
    chosen_at = pw.DateTimeField(null=True)
    reservation = pw.ForeignKeyField(Reservation, null=True)
    set_at = pw.DateTimeField()
    warned_at = pw.DateTimeField(null=True)


class OrganizationRate(Record):
    organization_id = _reference("organization")
    profile_id = _reference("profile", null=True)
    starts_at = pw.DateTimeField()
    ends_at = pw.DateTimeField(null=True)
    currency = pw.TextField()
    node_hour_price = pw.TextField()
    gpu_hour_price = pw.TextField()
    gib_hour_price = pw.TextField()


class Credit(Record):
    cluster_id = _reference("cluster")
    allocation_id = _reference("allocation")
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


_TABLES = [
    *(Event, Webhook, Delivery),
    *(HistoryLine, BmcLogReading, Intervention),
    *(FirmwareBaseline, MachineFirmware, Flash),
    *(BmcSecurity, ConsoleRecording, ConsoleHostKey),
    *(MaintenanceWindow, WindowMachine, Outage, SchedulerNotice),
    *(Reservation, FormerSize, Draw, ClusterEnd),
    *(OrganizationRate, Credit, ClosedMonth),
]


def up(migrator: Any, db: Any) -> None:
    def add_required(table: str, name: str, kind: type[pw.Field], default: str) -> Any:
        """The migrator's add_column would make SQLite drop the table and copy it, and rows refer to this one."""
        field = kind(constraints=[pw.SQL(f"DEFAULT {default}")])
        return migrator.alter_add_column(table, name, field, allow_not_null=True)

    migrator.migrate(
        add_required("machine", "labels", pw.JSONField, "'{}'"),
        add_required("machine", "window_stage", pw.TextField, "'none'"),
        migrator.add_column("machine", "window_id", pw.TextField(null=True)),
        migrator.add_column("allocation", "unerased_disks", pw.JSONField(null=True)),
        migrator.add_column("binding", "differs_since", pw.DateTimeField(null=True)),
        add_required("work", "is_flashing", pw.BooleanField, "false"),
        migrator.add_column("work", "firmware_progress", pw.JSONField(null=True)),
        add_required("organization", "state", pw.TextField, "'ACTIVE'"),
        migrator.add_column("organization", "state_reason", pw.TextField(null=True)),
        add_required("tenant", "state", pw.TextField, "'ACTIVE'"),
        migrator.add_column("tenant", "state_reason", pw.TextField(null=True)),
        add_required("tenant", "is_state_the_operators", pw.BooleanField, "false"),
    )
    db.bind(_TABLES)
    db.create_tables(_TABLES)
