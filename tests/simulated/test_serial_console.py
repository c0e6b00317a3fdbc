"""Recording serial consoles with the real ipmitool and over SSH, and who may read them."""

from dataclasses import replace

import paramiko
import pytest

from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.access import Access
from dcsuite.care.pruning import prune
from dcsuite.core.database import now
from dcsuite.fleet.consoles import taping, viewers
from dcsuite.fleet.consoles.models import MAX_CHARACTERS, MAX_RECORDINGS, ConsoleHostKey, ConsoleRecording
from dcsuite.fleet.consoles.plain_text import plain_text
from dcsuite.fleet.models import Machine
from dcsuite.fleet.work import shards
from dcsuite.fleet.work.models import BOOTING, Work
from dcsuite.operations import runner
from dcsuite_lab import bmc_ssh, serial_port
from dcsuite_lab.bmc_ssh import BmcSsh
from dcsuite_lab.hardware import Chassis, Spec
from dcsuite_lab.ipmi import IpmiBmc, add_serial_over_lan
from dcsuite_lab.ports import free_port
from dcsuite_lab.redfish.features.accounts import Accounts
from dcsuite_lab.serial_port import SerialPort
from support.consoles import record, recording
from support.simulated import simulated_site
from support.site import wait_until
from support.stand_in import replace_playbooks
from support.world import person

NO_BOOT = "BdsDxe: No bootable option or device was found."
SHORT = "within-20-bytes"  # which IPMI needs


@pytest.fixture(scope="module")
def site(tmp_path_factory, certificates):
    with simulated_site(tmp_path_factory.mktemp("site"), certificates) as opened:
        opened.operator = person(opened, "operator", "fleet_operator")
        opened.tenant_user = person(opened, "tenant", "tenant_user", tenant_id=opened.tenant["id"])
        yield opened


@pytest.fixture(autouse=True)
def in_a_hurry(monkeypatch):
    monkeypatch.setattr(taping, "STALE_SECONDS", 0.05)
    monkeypatch.setattr(viewers, "_TICK_SECONDS", 0.05)
    monkeypatch.setattr(serial_port, "_POLL_SECONDS", 0.02)
    monkeypatch.setattr(serial_port, "_REPEAT_SECONDS", 0.05)


@pytest.fixture
def tape_of(bmc, access):
    bmc.service.password = SHORT
    tapes = []

    def start(host_key=None, is_resumed=False):
        tapes.append(taping.Tape(replace(access, password=SHORT), host_key, "", is_resumed))
        return tapes[-1]

    yield start
    for tape in tapes:
        tape.stop()
    wait_until(lambda: not any(tape.is_running for tape in tapes))


@pytest.mark.parametrize("way", ["ipmi", "OpenBMC", "Dell", "Hpe", "Lenovo"])
def test_each_way_is_recorded_read_only_and_given_back(bmc, tape_of, way):
    serial = SerialPort()
    if way == "ipmi":
        add_serial_over_lan(bmc.service, Spec("test", 1), serial)
    else:
        BmcSsh(bmc.service, serial, None if way == "OpenBMC" else way)
    serial.repeat(b"\x1b[6n\x1b]0;title\x07" + b"x" * 300 + f" {SHORT}\r\n".encode())
    tape = tape_of()
    wait_until(lambda: "x" * 300 + " ********\n" in tape.take_text())
    tape.stop()
    wait_until(lambda: not serial.viewers)
    assert (serial.typed, tape.problem) == (b"", None)


def test_a_bmc_without_redfish_is_recorded_too():
    bmc = IpmiBmc(Chassis(), Spec("old", 7), "admin", SHORT)
    bmc.attach(serial := SerialPort())
    serial.repeat(b"booting\r\n")
    tape = taping.Tape(Access(bmc.address, "admin", SHORT), None, "before a crash\n", False)
    wait_until(lambda: tape.take_text().startswith("before a crash\nbooting\n"))
    tape.stop()


def test_what_a_bmc_has_kept_from_before_is_dropped(bmc, tape_of, monkeypatch):
    monkeypatch.setattr(taping, "STALE_SECONDS", 600)
    BmcSsh(bmc.service, serial := SerialPort())
    serial.repeat(b"of the former holder\r\n")
    tape = tape_of()
    wait_until(lambda: tape.has_logged_in and serial._size() > 100)
    assert tape.take_text() == ""


def test_a_persons_viewer_is_left_alone(bmc, tape_of):
    serial = SerialPort()
    add_serial_over_lan(bmc.service, Spec("test", 1), serial)
    serial.repeat(b"booting\r\n")
    first = tape_of()
    wait_until(first.take_text)
    second = tape_of()
    assert "already active" in wait_until(lambda: second.problem)
    first.stop()
    second.stop()
    wait_until(lambda: not serial.viewers)


