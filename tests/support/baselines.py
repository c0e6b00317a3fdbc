"""Firmware baselines on a simulated site, and the lab's BMCs as a tenant with root could change them."""

from dcsuite.core import site as open_site
from dcsuite.core.database import now
from dcsuite.fleet.firmware.models import find_baseline
from dcsuite.fleet.work.models import FOR_FIRMWARE, Work
from dcsuite_lab.redfish import firmware_files
from dcsuite_lab.redfish.features.bios import Bios
from dcsuite_lab.redfish.features.updates import Updates


def updates(site, name):
    return site.bmcs[name].service.feature(Updates)


def bios(site, name):
    return site.bmcs[name].service.feature(Bios)


def hurry_firmware_work():
    """Make each next visit to a BMC due, and not only after the pause that a real one needs."""
    is_waiting = Work.phase.in_(FOR_FIRMWARE) & Work.shard_id.is_null() & (Work.due_at > now())
    if Work.select().where(is_waiting).exists():
        Work.update(due_at=now()).where(is_waiting).execute()


def offer(component, version, **options):
    """Return an entry for a firmware baseline, whose file the site's own media server offers as a vendor's would."""
    folder = open_site.settings.media_dir / "vendor"
    folder.mkdir(parents=True, exist_ok=True)
    name = f"{component}-{version}.bin"
    sha256 = firmware_files.write(folder / name, component, version, **options)
    url = f"{open_site.settings.media_url}/vendor/{name}"
    return {"component": component, "version": version, "url": url, "sha256": sha256}


def add(site, profile, version, *firmware, **values):
    """Return its path."""
    site.do("/v1/baselines", {"profile": profile, "version": version, "firmware": firmware} | values)
    return f"/v1/baselines/{profile}/{version}"


def skip_the_canary(path):
    find_baseline(*path.split("/")[-2:]).change(state="CANARY")


def make_stable(site, path):
    skip_the_canary(path)
    site.do(f"{path}/promote")


def change_a_setting_and_promote(site):
    """For the step harness, whose only idle node has been the canary."""
    bios(site, site.places["idle"]).attributes["Iommu"] = "Disabled"
    site.start("/v1/baselines/gpu/1/promote")
