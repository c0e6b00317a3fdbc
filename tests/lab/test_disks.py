"""Erasing disks that do not cooperate, and booting from one with 4 KiB sectors, judged by their backing files."""

import json
import re
from dataclasses import replace

import pytest

from dcsuite_lab import recipes
from dcsuite_lab.hardware import Disk, Spec
from support.static_site import built, holds, static_site

DATA = b"tenant-data-91c4"


@pytest.fixture(autouse=True)
def _show_what_playbooks_return(monkeypatch):
    monkeypatch.setenv("ANSIBLE_SHOW_CUSTOM_STATS", "true")


def soil(vm):
    for index in range(len(vm.spec.disks)):
        with vm.disk_path(index).open("r+b") as file:
            for offset in (0, 12_345_678, vm.disk_path(index).stat().st_size - len(DATA)):
                file.seek(offset)
                file.write(DATA)


def soiled(vm):
    return [holds(vm.disk_path(index), DATA) for index in range(len(vm.spec.disks))]


def reports(output):
    """What the playbook returned through `set_stats`."""
    (line,) = re.findall(r"^\tserver: (.*)", output.partition("CUSTOM STATS")[2], re.MULTILINE)
    return json.loads(line)["erased_disks"]


def table_sector_bytes(path):
    """A GPT starts in the disk's second sector. Without one this is None."""
    with path.open("rb") as file:
        offset = file.read(8192).find(b"EFI PART")
    return offset if offset >= 0 else None


def test_each_disk_is_erased_by_the_best_method_that_works(tmp_path):
    disks = (
        Disk("nvme", 8),
        Disk("virtio", 0.25),
        Disk("virtio", 0.25, discard=False),
        Disk("sata", 0.25),
        Disk("usb", 0.25),
    )
    with static_site(tmp_path, [Spec("server", 1, disks=disks)]) as site:
        vm = site.rack.machines["server"].vm
        soil(vm)
        mismatch = site.attempt("onboard", erase_disks=True, machine_profile={"gpu_count": 8})
        assert "does not match the profile: 0 GPUs are on the PCI bus, not 8" in mismatch.stdout
        assert (soiled(vm), vm.is_on) == ([True] * 5, False)

        found = reports(site.play("onboard", erase_disks=True, sanitize_full_read_back=True))
        assert [report["method"] for report in found] == ["nvme_format", "discard", "overwrite", "discard"]
        assert found[2]["rejected_methods"] == ["discard: 256 of 256 markers were not erased"]
        assert [report["coverage"]["bytes_read"] for report in found] == [8 << 30, *[1 << 28] * 3]
        assert soiled(vm) == [False, False, False, False, True]

        soil(vm)
        done = site.attempt("release", erase_disks=True, machine_profile={"firmware_erase": True})
        assert done.returncode == 2
        assert [report["result"] for report in reports(done.stdout)] == ["erased", "failed", "failed", "failed"]
        assert (
            "the disk LAB00001D3 was not erased by its firmware, as is demanded: its firmware offers no" in done.stdout
        )
        assert soiled(vm) == [False, True, True, True, True]

        soil(vm)
        vm.spec = replace(vm.spec, disks=(disks[0], replace(disks[1], read_only=True), disks[2]))
        done = site.attempt("release", erase_disks=True)
        assert done.returncode == 2
        assert "the disk LAB00001D1 was not erased: it is locked" in done.stdout
        assert "the disk LAB00001D3 is missing" in done.stdout
        assert (soiled(vm), vm.is_on) == ([False, True, False], False)


def test_a_server_boots_from_4_kib_sectors_and_gets_its_formats_back_from_a_tenant(tmp_path):
    boot = Disk("nvme", 32, sector_bytes=4096)
    small, large, slow = Disk("nvme", 40), Disk("nvme", 64), Disk("sata", 64)
    spec = Spec("server", 1, disks=(boot, small, large, large, slow))
    with static_site(tmp_path, [spec], node_image_dir=built(recipes.lean())) as site:
        vm, profile = site.rack.machines["server"].vm, site.hosts["server"]["machine_profile"]
        profile["local_scratch"] = True
        site.play("onboard", erase_disks=True, stage_image=True)
        assert [table_sector_bytes(vm.disk_path(index)) for index in range(5)] == [4096, None, None, None, None]

        assert "Stream the image" not in site.play("create_cluster")
        login = site.login("server")

        def disks_under(directory):
            listing = login.run(f"lsblk --inverse -nro SERIAL,LOG-SEC $(findmnt -no SOURCE {directory})")
            return sorted(re.findall(r"LAB00001(D\d \d+)", listing))

        assert disks_under("/") == disks_under("/shared") == ["D0 4096"]
        assert login.run("lsblk -nro SIZE $(findmnt -no SOURCE /) $(findmnt -no SOURCE /shared)") == "8G\n1G\n"
        assert disks_under("/scratch") == ["D2 512", "D3 512"]
        login.run(f"echo {DATA.decode()} | tee ~/mine /shared/ours /scratch/fast; sync")
        assert holds(vm.disk_path(0), DATA)

        # QEMU forgets a format at power-off, so the tenant's formats go into the machine's description.
        vm.spec = replace(
            spec, disks=(replace(boot, sector_bytes=512), replace(small, sector_bytes=4096), large, large, slow)
        )
        record_file = tmp_path / "state/machines/server.json"
        record = json.loads(record_file.read_text())
        del next(disk for disk in record["disks"] if disk["serial"] == "LAB00001D1")[
            "lba_format"
        ]  # as version 0.1 has it
        record_file.write_text(json.dumps(record))
        found = reports(site.play("release", erase_disks=True, stage_image=True))
        assert [report.get("format_restored") for report in found] == [True, True, None, None, None]
        assert [table_sector_bytes(vm.disk_path(index)) for index in range(5)] == [4096, None, None, None, None]
        assert soiled(vm) == [False] * 5
