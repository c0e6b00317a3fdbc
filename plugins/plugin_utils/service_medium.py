"""Makes the medium for one boot of the service image: the shared system, with that boot's own keys and settings."""

import gzip
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from ..module_utils import keys
from ..module_utils.addresses import normalize_mac
from ..module_utils.commands import run
from ..module_utils.errors import MetalError
from ..module_utils.network_boot import boot_path
from .state_directory import write_private


def _archive(files: dict[str, str], scratch: Path) -> Path:
    """A second initramfs, which the kernel unpacks over the shared one."""
    names = ["etc/dcsuite", *(f"etc/dcsuite/{name}" for name in files)]
    for name, content in files.items():
        write_private(scratch / "etc/dcsuite" / name, content)
    pack = ["cpio", "--quiet", "-o", "-H", "newc", "-R", "0:0", "-O", "boot.cpio"]
    subprocess.run(pack, input="\n".join(names), text=True, cwd=scratch, check=True)
    return scratch / "boot.cpio"


def _publish(shared: Path, archive: Path, slot: Path, public: Path) -> None:
    """Add the parts that iPXE loads, and link the machine's known path to the slot. It ends with the slot."""
    for name in ("vmlinuz", "initrd"):
        (slot / name).symlink_to((shared / name).resolve())
    # iPXE joins the two without padding, and only a compressed archive may start at any offset.
    (slot / "boot.cpio").write_bytes(gzip.compress(archive.read_bytes()))
    arguments = (shared / "boot/grub/grub.cfg").read_text().split("linux /vmlinuz ")[1].splitlines()[0]
    script = (
        f"#!ipxe\nkernel vmlinuz initrd=initrd initrd=boot.cpio {arguments}\ninitrd initrd\ninitrd boot.cpio\nboot\n"
    )
    (slot / "boot.ipxe").write_text(script)
    public.parent.mkdir(mode=0o711, exist_ok=True)
    public.unlink(missing_ok=True)
    public.symlink_to(slot)


def _boot_settings(network: dict[str, Any], mac: str) -> str:
    settings = {
        "MAC": mac,
        "ADDRESS": network.get("address") or "",
        "GATEWAY": network.get("gateway") or "",
        "DNS": " ".join(network.get("dns_servers") or []),
        "BOND": " ".join(network.get("bond_pci_addresses") or []),
    }
    return "".join(f"{name}={shlex.quote(value)}\n" for name, value in settings.items())


def make(
    image_dir: Path, dest: Path, client_key_file: Path, network: dict[str, Any], network_boot_dir: Path | None
) -> str:
    """Write the medium and a new client key, and return the public key with which the host will answer."""
    shared = image_dir / "iso"
    if not shared.is_dir():
        raise MetalError(f"there is no service image in {image_dir}; run build_service_image first")
    mac = normalize_mac(network.get("mac"))
    if not mac:
        raise MetalError(f"{network.get('mac')!r} is not a MAC address")
    host_key = keys.new_ssh_key()
    client_key = keys.new_ssh_key()
    write_private(client_key_file, client_key)
    files = {
        "boot.env": _boot_settings(network, mac),
        "host_key": host_key,
        "authorized_keys": keys.public_half(client_key) + "\n",
    }
    with tempfile.TemporaryDirectory(dir=client_key_file.parent) as scratch:
        archive = _archive(files, Path(scratch))
        run(
            *("xorriso", "-outdev", f"stdio:{dest}", "-volid", "DCSUITE"),
            *("-map", str(shared), "/", "-map", str(archive), "/dcsuite-boot.cpio"),
            *("-boot_image", "any", "efi_path=/efi.img"),
        )
        if network_boot_dir:
            _publish(shared, archive, dest.parent, network_boot_dir / boot_path(mac))
    return keys.public_half(host_key)
