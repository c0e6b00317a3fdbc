"""Maintenance windows against a real Slurm, on containers. It needs root. The tests go on from each other."""

import re
from base64 import b64encode
from datetime import datetime
from pathlib import Path

import pytest

from dcsuite_lab import recipes
from support.container_site import container_site
from support.site import wait_until
from support.windows import in_hours, let_time_pass, plan, statuses, tend

FAR_FROM_UTC = Path("/usr/share/zoneinfo/Asia/Kathmandu")


def tell_the_bmcs(site):
    """A container is started without its BMC, and a node whose BMC says that it is off counts as drained."""
    site.do(f"{site.path}/power", {"action": "start"})


@pytest.fixture(scope="module")
def site(tmp_path_factory, certificates):
    with container_site(tmp_path_factory.mktemp("lab"), certificates, recipes.lean()) as opened:
        opened.profile(name="gpu", gpu_count=2, gpu_model="L40S")
        opened.add_containers(3, "gpu")
        opened.path = opened.cluster("gpu", 2)
        tell_the_bmcs(opened)
        opened.head_name, opened.worker = opened.members(opened.path)
        opened.head = opened.login(opened.path)
        zone = b64encode(FAR_FROM_UTC.read_bytes()).decode()
        opened.head.run(f"sudo rm -f /etc/localtime; echo {zone} | base64 -d | sudo tee /etc/localtime >/dev/null")
        assert opened.head.run("date +%z") == "+0545\n"
        yield opened


def reservations(site):
    """Return the nodes, start and end of each of ours, with the times in seconds since 1970."""
    shown = site.head.run("SLURM_TIME_FORMAT=%s scontrol --oneliner show reservations")
    found = re.findall(r"ReservationName=dcsuite-maintenance-\S+ StartTime=(\d+) EndTime=(\d+) .*? Nodes=(\S+)", shown)
    return [(nodes, int(start), int(end)) for start, end, nodes in found]


def times_of(site, window):
    return [int(datetime.fromisoformat(site.api.get(window)[name]).timestamp()) for name in ("starts_at", "ends_at")]


def submit(site, options="", node="gpu-2"):
    where = f"--nodelist={node}" if node else ""
    return site.head.run(f"cd /shared; sbatch --parsable {where} --mem=10M {options} --wrap 'sleep 3000'").strip()


def state(site, job):
    return site.head.run(f"squeue -h -j {job} -o '%T %r'").strip()


def await_state(site, job, words):
    wait_until(lambda: words in state(site, job), 240)


def cancel_jobs(site):
    site.head.run("scancel --me")
    wait_until(lambda: not site.head.run("squeue -h").strip())


def node_state(site, node="gpu-2"):
    return site.head.run(f"sinfo -h -N -n {node} -o '%T|%E'").strip()


def test_only_jobs_that_end_before_the_window_start_on_its_nodes(site):
    site.window = plan(site, [site.worker], starts_at=in_hours(2))
    tend(site)
    assert reservations(site) == [("gpu-2", *times_of(site, site.window))]
    for options in ("", "--time=180"):
        await_state(site, submit(site, options), "PENDING ReqNodeNotAvail")
    await_state(site, submit(site, node="gpu-1"), "RUNNING")
    await_state(site, submit(site, "--time=60"), "RUNNING")
    cancel_jobs(site)


def test_a_node_that_is_to_be_worked_on_can_still_be_reimaged_and_checked(site):
    site.image("base", "next", "CANARY")
    assert site.do(f"{site.path}/reimage", {"image_version": "next"})["result"]["reimaged"].keys() == {site.worker}
    tell_the_bmcs(site)
    tend(site)
    assert reservations(site) == [("gpu-2", *times_of(site, site.window))]
    assert "dcsuite-check" not in site.head.run("scontrol show reservations")


def test_the_reservation_follows_a_move_and_comes_back_when_it_is_deleted(site):
    job = submit(site, "--time=180")
    await_state(site, job, "PENDING ReqNodeNotAvail")
    site.api.send("PATCH", site.window, {"starts_at": in_hours(6), "duration_seconds": 3600})
    tend(site)
    assert reservations(site) == [("gpu-2", *times_of(site, site.window))]
    await_state(site, job, "RUNNING")
    cancel_jobs(site)

    name = re.findall(r"dcsuite-maintenance-\w+", site.head.run("scontrol show reservations"))[0]
    site.head.run(f"sudo scontrol delete ReservationName={name}")
    let_time_pass(2)
    tend(site)
    assert reservations(site) == [("gpu-2", *times_of(site, site.window))]


def test_a_job_without_a_time_limit_starts_when_the_window_is_cancelled(site):
    site.job = submit(site)
    await_state(site, site.job, "PENDING ReqNodeNotAvail")
    site.api.post(f"{site.window}/cancel")
    tend(site)
    assert reservations(site) == []
    await_state(site, site.job, "RUNNING")


def test_a_job_that_runs_at_the_start_is_waited_for_or_requeued(site):
    site.window = plan(site, [site.worker], running_jobs="wait")
    tend(site)
    assert (statuses(site, site.window), state(site, site.job)) == ({site.worker: "draining"}, "RUNNING None")
    site.api.send("PATCH", site.window, {"running_jobs": "requeue"})
    tend(site)
    assert statuses(site, site.window) == {site.worker: "ready"}
    assert state(site, site.job).startswith("PENDING")


def test_the_drain_outlasts_restarts_of_slurm_and_an_extension_and_ends_with_the_window(site):
    site.login(site.path, 1).run("sudo systemctl restart slurmd")
    site.head.run("sudo systemctl restart slurmctld")
    site.do(f"{site.path}/reconcile")
    site.api.send("PATCH", site.window, {"duration_seconds": 9000})
    tend(site)
    assert re.fullmatch(r"drained\S*\|planned maintenance \(DC Suite\)", node_state(site))
    assert [(nodes, end) for nodes, _, end in reservations(site)] == [("gpu-2", times_of(site, site.window)[1])]

    site.api.post(f"{site.window}/end")
    tend(site)
    assert (site.api.get(site.window)["state"], reservations(site)) == ("ENDED", [])
    await_state(site, site.job, "RUNNING")
    cancel_jobs(site)


def test_the_head_nodes_window_reserves_all_nodes_and_a_new_node_still_passes_its_checks(site):
    window = plan(site, [site.head_name], starts_at=in_hours(2))
    tend(site)
    site.do(f"{site.path}/resize", {"node_count": 3})
    tend(site)
    assert reservations(site) == [("gpu-[1-3]", *times_of(site, window))]
    site.do(f"{site.path}/resize", {"nodes": ["gpu-3"]})
    tend(site)
    assert reservations(site) == [("gpu-[1-2]", *times_of(site, window))]
    site.api.post(f"{window}/cancel")
    tend(site)


def test_a_spare_takes_the_jobs_of_a_node_that_is_swapped(site):
    await_state(site, submit(site, "--exclusive", node="gpu-1"), "RUNNING")
    job = submit(site, "--exclusive", node=None)
    await_state(site, job, "RUNNING")
    window = plan(site, [site.worker], action="swap")
    tend(site)
    assert site.worker not in site.members(site.path)
    assert (statuses(site, window), reservations(site)) == ({site.worker: "ready"}, [])
    await_state(site, job, "RUNNING")
