"""Stores a site in the current format, with what its API answered: `PYTHONPATH=tests python -m support.formats`."""

import json
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from dcsuite.core import database
from dcsuite.fleet.windows.models import MaintenanceWindow
from dcsuite_lab.certificates import Certificates
from support.simulated import simulated_site
from support.stand_in import replace_playbooks
from support.world import populate

DIRECTORY = Path(__file__).parents[1] / "formats"
SHOWN = """profiles machines nodes images clusters operations mounts switches tenants billing/rates
volumes volumes/{volume_id}/snapshots storage-backends billing/storage-rates clusters/{cluster_id}/logins
clusters/{cluster_id}/nodes clusters/{cluster_id}/report clusters/{cluster_id}/stacks clusters/{cluster_id}/ports
operations/{operation_id}/log checks/{run_id}
baselines reservations maintenance-windows webhooks webhooks/{webhook_id}/deliveries events machines/{node_id}/history
billing/organization-rates billing/credits?start=2020-01-01 billing/closed-months"""


def store(directory):
    with simulated_site(directory, Certificates(directory / "tls")) as site, pytest.MonkeyPatch.context() as patch:
        replace_playbooks(site, patch)
        ids = populate(site)
        far_off = datetime(2090, 1, 1, tzinfo=UTC)  # so that the answers hold whenever they are compared
        MaintenanceWindow.update(starts_at=far_off, ends_at=far_off + timedelta(hours=1)).execute()
        site.start(f"/v1/nodes/{ids['machine_id']}/sanitize")  # which stays open
        answers = {path: site.api.get(path) for path in (f"/v1/{one}".format(**ids) for one in SHOWN.split())}
        files = {name: (site.control_plane.data_dir / name).read_text() for name in ("site-id", "secret.key")}
        DIRECTORY.mkdir(exist_ok=True)
        with (DIRECTORY / f"{database.FORMAT}.json").open("x") as file:
            print(json.dumps({"files": files, "answers": answers}), file=file)
        records, _, _ = site.snapshot()
        (DIRECTORY / f"{database.FORMAT}.sql").write_text("".join(f"{line}\n" for line in records.iterdump()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        store(Path(scratch))
