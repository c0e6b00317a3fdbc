"""Verdicts on GPUs, from real output where there is some."""

import re
from xml.etree import ElementTree

import pytest

from ansible_collections.dcsuite.metal.plugins.module_utils.checks import gpu
from ansible_collections.dcsuite.metal.plugins.module_utils.commands import MISSING, TIMED_OUT, Output, capture
from support import captures
from support.ansible import run_tasks
from support.clock import replace_sleep

H100 = "NVIDIA H100 80GB HBM3"
MANAGER = "Fabric Manager version is : 580.1.02"


def report(name="NVIDIA L40S", count=1, values=None):
    root = ElementTree.fromstring("<nvidia_smi_log><driver_version>580.1.02</driver_version></nvidia_smi_log>")
    sound = {
        "product_name": name,
        "ecc_errors/volatile/dram_correctable": "9",
        "ecc_errors/volatile/dram_uncorrectable": "0",
        "remapped_rows/remapped_row_pending": "No",
        "clocks_event_reasons/clocks_event_reason_sw_power_cap": "Active",
        "clocks_event_reasons/clocks_event_reason_hw_slowdown": "Not Active",
        "gpu_recovery_action": "None",
    }
    for number in range(count):
        own = ElementTree.SubElement(root, "gpu", id=f"0{number}:00.0")
        for path, value in (sound | (values or {})).items():
            element = own
            for tag in path.split("/"):
                element = ElementTree.SubElement(element, tag) if element.find(tag) is None else element.find(tag)
            element.text = value
    return ElementTree.tostring(root, encoding="unicode")


