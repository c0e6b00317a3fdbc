"""What a node has for Slurm, and what share of it jobs get.

A node is its tenant's, so of what it says only numbers and fixed words reach the configuration.
"""

import re
from collections import Counter
from dataclasses import dataclass, field, fields
from typing import Any, Self

BASIC = "basic"
TRAINING = "training"
_TOPOLOGY = r"\b(?:CPUs|Boards|SocketsPerBoard|CoresPerSocket|ThreadsPerCore)=[0-9]+"
_FIRST_VERSION_WITHOUT_DEV_LIBRARY = [23, 11]
_MAX_HEAD_RESERVE_MIB = 16 << 10
_FEWEST_CORES_TO_RESERVE_SOME = 8


def gpu_type(model: str) -> str:
    """Return the name by which people ask for a GPU, such as h100 for "NVIDIA H100 80GB HBM3"."""
    kept = []
    for word in re.findall(r"[a-z0-9]+", model.lower()):
        if word not in ("nvidia", "tesla", "geforce"):
            kept.append(word)
        if re.search(r"[0-9]", word):
            break
    name = "_".join(kept)
    # Slurm would read a leading digit as a count.
    return f"nvidia_{name}" if name[:1].isdigit() else name


@dataclass(frozen=True)
class Node:
    """A stopped node is known from an earlier report, so a field that is added needs a default."""

    name: str
    partition: str
    gpu_count: int
    switches: list[str]
    topology: str
    memory_mib: int
    gpu_type: str = ""
    gpu_sockets: list[int] = field(default_factory=list)  # by the number of the device file, if all are known
    version: list[int] = field(default_factory=list)
    has_pmix: bool = False
    has_database: bool = False
    runs_accounting: bool = False
    preset: str | None = None  # that of the configuration which it has now
    inputs_digest: str = ""  # likewise

    @classmethod
    def from_report(cls, report: dict[str, Any]) -> Self:
        return cls(**{one.name: report[one.name] for one in fields(cls) if one.name in report})

    @classmethod
    def from_probe(cls, said: str, given: dict[str, Any]) -> Self:
        """Read the output of the role's probe.sh. `given` has what the inventory knows of the node."""
        memory = re.search(r"RealMemory=([0-9]+)", said)
        if not memory:
            raise ValueError(f"slurmd -C did not print the node's memory: {said[-200:]!r}")
        found = re.search(r"(?m)^slurm\S* ([0-9]+)\.([0-9]+)", said)
        version = [int(found[1]), int(found[2])] if found else []
        pmix_library = "libpmix.so.2" if version >= _FIRST_VERSION_WITHOUT_DEV_LIBRARY else "libpmix.so"

        gpu_count = int(given["gpu_count"])
        sockets = {int(minor): int(socket) for minor, socket in re.findall(r"GpuSocket=([0-9]+):([0-9]+)", said)}
        knows_all_sockets = sockets.keys() == set(range(gpu_count))

        preset = None
        if "Configured=yes" in said:
            preset = TRAINING if f"Preset={TRAINING}" in said else BASIC
        digest = re.search(r"Inputs=([0-9a-f]+)", said)

        return cls(
            name=given["name"],
            partition=given["partition"],
            gpu_count=gpu_count,
            switches=list(given["switches"]),
            topology=" ".join(re.findall(_TOPOLOGY, said)),
            memory_mib=int(memory[1]),
            gpu_type=gpu_type(given["gpu_model"]),
            gpu_sockets=[sockets[minor] for minor in range(gpu_count)] if knows_all_sockets else [],
            version=version,
            has_pmix=f"Library={pmix_library}" in said.split(),
            has_database="Database=yes" in said,
            runs_accounting="Accounting=running" in said,
            preset=preset,
            inputs_digest=digest[1] if digest else "",
        )

    def count(self, key: str) -> int:
        found = re.search(rf"\b{key}=([0-9]+)", self.topology)
        return max(int(found[1]), 1) if found else 1

    @property
    def sockets(self) -> int:
        return self.count("Boards") * self.count("SocketsPerBoard")

    @property
    def has_gpu_affinity(self) -> bool:
        return self.sockets > 1 and bool(self.gpu_sockets) and max(self.gpu_sockets) < self.sockets

    def gres_lines(self, preset: str) -> list[str]:
        lines = []
        for minor in range(self.gpu_count):
            words = ["Name=gpu"]
            if preset != BASIC and self.gpu_type:
                words.append(f"Type={self.gpu_type}")
            words.append(f"File=/dev/nvidia{minor}")
            if preset != BASIC and self.has_gpu_affinity:
                # Slurm numbers cores socket by socket, whatever the kernel does, and wants whole sockets.
                first = self.gpu_sockets[minor] * self.count("CoresPerSocket")
                words.append(f"Cores={first}-{first + self.count('CoresPerSocket') - 1}")
            lines.append(" ".join(words))
        return lines


@dataclass(frozen=True)
class Offer:
    """The part of a node that jobs may have. The head node keeps some for Slurm's daemons, NFS and logins."""

    node: Node
    keeps_room: bool

    @property
    def memory_mib(self) -> int:
        # The usable memory moves a little between boots, and Slurm drains a node that has less than it promised.
        memory = self.node.memory_mib * 97 // 100
        if self.keeps_room:
            memory -= min(memory // 4, _MAX_HEAD_RESERVE_MIB)
        return memory // 64 * 64

    @property
    def kept_cores_per_socket(self) -> int:
        cores_per_socket = self.node.count("CoresPerSocket")
        has_enough = cores_per_socket > 1 and cores_per_socket * self.node.sockets >= _FEWEST_CORES_TO_RESERVE_SOME
        return 1 if self.keeps_room and has_enough else 0

    @property
    def cores_per_socket(self) -> int:
        return self.node.count("CoresPerSocket") - self.kept_cores_per_socket

    @property
    def cpus(self) -> int:
        return self.cores_per_socket * self.node.sockets * self.node.count("ThreadsPerCore")

    @property
    def cpus_per_gpu(self) -> int:
        """A GPU with affinity gets cores of its own socket only, so the fullest socket decides."""
        if self.node.has_gpu_affinity:
            cores = self.cores_per_socket // max(Counter(self.node.gpu_sockets).values())
        else:
            cores = self.cores_per_socket * self.node.sockets // self.node.gpu_count
        return cores * self.node.count("ThreadsPerCore")

    def node_line(self, preset: str) -> str:
        node = self.node
        words = [f"NodeName={node.name}", node.topology, f"RealMemory={self.memory_mib}"]
        if self.kept_cores_per_socket:
            words.append(f"CoreSpecCount={self.kept_cores_per_socket * node.sockets}")
        if node.gpu_count and node.gpu_type and preset != BASIC:
            words.append(f"Gres=gpu:{node.gpu_type}:{node.gpu_count}")
        elif node.gpu_count:
            words.append(f"Gres=gpu:{node.gpu_count}")
        return " ".join(words)


def default_shares(offers: list[Offer]) -> dict[str, int]:
    """Return a partition's options for what a job gets unless it asks. They fit each of these nodes."""
    shares = {"DefMemPerCPU": min((offer.memory_mib // offer.cpus for offer in offers), default=0)}
    with_gpus = [offer for offer in offers if offer.node.gpu_count]
    if with_gpus:
        shares["DefCpuPerGPU"] = min(offer.cpus_per_gpu for offer in with_gpus)
        shares["DefMemPerGPU"] = min(offer.memory_mib // offer.node.gpu_count for offer in with_gpus)
    return {key: value for key, value in shares.items() if value}
