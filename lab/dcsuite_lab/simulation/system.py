"""What a simulated node's system answers. It keeps files, and works out from them what a real one would do."""

import functools
import json
import re
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ansible_collections.dcsuite.metal.plugins.module_utils.checks.between_nodes import check_pairs
from ansible_collections.dcsuite.metal.plugins.module_utils.checks.on_node import check_node
from ansible_collections.dcsuite.metal.plugins.module_utils.disks import differences
from ansible_collections.dcsuite.metal.plugins.modules import node_check, pair_check

from ..hardware import GIB, Spec, open_loopback
from . import tools

Json = dict[str, Any]
SERVICE = "service"
INSTALLED = "installed"
HOST_KEY_FILE = "/etc/ssh/ssh_host_ed25519_key.pub"
LOGIN_KEY_FILE = "/etc/ssh/authorized_keys/root"


def _with_defaults(options: Json, given: Json) -> Json:
    result = ArgumentSpecValidator(options).validate({key: given[key] for key in given if not key.startswith("_")})
    if result.error_messages:
        raise ValueError(result.error_messages)
    return dict(result.validated_parameters)


@functools.lru_cache(maxsize=64)
def _addresses_by_name(hosts_file: str) -> dict[str, str]:
    """Read the members from a hosts file, whose first two lines are about localhost."""
    return {line.split()[1]: line.split()[0] for line in hosts_file.splitlines()[2:]}


@functools.lru_cache(maxsize=64)
def _health_check_seconds(slurm_conf: str) -> int:
    found = re.search(r"HealthCheckInterval=(\d+)", slurm_conf)
    return int(found[1]) if found else 0


