"""The doctor, the log, pruning, and databases of every format."""

import json
import sqlite3
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest

from dcsuite.care import pruning
from dcsuite.core import database, secrets
from dcsuite.core.database import now
from dcsuite.fleet.models import Allocation, Machine
from dcsuite.identity.models import AuditEvent
from dcsuite.images.models import Image
from dcsuite.images.service_image import service_image_dir
from dcsuite.operations.models import Operation
from dcsuite_lab.memory import Memory
from support import formats
from support.care import dcs
from support.simulated import NoWorker, simulated_site
from support.site import PASSWORD, wait_until
from support.stand_in import replace_playbooks


def examine(control_plane, status):
    return {one["check"]: one for one in json.loads(dcs(control_plane, "doctor", "--json", status=status))}


def test_the_doctor_passes_a_working_site_and_names_what_is_broken(site, monkeypatch):
    site.node(site.profile(name="gpu"))
    found = examine(site.control_plane, 0)
    assert {one["result"] for name, one in found.items() if name not in ("disk", "tools")} == {"ok"}
    assert found["node pools"]["detail"] == "gpu has 1 available"

    site.profile(name="empty", image="none")
    monkeypatch.setenv("DCSUITE_OIDC_ISSUER", "http://127.0.0.1:1")
    monkeypatch.setenv("DCSUITE_MEDIA_URL", site.api.url)
    found = examine(site.control_plane, 1)
    assert [name for name, one in found.items() if one["result"] == "problem"] == ["provider", "artifact URL"]
    assert found["node pools"]["detail"] == "empty has no STABLE image; empty has no node available"

    monkeypatch.setenv("DCSUITE_DATABASE_URL", "postgresql://dcs:hunter2@127.0.0.1:1/dcs")
    refused = examine(site.control_plane, 1)["database"]
    assert (refused["result"], "hunter2" in refused["detail"]) == ("problem", False)


def test_the_log_leads_from_a_request_to_the_steps_of_its_operation(site):
    name = site.machine(site.profile())
    reply = site.api.send("POST", "/v1/machines/power", {"machines": [name], "action": "start"})
    ids = {"request_id": reply.headers["X-Request-Id"], "operation_id": reply.json()["operation_id"]}

    def said():
        lines = map(json.loads, site.control_plane.log.read_text().splitlines())
        return {line["message"] for line in lines if ids.items() <= line.items()}

    wait_until(lambda: said() == {"request", "step began", "step ended", "operation ended"})
    assert not [secret for secret in (PASSWORD[:12], site.api.token) if secret in site.control_plane.log.read_text()]


def test_pruning_removes_what_is_old_and_keeps_what_is_needed(tmp_path, certificates, monkeypatch):
    with simulated_site(tmp_path, certificates) as site:
        replace_playbooks(site, monkeypatch)
        profile, long_ago = site.pool(2)[0], now() - timedelta(days=800)
        living, gone = site.cluster(profile, 1), site.cluster(profile, 1)
        runs = [site.api.get(f"{path}/report")["nodes"][0]["acceptance"]["id"] for path in (living, gone)]
        old, recent = site.api.get(f"{gone}/operations")[0]["id"], site.do(gone, method="DELETE")["id"]
        Operation.get_by_id(old).change(finished_at=long_ago)
        Allocation.update(released_at=long_ago).where(Allocation.released_at.is_null(False)).execute()
        AuditEvent.update(created_at=long_ago).where(AuditEvent.target == gone).execute()
        events = AuditEvent.select().count()
        for day, version in enumerate(("unused", "rollback", "new")):
            site.image("base", version, "STABLE").change(was_stable=version != "new")
            when = now() if version == "new" else long_ago + timedelta(days=day)
            Image.get(version=version).change(state="DEPRECATED", deprecated_at=when)
        Image.get(version="1").change(state="DEPRECATED", deprecated_at=long_ago)
        (former := service_image_dir().with_name("service-0")).mkdir()

        pruning.prune()
        assert [bool(site.api.get(f"/v1/operations/{key}/log")) for key in (old, recent)] == [False, True]
        assert site.api.get(f"/v1/operations/{old}")["steps"]
        shown = [site.api.get(f"/v1/checks/{run}") for run in runs]
        assert [(bool(run["raw"]), bool(run["checks"])) for run in shown] == [(True, True), (False, True)]
        assert [image.version for image in Image.select() if not image.directory.exists()] == ["unused"]
        assert (former.exists(), service_image_dir().exists()) == (False, True)
        assert (AuditEvent.filter(target=gone).count(), AuditEvent.select().count()) == (0, events)
        assert "was pruned" in site.refusal("POST", "/v1/images/base/unused/promote", status=409)


def holds(found, stored):
    """A later release may show more."""
    if isinstance(stored, dict):
        return all(key in found and holds(found[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(found) == len(stored) and all(map(holds, found, stored))
    return found == stored


@pytest.mark.parametrize("version", range(1, database.FORMAT + 1))
def test_a_stored_database_of_each_format_opens_whole(tmp_path, version):
    stored = json.loads(Path(formats.DIRECTORY, f"{version}.json").read_text())
    control_plane = NoWorker(tmp_path, Memory(tmp_path))
    control_plane.data_dir.mkdir()
    for name, text in stored["files"].items():
        (control_plane.data_dir / name).write_text(text)
    with closing(sqlite3.connect(control_plane.data_dir / "dcsuite.db")) as records:
        records.executescript(Path(formats.DIRECTORY, f"{version}.sql").read_text())
        # The provider has another port now, which would make the admin another person, with another login.
        records.execute("UPDATE user SET issuer = ? WHERE issuer LIKE 'http:%'", [control_plane.provider.issuer])
        records.commit()
    with control_plane:
        api = control_plane.client()
        for record in stored["answers"]["/v1/machines"] + stored["answers"]["/v1/profiles"]:
            record.pop("version", None)  # a digest of its fields, of which a later release may have more
        assert [path for path, answer in stored["answers"].items() if not holds(api.get(path), answer)] == []
        assert {secrets.get(machine.id, "bmc_password") for machine in Machine.select()} == {PASSWORD}
        (cluster,) = stored["answers"]["/v1/clusters"]
        published = api.get(f"/v1/clusters/{cluster['id']}/ports")
        assert [(port["template"], port["port"], port["access"]) for port in published] == [
            ("jupyterlab", 8888, "users")
        ]
