"""A UEFI server in QEMU. It reaches the lab's media server, its object store and the other guests, and nothing else."""

import functools
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from ipaddress import IPv4Interface
from pathlib import Path
from urllib.parse import urlsplit

from ansible_collections.dcsuite.metal.plugins.module_utils.waiting import attempts

from . import processes
from .hardware import GIB, Chassis, Spec, open_loopback
from .lacp import Bundle
from .serial_port import LoggedSerialPort
from .switch import Cable, Switch

# The lab's servers, as the guests see them on their provisioning network.
GUEST_MEDIA_URL = "http://10.0.2.100"
GUEST_S3_URL = "http://10.0.2.101"
_GUEST_ADDRESSES = IPv4Interface("10.0.3.0/16")  # a machine's number is added to it
# Provisioning NICs and cluster NICs share it, so each hears the other's broadcasts, as in a rack with one switch.
_FRONT_SEGMENT = "front"
_FIRMWARE = Path("/usr/share/OVMF")
# A real machine takes nothing from the controller's processors, so a guest ranks no higher than the playbooks do.
_GIVE_WAY = ("sh", "-c", 'echo 10 2>/dev/null >/proc/self/autogroup; exec nice -n10 "$@"', "sh")
# QEMU 7.2 leaves out a guest's memory barriers unless the board has room for a second CPU, although its devices run in
# another thread. The NVMe driver and the disk can then each miss the other's write to the shadow doorbell. The driver
# never rings again, and the disk seems dead: "I/O Error (sct 0x3 / sc 0x71)". An empty socket keeps the barriers.
_SOFTWARE_CPU = ("-accel", "tcg,thread=multi", "-cpu", "Nehalem", "-smp", "1,maxcpus=2")


@functools.cache
def has_kvm() -> bool:
    """/dev/kvm can exist and fail at the first unusual instruction, so see whether the firmware gets through."""
    with tempfile.NamedTemporaryFile() as console:
        command = [
            *("qemu-system-x86_64", "-machine", "q35", "-accel", "kvm", "-cpu", "host", "-nodefaults", "-snapshot"),
            *("-display", "none", "-serial", "stdio"),
            *("-drive", f"if=pflash,format=raw,readonly=on,file={_FIRMWARE}/OVMF_CODE_4M.fd"),
            *("-drive", f"if=pflash,format=raw,file={_FIRMWARE}/OVMF_VARS_4M.fd"),
        ]
        probe = processes.start(command, Path(console.name))
        said = b""
        for _ in attempts(10):
            said += console.read()
            if b"BdsDxe" in said or b"KVM" in said or probe.poll() is not None:
                break
        processes.stop(probe)
    return b"BdsDxe" in said