@dataclass
class System:
    spec: Spec
    is_on: bool = False
    running: str | None = None
    medium_keys: tuple[str, str] | None = None  # of the disc in the drive: the host's, and the login's
    keys: tuple[str, str] | None = None  # of what is running
    files: dict[str, str] = field(default_factory=dict)  # on the boot disk; an erased one has none
    # Who has left data on the second disk, each known by their login key. Writing an image does not touch it.
    second_disk: set[str] = field(default_factory=set)
    is_serving: bool = False  # it has run without a break since a cluster configured it
    faults: set[str] = field(default_factory=set)  # boot, gpu, memory, nvlink, cable, script, exchange, or a module
    disk_serials: dict[int, str] = field(default_factory=dict)  # by bay, where they do not follow from its own serial
    has_job: bool = False
    is_alarmed: bool = False  # the control plane has heard from it that it has a problem
    wiring: Json = field(default_factory=dict)  # as wiring_info would hear it
    drained: dict[str, str] = field(default_factory=dict)  # with the reasons, as a head node's scheduler has it
    held: set[str] = field(default_factory=set)  # likewise, the nodes that are reserved for their checks
    requeued_jobs: int = 0  # likewise; each starts on an idle node when the scheduler is told not to let it wait
    windows: list[Json] = field(default_factory=list)  # likewise, the nodes and times that are reserved for work

    @property
    def hostname(self) -> str:
        return self.files.get("/etc/hostname", "").strip()

    @property
    def disks(self) -> list[Json]:
        return [
            {"serial": serial, "size_bytes": size, "sector_bytes": 512, "rotational": False}
            for bay, size in enumerate((1024 * GIB, 4096 * GIB))
            if (serial := self.disk_serials.get(bay, f"{self.spec.serial}D{bay}"))  # an empty one is an empty bay
        ]

    def _erase_recorded(self, recorded: list[Json]) -> Json:
        """As on a real node, a disk that is missing or not on record fails, and the others are erased."""
        self.erase()
        reports = {disk["serial"]: {"result": "erased"} for disk in recorded}
        for serial, reason in differences(recorded, self.disks).items():
            reports[serial] = {"result": "failed", "reason": reason}
        return {"changed": True, "disks": [{"serial": serial} | reports[serial] for serial in sorted(reports)]}

    def plug(self, nic: int, switch: str, port: str) -> None:
        neighbour = {"chassis_id": f"chassis of {switch}", "system_name": f"{switch}.example.com", "port": port}
        found = {"kind": "ethernet", "pci_address": self.spec.nic_pci_address(nic), "guids": [], "neighbour": neighbour}
        self.wiring[self.spec.mac(nic)] = found

    def plug_infiniband(self, rail: int, guid: str) -> None:
        place = {"pci_address": self.spec.rail_pci_address(rail), "guids": [guid]}
        self.wiring[guid] = {"kind": "infiniband", "neighbour": None} | place

    def boot(self, from_cd: bool) -> None:
        self.is_on = True
        if "boot" in self.faults:
            return
        if from_cd and self.medium_keys:
            self.running = SERVICE
            self.keys = self.medium_keys
        elif HOST_KEY_FILE in self.files:
            self.running = INSTALLED
            self.files["boots"] = self.files.get("boots", "") + "+"
            self._start_sshd()

    def _start_sshd(self) -> None:
        self.keys = self.files[HOST_KEY_FILE].strip(), self.files[LOGIN_KEY_FILE].strip()

    def halt(self) -> None:
        self.is_on = self.is_serving = self.has_job = False
        self.running = self.keys = None

    def serve(self) -> None:
        """Begin to work for a cluster, whose tenant fills the second disk at once."""
        self.is_serving = True
        self.second_disk.add(self.files[LOGIN_KEY_FILE])

    def erase(self) -> None:
        self.files = {}
        self.drained = {}
        self.held = set()
        self.windows = []
        self.requeued_jobs = 0
        self.is_alarmed = False
        self.second_disk = set()

    def _members(self) -> dict[str, str]:
        return _addresses_by_name(self.files.get("/etc/hosts", ""))

    def peers(self, others: list["System"]) -> dict[str, "System"]:
        """Return the running nodes that it knows by name, and that know it at the same address."""
        members = self._members()
        name = self.hostname
        if name not in members:
            return {}
        return {
            other.hostname: other
            for other in others
            if other.running == INSTALLED and other.hostname in members and other._members().get(name) == members[name]
        }

    @property
    def health_check_seconds(self) -> int:
        """Return how often its Slurm checks it, or 0 if it does not."""
        return _health_check_seconds(self.files.get("/etc/slurm/slurm.conf", "")) if self.running == INSTALLED else 0

    def _controller(self, peers: dict[str, "System"]) -> "System":
        (controller,) = re.findall(r"SlurmctldHost=(\S+)", self.files["/etc/slurm/slurm.conf"])
        return peers.get(controller, self)

    def check_health(self, others: list["System"]) -> None:
        """Do what the role's health-check.sh does: drain or resume the node, and tell the control plane."""
        has_a_problem = "gpu" in self.faults
        if has_a_problem == self.is_alarmed:
            return
        head = self._controller(self.peers(others))
        if has_a_problem:
            head.drained.setdefault(self.hostname, "health check: a GPU does not answer")
        elif head.drained.get(self.hostname, "").startswith("health check: "):
            del head.drained[self.hostname]
        with suppress(OSError), open_loopback(f"{self.files['/etc/slurm/alarm-url']}/{self.hostname}", data=b""):
            self.is_alarmed = has_a_problem

    def raw(self, command: str, others: list["System"]) -> tuple[int, str]:
        if command == "true":
            return 0, ""
        first_boot = re.search(r"boot_id .* && echo (.*) \|\| echo (.*)", command)
        if first_boot:
            return 0, first_boot[1 if self.files["boots"] == "+" else 2]
        if "slurmd -C" in command:
            return 0, f"CPUs=1 RealMemory={self.spec.memory_gib * 1024}\n"
        if "END_OF_PROGRAM" in command:
            return 0, self._check_job(command, self.peers(others))
        return 127, f"a simulated node does not know {command!r}"

    def _check_job(self, script: str, peers: dict[str, "System"]) -> str:
        """What the handover check's script prints. With the fault "exchange", peers cannot reach what it advertises."""
        lines = []
        started = set(re.findall(r"(?m)^node=(\S+)", script)) & peers.keys()
        for partition, asked in re.findall(r"--partition=(\S+) --nodelist=(\S+)", script):
            (names,) = re.findall(rf"PartitionName={partition} Nodes=(\S+)", self.files["/etc/slurm/slurm.conf"])
            ran = set(asked.split(",")) & set(names.split(",")) & peers.keys()
            held = self._controller(peers).held
            if not (ran <= held if "--reservation=" in script else ran.isdisjoint(held)):
                continue
            if any("gpu" in peers[name].faults for name in ran):  # The prolog drains it, and the job never starts.
                continue
            lines += [f"ran on {name} with {peers[name].spec.gpu_count} GPUs" for name in ran]
            started |= ran
        ring = re.findall(r"(?m)^ring=(\S+)", script)[0].split(",")
        for sender, receiver in zip(ring, ring[1:] + ring[:1], strict=True):
            if sender in started:
                is_faulty = receiver in peers and "exchange" in peers[receiver].faults
                problems = [f"NCCL would use the provisioning address on {receiver}"] if is_faulty else []
                lines.append("exchange " + json.dumps({"node": sender, "problems": problems}))
        return "".join(f"{line}\n" for line in lines)

    def _configure(self, given: Json, check_mode: bool) -> Json:
        wanted = {file["path"]: sys.intern(file["content"]) for file in given.get("files", [])}
        stale = {path: content for path, content in wanted.items() if self.files.get(path) != content}
        if not check_mode:
            self.files |= stale
            if ["systemctl", "restart", "ssh.service"] in given.get("commands", []):
                self._start_sshd()
            if given["name"] == "network":
                self.serve()
        return {"changed": bool(stale), "written": sorted(stale)}

    def _drain(self, given: Json, peers: dict[str, "System"], check_mode: bool) -> Json:
        wanted = set(given["nodes"])
        kept = {node: reason for node, reason in self.drained.items() if reason != given["reason"]}
        drained = dict.fromkeys(wanted, str(given["reason"])) | kept
        result = {"changed": drained != self.drained, "busy": sorted(name for name in peers if peers[name].has_job)}
        if not check_mode:
            self.drained = drained
        forced = wanted if given.get("force") else wanted.intersection(given.get("end_jobs_on", []))
        for leaving in forced & peers.keys():
            self.requeued_jobs += peers[leaving].has_job
            peers[leaving].has_job = False
        return result

    def _hold(self, given: Json, peers: dict[str, "System"]) -> Json:
        self.held = set(given["nodes"])
        self.drained = {node: reason for node, reason in self.drained.items() if node not in self.held}
        for name, node in peers.items():
            if self.requeued_jobs and not (node.has_job or name in self.held or name in self.drained):
                self.requeued_jobs -= 1
                node.has_job = True
        return {"changed": True}

    def _write_people(self, given: Json, check_mode: bool) -> Json:
        people = json.dumps(given["people"])
        changed = self.files.get("people") != people
        if not check_mode:
            self.files["people"] = people
        return {"changed": changed, "left_out": []}

    def module(self, name: str, given: Json, others: list["System"]) -> Json:
        check_mode = bool(given.get("_ansible_check_mode"))
        if name == "init_script":
            status = 3 if name in self.faults else 0
            return {"changed": True, "status": status, "output": f"one line\nran on {self.hostname}"}
        if name in self.faults:
            return {"failed": True, "msg": f"a simulated fault in {name}"}
        if name.startswith("disk_") and self.running != SERVICE:
            return {"failed": True, "msg": "this host is not running the service image"}
        match name:
            case "hardware_info":
                own = {"memory_gib": self.spec.memory_gib, "gpu_count": self.spec.gpu_count, "disks": self.disks}
                return {"hardware": own | {"macs": self.spec.macs}}
            case "wiring_info":
                return {"wiring": self.wiring}
            case "disk_erase":
                return self._erase_recorded(given["disks"])
            case "disk_image":
                self.files = {"image": given["sha256"], "image_url": given["url"]}
                self.drained = {}
                return {"changed": True, "root_device": "/dev/sda2"}
            case "node_config":
                return self._configure(given, check_mode)
            case "shared_volume" | "scratch_volume":
                changed = name not in self.files
                if not check_mode:
                    self.files[name] = ""
                return {"changed": changed, "ready": True}
            case "template_run":  # which runs nothing
                self.files[f"template {given['tasks']}"] = " ".join(given["hosts"])
                return {"changed": True, "problem": "", "output": str(given["variables"]), "outputs": {"token": "made"}}
            case "node_check":
                peers = self.peers(others) if given.get("peers") else {}
                shell = functools.partial(tools.answer, self, peers)
                return check_node(_with_defaults(node_check.OPTIONS, given), shell)
            case "pair_check":
                shell = functools.partial(tools.answer, self, self.peers(others))
                return {"nodes": check_pairs(_with_defaults(pair_check.OPTIONS, given), shell)}
            case "slurm_hold":
                return self._hold(given, self.peers(others))
            case "slurm_maintenance":
                self.windows = given["windows"]
                return {"changed": True}
            case "node_people":
                return self._write_people(given, check_mode)
            case "slurm_drain":
                return self._drain(given, self.peers(others), check_mode)
        return {"failed": True, "msg": f"a simulated node does not know the module {name}"}
