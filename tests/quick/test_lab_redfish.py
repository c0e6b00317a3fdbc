"""The lab's update service and BIOS, as sushy sees them. That client shares no code and no assumption with ours."""

import pytest
import sushy

from support.firmware import Bench, serving
from support.site import PASSWORD


@pytest.fixture
def bench(request, certificates, tmp_path):
    opened = Bench(request.param, certificates, tmp_path)
    yield opened
    opened.server.stop()


@pytest.fixture
def root(bench, monkeypatch):
    for variable in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):  # they would win over the lab's CA
        monkeypatch.delenv(variable, raising=False)
    auth = sushy.auth.BasicAuth("admin", PASSWORD)
    return sushy.Sushy(f"https://{bench.access.address}/redfish/v1", auth=auth, verify=bench.access.ca_path)


@pytest.mark.parametrize("bench", ["lab", "supermicro-sys-821ge"], indirect=True)
def test_sushy_updates_the_bios(bench, root, tmp_path):
    bench.update("bios")
    bench.updates.is_held = True
    bench.updates.flash_seconds = 0
    service = root.get_update_service()
    with serving(tmp_path) as url:
        monitor = service.simple_update(f"{url}/new%20firmware.bin")
    assert monitor.is_processing
    assert monitor.get_task().task_state is sushy.TaskState.RUNNING
    bench.updates.is_held = False
    assert root.get_task_service().tasks.get_members()[0].task_state is sushy.TaskState.COMPLETED
    assert not monitor.check_is_processing
    root.get_system(bench.service.system["@odata.id"]).reset_system(sushy.ResetType.FORCE_RESTART)
    assert service.firmware_inventory.get_member(bench.updates.components["BIOS"].uri).version == "2.0"


@pytest.mark.parametrize("bench", ["lab"], indirect=True)
def test_sushy_sets_a_bios_attribute_and_reads_the_registry(bench, root):
    system = root.get_system()
    system.bios.set_attribute("Iommu", "Disabled")
    assert (system.bios.pending_attributes, system.bios.attributes["Iommu"]) == ({"Iommu": "Disabled"}, "Enabled")
    system.reset_system(sushy.ResetType.FORCE_RESTART)
    assert root.get_system().bios.attributes["Iommu"] == "Disabled"
    described = system.bios.get_attribute_registry().registry_entries.attributes
    assert {entry.name for entry in described} == set(system.bios.attributes)
