"""Firmware updates: each vendor's way, over small trees and captured ones, and whatever may go wrong meanwhile."""

import itertools
import ssl
import time
from dataclasses import replace

import pytest

from ansible_collections.dcsuite.metal.plugins.module_utils.bmc import firmware, following, updating
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.access import BmcError, LoginRefused
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.updating import NotSent, State
from dcsuite_lab.redfish.exchange import Response, error
from dcsuite_lab.redfish.faults import switches
from dcsuite_lab.redfish.tasks import TASKS
from dcsuite_lab.redfish.trees import SYSTEM
from dcsuite_lab.redfish.vendors import UPDATE_SERVICE
from support.clock import skip_pauses
from support.firmware import EVERY_TREE, Bench, assert_flashed_once, on, serving

PUSH = "POST .*/upload$"


@pytest.fixture
def bench(request, certificates, tmp_path, monkeypatch):
    skip_pauses(monkeypatch)
    monkeypatch.setattr(updating, "LONGEST_PAUSE_SECONDS", 3600)
    opened = Bench(getattr(request, "param", "lab"), certificates, tmp_path)
    yield opened
    opened.server.stop()


@pytest.fixture
def url(tmp_path):
    with serving(tmp_path) as base:
        yield f"{base}/new%20firmware.bin"


@on(*EVERY_TREE)
def test_a_bios_is_staged_until_the_host_may_restart(bench, url):
    update = bench.update("bios", url=url)
    assert bench.carry_out(update, may_reboot=False).state is State.NEEDS_REBOOT
    assert bench.service.boots == 0
    assert bench.carry_out(update).state is State.READS_BACK
    assert bench.service.boots == 1
    assert_flashed_once(bench, bench.id_of("bios"))


@on(*EVERY_TREE)
def test_a_bmc_updates_itself_and_leaves_the_host_alone(bench, url):
    assert bench.carry_out(bench.update("bmc", url=url), may_reboot=False).state is State.READS_BACK
    assert (bench.service.boots, bench.updates.bmc_restarts) == (0, 1)
    assert_flashed_once(bench, bench.id_of("bmc"))


@on(*(name for name in EVERY_TREE if "gb200" not in name))
def test_the_bmc_can_fetch_the_file_itself(bench, url):
    update = bench.update("bios", path=None, url=url, method="simple_update")
    assert bench.carry_out(update, may_reboot=False).state is State.NEEDS_REBOOT
    assert (bench.service.boots, any(request.form for request in bench.service.requests)) == (0, False)
    assert bench.carry_out(update).state is State.READS_BACK
    assert_flashed_once(bench, bench.id_of("bios"))


@on("dgx", "gb200", "nvidia-gb200")
def test_one_bundle_that_only_a_url_names_is_pushed_for_all_gpus(bench, url):
    progress = bench.carry_out(bench.update("HGX_FW_GPU_*", path=None, url=url))
    assert (progress.state, len(bench.updates.flashes)) == (State.READS_BACK, 1)
    assert bench.updates.version("HGX_FW_GPU_1") == bench.updates.version("HGX_FW_GPU_2") == "2.0"


@pytest.mark.parametrize(
    ("bench", "ids"),
    [
        ("dell", ["BIOS.Setup.1-1", "iDRAC.Embedded.1-1"]),
        ("hpe", ["1", "2", "4"]),
        ("lenovo", ["BMC-Primary", "UEFI"]),
        ("supermicro", ["BIOS", "BMC"]),
    ],
    indirect=["bench"],
)
def test_backup_and_pending_images_are_not_installed_ones(bench, ids):
    with bench.host() as host:
        assert firmware.versions(host) == dict.fromkeys(ids, "1.0")


def test_a_bmc_without_an_inventory_still_shows_two_versions(bench):
    del bench.service.tree[UPDATE_SERVICE]
    with bench.host() as host:
        assert firmware.versions(host) == {"BIOS": "1.0", "BMC": "1.0"}


@on("hpe")
def test_a_task_that_stays_starting_gets_its_reboot(bench, url):
    update = bench.update("4", url=url)
    bench.begin(update)
    assert bench.look() is State.FLASHING
    assert bench.carry_out(update).state is State.READS_BACK
    assert_flashed_once(bench, "4")


