"""What a vendor is sent. Each secret and each word of a tenant's is planted, and begins with `secret`."""

import json
import threading
import zlib
from functools import partial

import pytest

from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.access import Access
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.connection import connect
from ansible_collections.dcsuite.metal.plugins.module_utils.checks.gpu import check_gpus
from ansible_collections.dcsuite.metal.plugins.module_utils.checks.merging import merged_checks
from dcsuite.care.support_bundle import contents
from dcsuite.clusters.health import evidence
from dcsuite.clusters.models import CheckRun, Cluster, Job, RawOutput
from dcsuite.fleet import bmc_logs, history
from dcsuite.fleet.models import Machine
from dcsuite_lab.redfish.features.event_log import EventLog
from dcsuite_lab.simulation import tools
from support import stand_in
from support.captures import capture
from support.problems import sweep_times
from support.simulated import simulated_site
from support.site import PASSWORD, start_bmc

FORGED_REPORT = """<nvidia_smi_log><driver_version>secret-driver</driver_version><gpu id="secret-address">
<product_name>secret-name</product_name><serial>secret-serial</serial><secret_tag>1</secret_tag>
<ecc_errors><volatile><dram_uncorrectable>7</dram_uncorrectable><secret_errors>1</secret_errors></volatile></ecc_errors>
<processes><process_info><process_name>/home/secret-user/train.py</process_name></process_info></processes>
</gpu></nvidia_smi_log>"""
XID = "NVRM: Xid (PCI:0000:3b:00): 79, pid=4242, name=secret-program, GPU has fallen off the bus."


@pytest.fixture(scope="module")
def site(tmp_path_factory, certificates):
    no_devices = tmp_path_factory.mktemp("sys")

    def run_the_real_gpu_check(visit):
        check = check_gpus(4, shell=partial(tools.answer, visit.system, {}), sys=no_devices)
        visit.found(checks=merged_checks([{"gpu": check.result()}]))

    with simulated_site(tmp_path_factory.mktemp("site"), certificates) as opened, pytest.MonkeyPatch.context() as patch:
        stand_in.replace_playbooks(opened, patch)
        patch.setattr(stand_in._Visit, "check", run_the_real_gpu_check)
        yield opened


@pytest.fixture(scope="module")
def used(site):
    """The name of a machine that has lost a GPU in a tenant's cluster."""
    site.api.post("/v1/orgs", {"name": "secret-company"})
    site.api.post("/v1/orgs/secret-company/tenants", {"name": "secret-team"})
    profile, (name,) = site.pool(1)
    site.do(f"/v1/nodes/{name}/sanitize")
    machine = Machine.find(name)
    (described,) = bmc_logs.read([machine], lambda bmc: bmc.describe(["gpus"]))
    machine.change(hardware={"bmc": described, "host": {"gpu_count": 4}})
    request = {"name": "secret-project", "tenant": "secret-team", "init_script": "echo secret-script"}
    accepted = site.api.post(
        "/v1/clusters", request | {"node_groups": [{"name": "secret-group", "profile": profile, "node_count": 1}]}
    )
    site.finish(accepted["operation_id"])
    Job.create(cluster=Cluster.get(), number=1, name="secret-job", state="COMPLETED", output="secret-output")
    site[name].faults.add("gpu")
    site.do(f"/v1/clusters/{accepted['cluster']['id']}/check")
    return name


def bundle_of(site, name):
    return site.api.get(f"/v1/machines/{name}/support-bundle")


def serials(gpus):
    return [gpu["serial"] for gpu in gpus]


def forge_run(name, raw, **values):
    finding = {"verdict": "hardware_fault", "check": "secret-topic", "gpu": "secret-gpu", "message": "secret-message"}
    check = {"verdict": "hardware_fault", "findings": [finding], "measured": {"secret-key": "secret-value"}}
    latest = evidence.of_machine(Machine.find(name).id).first()
    place = {key: latest.__data__[key] for key in ("allocation_id", "machine_id", "tenant_id", "operation_id", "image")}
    run = CheckRun.create(**place | values, level="passive", checks={"gpu": check, "secret-check": check})
    RawOutput.create(run=run, packed=zlib.compress(json.dumps({"gpu": raw}).encode()))
    return run


def test_it_names_every_gpu_also_the_one_that_is_gone_and_also_when_the_bmc_is_away(site, used):
    expected = [site[used].spec.gpu_serial(number) for number in range(4)]
    bundle = bundle_of(site, used)
    assert serials(bundle["hardware_now"]["gpus"]) == expected
    assert bundle["hardware_now"]["firmware"] and len(bundle["outages"]) == 1 and len(bundle["erases"]) == 1
    (failed,) = bundle["failed_checks"]
    assert failed["faults"] == {"gpu": [{"topic": "count", "gpu": None}]}
    assert serials(failed["driver_report"]["gpus"]) == expected[:3]

    site.bmcs[used].stop()
    bundle = bundle_of(site, used)
    site.bring_bmc_back(used)
    assert bundle["hardware_now"] is None
    assert serials(bundle["hardware_on_record"]["gpus"]) == expected
    assert serials(bundle["last_sound_gpus"]["driver_report"]["gpus"]) == expected


