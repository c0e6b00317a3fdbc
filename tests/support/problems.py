"""What the tests of problems, histories and support bundles share."""

import shlex
from contextlib import contextmanager
from unittest import mock

from dcsuite import worker
from dcsuite.cli import main
from dcsuite.core.database import db
from dcsuite.fleet.sweep import sweep
from support.cli import Dcs


def sweep_times(count=1):
    for _ in range(count):
        sweep()
    worker.do_chores(worker.AFTER_A_SWEEP)


def set_health(site, name, health):
    site.bmcs[name].service.system["Status"]["Health"] = health


def cluster_with_a_fault(site, spares=1, **values):
    """Return its path, its head node, and its other node, which has lost a GPU."""
    profile, _ = site.pool(2 + spares)
    path = site.cluster(profile, 2, **values)
    head, faulty = site.members(path)
    site[faulty].faults.add("gpu")
    site.do(f"{path}/check")
    return path, head, faulty


@contextmanager
def statements():
    """Yield the list of the SQL that is run through peewee's queries meanwhile."""
    run = []
    execute = db.obj.execute_sql
    with mock.patch.object(db.obj, "execute_sql", lambda sql, *rest: run.append(sql) or execute(sql, *rest)):
        yield run


def parse(command):
    """Return its options, if it is a command that `dcs` knows, with arguments that it takes."""
    _, *words = shlex.split(command)
    context = main.make_context("dcs", ["whoami"])
    found = main
    while hasattr(found, "get_command"):
        found = found.get_command(context, words.pop(0))
    return found.make_context(command, words).params


def follow(site, client, problem):
    """Run the problem's command as that client, and carry out what it starts."""
    options = parse(problem["command"])
    flags = [flag for flag in ("--yes", "--no-wait") if flag[2:].replace("-", "_") in options]
    line = " ".join([problem["command"].removeprefix("dcs "), *flags])
    Dcs(site, site.control_plane.data_dir)(line, DCS_TOKEN=client.token)
    site.settle()


def problems(client):
    found = client.get("/v1/problems")
    for problem in found:
        parse(problem["command"])
    return found


def kinds(client):
    return sorted((problem["subject_name"], problem["kind"]) for problem in problems(client))
