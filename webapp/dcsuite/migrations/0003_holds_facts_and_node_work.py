"""Holds and node work get tables, nodes get facts, steps get keys, and operations get a state of their own.

A node whose disks are in doubt becomes dirty. An open operation carries on at the step that it had reached, and that
step starts its node work afresh.
"""

import json
import re
from datetime import UTC, datetime
from typing import Any

import peewee as pw

Json = dict[str, Any]
OPEN = "('PENDING', 'RUNNING')"
IN_DOUBT = "an earlier release could not prove that nothing has run on it since its erase"
# The steps whose playbooks are now node work.
NODE_WORK_STEPS = (
    "erase_and_validate_the_node",
    "erase_the_machine",
    "detach_the_switch_ports",
    "erase_the_nodes",
    "inspect_and_erase_the_machine",
    "return_the_node_to_the_pool",
    "stage_the_next_nodes",
    "write_and_boot_the_image",
    "attach_the_switch_ports",
    "shut_the_nodes_down",
    "shut_the_head_node_down",
    "power_the_nodes_on",
)


def _create_tables(db: Any) -> None:
    class Table(pw.Model):
        class Meta:
            database = db
            legacy_table_names = False

    class Machine(Table):
        id = pw.TextField(primary_key=True)

    class Hold(Table):
        machine = pw.ForeignKeyField(Machine, primary_key=True)
        holder = pw.TextField(null=True, index=True)
        purpose = pw.TextField()
        generation = pw.IntegerField()

    class Shard(Table):
        id = pw.TextField(primary_key=True)
        created_at = pw.DateTimeField(index=True)
        job = pw.TextField()
        phase = pw.TextField()
        began_at = pw.DateTimeField(null=True)

    class Work(Table):
        machine = pw.ForeignKeyField(Machine, primary_key=True)
        job = pw.TextField()
        phase = pw.TextField()
        generation = pw.IntegerField()
        orders = pw.JSONField()
        operation_id = pw.TextField(index=True)
        step_id = pw.IntegerField(index=True)
        tenant_id = pw.TextField(null=True)
        due_at = pw.DateTimeField()
        shard_id = pw.TextField(null=True, index=True)
        is_called_off = pw.BooleanField()
        ssh_answers = pw.BooleanField()
        has_booted = pw.BooleanField()
        is_staged = pw.BooleanField()
        staging_image_id = pw.TextField(null=True)
        last_reset_time = pw.TextField(null=True)
        failure_cause = pw.TextField(null=True)
        failure_text = pw.TextField(null=True)

    db.create_tables([Hold, Shard, Work])


def _add_columns(migrator: Any) -> None:
    def filled(table: str, name: str, kind: type[pw.Field], default_sql: str) -> Any:
        """The migrator's add_column would make SQLite drop the table and copy it, and rows refer to these."""
        field = kind(constraints=[pw.SQL(f"DEFAULT {default_sql}")])
        return migrator.alter_add_column(table, name, field, allow_not_null=True)

    def optional(table: str, name: str, kind: type[pw.Field], **options: Any) -> Any:
        return migrator.add_column(table, name, kind(null=True, **options))

    migrator.migrate(
        filled("operation", "state", pw.JSONField, "'{}'"),
        filled("operation", "failures", pw.JSONField, "'[]'"),
        filled("operation", "ignores_pause", pw.BooleanField, "false"),
        filled("operation", "turn", pw.IntegerField, "1"),
        filled("operation", "lane", pw.TextField, "'records'"),
        filled("operation", "wakeups", pw.IntegerField, "0"),
        optional("operation", "waiting_for", pw.TextField),
        filled("step", "key", pw.TextField, "''"),
        filled("step", "is_waiting", pw.BooleanField, "false"),
        optional("node_progress", "code", pw.TextField),
        filled("machine", "is_started_by_us", pw.BooleanField, "false"),
        filled("node", "disks", pw.TextField, "'dirty'"),
        optional("node", "disks_note", pw.TextField),
        filled("node", "unexplained_starts", pw.IntegerField, "0"),
        optional("node", "erase_due_at", pw.DateTimeField, index=True),
        filled("node", "erase_attempts", pw.IntegerField, "0"),
        filled("node", "hardware", pw.TextField, "'ok'"),
        optional("node", "hardware_note", pw.TextField),
        filled("node", "network", pw.TextField, "'detached'"),
        filled("cluster", "spec_version", pw.IntegerField, "1"),
        filled("member", "name", pw.TextField, "''"),
        filled("member", "applied_version", pw.IntegerField, "1"),
        optional("member", "image_id", pw.TextField, index=True, constraints=[pw.SQL('REFERENCES "image" ("id")')]),
        optional("member", "alarmed_at", pw.DateTimeField, index=True),
        filled("check_run", "machine_id", pw.TextField, "''"),
        optional("check_run", "tenant_id", pw.TextField),
        migrator.add_index("check_run", ("machine_id",)),
    )


