"""The client against each way in which real BMCs misbehave. The `bmc` fixture fails a test that leaves a session."""

import pytest

from ansible_collections.dcsuite.metal.plugins.module_utils.bmc import session, transport
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.access import BmcError
from dcsuite_lab.redfish.faults import switches
from dcsuite_lab.redfish.service import Response, error
from dcsuite_lab.redfish.trees import CD, MANAGER, SYSTEM
from support.bmc import IMAGE
from support.clock import replace_sleep


@pytest.mark.parametrize(
    ("fault", "logins"),
    [
        ("logout_refused", 1),
        ("stale_token_cut_short", 2),
        ("busy_without_json", 1),
        ("redirects_to_a_slash", 2),  # one of them is the redirect
        ("broken_expand", 1),
        ("gpu_baseboard_first", 1),
    ],
)
def test_the_machine_is_described_all_the_same(driver, fault, logins):
    sound = driver.describe()
    driver.service.requests.clear()
    assert driver.having(fault).describe() == sound
    assert len(driver.sent("POST")) == logins


def test_a_full_session_table_is_told_apart_from_a_busy_bmc(driver):
    with pytest.raises(BmcError, match="has no free session"):
        driver.having("session_table_full").describe()
    assert len(driver.sent("POST")) == 1


def test_a_restart_is_outwaited_with_spaced_logins(driver, monkeypatch):
    monkeypatch.setattr(session, "LOGIN_PAUSE_SECONDS", 0.1)
    assert driver.having("restarts").describe()["gpu_count"] == 4
    assert len(driver.sent("POST")) == 4


def test_a_password_that_changed_meanwhile_is_tried_once(driver):
    @switches.on(driver.service, switches.HOST)
    def _(request, answer):
        driver.service.password, driver.service.sessions = "changed", {}
        return answer(request)

    with pytest.raises(BmcError, match="refused the user"):
        driver.describe()
    assert len(driver.sent("POST")) == 2


def test_a_handshake_that_times_out_is_tried_again(driver, bmc, monkeypatch):
    stalled = []
    real_process_request = bmc.process_request

    def process_request(link, address):
        if len(stalled) < 2:
            stalled.append(link)
        else:
            real_process_request(link, address)

    monkeypatch.setattr(transport, "CONNECT_SECONDS", 2)
    monkeypatch.setattr(bmc, "process_request", process_request)
    assert driver.describe()["gpu_count"] == 4
    assert len(stalled) == 2


def test_the_wait_that_a_bmc_asks_for_is_kept(driver, monkeypatch):
    pauses = []
    replace_sleep(monkeypatch, pauses.append)
    driver.having("busy_with_seconds")
    switches.reply(driver.service, switches.HOST, Response(503, headers={"Retry-After": "7"}), times=1)
    assert driver.describe()["gpu_count"] == 4
    assert pauses == [7, 2]


def test_a_silent_gpu_baseboard_blocks_no_power_and_leaves_gpus_unknown(driver):
    assert driver.having("gpu_baseboard_silent").describe()["gpu_count"] is None
    driver.switch("On")
    assert driver.service.chassis.is_on


def test_a_paged_log_is_read_once_and_from_its_pages(driver):
    events = driver.having("paged_log").describe("event_log")["event_log"]
    assert [event["message"] for event in events] == [f"event {n}" for n in range(119, 19, -1)]
    assert len([request for request in driver.service.requests if "Sel/Entries" in request.path]) == 3


def test_odd_values_are_unknown(driver):
    found = driver.having("odd_values").describe("disks")
    assert [found[key] for key in ("health", "memory_gib", "serial", "model")] == [None] * 4
    assert len(found["macs"]) == 1
    assert [(disk["size_bytes"], disk["health"]) for disk in found["disks"]] == [(None, "Critical")]


@pytest.mark.parametrize(
    ("fault", "resets"),
    [
        ("conflict_when_already_so", ["On"]),
        ("success_under_an_error_key", ["On"]),
        ("conflict_soon_after_off", ["On"] * 3),
        ("not_ready_soon_after_off", ["On"] * 3),
        ("reset_is_a_task", ["On"]),
        ("reset_types_behind_action_info", ["ForceOn"]),
        ("reset_types_unlisted", ["On"]),
        ("slow_to_power_on", ["On"]),
        ("reset_reply_lost", ["On"]),
    ],
)
def test_a_cold_host_is_started_once(driver, fault, resets):
    driver.having(fault).reboot()
    assert (driver.service.chassis.is_on, driver.service.boots, driver.resets()) == (True, 1, resets)


def test_a_restart_whose_reply_is_lost_is_not_sent_again(driver):
    driver.switch("On")
    with pytest.raises(BmcError, match="was not sent again"):
        driver.having("reset_reply_lost").reboot()
    assert driver.resets() == ["On", "ForceRestart"]


def test_a_restart_is_not_sent_again_after_a_bare_503(driver):
    driver.switch("On")
    switches.on(driver.service, switches.RESET)(lambda request, answer: answer(request) and Response(503))
    with pytest.raises(BmcError, match="HTTP 503"):
        driver.reboot()
    assert driver.service.boots == 2


