"""The `dcs` command: what all its commands have in common."""

import json
import os
import re
import stat
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pexpect
import pytest

from dcsuite.cli import COMMANDS
from dcsuite.clusters.models import Cluster
from dcsuite.fleet.models import Machine, Node
from dcsuite.operations.models import LogLine
from dcsuite_lab.ports import free_port
from support.busy_site import busy_site
from support.cli import DCS, Dcs
from support.site import PASSWORD
from support.world import person


@pytest.fixture(scope="module")
def site(tmp_path_factory, certificates):
    with busy_site(tmp_path_factory.mktemp("site"), certificates) as opened:
        yield opened


@pytest.fixture
def dcs(site, tmp_path):
    return Dcs(site, tmp_path)


@pytest.fixture(scope="module")
def ready(site):
    """The path of the cluster `ready`, which no test changes."""
    return site.cluster(site.pool(2)[0], 2, name="ready")


def state(name):
    return Cluster.get(name=name).state


def test_help_imports_no_command_and_no_large_library():
    ran = subprocess.run([*DCS, "--help"], capture_output=True, text=True)
    assert all(f"\n  {name} " in ran.stdout for name in COMMANDS)
    script = "import sys; from dcsuite.cli import main; main(sys.argv[1:], standalone_mode=False); print(*sys.modules)"

    def imported(*arguments):
        return set(
            subprocess.check_output([sys.executable, "-c", script, *arguments], text=True).split("\n")[-2].split()
        )

    server = {"flask", "peewee", "dbos", "dcsuite.core", "marshmallow"}
    assert not imported("--help") & (server | {"ansible", "rich", "jmespath", "ssl", "dcsuite.cli.cluster"})
    assert {"dcsuite.cli.cluster"} == imported("cluster", "--help") & (server | {"dcsuite.cli.cluster"})


def test_a_mistyped_command_gets_a_suggestion(dcs):
    assert "Did you mean cluster?" in dcs("clusters list", 2).stderr


def test_json_and_query_give_scripts_only_the_answer(dcs, site, ready):
    assert dcs.json("cluster show ready") == site.api.get(ready)
    assert dcs("cluster show ready --query state").stdout == "READY\n"
    assert dcs("cluster show ready --query state --json").stdout == '"READY"\n'
    assert dcs("cluster nodes ready --query [].name").stdout.split() == list(site.members(ready))
    assert dcs.json("machine list --state error") == [] and dcs("machine list --state error").stdout == ""
    assert set(dcs.json("machine list --state in_cluster --query [].name")) >= set(site.members(ready))


def test_a_bad_query_is_refused_before_anything_changes(dcs, site):
    assert "--query" in dcs("org create never --query '[['", 2).stderr
    assert site.api.send("GET", "/v1/orgs/never").status_code == 404


def test_exit_codes_tell_failures_apart(dcs, site, ready):
    assert "no cluster 'none'" in dcs("cluster show none", 5).stderr
    assert "is empty" in dcs("cluster list --tenant ''", 2).stderr
    assert "node_count" in dcs("cluster create c --profile p -n 0", 1).stderr
    assert "dcs login" in dcs("whoami", 4, DCS_TOKEN="wrong").stderr
    assert "dcs login" in dcs("whoami", 4, DCS_TOKEN=None).stderr
    dcs("machine list", 4, DCS_TOKEN=person(site, "ada", "tenant_user", tenant_id=site.tenant["id"]).token)
    assert "does not answer" in dcs("whoami", 6, DCS_URL=f"http://127.0.0.1:{free_port()}").stderr
    assert "DCS_CA_PATH" in dcs("whoami", 2, DCS_CA_PATH="/no/such/file").stderr


def test_a_failed_operation_is_not_a_success(dcs, site):
    profile = site.profile()
    assert "insufficient capacity" in dcs(f"cluster create big --profile {profile} -n 3 --dry-run", 3).stderr
    assert not Cluster.get_or_none(name="big")
    failed = dcs(f"cluster create big --profile {profile} -n 3 --json", 3)
    answer = json.loads(failed.stdout)
    assert "insufficient capacity" in failed.stderr and answer["cluster"]["state"] == "FAILED"
    dcs(f"operation wait {answer['operation_id']}", 3)
    dcs(f"operation log {answer['operation_id']} --follow", 3)
    dcs(f"operation show {answer['operation_id']}")
    site.pool(3, profile)
    dcs("cluster retry big")
    assert state("big") == "READY"


