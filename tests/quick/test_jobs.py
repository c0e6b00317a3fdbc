"""Jobs and arrays through the API, the command line and the console. The lab's `training` asks a real Slurm."""

import re

import pytest

from dcsuite.clusters.jobs import head_node
from dcsuite.clusters.jobs.reports import parse
from dcsuite.clusters.models import Job
from support.busy_site import busy_site
from support.cli import Dcs

TIMES = "SubmitTime=2027-01-05T10:00:00 StartTime=2027-01-05T10:00:05 EndTime=2027-01-05T10:01:00"


def live(number, state, task=None, code=0):
    """A line of scontrol. A task belongs to the array 40."""
    array = "" if task is None else f"ArrayJobId=40 ArrayTaskId={task} "
    nodes = "" if state == "PENDING" else "gpu-1"
    rest = f"ExitCode={code}:0 {TIMES} NodeList={nodes} Command=/tmp/a WorkDir=/shared"
    return f"JobId={number} {array}JobName=sweep UserId=ada(2000) JobState={state} Reason=None {rest}\n"


def logged(number, state, task, code=0):
    """A line of the completion log."""
    rest = f"{TIMES} NodeList=gpu-1 WorkDir=/shared ArrayJobId=40 ArrayTaskId={task} ExitCode={code}:0"
    return f"JobId={number} UserId=ada(2000) GroupId=ada(2000) Name=sweep JobState={state} Partition=gpu {rest}\n"


class Slurm:
    def __init__(self):
        self.live, self.log, self.commands = [], [], []

    def __call__(self, cluster, script, stdin="", user=None):
        self.commands.append(script)
        if reading := re.match(r"echo (\S+) && test -f (\S+)", script):
            return 0, f"a greeting at the login\n{reading[1]}\nfrom {reading[2]}\n"
        return 0, "job 40\n@zone +0100 \n" + "".join([*self.live, "@whole\n", *self.log])


@pytest.fixture(scope="module")
def site(tmp_path_factory, certificates):
    with busy_site(tmp_path_factory.mktemp("site"), certificates) as opened:
        opened.jobs = f"{opened.cluster(opened.pool(1)[0], 1, name='c')}/jobs"
        yield opened


@pytest.fixture
def slurm(site, monkeypatch):
    Job.delete().execute()
    monkeypatch.setattr(head_node, "run", answers := Slurm())
    return answers


def test_a_name_cannot_pass_for_a_state_and_a_requeued_job_has_not_ended():
    text = """tail: cannot open a file
JobId=2 UserId=u(1) GroupId=u(1) Name=two words JobState=FAILED Partition=p DerivedExitCode=0:0 ExitCode=3:0
JobId=3 UserId=u(1) GroupId=u(1) Name=again JobState=NODE_FAIL Partition=p ExitCode=0:0
JobId=3 JobName=again UserId=u(1) JobState=PENDING Reason=None ExitCode=0:0 StdOut=/shared/a b.out Power=
JobId=4 JobName=x JobState=RUNNING y UserId=u(1) JobState=CANCELLED Reason=None ExitCode=0:15 WorkDir=/shared
"""
    jobs = parse(text)
    assert {number: (job["name"], job["state"], job["exit_code"]) for number, job in jobs.items()} == {
        2: ("two words", "FAILED", 3),
        3: ("again", "PENDING", None),
        4: ("x JobState=RUNNING y", "CANCELLED", 143),
    }
    assert jobs[3]["output_path"] == "/shared/a b.out"


def test_a_job_has_its_user_nodes_and_times_and_ours_are_hidden(site, slurm):
    slurm.live = [live(7, "COMPLETED"), live(8, "RUNNING").replace("sweep", "dcsuite-check")]
    (job,) = site.api.get(site.jobs)
    assert (job["id"], job["user"], job["nodes"], job["task_counts"]) == ("7", "ada", "gpu-1", None)
    times = [job[name][:19] for name in ("submitted_at", "started_at", "ended_at")]
    assert times == ["2027-01-05T09:00:00", "2027-01-05T09:00:05", "2027-01-05T09:01:00"]