def test_a_place_that_a_crash_has_left_taken_is_freed(bmc, tape_of):
    serial = SerialPort()
    ipmi = add_serial_over_lan(bmc.service, Spec("test", 1), serial)
    ipmi.activated, ipmi.sol = True, type("Vanished", (), {"close": lambda _: None})()
    serial.repeat(b"booting\r\n")
    assert "booting" in wait_until(tape_of(is_resumed=True).take_text)


def test_another_host_key_gets_no_password(bmc, tape_of):
    BmcSsh(bmc.service, SerialPort())
    logins = []
    accepts = bmc.service.accepts_login
    bmc.service.accepts_login = lambda *login: logins.append(login) or accepts(*login)
    tape = tape_of(paramiko.ECDSAKey.generate().fingerprint)
    wait_until(lambda: not tape.is_running)
    assert ("not the one of the first contact" in tape.problem, len(logins)) == (True, 1)  # that of Redfish


def test_what_a_host_prints_becomes_plain_bounded_text():
    printed = "a\x1b[31mb\x1b[2;1Hc\x9b1m\u202e\x00\x08é\x1b]52;c;eA==\x07\r\n\r\nhttp://m/" + "0f" * 16 + "/x.iso\x1b["
    assert plain_text(printed.encode() + b"\xff") == "ab\nc1mé\nhttp://m/********/x.iso\ufffd\n"
    assert plain_text(b"line\n" * 100_000 + b"end").endswith("end\n")
    assert len(plain_text(b"line\n" * 100_000)) == MAX_CHARACTERS


def with_console(site, size=1):
    profile, names = site.pool(size)
    for name in names:
        BmcSsh(site.bmcs[name].service, site.nodes[name].serial)
    return profile, names


def log_of(client, name):
    return client.get(f"/v1/machines/{name}/console-log")


def boot_until_recorded(site, operation_id, name, has_enough):
    """Run the work up to the boot, and leave it at that until the recording has enough."""
    own = Work.select().where(Work.machine == Machine.get(name=name), Work.phase.in_(BOOTING))
    while not own.exists():
        site.advance(operation_id)
        for shard_id in site.due_shards():
            shards.carry_out(shard_id)
    wait_until(lambda: has_enough((log_of(site.api, name) or [{"text": "", "problem": None}])[0]))


def test_a_failed_boot_quotes_the_console_and_says_that_the_medium_was_fetched(site):
    _, (name,) = with_console(site)
    site[name].faults.add("boot")
    with recording():
        operation_id = site.start(f"/v1/nodes/{name}/sanitize")
        boot_until_recorded(site, operation_id, name, lambda latest: NO_BOOT in latest["text"])
        reason = site.finish(operation_id, "FAILED")["reason"]
    assert "The boot medium was fetched (" in reason
    assert f'Its console ends with "{NO_BOOT}"' in reason
    (latest,) = log_of(site.operator, name)
    assert (latest["job"], latest["protocol"], NO_BOOT in latest["text"]) == ("release", "ssh", True)
    wait_until(lambda: not site.nodes[name].serial.viewers)
    assert ConsoleHostKey.get(machine=Machine.get(name=name)).fingerprint.startswith("SHA256:")
    site.operator.delete(f"/v1/machines/{name}/console-host-key")
    assert not ConsoleHostKey.filter(machine=Machine.get(name=name)).exists()


def test_a_failed_boot_says_that_neither_medium_nor_console_was_had(site, monkeypatch):
    _, (name,) = site.pool(1)
    site.bmcs[name].service.system["SerialConsole"] = {"SSH": {"ServiceEnabled": True, "Port": free_port()}}
    replace_playbooks(site, monkeypatch)
    site[name].faults.add("boot")
    with recording():
        operation_id = site.start(f"/v1/nodes/{name}/sanitize")
        boot_until_recorded(site, operation_id, name, lambda latest: latest["problem"])
        reason = site.finish(operation_id, "FAILED")["reason"]
    assert "The boot medium was never fetched. Its console could not be recorded: its BMC's SSH on port" in reason
    assert not site.bmcs[name].service.feature(Accounts).refused_logins


def hold_at_each_shard(site, monkeypatch, name):
    """Keep each boot of the machine going until its recording has some text."""
    launch = runner.launch

    def launch_once_recorded(run, listener):
        if run.playbook == "power_on" or (name in run.hosts and "dcs_bookmark" in run.hosts[name]):
            Work.update(ssh_answers=False).execute()
            still_open = ConsoleRecording.select().where(ConsoleRecording.ended_at.is_null())
            site.nodes[name].serial.repeat(f"printed in {run.playbook}\r\n".encode())
            wait_until(lambda: any(run.playbook in one.text for one in still_open.clone()))
        return launch(run, listener)

    monkeypatch.setattr(runner, "launch", launch_once_recorded)