def test_a_fault_found_by_a_check_or_a_sanitizing_is_not_a_success(dcs, site):
    profile, names = site.pool(3)
    path = site.cluster(profile, 2, name="checked")
    dcs("cluster check checked")
    site[worker := list(site.members(path))[1]].faults.add("gpu")
    assert worker in dcs("cluster check checked", 3).stderr.split("Error:")[1]
    (idle,) = set(names) - set(site.members(path))
    site[idle].faults.add("disk_erase")
    assert dcs.json(f"node sanitize {idle} --yes", 3)["node"]["state"] == "QUARANTINE"


def test_progress_is_plain_lines_on_stderr_when_there_is_no_terminal(dcs, site):
    profile, names = site.pool(2)
    result = dcs(f"cluster create lines --profile {profile} -n 2 --query cluster.state")
    assert result.stdout == "READY\n" and "\x1b" not in result.stderr
    lines = result.stderr.splitlines()
    assert all(lines.count(f"  {name}: provision COMPLETED") == 1 for name in names)


def test_not_waiting_and_giving_up_leave_the_operation_running(dcs, site):
    line = f"cluster create later --profile {site.pool(1)[0]} -n 1 --idempotency-key once"
    with site.paused:
        operation = dcs(f"{line} --no-wait").stdout.strip()
        assert f"dcs operation wait {operation}" in dcs(f"{line} --timeout-seconds 0", 7).stderr
    assert dcs.json(f"operation wait {operation}")["status"] == "COMPLETED"
    assert Cluster.select().where(Cluster.name == "later").count() == 1


def test_nothing_is_destroyed_without_consent(dcs, site):
    profile, names = site.pool(3)
    path = site.cluster(profile, 2, name="precious")
    head, worker = site.members(path)
    refusal = dcs("cluster delete precious", 2, stdin="y\n").stderr
    assert all(word in refusal for word in ("precious", "team", head, worker, "--yes"))
    refusal = dcs("cluster resize precious -n 1", 2).stderr
    assert worker in refusal and head not in refusal
    assert worker in dcs(f"cluster replace precious {worker}", 2).stderr
    assert "erases every disk" in dcs(f"machine onboard {(new := site.registered(profile))}", 2).stderr
    assert len(dcs.json("cluster delete precious --dry-run")["plan"]["erases"]) == 2
    assert len(site.api.get(f"{path}/operations")) == 1 and Machine.get(name=new).state == "REGISTERED"
    dcs("cluster resize precious -n 3")  # growing destroys nothing
    assert set(site.members(path)) == set(names)


def test_one_refused_machine_starts_none_of_the_others(dcs, site):
    profile, (done,) = site.pool(1)
    dcs(f"machine onboard {(new := site.registered(profile))} {done} --yes", 1)
    assert Machine.get(name=new).state == "REGISTERED"


def test_a_terminal_gets_a_question_live_progress_and_a_harmless_ctrl_c(dcs, site):
    profile, names = site.pool(2)
    site.cluster(profile, 2, name="doomed")
    with dcs.terminal("cluster delete doomed") as terminal:
        terminal.expect("Go on")
        assert all(name in terminal.before for name in names)
        terminal.sendline("")
        terminal.expect(pexpect.EOF)
        assert terminal.wait() == 1 and state("doomed") == "READY"
    with site.paused, dcs.terminal("cluster delete doomed") as terminal:
        terminal.expect("Go on")
        terminal.sendline("y")
        terminal.expect(r"Started the operation (\S+)\.")
        operation = terminal.match[1]
        terminal.expect("Wait for its turn")
        terminal.sendintr()
        terminal.expect_exact(f"dcs operation wait {operation}")
        terminal.expect(pexpect.EOF)
        assert terminal.wait() == 130
    assert not site.finish(operation)["cancel_requested"] and state("doomed") == "DELETED"

    site[names[0]].faults.add("disk_image")
    with dcs.terminal(f"cluster create drawn --profile {profile} -n 2") as terminal:
        drawn = terminal.read()
        assert terminal.wait() == 3
    assert "\x1b[2K" in drawn and re.search(rf"✗\S* +{names[0]} .*a simulated fault", drawn)