def as_xml(text):
    """`nvidia-smi -q` has the tree of `-q -x`. Its labels become that one's tags, as far as the checks need them."""
    prefixes = {"clocks_event_reasons": "clocks_event_reason_", "remapped_rows": "remapped_row_"}
    root = ElementTree.Element("nvidia_smi_log")
    stack = []
    for line in filter(str.strip, text.splitlines()):
        if line.startswith("GPU "):
            stack = [ElementTree.SubElement(root, "gpu", id=line[4:])]
        elif stack and (depth := (len(line) - len(line.lstrip())) // 4):
            label, _, value = (part.strip() for part in line.partition(" : "))
            tag = re.sub(r"\W+", "_", label.lower()).replace("clocks_throttle", "clocks_event")
            section = stack[1].tag if depth > 1 and len(stack) > 1 else None
            parent = stack[1] if section in prefixes else stack[:depth][-1]
            stack[depth:] = [ElementTree.SubElement(parent, prefixes.get(section, "") + re.sub(r"^(\d)", r"_\1", tag))]
            stack[-1].text = value
    return ElementTree.tostring(root, encoding="unicode")


@pytest.fixture
def judge(tmp_path, monkeypatch):
    replace_sleep(monkeypatch, lambda _: None)
    monkeypatch.setattr(gpu, "attempts", lambda _: range(3))

    def run(smi, count=1, model=None, nvlinks=None, bus=None, **others):
        """Each tool is its output, its status and output, or a list of those for one call after another."""
        tools = {"nvidia-smi -q": smi, "nvidia-smi nvlink": others.get("nvlink"), "dmesg": others.get("dmesg")}
        tools["nv-fabricmanager --version"] = others.get("manager")
        tools["systemctl is-active"] = others.get("running")
        for number, kind in enumerate(["0x030200"] * count if bus is None else bus):
            (device := tmp_path / f"bus/pci/devices/{number}").mkdir(parents=True, exist_ok=True)
            (device / "class").write_text(kind)
            (device / "vendor").write_text("0x10de")

        def shell(argv, _):
            answer = tools[" ".join(argv[:2])]
            answer = answer.pop(0) if isinstance(answer, list) else answer
            return Output(
                argv[0], *((MISSING, "") if answer is None else (0, answer) if isinstance(answer, str) else answer)
            )

        result = gpu.check_gpus(count, model, nvlinks, shell, tmp_path).result()
        causes = [found for found in result["findings"] if found["verdict"] == result["verdict"] != "pass"]
        return result | {
            "topics": sorted({found["check"] for found in causes}),
            "said": [one["message"] for one in causes],
        }

    return run


@pytest.mark.parametrize(
    ("name", "count", "model"),
    [
        ("h100x8-580", 8, "H100"),
        ("l40sx1-595", 1, "L40S"),
        ("a100x1-570", 1, "A100"),
        ("a100-mig-535", 1, "A100"),
        ("a10g-515", 1, "A10G"),
    ],
)
def test_healthy_gpus_pass_and_what_was_not_measured_is_said(judge, name, count, model):
    text = captures.capture(f"gpu/smi-{name}.xml")
    result = judge(text, count, model)
    assert (result["verdict"], result["measured"]["gpu_count"], result["raw"]["nvidia-smi -q -x"]) == (
        "pass",
        count,
        text,
    )
    lacking = {found["check"] for found in result["findings"]}
    assert {"xid", "nvlink", "fabric_manager"} <= lacking
    assert ("row_remapping" in lacking) == ("mig" in name)


@pytest.mark.parametrize(
    ("name", "count", "topic", "cause"),
    [
        ("MOCK-gb200-lost.xml", 2, "responding", "GPU is lost"),
        ("q-h100x8-power-brake.txt", 8, "throttling", "hw_power_brake_slowdown is Active"),
        ("q-a10-remap-pending.txt", 1, "row_remapping", "remapped_row_pending is Yes"),
    ],
)
def test_faulty_gpus_fail_with_the_gpu_and_the_reason(judge, name, count, topic, cause):
    text = captures.capture(f"gpu/smi-{name}")
    result = judge(text if name.endswith("xml") else as_xml(text), count)
    assert (result["verdict"], topic in result["topics"]) == ("hardware_fault", True)
    assert any(re.match(rf"GPU 0\w+:\w\w:00.0: .*{cause}", message) for message in result["said"])


@pytest.mark.parametrize(
    ("path", "value", "verdict", "topic"),
    [
        ("product_name", "NVIDIA L40", "hardware_fault", "model"),
        ("ecc_errors/volatile/sram_uncorrectable_parity", "2", "hardware_fault", "ecc"),
        ("ecc_errors/volatile/double_bit/total", "1", "hardware_fault", "ecc"),
        ("ecc_errors/volatile/dram_uncorrectable", "Unknown Error", "hardware_fault", "ecc"),
        ("ecc_errors/aggregate/sram_threshold_exceeded", "Yes", "hardware_fault", "ecc"),
        ("ecc_errors/aggregate/dram_uncorrectable", "3", "pass", None),
        ("remapped_rows/remapped_row_failure", "Yes", "hardware_fault", "row_remapping"),
        ("remapped_rows/remapped_row_unc", "2", "pass", None),
        ("retired_pages/pending_retirement", "Yes", "hardware_fault", "row_remapping"),
        (
            "clocks_throttle_reasons/clocks_throttle_reason_hw_thermal_slowdown",
            "Active",
            "hardware_fault",
            "throttling",
        ),
        ("clocks_event_reasons/clocks_event_reason_sw_thermal_slowdown", "Active", "pass", None),
        ("gpu_recovery_action", "Drain and Reset", "hardware_fault", "recovery_action"),
        ("gpu_reset_status/reset_required", "Yes", "hardware_fault", "recovery_action"),
        ("fabric/status", "Timeout", "hardware_fault", "fabric"),
        ("fabric/health/bandwidth", "Degraded", "hardware_fault", "fabric"),
        ("fabric/state", "In Progress", "image_fault", "fabric"),
        ("fabric/state", "Not Supported", "pass", None),
        ("fan_speed", "Unknown Error", "pass", None),
        ("fan_speed", "GPU requires reset", "hardware_fault", "responding"),
    ],
)
def test_each_value_has_its_verdict(judge, path, value, verdict, topic):
    result = judge(report(values={path: value}), model="L40S")
    assert (result["verdict"], result["topics"]) == (verdict, [topic] if topic else [])
    assert all(message.startswith("GPU 00:00.0: ") for message in result["said"])


def test_a_slowdown_counts_if_it_lasts_and_heat_if_the_gpu_is_idle(judge):
    slowed = report(values={"clocks_event_reasons/clocks_event_reason_hw_slowdown": "Active"})
    assert [judge([slowed, second])["verdict"] for second in (report(), slowed)] == ["pass", "hardware_fault"]
    hot = {"clocks_event_reasons/clocks_event_reason_sw_thermal_slowdown": "Active", "utilization/gpu_util": "0 %"}
    assert judge(report(values=hot))["topics"] == ["throttling"]


@pytest.mark.parametrize(
    ("smi", "on_bus", "verdict"),
    [
        (None, 2, "image_fault"),
        (None, 0, "image_fault"),  # the bus cannot be seen at all
        (None, 1, "hardware_fault"),
        ((9, "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver."), 2, "image_fault"),
        ((18, "Failed to initialize NVML: Driver/library version mismatch"), 2, "image_fault"),
        ((255, "Unable to determine the device handle for GPU0000:9B:00.0: Unknown Error"), 2, "hardware_fault"),
        ((TIMED_OUT, ""), 2, "not_measured"),
        ("<nvidia_smi_log><gpu>", 2, "not_measured"),
        ("", 2, "not_measured"),
        (report(count=1), 2, "hardware_fault"),
    ],
)
def test_without_a_full_report_nothing_passes(judge, smi, on_bus, verdict):
    assert judge(smi, 2, bus=["0x030200"] * on_bus)["verdict"] == verdict


def test_a_real_xid_names_the_gpu_once(judge):
    (message,) = judge(report(), dmesg=captures.capture("gpu/dmesg-xid-119.log"))["said"]
    assert message.startswith("GPU 0000:9b:00: Xid 119: ")


@pytest.mark.parametrize(
    ("line", "verdict"),
    [
        *((f"Xid (PCI:0000:01:00): {code}, pid=1, name=job", "pass") for code in (13, 31, 43, 45, 63, 92, 94)),
        *((f"Xid (PCI:0000:01:00): {code}, pid=1", "hardware_fault") for code in (48, 64, 74, 79, 95)),
        ("Xid (PCI:0000:01:00 GPU-I:05): 48, DBE", "hardware_fault"),
        ("Xid (PCI:0000:01:00): 145, RLW_SRC_TRACK Nonfatal XC0 i0 Link 01", "pass"),
        ("Xid (PCI:0000:01:00): 149, NETIR_LINK_EVT Fatal XC0 i0 Link 01", "hardware_fault"),
        ("GPU 0000:01:00.0: GPU has fallen off the bus.", "hardware_fault"),
    ],
)
def test_only_some_xids_are_the_hardwares(judge, line, verdict):
    result = judge(report(), dmesg=f"[1.0] a tenant's secret\n[2.0] NVRM: {line}\n")
    assert (result["verdict"], result["raw"]["dmesg"]) == (verdict, f"[2.0] NVRM: {line}")


@pytest.mark.parametrize(
    ("told", "verdict", "shown"),
    [
        (["24007, Severity 1 Engine instance 12", "24007, Fatal, Link 12 timeout"], "hardware_fault", "Fatal, Link 12"),
        (["24007, Severity 1 Engine instance 12"], "hardware_fault", "Severity 1"),
        (["12028, Non-fatal, Link 32 PRIV error", "12028, Severity 0 Engine instance 32"], "pass", "is not fatal"),
    ],
)
def test_only_a_fatal_error_of_an_nvswitch_is_the_hardwares(judge, told, verdict, shown):
    result = judge(report(), dmesg="".join(f"[2.0] nvidia-nvswitch1: SXid (PCI:0000:aa:00.0): {one}\n" for one in told))
    (message,) = [finding["message"] for finding in result["findings"] if finding["check"] == "nvswitch"]
    assert (result["verdict"], message.startswith("NVSwitch 0000:aa:00.0"), shown in message) == (verdict, True, True)


def test_nvlinks_are_held_against_the_profile_or_the_board(judge):
    sound, dead = (captures.capture(f"gpu/nvlink-s-a100{kind}.txt") for kind in ("", "-inactive"))
    board, cards = report("NVIDIA A100-SXM4-80GB", 8), report("NVIDIA A100 80GB PCIe", 8)
    assert judge(board, 8, nvlinks=12, nvlink=sound)["measured"]["nvlinks"] == 12
    assert [judge(board, 8, nvlinks=links, nvlink=sound)["verdict"] for links in (12, 18)] == ["pass", "hardware_fault"]
    assert judge(board, 8, nvlink=dead)["said"] == ["GPU 6: 0 NVLinks are active, not 1"]
    assert judge(board, 8, nvlink=sound.replace("25 GB/s", "<inactive>", 1))["said"] == [
        "GPU 0: 11 NVLinks are active, not 12"
    ]
    assert "runs at 12.5" in judge(board, 8, nvlink=sound.replace("25 GB/s", "12.5 GB/s", 1))["said"][0]
    assert judge(board, 8, nvlink=sound.replace("Link 0: 25 GB/s", "Link 0: <inactive>"))["topics"] == ["nvlink"]
    assert judge(report(H100, 4), 4, nvlink=dead)["topics"] == ["nvlink"]
    assert judge(report(H100, 8, {"mig_mode/current_mig": "Enabled"}), 8, nvlinks=18, nvlink=dead)["verdict"] == "pass"
    stopped = {"bus": ["0x068000"], "manager": MANAGER, "running": (3, "failed")}
    assert judge(board, 8, nvlink=dead, **stopped)["said"] == [
        "the node has NVSwitches, and Fabric Manager is not running: failed"
    ]
    assert judge(cards, 8, nvlink=dead)["verdict"] == "pass"
    assert judge(board, 8, nvlinks=12)["verdict"] == "not_measured"


def test_fabric_manager_must_match_the_driver_and_be_there_for_nvswitches(judge):
    versions = ("580.1.02", "580.1.03")
    results = [judge(report(H100), manager=f"Fabric Manager version is : {version}") for version in versions]
    assert [result["verdict"] for result in results] == ["pass", "image_fault"]
    assert judge(report(H100), bus=["0x030200", "0x068000"])["said"] == [
        "the node has NVSwitches, and nv-fabricmanager is not installed"
    ]


def test_a_b200_needs_fabric_manager_though_no_nvswitch_is_on_its_bus(judge, tmp_path):
    board = report("NVIDIA B200", values={"fabric/state": "Completed"})
    stopped = {"manager": MANAGER, "running": (3, "failed")}
    assert judge(board, **stopped)["verdict"] == "pass"  # as in a rack whose switches run it
    (bridge := tmp_path / "bus/pci/drivers/mlx5_core/0000:05:00.0").mkdir(parents=True)
    (bridge / "vpd").write_bytes(b"\x82\x00SMDL=SW_MNG\xff")
    assert judge(board, **stopped)["topics"] == ["fabric_manager"]


def test_a_fabric_that_is_starting_is_waited_for_unless_its_manager_has_failed(judge):
    starting, started = (report(H100, values={"fabric/state": state}) for state in ("In Progress", "Completed"))
    board = {"bus": ["0x068000"], "manager": MANAGER}
    assert judge([starting, starting, started], running="active", **board)["verdict"] == "pass"
    assert judge([starting, started], running=(3, "failed"), **board)["topics"] == ["fabric", "fabric_manager"]
    assert judge(report("A100-SXM4"), running=[(3, "activating"), "active"], **board)["verdict"] == "pass"


@pytest.mark.parametrize(
    ("state", "verdict", "findings"),
    [
        ("Sleep", "pass", []),
        ("<sleep>", "pass", []),
        ("Dozing", "pass", ["GPU 0: an NVLink has the unknown state 'Dozing'"]),
        ("<inactive>", "hardware_fault", ["GPU 0: 1 NVLinks are active, not 2"]),
        ("0 GB/s", "hardware_fault", ["GPU 0: 1 NVLinks are active, not 2"]),
    ],
)
def test_only_a_link_that_is_known_to_be_dead_is_a_fault(judge, state, verdict, findings):
    result = judge(report("NVIDIA B200"), nvlinks=2, nvlink=f"GPU 0: B200\n\t Link 0: 50 GB/s\n\t Link 1: {state}\n")
    assert result["verdict"] == verdict
    assert [found["message"] for found in result["findings"] if found["check"] == "nvlink"] == findings


def test_a_tool_that_hangs_is_given_up():
    assert capture(["sh", "-c", "echo begun; sleep 600"], 1) == ("sh", TIMED_OUT, "begun\n")


def test_a_bad_verdict_is_a_result_and_an_operators_script_really_runs(tmp_path):
    tool = tmp_path / "nvidia-smi"
    tool.write_text(f"#!/bin/sh\necho '{report(values={'gpu_recovery_action': 'Reset'})}'\n")
    tool.chmod(0o755)
    scripts = [
        {"name": "sound", "script": "\ufeffecho fine\r\n[[ 1 ]]\r\n", "level": "passive"},
        {"name": "broken", "script": "echo fan 3 stands; exit 2"},
        {"name": "lacking", "script": "no-such-tool"},
        {"name": "slow", "script": "sleep 600", "timeout_seconds": 1},
        {"name": "later", "script": "false", "level": "full"},
    ]
    gpus, own = run_tasks(
        tmp_path,
        {"dcsuite.metal.gpu_check": {"gpu_count": 1}, "environment": {"PATH": str(tmp_path)}},
        {"dcsuite.metal.node_check": {"level": "quick", "custom_checks": scripts}},
    )
    assert (gpus["failed"], gpus["verdict"], gpus["findings"][0]["gpu"]) == (False, "hardware_fault", "00:00.0")
    assert {name: check["verdict"] for name, check in own["checks"].items()} == {
        "sound": "pass",
        "broken": "hardware_fault",
        "lacking": "image_fault",
        "slow": "not_measured",
    }
    assert own["checks"]["broken"]["findings"][0]["message"] == "the script exited with 2: fan 3 stands"