def test_a_tenant_reads_from_the_handover_on_and_an_operator_nothing_of_the_tenants(site, monkeypatch):
    profile, (name,) = with_console(site)
    replace_playbooks(site, monkeypatch)

    def texts(recordings):
        return [(one["job"], one["text"] and one["text"].splitlines()[-1]) for one in recordings]

    with recording(boot_timeout_seconds=600):
        with monkeypatch.context() as patch:
            hold_at_each_shard(site, patch, name)
            path = site.cluster(profile, 1)
            own_log = f"{path}/nodes/{name}/console-log"
            assert site.tenant_user.get(own_log) == []
            assert set(texts(log_of(site.operator, name))) == {("provision", "printed in provision")}
            site.do(f"{path}/power", {"action": "stop"})
            site.do(f"{path}/power", {"action": "start"})
            assert texts(site.tenant_user.get(own_log)) == [("power_on", "printed in power_on")]
            assert site.operator.send("GET", own_log).status_code == 403
            site.do(path, method="DELETE")
        assert texts(log_of(site.operator, name))[:2] == [("release", None), ("power_on", None)]
        assert texts(log_of(site.api, name))[0] == ("release", "printed in release")
        assert texts(site.tenant_user.get(own_log)) == [("power_on", "printed in power_on")]
        assert site.tenant_user.get(f"{site.cluster(profile, 1)}/nodes/{name}/console-log") == []


def test_a_release_that_falls_back_to_the_tenants_disk_quotes_nothing(site, monkeypatch):
    profile, (name,) = with_console(site)
    replace_playbooks(site, monkeypatch)
    path = site.cluster(profile, 1)
    site[name].faults.add("boot")
    site.nodes[name].serial.repeat(b"secret-project login:\r\n")
    with recording():
        operation_id = site.start(path, method="DELETE")
        boot_until_recorded(site, operation_id, name, lambda latest: "secret-project" in latest["text"])
        site.finish(operation_id)
    seen = str([site.operator.get(f"/v1/nodes/{name}"), log_of(site.operator, name)])
    assert "Its console is not quoted" in seen
    assert "login:" not in seen + str(site.operator.get(f"/v1/machines/{name}/history"))


def test_a_tenant_reads_why_a_node_failed_that_has_left_the_cluster(site, monkeypatch):
    profile, _ = site.pool(1)
    _, (former, stranger) = site.pool(2)
    replace_playbooks(site, monkeypatch)
    path = site.cluster(profile, 1)
    record(former, "Kernel panic\n", tenant_id=site.tenant["id"], cluster_id=path.rpartition("/")[2])
    for name in (former, stranger):
        record(name, "of the next holder\n", tenant_id="other", cluster_id="other")
    assert [one["text"] for one in site.tenant_user.get(f"{path}/nodes/{former}/console-log")] == ["Kernel panic\n"]
    assert site.tenant_user.send("GET", f"{path}/nodes/{stranger}/console-log").status_code == 404


def test_a_console_that_refuses_a_login_gets_no_other_until_an_operator_asks(site, monkeypatch):
    _, (name,) = with_console(site)
    replace_playbooks(site, monkeypatch)
    logins = []
    monkeypatch.setattr(bmc_ssh._Login, "check_auth_password", lambda *_: logins.append(1) or paramiko.AUTH_FAILED)

    def problem_of_a_boot():
        with recording():
            operation_id = site.start("/v1/machines/power", {"machines": [name], "action": "start"})
            (shard_id,) = site.due_shards()
            is_ours = ConsoleRecording.operation_id == operation_id
            wait_until(ConsoleRecording.select().where(is_ours, ConsoleRecording.problem != "").exists)
            shards.carry_out(shard_id)
            site.finish(operation_id)
        return ConsoleRecording.get(is_ours).problem

    assert "refused the user" in problem_of_a_boot()
    assert ("only once a day" in problem_of_a_boot(), len(logins)) == (True, 1)
    site.operator.delete(f"/v1/machines/{name}/console-host-key")
    assert ("refused the user" in problem_of_a_boot(), len(logins)) == (True, 2)


def test_consoles_and_recordings_are_bounded_in_number(site, monkeypatch):
    _, names = with_console(site, 3)
    replace_playbooks(site, monkeypatch)
    for _ in range(MAX_RECORDINGS):
        record(names[0], "old", ended_at=now().replace(year=2020))
    with recording(parallel_consoles=2) as recorder:
        site.start("/v1/machines/power", {"machines": names, "action": "start"})
        site.due_shards()
        wait_until(lambda: sum(site.nodes[name].serial.viewers for name in names) == 2)
        assert (len(recorder._running), len(log_of(site.api, names[0]))) == (2, MAX_RECORDINGS)
        site.settle()
    prune()
    assert len(log_of(site.api, names[0])) == 1