def test_a_task_that_has_gone_is_no_verdict(bench):
    bench.updates.forgets_tasks = True
    update = bench.update()
    bench.begin(update)
    time.sleep(30)
    assert bench.look() is State.UNKNOWN
    assert bench.carry_out(update).state is State.READS_BACK
    assert_flashed_once(bench, "BIOS")


@pytest.mark.parametrize("status", [403, 500])
def test_a_task_that_is_hidden_is_not_taken_for_one_that_has_gone(bench, status):
    bench.updates.flash_seconds = 900
    switches.reply(bench.service, f"GET {TASKS}", Response(status))
    assert bench.carry_out(bench.update()).state is State.READS_BACK
    assert_flashed_once(bench, "BIOS")


def test_a_failed_task_is_quoted_and_causes_no_reboot(bench):
    progress = bench.carry_out(bench.update(fails=True))
    assert (progress.state, bench.service.boots) == (State.FAILED, 0)
    assert "The image could not be applied" in progress.detail


def test_a_completed_task_is_no_success_while_another_version_reads_back(bench):
    progress = bench.carry_out(bench.update(version="3.0"))
    assert (progress.state, bench.service.boots, len(bench.updates.flashes)) == (State.FAILED, 1, 1)
    assert "BIOS shows 2.0 although the host has restarted" in progress.detail


def test_a_bmc_that_errs_after_its_own_update_must_prove_steady(bench):
    def err():
        switches.reply(bench.service, "GET .*/FirmwareInventory$", Response(500), times=9)
        switches.reply(bench.service, switches.LOGIN, error(401, "Base.1.0.NoValidSession"), times=2)
        switches.reply(bench.service, "", Response(503), times=5)

    bench.updates.after_bmc_restart = err
    progress = bench.carry_out(bench.update("bmc"))
    assert (progress.state, progress.ticket["steady_readings"]) == (State.READS_BACK, 3)
    assert_flashed_once(bench, "BMC")


def test_a_bmc_that_has_lost_its_password_is_not_locked(bench):
    update = bench.update("bmc")
    bench.begin(update)
    logins = len(bench.sent("POST", "Sessions"))
    bench.service.password = "another"
    with pytest.raises(LoginRefused):
        bench.carry_out(update)
    assert len(bench.sent("POST", "Sessions")) - logins == following.MAX_REFUSED_LOGINS


@pytest.mark.parametrize("answer", [None, Response(500), Response(504), Response(202)])
def test_a_reply_that_is_lost_or_says_nothing_never_flashes_twice(bench, answer):
    @switches.on(bench.service, PUSH)
    def _(request, carry_out):
        carry_out(request)
        if answer is None:
            raise ConnectionError
        return answer

    assert bench.carry_out(bench.update()).state is State.READS_BACK
    assert_flashed_once(bench, "BIOS")


def test_a_request_that_never_arrived_fails_in_the_end_and_is_not_repeated(bench):
    switches.drop_request(bench.service, PUSH, times=1)
    update = bench.update()
    assert bench.carry_out(update, timeout_seconds=60).state is State.UNKNOWN
    assert bench.carry_out(update).state is State.FAILED
    assert (len(bench.sent("POST", "upload")), bench.updates.flashes) == (1, [])


class Crash(BaseException):
    pass


@on("lab", "dell", "hpe")
@pytest.mark.parametrize("is_stored", [False, True])
@pytest.mark.parametrize("position", range(6))
def test_a_crash_around_any_storing_of_the_ticket_never_flashes_twice(bench, url, position, is_stored):
    bench.updates.flash_seconds = 0.3
    update = bench.update(url=url)
    calls = itertools.count()

    def remember(ticket):
        is_the_moment = next(calls) == position
        if is_stored or not is_the_moment:
            bench.remember(ticket)
        if is_the_moment:
            raise Crash

    with pytest.raises(Crash):
        updating.carry_out(bench.access, update, None, remember, True, 7200)
    if (position, is_stored) == (0, True):  # the file never went out, which nobody can know
        assert (bench.carry_out(update).state, bench.updates.flashes) == (State.FAILED, [])
    else:
        assert bench.carry_out(update).state is State.READS_BACK
        assert_flashed_once(bench, bench.id_of("bios"))