def test_graceful_never_becomes_forced(driver):
    driver.switch("On")
    driver.reboot(graceful=True)
    assert driver.resets() == ["On", "GracefulShutdown", "On"]
    with pytest.raises(BmcError, match="does not offer GracefulShutdown, only ForceOn, ForceOff"):
        driver.having("reset_types_behind_action_info").reboot(graceful=True)
    assert len(driver.resets()) == 3


def test_a_failed_task_fails_with_its_message(driver):
    with pytest.raises(BmcError, match="No standby power"):
        driver.having("reset_task_fails").switch("On")
    assert driver.resets() == ["On"]


def test_what_is_accepted_but_not_applied_is_a_failure(driver):
    driver.having("reset_ignored", "patch_ignored", "insert_ignored")
    with pytest.raises(BmcError, match="still reports power Off"):
        driver.switch("On", timeout=0.3)
    with pytest.raises(BmcError, match="accepted the boot override but did not apply it"):
        driver.boot("cd", timeout=0.3)
    with pytest.raises(BmcError, match="accepted the request but did not insert"):
        driver.insert(timeout=0.3)
    assert driver.resets() == ["On"]


@pytest.mark.parametrize(
    ("fault", "patches"),
    [
        ("etag_required", 1),
        ("etag_refused_once", 2),
        ("etag_with_extra_quotes", 4),
        ("etag_always_refused", 5),
        ("etag_with_gzip", 3),
        ("boot_in_settings_object", 1),
        ("settings_object_not_writable", 2),
        ("boot_mode_refused", 1),
        ("boot_mode_falls_back", 2),
        ("boot_mode_required", 2),
        ("locked_during_post", 3),
    ],
)
def test_the_host_boots_the_cd_by_uefi(driver, fault, patches):
    driver.having(fault).boot("cd")
    driver.switch("On")
    assert (driver.service.boot_target, driver.service.boot_holder["Boot"]["BootSourceOverrideMode"]) == ("Cd", "UEFI")
    assert len(driver.sent("PATCH")) == patches
    assert "" not in [request.headers.get("if-match") for request in driver.sent("PATCH")]


@pytest.mark.parametrize(
    ("model", "chosen", "meant"), [("X11DPi", None, "UsbCd"), ("ARS-111GL-NHR", None, "Cd"), ("X11DPi", "Cd", "Cd")]
)
def test_the_virtual_cd_of_a_supermicro(driver, model, chosen, meant):
    driver.having("virtual_cd_is_usb").service.system["Model"] = model
    driver.boot("cd", target=chosen)
    assert driver.service.system["Boot"]["BootSourceOverrideTarget"] == meant


def test_dells_own_one_time_boot(driver):
    with pytest.raises(BmcError, match="does not offer Dell's boot device"):
        driver.boot("cd", target="VCD-DVD")
    driver.having("dell_configuration_import").boot("cd", target="VCD-DVD")
    (imported,) = driver.sent("POST", "ImportSystemConfiguration")
    assert '<Attribute Name="ServerBoot.1#FirstBootDevice">VCD-DVD</Attribute>' in imported.body["ImportBuffer"]
    assert driver.sent("GET", "/Job")
    driver.having("dell_first_boot_device").boot("cd", target="VCD-DVD")
    assert "VCD-DVD" in driver.service.tree[f"{MANAGER}/Oem/Dell/DellAttributes/iDRAC"]["Attributes"].values()


@pytest.mark.parametrize(
    ("fault", "slot"),
    [
        ("media_moved_to_the_system", f"{SYSTEM}/VirtualMedia/1"),
        ("system_media_fails_silently", CD),
        ("leftover_image", CD),
        ("empty_eject_refused", CD),
        ("image_name_lingers", CD),
        ("insert_needs_parameters", CD),
        ("media_by_patch", f"{MANAGER}/VirtualMedia/EXT1"),
    ],
)
def test_an_image_goes_in_and_out(driver, fault, slot):
    driver.having(fault).insert(timeout=1 if "silently" in fault else 60)
    assert driver.full_slots() == {slot: IMAGE}
    driver.eject()
    changes = len(driver.sent("POST", "Media") + driver.sent("PATCH"))
    driver.eject()
    assert driver.full_slots() == {}
    assert len(driver.sent("POST", "Media") + driver.sent("PATCH")) == changes


def test_a_lost_reply_to_a_setting_is_settled_by_reading(driver):
    switches.lose_reply(driver.service, "PATCH|POST .*Media$")
    driver.insert()
    driver.boot("cd")
    driver.eject()
    assert len(driver.sent("POST", "Media") + driver.sent("PATCH")) == 3


def test_a_refusal_keeps_the_bmcs_words_without_the_secret_url(driver):
    refusal = error(400, "Base.1.5.ActionParameterMissing", f"TransferProtocolType is wrong for {IMAGE}")
    switches.reply(driver.service, switches.INSERT, refusal)
    with pytest.raises(BmcError, match=r"TransferProtocolType is wrong for \(a URL\)"):
        driver.insert()
    assert len(driver.sent("POST", "InsertMedia")) == 2