def test_the_servers_text_stays_text(dcs, site, ready):
    hostile = "[red]x[/red] :smile: \x1b]0;title\x07\x9b2J\rforged"
    shown = r"[red]x[/red] :smile: \x1b]0;title\x07\x9b2J\rforged"
    (name,) = site.pool(1)[1]
    Node.update(reason=hostile).where(Node.machine == Machine.get(name=name)).execute()
    operation = site.api.get(f"{ready}/operations")[0]["id"]
    LogLine.create(operation=operation, text=hostile)
    for line in ("node list", f"node show {name}", f"operation log {operation}"):
        assert shown in dcs(line).stdout
    assert dcs.json(f"node show {name}")["reason"] == hostile
    with dcs.terminal(f"node show {name} --query reason") as terminal:
        assert terminal.read().strip() == shown


def test_a_name_that_several_have_is_never_guessed(dcs, site):
    site.api.post("/v1/orgs", {"name": "other"})
    twins = [site.api.post(f"/v1/orgs/{org}/tenants", {"name": "twin"}) for org in ("org", "other")]
    refusal = dcs("quota set --tenant twin --nodes 1", 1).stderr
    assert "org/twin" in refusal and "other/twin" in refusal
    dcs("quota set --tenant other/twin --nodes 1")
    assert [dcs.json(f"tenant show {twin['id']}")["quota"] for twin in twins] == [{}, {"nodes": 1}]


def test_secrets_come_from_stdin_the_environment_or_a_prompt(dcs, site, tmp_path):
    def registration():
        given = site.registration(site.profile())
        return "machine register {name} --bmc-address {bmc_address} --bmc-username admin --mac {mac}".format(**given)

    assert "DCS_BMC_PASSWORD" in dcs(registration(), 2).stderr
    results = [
        dcs(f"{registration()} --bmc-password-stdin --json", stdin=f"{PASSWORD}\n"),
        dcs(f"{registration()} --json", DCS_BMC_PASSWORD=PASSWORD),
    ]
    with dcs.terminal(line := registration()) as terminal:
        terminal.expect("BMC password:")
        terminal.waitnoecho()
        terminal.sendline(PASSWORD)
        assert PASSWORD not in terminal.read() and terminal.wait() == 0
    for name in [line.split()[2], *(json.loads(result.stdout)["name"] for result in results)]:
        assert Machine.get(name=name).hardware  # which the BMC tells only for the right password
    (broken := tmp_path / "machine.yml").write_text("bmc_password: 'hunter2\nname: x")
    assert "hunter2" not in dcs(f"machine register -f {broken}", 2).stderr


def test_a_private_key_and_a_secret_argument_are_not_sent(dcs, ready):
    assert "private key" in dcs("ssh-key add -", 2, stdin="-----BEGIN OPENSSH PRIVATE KEY-----\n").stderr
    assert "is a secret" in dcs("template apply ready jupyterlab --input token=abc", 2).stderr


def signing_in(dcs, site, line, verdict, **env):
    with dcs.process(line, DCS_URL=None, DCS_TOKEN=None, **env) as process:
        code = re.fullmatch(r"Your code is (\S+)\n", process.stderr.readline())[1]
        site.api.post(f"/v1/device-codes/{code}/{verdict}")
        return code, process.stderr.read(), process.wait()


def test_login_stores_a_token_for_its_own_address_and_logout_revokes_it(dcs, site, tmp_path):
    (browser := tmp_path / "browser").write_text(f'#!/bin/sh\necho "$1" >{tmp_path}/opened\n')
    browser.chmod(0o700)
    file, stored = tmp_path / "dcsuite/login.json", {"DCS_URL": None, "DCS_TOKEN": None}

    _, said, status = signing_in(dcs, site, f"login {site.api.url} --device", "deny", BROWSER=str(browser))
    assert status == 4 and "denied" in said and not file.exists() and not (tmp_path / "opened").exists()
    code, said, status = signing_in(dcs, site, f"login {site.api.url}/", "approve", BROWSER=str(browser))
    token = json.loads(file.read_text())["token"]
    assert status == 0 and code in (tmp_path / "opened").read_text() and token not in said
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert dcs.json("whoami", **stored)["installation_admin"]
    assert not dcs.json("whoami", DCS_URL=None, DCS_TOKEN=person(site, "bob").token)["installation_admin"]
    # The same server, which would have accepted the token.
    assert (
        "not signed in"
        in dcs("whoami", 4, DCS_URL=site.api.url.replace("127.0.0.1", "localhost"), DCS_TOKEN=None).stderr
    )

    dcs("logout", **stored)
    assert not file.exists()
    dcs("whoami", 4, DCS_TOKEN=token)


