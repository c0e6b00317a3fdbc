"""Made busy-1.sql and busy-1.json. It runs in a checkout of the release that has format 1, with that one's tests."""

import json
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from dcsuite.fleet.sweep import sweep
from dcsuite_lab.certificates import Certificates
from support.simulated import Crash, instead, simulated_site


def interrupt(site, operation_id, step):
    def work_then_crash(action, context):
        raise Crash

    site.run_until(operation_id, step)
    with instead(work_then_crash), suppress(Crash):
        site.step(operation_id)
    return operation_id


def use_by_hand(site, name):
    site.bmcs[name].service.system["LastResetTime"] = "2026-06-01T00:00:00+00:00"
    site[name].files["/home/stranger"] = "data"


def arrange(site):
    """Return what each cluster, machine and operation stands for."""

    def pool(size):
        return site.pool(size, site.profile(staging=True))

    known = {}
    profile, idle = pool(5)
    known |= dict(zip(("clean", "maintained", "in_maintenance", "started", "faulty"), idle, strict=True))
    for name in idle:
        site.start(f"/v1/nodes/{name}/sanitize")
    site.settle()
    sweep()
    for maintenance in (True, False):
        site.api.patch(f"/v1/machines/{known['maintained']}", {"maintenance": maintenance})
    site.api.patch(f"/v1/machines/{known['in_maintenance']}", {"maintenance": True})
    for role in ("maintained", "in_maintenance", "started"):
        use_by_hand(site, known[role])
    site.api.post(f"/v1/nodes/{known['faulty']}/quarantine", {"reason": "fan noise"})
    sweep()
    site.settle()

    known["running"] = site.cluster(pool(2)[0], 2)
    known["growing"] = site.cluster(pool(2)[0], 1)
    known["deleting"] = site.cluster(pool(1)[0], 1)
    profile, (known["left_running"],) = pool(1)
    gone = site.cluster(profile, 1)
    site.bmcs[known["left_running"]].stop()
    site.do(gone, method="DELETE")

    cluster, creating = site.create(pool(1)[0], 1)
    known["creating"] = f"/v1/clusters/{cluster}"
    known["new"] = site.registered(profile)
    onboarding = site.start(f"/v1/machines/{known['new']}/onboard", {"erase_disks": True})
    known["operations"] = [
        interrupt(site, creating, "Write and boot the image"),
        interrupt(site, site.start(f"{known['growing']}/resize", {"node_count": 2}), "Configure the cluster"),
        interrupt(site, site.start(known["deleting"], method="DELETE"), "Erase the nodes"),
        interrupt(site, onboarding, "Inspect and erase the machine"),
    ]
    return known


def store(directory, target):
    with simulated_site(directory, Certificates(directory / "tls"), switch=True) as site:
        known = arrange(site)
        machines = {
            name: {
                "number": site[name].spec.number,
                "is_on": site[name].is_on,
                "last_reset_time": site.bmcs[name].service.system.get("LastResetTime"),
                "is_attached": (site.switch / name).exists(),
                "files": {path: text for path, text in site[name].files.items() if len(text) < 200},
            }
            for name in site.nodes
        }
        files = {name: (site.control_plane.data_dir / name).read_text() for name in ("site-id", "secret.key")}
        stored = {"files": files, "known": known, "machines": machines}
        (target / "busy-1.json").write_text(json.dumps(stored) + "\n")
        records, _, _ = site.snapshot()
        records.execute("DELETE FROM log_line")
        (target / "busy-1.sql").write_text("".join(f"{line}\n" for line in records.iterdump()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        store(Path(scratch), Path(sys.argv[1]))