def test_no_planted_mark_gets_in_and_the_evidence_around_it_does(site, used):
    machine = Machine.find(used)
    log = site.bmcs[used].service.feature(EventLog)
    log.add("Fan 3 has stopped")
    log.add(f"admin at 127.0.0.9 has set {PASSWORD} and mounted https://127.0.0.1/secret-token/boot.iso")
    log.add("The host name is secret-group-1 of SECRET-PROJECT, secret-team, secret-company; secret@example.com")
    site.api.post("/v1/machines/notes", {"machines": [used], "text": "secret-note", "ticket": "RMA-7"})
    history.record(
        machine.id, history.Kind.FIRMWARE, "The BMC went to 7.10.30.1 for secret-team.", actor="secret-actor"
    )
    run = forge_run(used, {"nvidia-smi -q -x": FORGED_REPORT, "dmesg": XID, "secret-command": "secret-raw"})
    sweep_times()

    bundle = site.api.get(f"/v1/machines/{used}/support-bundle")
    run.delete_instance()
    text = json.dumps(bundle).lower()
    assert not [mark for mark in ("secret", "127.0.0.", "admin", Cluster.get().id, "4242,") if mark in text]
    assert bundle["tickets"] == ["RMA-7"] and "7.10.30.1" in bundle["changes"][0]["text"]
    assert bundle["event_log"]["entries"][0]["text"].startswith("Fan 3 has stopped")
    forged = bundle["failed_checks"][0]
    assert forged["xids"] == [{"gpu": "0000:3b:00", "xid": "79"}]
    assert forged["driver_report"]["gpus"] == [{"address": None, "ecc_errors/volatile/dram_uncorrectable": "7"}]


def test_a_bmc_that_hangs_does_not_keep_the_bundle_from_being_made(site, used, monkeypatch):
    is_over = threading.Event()

    def hang(request, answer):
        is_over.wait(120)
        return answer(request)

    monkeypatch.setattr(contents, "READING_SECONDS", 0.1)
    monkeypatch.setattr(site.bmcs[used].service, "faults", [hang])
    bundle = bundle_of(site, used)
    is_over.set()
    assert bundle["hardware_now"] is None and bundle["hardware_on_record"]["gpus"]
    assert bundle["expected"]["gpu_count"] == bundle["seen_by_the_host"]["gpu_count"] == 4


@pytest.mark.parametrize("report", ["<nvidia_smi_log" * 50_000, "<a>" * 5000 + "</a>" * 5000], ids=["open", "deep"])
def test_a_report_that_no_driver_wrote_does_not_keep_the_bundle_from_being_made(site, used, report):
    run = forge_run(used, {"nvidia-smi -q -x": f"<nvidia_smi_log><gpu>{report}</gpu></nvidia_smi_log>"})
    bundle = site.api.get(f"/v1/machines/{used}/support-bundle")
    run.delete_instance()
    assert bundle["failed_checks"][0]["driver_report"] is None


def test_a_real_drivers_report_keeps_what_its_vendor_asks_for(site, used):
    raw = {"nvidia-smi -q -x": capture("gpu/smi-h100x8-580.xml"), "dmesg": capture("gpu/dmesg-xid-119.log")}
    run = forge_run(used, raw, tenant_id=None)
    failed = site.api.get(f"/v1/machines/{used}/support-bundle")["failed_checks"][0]
    run.delete_instance()
    gpus = failed["driver_report"]["gpus"]
    wanted = {"serial", "uuid", "board_part_number", "vbios_version", "inforom_version/img_version"}
    wanted |= {"ecc_errors/aggregate/dram_uncorrectable", "remapped_rows/remapped_row_failure", "temperature/gpu_temp"}
    assert len(gpus) == 8 and all(gpu["address"] and wanted <= gpu.keys() for gpu in gpus)
    assert failed["driver_report"]["driver_version"].startswith("580.")
    assert "119" in {found["xid"] for found in failed["xids"]}
    assert failed["faults"]["gpu"][0]["message"], "no tenant has a say in a retest, so its words go in"


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("dell-r750", 1),
        ("lenovo-sr670v2", 8),
        ("nvidia-dgx-h100", 8),
        ("supermicro-gb300", 4),
        ("supermicro-sys-821ge", 8),
    ],
)
def test_real_bmcs_give_their_gpus_serials(certificates, name, count):
    server = start_bmc(certificates, json.loads(capture(f"redfish/{name}.json")))
    with connect(Access(server.address, "admin", PASSWORD, fingerprint=certificates.fingerprint)) as client:
        gpus = client.describe(["gpus"])["gpus"]
    server.stop()
    assert len(gpus) == count and all(serial.isdigit() for serial in serials(gpus))