def test_anothers_restart_counts_for_a_staged_image(bench):
    update = bench.update(version="3.0")
    bench.carry_out(update, may_reboot=False)
    bench.reboot()
    assert (bench.carry_out(update).state, bench.service.boots) == (State.FAILED, 1)


@on("lab", "dell", "lenovo")
def test_a_staged_image_is_found_without_its_ticket_until_it_has_run(bench):
    def find():
        with bench.host() as host:
            return updating.find_staged(host, update, firmware.installed(host))

    update = bench.update()
    assert find() is None
    bench.carry_out(update, may_reboot=False)
    bench.ticket = find()
    assert bench.carry_out(update).state is State.READS_BACK
    assert_flashed_once(bench, bench.id_of("bios"))
    bench.reboot()
    bench.updates.set_version(bench.id_of("bios"), "6.6")
    assert find() is None


@pytest.mark.parametrize(
    ("bench", "options", "words"),
    [
        ("lab", {"sha256": "0" * 64}, "has the SHA-256 [0-9a-f]{64}, not 0000"),
        ("lab", {"size_bytes": 65 << 20}, "larger than the 67108864 bytes"),
        ("lab", {"path": "/nonexistent/bios.bin"}, "cannot be read"),
        ("lab", {"path": None, "url": "file:///bios.bin"}, "begins with http"),
        ("hpe", {}, "needs a url"),
        ("hpe", {"method": "multipart"}, "offers no multipart push"),
        ("gb200", {"method": "simple_update"}, "offers no SimpleUpdate"),
    ],
    indirect=["bench"],
)
def test_what_cannot_work_is_refused_before_anything_is_sent(bench, options, words):
    with pytest.raises(NotSent, match=words):
        bench.begin(bench.update(**options))
    assert (bench.ticket, bench.sent("POST")) == (None, bench.sent("POST", "Sessions"))


def test_a_file_behind_a_url_is_checked_too_and_the_url_is_not_shown(bench, url):
    update = bench.update(path=None, url=url, method="simple_update")
    with pytest.raises(NotSent, match="has the SHA-256"):
        bench.begin(replace(update, sha256="0" * 64))
    with pytest.raises(NotSent, match=r"^127.0.0.1 answered HTTP 404 for the firmware's url$"):
        bench.begin(replace(update, url=f"{url}.secret"))
    assert not bench.updates.flashes


@on("supermicro")
def test_a_refusal_has_the_bmcs_words(bench):
    with pytest.raises(NotSent, match="HTTP 400 Targets must name /Bios"):
        bench.begin(bench.update(targets=[SYSTEM]))


def test_an_unknown_component_is_named_beside_the_known_ones(bench):
    with pytest.raises(BmcError, match=r"no firmware component 'CPLD'. It has: BIOS, BMC"):
        bench.begin(bench.update("CPLD"))


def test_the_file_is_read_in_pieces(bench, monkeypatch):
    sizes = []
    send = ssl.SSLSocket.sendall
    monkeypatch.setattr(ssl.SSLSocket, "sendall", lambda link, data: (sizes.append(len(data)), send(link, data))[1])
    bench.begin(bench.update(size_bytes=4 << 20))
    assert sum(sizes) > 4 << 20
    assert max(sizes) <= 1 << 16


def test_an_upload_that_broke_off_is_known_not_to_have_flashed(bench, monkeypatch):
    pieces = itertools.count()
    send = ssl.SSLSocket.sendall

    def stall(link, data):
        if len(data) > 8000 and next(pieces) == 10:
            raise TimeoutError("timed out")
        send(link, data)

    monkeypatch.setattr(ssl.SSLSocket, "sendall", stall)
    with pytest.raises(NotSent, match="before it had the whole file"):
        bench.begin(bench.update(size_bytes=1 << 20))
    assert not bench.updates.flashes