@pytest.mark.parametrize(
    ("first", "second", "state", "exit_code"),
    [
        ("FAILED", "RUNNING", "RUNNING", None),
        ("COMPLETED", "PENDING", "RUNNING", None),
        ("COMPLETED", "COMPLETED", "COMPLETED", 0),
        ("FAILED", "COMPLETED", "FAILED", 1),
        ("TIMEOUT", "COMPLETED", "FAILED", 0),
        ("COMPLETED", "CANCELLED", "CANCELLED", 0),
    ],
)
def test_an_array_has_completed_only_when_every_task_has(site, slurm, first, second, state, exit_code):
    """The last task has the array's own id, and has completed."""
    slurm.live = [live(40, "COMPLETED", 3), live(41, first, 1, int(first == "FAILED")), live(42, second, 2)]
    (job,) = site.api.get(site.jobs)
    assert (job["id"], job["state"], job["exit_code"]) == ("40", state, exit_code)
    tasks = site.api.get(f"{site.jobs}/40/tasks")
    assert [(task["id"], task["state"]) for task in tasks] == [("40_1", first), ("40_2", second), ("40_3", "COMPLETED")]


def test_a_failed_task_counts_after_slurm_has_forgotten_it(site, slurm):
    slurm.live = [live(40, "PENDING", "1-5:2%1")]
    assert site.api.get(f"{site.jobs}/40")["task_counts"] == {"PENDING": 3}
    slurm.live, slurm.log = [live(40, "COMPLETED", 5)], [logged(41, "FAILED", 1, 9), logged(42, "COMPLETED", 3)]
    job = site.api.get(f"{site.jobs}/40")
    assert (job["state"], job["exit_code"], job["task_counts"]) == ("FAILED", 9, {"COMPLETED": 2, "FAILED": 1})


def test_a_task_is_read_and_cancelled_by_itself(site, slurm):
    slurm.live = [live(40, "RUNNING", 2), live(41, "COMPLETED", 1)]
    assert site.api.get(f"{site.jobs}/40_1")["output"] == "from /shared/slurm-40_1.out\n"
    assert site.api.get(f"{site.jobs}/41")["id"] == "40_1"
    assert "has ended as COMPLETED" in site.refusal("DELETE", f"{site.jobs}/40_1", status=409)
    site.refusal("DELETE", f"{site.jobs}/40_9", status=404)
    site.api.delete(f"{site.jobs}/40_2")
    assert [command for command in slurm.commands if command.startswith("scancel")] == ["scancel 40_2"]


def test_a_job_that_vanishes_does_not_count_as_completed(site, slurm):
    slurm.live = [live(40, "RUNNING", 2), live(41, "COMPLETED", 1)]
    site.api.get(site.jobs)
    slurm.live = []
    assert site.api.get(f"{site.jobs}/40")["task_counts"] == {"COMPLETED": 1, "LOST": 1}
    assert site.api.get(f"{site.jobs}/40")["state"] == "FAILED"


def test_submit_exits_with_3_and_prints_the_failed_task_first(site, slurm, tmp_path):
    (script := tmp_path / "my sweep.sh").write_text("#SBATCH --array=1-2\n")
    slurm.live = [live(40, "FAILED", 2, 1), live(41, "COMPLETED", 1)]
    dcs = Dcs(site, tmp_path)
    assert dcs(f"job submit c '{script}'", 3).stdout.startswith("==> 40_2 FAILED <==\nfrom /shared/slurm-40_2.out\n")
    assert "/'my sweep.sh'" in slurm.commands[0]
    assert dcs("job tasks c 40 --state failed --query [].id").stdout == "40_2\n"
    dcs("job wait c 40_1")
