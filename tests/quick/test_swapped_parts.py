"""How a machine's record is compared with what it shows after a swap."""

import pytest

from dcsuite.fleet.swaps import parts
from support.site import disk

A, B, C, D = (f"52:54:00:00:00:0{number}" for number in range(4))


@pytest.mark.parametrize(
    ("listed_before", "listed_now", "successor"),
    [
        ([A, B], [D, C], D),
        ([A, B], [B, C], B),
        ([A, B], [C], None),
        ([A], [C], B),
        ([], [], None),
        ([A, B], [], None),
    ],
)
def test_a_port_keeps_its_place_among_the_boards_addresses(listed_before, listed_now, successor):
    hardware = {"bmc": {"macs": listed_before}, "host": {"macs": [A, B]}}
    assert parts.successor_of(B, hardware, listed_now) == successor


def test_an_adapter_in_the_same_slot_passes_on_its_guids():
    def port(slot, *guids):
        return {"pci_address": slot, "guids": list(guids)}

    recorded = {"0xa": port("1", "0xa", "0xa0"), "0xb": port("2", "0xb"), "0xc": port("3", "0xc")}
    heard = {"0xd": port("1", "0xd", "0xd0"), "0xb": port("2", "0xb")}
    assert parts.renamed_nics(recorded, heard) == {"0xa": "0xd", "0xa0": "0xd0"}


def test_the_namespaces_of_a_drive_are_one_disk_that_was_swapped():
    recorded = [disk("S1/eui.1"), disk("S1/eui.2"), disk("S2")]
    swap = parts.judge_disks(recorded, [disk("S3"), disk("S2", size_gib=1)], parts.Part.DISK, [])
    assert (swap.removed, swap.present) == (recorded[:2], [disk("S2"), disk("S3")])


def test_a_board_among_strange_disks_is_another_machine():
    with pytest.raises(parts.NotAsSaid, match="may be another machine"):
        parts.judge_disks([disk("S1")], [disk("S9")], parts.Part.BOARD, [])


def test_a_new_boot_disk_must_be_fit_to_boot_from():
    swap = parts.judge_disks([disk("S1"), disk("S2")], [disk("S3", size_gib=1), disk("S2")], parts.Part.DISK, [])
    assert parts.boot_disk_serial_after(swap, "S2") == "S2"
    with pytest.raises(parts.NotAsSaid, match="boot disk's place"):
        parts.boot_disk_serial_after(swap, "S1")


def test_a_disk_swap_accepts_no_firmware_but_the_drives():
    recorded = {"firmware": ["BIOS 1.0", "PCIe SSD in Slot 0 1.1"], "Secure Boot": True}
    found = {"firmware": ["BIOS 6.6", "PCIe SSD in Slot 0 2.0"], "Secure Boot": False}
    wanted = {"firmware": ["BIOS 1.0", "PCIe SSD in Slot 0 2.0"], "Secure Boot": True}
    assert parts.with_drives_firmware(recorded, found) == wanted