class _Records:
    """Plain SQL, since the models are those of a later release."""

    def __init__(self, db: Any) -> None:
        self._db = db

    def run(self, sql: str, *values: Any) -> Any:
        return self._db.execute_sql(sql.replace("?", self._db.param), values)

    def rows(self, sql: str, *values: Any) -> list[Json]:
        cursor = self.run(sql, *values)
        names = [column[0] for column in cursor.description]
        return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]

    def change(self, table: str, key_column: str, key: Any, /, **values: Any) -> None:
        stored = [json.dumps(value) if isinstance(value, dict | list) else value for value in values.values()]
        assignments = ", ".join(f'"{name}" = ?' for name in values)
        self.run(f'UPDATE "{table}" SET {assignments} WHERE "{key_column}" = ?', *stored, key)


def _json(value: Any) -> Any:
    """SQLite returns the text, and PostgreSQL the value."""
    return json.loads(value) if isinstance(value, str) else value


def _give_steps_keys(records: _Records) -> None:
    for row in records.rows("SELECT DISTINCT name FROM step"):
        key = re.sub(r"[^a-z]+", "_", row["name"].lower().replace("'", ""))
        records.change("step", "name", row["name"], key=key)
    keys = ", ".join(f"'{key}'" for key in NODE_WORK_STEPS)
    unfinished = f"SELECT id FROM step WHERE status = 'RUNNING' AND \"key\" IN ({keys})"
    records.run(f"DELETE FROM node_progress WHERE step_id IN ({unfinished})")
    # A playbook that had ended for a node gave it no code.
    records.run("UPDATE node_progress SET code = 'task_failed' WHERE status = 'FAILED'")


def _rename_arguments(kind: str, old: Json) -> Json:
    if kind == "shrink_cluster":
        return old | {"node_counts": {old["node_group"]: old["node_count"]}, "leaving": old["named"]}
    if kind == "replace_node":
        return old | {"node_counts": old["refill"], "leaving": old["replaced"], "replaced_node": old["node"]}
    return old


def _carry_operations_over(records: _Records) -> None:
    for row in records.rows(f"SELECT id, kind, arguments, reason FROM operation WHERE status IN {OPEN}"):
        old = _json(row["arguments"])
        state = {
            "has_configured": old.get("reconfigured", False),
            "has_run_templates": old.get("templates_ran", False),
            "bucket": old.get("bucket"),
        }
        changes: Json = {"arguments": _rename_arguments(row["kind"], old), "state": state}
        if row["kind"] == "compare_site":
            changes["ignores_pause"] = True
        if row["kind"] == "power_machines" and not row["reason"]:
            changes["reason"] = "the control plane was upgraded meanwhile; look at the machines' power, and ask again"
        records.change("operation", "id", row["id"], **changes)


def _may_have_run_unseen(records: _Records, node: Json) -> bool:
    """The earlier release let a node return from maintenance unerased, and only noted a start between sweeps."""
    (latest,) = records.rows("SELECT max(created_at) AS at FROM erasure WHERE machine_id = ?", node["machine_id"])
    if latest["at"] is None:
        return False
    returns = (
        "SELECT id FROM operation WHERE kind = 'sanitize' AND status = 'COMPLETED' AND subject = ? AND created_at > ?"
    )
    if records.rows(returns, node["machine_id"], latest["at"]):
        return True
    left_off = node["rested_since"]
    return bool(left_off and node["last_reset_time"] and left_off != node["last_reset_time"])


def _reset_times_by_name(records: _Records) -> dict[str, str]:
    """Return the time of each machine's last start, as the playbook that last left it off has reported it."""
    resting = "status = 'COMPLETED' AND playbook IN ('onboard', 'release', 'stage', 'validate')"
    reports = records.rows(f"SELECT name, results FROM node_progress WHERE {resting} ORDER BY finished_at")
    return {report["name"]: _json(report["results"]).get("last_reset_time") for report in reports}


def _facts_of_clean_node(records: _Records, node: Json, owed: Json) -> Json:
    if node["maintenance"] or _may_have_run_unseen(records, node):
        return owed | {"disks_note": IN_DOUBT}
    return {"disks": "staged" if node["staged_image_id"] else "clean"}


def _facts_in_quarantine(records: _Records, node: Json, owed: Json) -> Json:
    if node["retest_at"]:
        return _facts_of_clean_node(records, node, owed)
    # It was released, and its erase never began: the service image or its BMC was not to be had.
    never_began = re.search("sanitizing did not start|cannot be reached|did not answer", node["reason"] or "")
    if node["may_return"] or (node["attachment"] and never_began and not node["maintenance"]):
        return owed | {"disks_note": node["reason"]}
    return {"hardware": "faulty", "hardware_note": node["reason"], "disks_note": node["reason"]}


