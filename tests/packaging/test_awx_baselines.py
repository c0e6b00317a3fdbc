"""The job template for firmware baselines, run as AWX would."""

import json

import pytest

from support.baselines import bios, offer, updates
from support.busy_site import busy_site

pytestmark = pytest.mark.long


@pytest.fixture
def site(tmp_path_factory, certificates):
    with busy_site(tmp_path_factory.mktemp("site"), certificates, boot_timeout_seconds=60) as opened:
        yield opened


def test_a_firmware_baseline_is_captured_and_rolled_out(site, launch):
    profile, (name,) = site.pool(1, site.profile(required_checks=["gpu"]))
    returned = launch(
        "Roll out a firmware baseline",
        profile=profile,
        baseline_version="2027-01",
        capture_from=name,
        firmware=json.dumps([offer("BIOS", "2.0")]),
        bios_settings="Iommu: Disabled",
        baseline_state="stable",
        resume="no",
    ).returned
    found = site.api.get(f"/v1/baselines/{profile}/2027-01")
    assert (found["id"], found["state"]) == (returned["dcs_baseline_id"], "STABLE")
    assert (updates(site, name).version("BIOS"), bios(site, name).attributes["Iommu"]) == ("2.0", "Disabled")