def test_logout_keeps_a_token_that_it_could_not_revoke(dcs, tmp_path):
    (file := tmp_path / "dcsuite/login.json").parent.mkdir()
    file.write_text(json.dumps({"url": f"http://127.0.0.1:{free_port()}", "token": "t", "id": "i"}))
    dcs("logout", 6)
    assert file.exists()
    dcs("logout --force")
    assert not file.exists()


def test_bash_completes_commands_and_names_but_no_name_that_is_code(dcs, site, ready):
    hostile, operation = site.create(site.profile(), 1, name="re$(id)")
    site.finish(operation, "FAILED")
    script = dcs("completion bash").stdout + (
        'ask() { COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); COMPREPLY=()\n'
        '_dcs_completion "$DCS"; echo "${COMPREPLY[@]}"; }\n'
        'ask dcs clu; ask dcs cluster show ""; ask dcs cluster reboot ready ""'
    )
    env = dcs.environment(DCS=str(Path(sys.executable).with_name("dcs")))
    commands, clusters, nodes = map(
        str.split, subprocess.check_output(["bash", "-c", script], env=env, text=True).splitlines()
    )
    assert commands == ["cluster"] and nodes == list(site.members(ready).values())
    assert {"ready", hostile} <= set(clusters) and "re$(id)" not in clusters


def test_completion_is_silent_when_signed_out(dcs):
    asked = {"_DCS_COMPLETE": "bash_complete", "COMP_WORDS": "dcs cluster show ", "COMP_CWORD": "3"}
    assert dcs("", DCS_TOKEN=None, **asked).output.strip() == ""


def test_ssh_gets_the_nodes_address_and_key_and_gives_its_exit_code(dcs, site, ready, tmp_path):
    (ssh := tmp_path / "ssh").write_text(
        f'#!/bin/sh\nprintf "%s\\n" "$@" >{tmp_path}/arguments\n'
        f"""cat "$(sed -n 's/^-oUserKnownHostsFile="\\(.*\\)"/\\1/p' {tmp_path}/arguments)" """
        f">{tmp_path}/trusted\nexit 42\n"
    )
    ssh.chmod(0o700)
    worker, user = site.api.get(f"{ready}/nodes")[1], site.api.get(ready)["ssh_user"]
    dcs(f"cluster ssh ready --node {worker['hostname']} -- ls -t", 42, PATH=f"{tmp_path}:{os.environ['PATH']}")
    arguments = (tmp_path / "arguments").read_text().splitlines()
    assert arguments[-8:] == ["-p", str(worker["ssh_port"]), "-l", user, "--", "127.0.0.1", "ls", "-t"]
    assert "-oStrictHostKeyChecking=yes" in arguments
    assert (tmp_path / "trusted").read_text().strip() == f"node {worker['host_public_key']}".strip()

    site.do(f"{site.cluster(site.pool(1)[0], 1, name='notebook')}/stacks", {"name": "jupyterlab"})
    dcs("cluster forward notebook --local-port 9999", 42, PATH=f"{tmp_path}:{os.environ['PATH']}")
    assert {"-N", "127.0.0.1:9999:127.0.0.1:8888"} <= set((tmp_path / "arguments").read_text().splitlines())


def test_the_version_is_told_with_the_servers_and_needs_no_token(dcs, site):
    own = f"dcs, version {version('dcsuite')}\n"
    assert site.api.get("/healthz") == {"status": "ok", "version": version("dcsuite")}
    assert dcs("--version", DCS_TOKEN=None).stdout == f"{own}server {site.api.url}, version {version('dcsuite')}\n"
    assert dcs("--version", DCS_URL=None).output == own
    away = dcs("--version", DCS_URL=f"http://127.0.0.1:{free_port()}")
    assert away.stdout == own
    assert "does not answer" in away.stderr