def _facts_of(records: _Records, node: Json, restaging_ids: set[str]) -> Json:
    owed = {"disks": "dirty", "erase_due_at": datetime.now(UTC).replace(tzinfo=None).isoformat(" ")}
    facts: Json = {"hardware": "suspect" if node["suspicion"] else "ok"}
    if node["state"] == "QUARANTINE":
        facts |= _facts_in_quarantine(records, node, owed)
    elif node["state"] in ("AVAILABLE", "RESERVED") and node["borrowed_by"] in restaging_ids:
        facts |= owed | {"disks_note": "an upgrade interrupted its restaging"}
    elif node["state"] in ("AVAILABLE", "RESERVED"):
        facts |= _facts_of_clean_node(records, node, owed)
    if node["holder"] and node["reason"]:
        facts |= {"hardware": "faulty", "hardware_note": node["reason"]}
    if node["machine_state"] == "ERROR" and node["state"] == "AVAILABLE":
        records.change("machine", "id", node["machine_id"], state="READY", last_error=None)
    if "erase_due_at" in facts:
        facts |= {"staged_image_id": None, "retest_at": None}
        if not node["holder"]:
            facts |= {"state": "QUARANTINE", "reason": facts["disks_note"], "may_return": True}
    if node["state"] == "SANITIZING":
        facts["may_return"] = False  # it was only being validated, and is erased now
    if node["on_switch"]:
        ports = {f"machine_{name}": node[name] for name in ("mac", "cluster_mac", "rack", "fabric_domain")}
        ports["machine_switch_ports"] = _json(node["switch_ports"])
        facts |= {"network": "attached", "attachment": ports | (_json(node["attachment"]) or {})}
    return facts


def _hold_of(machine: Json) -> tuple[str | None, str]:
    if machine["machine_state"] in ("ONBOARDING", "VALIDATING"):
        return machine["machine_id"], "onboarding"
    if machine["machine_state"] == "DECOMMISSIONING":
        return machine["machine_id"], "decommissioning"
    purposes = {"RESERVED": "reservation", "IN_CLUSTER": "cluster", "SANITIZING": "release"}
    if machine["state"] in purposes:
        return machine["holder"], purposes[machine["state"]]
    return (machine["machine_id"], "maintenance") if machine["maintenance"] else (None, "none")


def _derive_facts_and_holds(records: _Records) -> None:
    restaging_ids = {
        row["id"] for row in records.rows(f"SELECT id FROM operation WHERE kind = 'restage' AND status IN {OPEN}")
    }
    reset_times = _reset_times_by_name(records)
    machines = records.rows(
        "SELECT m.id AS machine_id, m.name, m.state AS machine_state, m.maintenance, m.borrowed_by, m.mac, "
        "m.cluster_mac, m.rack, m.fabric_domain, m.switch_ports, n.state, n.reason, n.may_return, n.holder, "
        "n.attachment, n.on_switch, n.suspicion, n.retest_at, n.staged_image_id, n.last_reset_time, n.generation "
        "FROM machine m LEFT JOIN node n ON n.machine_id = m.id"
    )
    for machine in machines:
        holder, purpose = _hold_of(machine)
        values = machine["machine_id"], holder, purpose, machine["generation"] or 0
        records.run("INSERT INTO hold (machine_id, holder, purpose, generation) VALUES (?, ?, ?, ?)", *values)
        if machine["state"] is None:
            continue
        facts = _facts_of(records, machine | {"rested_since": reset_times.get(machine["name"])}, restaging_ids)
        records.change("node", "machine_id", machine["machine_id"], **facts)
        is_being_worked_on = machine["state"] == "SANITIZING" or machine["borrowed_by"] in restaging_ids
        if is_being_worked_on or (machine["attachment"] and "erase_due_at" in facts):
            records.change("machine", "id", machine["machine_id"], is_started_by_us=True)


def _fill_members_and_check_runs(records: _Records) -> None:
    records.run("UPDATE member SET name = (SELECT name FROM machine WHERE machine.id = member.machine_id)")
    records.run("UPDATE member SET applied_version = 0 WHERE outdated")
    records.run(
        "UPDATE member SET image_id = (SELECT image_id FROM node_group WHERE node_group.id = member.group_id) "
        "WHERE state != 'RESERVED'"
    )
    for column in ("machine_id", "tenant_id"):
        of_its_allocation = f"SELECT {column} FROM allocation WHERE allocation.id = check_run.allocation_id"
        records.run(f"UPDATE check_run SET {column} = ({of_its_allocation})")


def up(migrator: Any, db: Any) -> None:
    records = _Records(db)
    _create_tables(db)
    _add_columns(migrator)
    _give_steps_keys(records)
    _carry_operations_over(records)
    _derive_facts_and_holds(records)
    _fill_members_and_check_runs(records)
    migrator.migrate(
        migrator.drop_index("step", "step_operation_id_round_name"),
        migrator.add_index("step", ("operation_id", "round", "key"), unique=True),
        migrator.drop_index("machine", "machine_borrowed_by"),
    )
    dropped = [("machine", "borrowed_by"), ("node", "on_switch"), ("node", "generation"), ("member", "outdated")]
    for table, column in dropped:
        records.run(f'ALTER TABLE "{table}" DROP COLUMN "{column}"')