class VirtualMachine(Chassis):
    def __init__(
        self, spec: Spec, directory: Path, sockets: Path, switch: Switch, ssh_port: int, forwards: dict[str, int]
    ) -> None:
        self.address = IPv4Interface((_GUEST_ADDRESSES.ip + spec.number, _GUEST_ADDRESSES.network.prefixlen))
        self._switch = switch
        self._cables: list[Cable] = []
        self.spec = spec
        self.directory = directory
        self.ssh_port = ssh_port
        self.taps: dict[int, str] = {}  # by the NIC's number; each takes the place of the lab's own switch
        self.forwards = dict(forwards)  # loopback ports, by the URL that the guest knows
        self.inbound = {22: ssh_port}  # loopback ports, by the guest's port to which they lead
        self._sockets = sockets
        self._process: subprocess.Popen[bytes] | None = None
        self._disc = directory / "cd.iso"
        directory.mkdir(parents=True, exist_ok=True)
        self.serial = LoggedSerialPort(directory / "console.log")
        self._disc.unlink(missing_ok=True)
        if not (directory / "nvram").exists():
            shutil.copyfile(_FIRMWARE / f"OVMF_VARS_4M{'.ms' * spec.secure_boot}.fd", directory / "nvram")
        for index, disk in enumerate(spec.disks):
            with self.disk_path(index).open("ab") as file:
                file.truncate(int(disk.size_gib * GIB))

    def disk_path(self, index: int = 0) -> Path:
        return self.directory / f"disk{index}.raw"

    @property
    def is_on(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def power_on(self, boot_target: str | None, boot_url: str | None = None) -> None:
        command = self._board() + self._disks() + self._cd(first=boot_target == "Cd")
        if boot_target == "BiosSetup":
            command.append("-S")  # on, and booting nothing
        if boot_target == "UefiHttp":
            for version in ("IPv4", "IPv6"):  # or the firmware tries PXE first, for minutes
                command += ["-fw_cfg", f"name=opt/org.tianocore/{version}PXESupport,string=n"]
        if boot_target == "UefiHttp" and boot_url:
            edit = [sys.executable, "-m", "virt.firmware.vars", "--inplace", "nvram", "--set-boot-uri", boot_url]
            subprocess.run(edit, cwd=self.directory, check=True, capture_output=True)
        self._cables = []
        command += self._nics(boot_target)
        with ExitStack() as stack:
            ends = [stack.enter_context(end).fileno() for cable in self._cables for end in cable.sockets]
            # Relative paths keep commas in the lab's directory out of QEMU's option syntax.
            log = self.directory / "qemu.log"
            self._process = processes.start([*_GIVE_WAY, *command], log, cwd=self.directory, pass_fds=ends)

    def power_off(self) -> None:
        processes.stop(self._process)

    def unplug(self) -> None:
        if self.is_on:
            (self.directory / "was-on").touch()
        self.power_off()

    def plug_in(self) -> None:
        """Like a server whose power comes back, it returns to its last state."""
        if (self.directory / "was-on").exists():
            self.power_on(None)
            (self.directory / "was-on").unlink()

    def shut_down(self) -> None:
        self._monitor("system_powerdown")

    def set_link(self, mac: str, is_up: bool) -> None:
        """Pull a NIC's cable, or put it back."""
        macs = self.spec.macs + [self.spec.rail_mac(rail) for rail in range(self.spec.rail_count)]
        self._monitor(f"set_link port{macs.index(mac)} {'on' if is_up else 'off'}")

    def insert(self, url: str) -> None:
        with open_loopback(url) as source, self._disc.open("wb") as disc:
            shutil.copyfileobj(source, disc)
        self._monitor("change cd cd.iso raw read-only")

    def eject(self) -> None:
        self._monitor("eject -f cd")
        self._disc.unlink(missing_ok=True)

    def _monitor(self, command: str) -> None:
        if not self.is_on:
            return
        with suppress(OSError), socket.socket(socket.AF_UNIX) as monitor:
            monitor.settimeout(30)
            monitor.connect(f"{self._sockets}/{self.spec.name}")
            monitor.sendall(f"{command}\n".encode())
            heard = b""
            while heard.count(b"(qemu) ") < 2 and (more := monitor.recv(4096)):
                heard += more

    def _board(self) -> list[str]:
        spec = self.spec
        code = _FIRMWARE / f"OVMF_CODE_4M{'.secboot' * spec.secure_boot}.fd"
        return [
            *("qemu-system-x86_64", "-name", spec.name, "-nodefaults", "-display", "none"),
            *("-machine", f"q35,smm={'on' if spec.secure_boot else 'off'}", "-m", f"{spec.memory_gib}G"),
            *(("-accel", "kvm", "-cpu", "host") if has_kvm() else _SOFTWARE_CPU),
            *("-chardev", "file,id=console,path=console.log,append=on", "-serial", "chardev:console"),
            *("-monitor", f"unix:{self._sockets}/{spec.name},server=on,wait=off"),
            *("-uuid", spec.uuid, "-smbios", f"type=1,serial={spec.serial},sku={spec.gpu_model}"),
            *("-drive", f"if=pflash,format=raw,readonly=on,file={code}", "-drive", "if=pflash,format=raw,file=nvram"),
            *("-device", "virtio-rng-pci", "-device", "qemu-xhci"),
            # Display adapters without VGA have the PCI class that compute GPUs have.
            *(("-device", "bochs-display,vgamem=4M,romfile=") * spec.gpu_count),
        ]

    def _disks(self) -> list[str]:
        options = []
        for index, disk in enumerate(self.spec.disks):
            device = {
                "nvme": "nvme",
                "virtio": "virtio-blk-pci",
                "sata": f"ide-hd,bus=ide.{index}",
                "usb": "usb-storage",
            }[disk.bus]
            drive = f"if=none,id=disk{index},file=disk{index}.raw,format=raw,cache=unsafe"
            drive += ",discard=unmap" * disk.discard + ",readonly=on" * disk.read_only
            if disk.sector_bytes != 512:
                device += f",logical_block_size={disk.sector_bytes},physical_block_size={disk.sector_bytes}"
            order = f",bootindex={index + 1}" * (disk.bus != "usb")
            options += [
                "-drive",
                drive,
                "-device",
                f"{device},drive=disk{index},serial={self.spec.serial}D{index}{order}",
            ]
        return options

    def _cd(self, first: bool) -> list[str]:
        disc = ",file=cd.iso,format=raw" * self._disc.exists()
        return [
            *("-drive", f"if=none,id=cd,media=cdrom,readonly=on{disc}"),
            *("-device", "usb-storage,drive=cd,removable=on" + ",bootindex=0" * first),
        ]

    def _nics(self, boot_target: str | None) -> list[str]:
        spec = self.spec
        bundle = Bundle(spec.number) if spec.has_lacp else None
        options = self._tap(0) or self._gateway("nic0") + self._plug("nic0", _FRONT_SEGMENT, bundle, with_gateway=True)
        device = self._nic(0, spec.mac(0), spec.nic_pci_address(0))
        if boot_target in ("Pxe", "UefiHttp"):
            device += ",bootindex=0"
        options += ["-device", device]

        for port in range(1, spec.nic_count):
            options += self._tap(port) or self._without_gateway(port, _FRONT_SEGMENT, bundle)
            options += ["-device", self._nic(port, spec.mac(port), spec.nic_pci_address(port))]
        for rail in range(spec.rail_count):
            index = spec.nic_count + rail
            options += self._without_gateway(index, f"rail {rail}", None)
            options += ["-device", self._nic(index, spec.rail_mac(rail), spec.rail_pci_address(rail))]
        return options

    def _nic(self, index: int, mac: str, pci_address: str) -> str:
        slot = pci_address.rpartition(":")[2]
        device = f"{self.spec.nic},id=port{index},netdev=nic{index},romfile=,mac={mac},addr={slot}"
        if self.spec.has_lacp:
            device += ",speed=25000,duplex=full"  # Linux bonds no port whose speed it does not know
        return device

    def _tap(self, index: int) -> list[str]:
        if index not in self.taps:
            return []
        # Without vnet_hdr the guest fills in its checksums, which a switch in user space does not.
        return ["-netdev", f"tap,id=nic{index},ifname={self.taps[index]},script=no,downscript=no,vnet_hdr=off"]

    def _without_gateway(self, index: int, segment: str, bundle: Bundle | None) -> list[str]:
        """QEMU's filters need a backend to sit on. This one leads nowhere."""
        return ["-netdev", f"hubport,id=nic{index},hubid={index}", *self._plug(f"nic{index}", segment, bundle)]

    def _plug(self, nic: str, segment: str, bundle: Bundle | None, with_gateway: bool = False) -> list[str]:
        self._cables.append(self._switch.plug(segment, f"swp{self.spec.number}-{nic}", bundle, with_gateway))
        return _wiring(nic, self._cables[-1])

    def _gateway(self, nic: str) -> list[str]:
        guest = self.address.ip
        gateway = f"user,id={nic},restrict=on,ipv6=off,net={self.address.network},dhcpstart={guest}"
        gateway += ",host=10.0.2.2,dns=10.0.2.3"
        for guest_port, port in self.inbound.items():
            gateway += f",hostfwd=tcp:127.0.0.1:{port}-{guest}:{guest_port}"
        for url, port in self.forwards.items():
            gateway += f",guestfwd=tcp:{urlsplit(url).hostname}:80-cmd:nc 127.0.0.1 {port}"
        return ["-netdev", gateway]


def _wiring(nic: str, cable: Cable) -> list[str]:
    """Divert all that the guest sends to the switch, and let the switch send to the guest and to its gateway."""
    options = [
        *("-chardev", f"socket,id={nic}-from-guest,fd={cable.from_guest.fileno()}"),
        *("-chardev", f"socket,id={nic}-to-guest,fd={cable.to_guest.fileno()}"),
        *("-object", f"filter-redirector,id={nic}-in,netdev={nic},queue=tx,indev={nic}-to-guest"),
    ]
    outward = f"filter-redirector,id={nic}-out,netdev={nic},queue=rx,outdev={nic}-from-guest"
    if cable.to_gateway:
        options += ["-chardev", f"socket,id={nic}-to-gateway,fd={cable.to_gateway.fileno()}"]
        outward += f",indev={nic}-to-gateway"
    return [*options, "-object", outward]
