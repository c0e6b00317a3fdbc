"""Image recipes for lab machines. They go through the product's own image build."""

from pathlib import Path
from typing import Any

_GUEST = Path(__file__).parent / "guest"


def _program(path: str) -> dict[str, str]:
    return {"path": path, "content": (_GUEST / Path(path).name).read_text(), "mode": "0755"}


def default_with_gpus() -> dict[str, Any]:
    """The product's default recipe on Debian 13, plus stand-ins for NVIDIA's tools and an MPI program."""
    programs = ("/usr/bin/nvidia-smi", "/usr/bin/dcgmi", "/usr/bin/all_reduce_perf", "/usr/local/bin/mpi-all-reduce")
    return {"base": "debian-13", "files": [_program(path) for path in programs]}


def lean() -> dict[str, Any]:
    """Builds and boots faster, and is unfit for real servers: few drivers, no CPU mitigations."""
    return default_with_gpus() | {
        "extends": "minimal",
        "kernel": "linux-image-cloud-amd64",
        "firmware": [],
        "kernel_arguments": ["console=ttyS0", "quiet", "mitigations=off", "fsck.mode=skip", "iommu=pt"],
        "hooks": [(_GUEST / name).read_text() for name in ("mpi.sh", "trim.sh")],
    }


def soft_roce() -> dict[str, Any]:
    """The lean recipe with the generic kernel, since the cloud kernel lacks soft-RoCE."""
    recipe = lean()
    recipe["hooks"].append("printf '%s\\n' ext4 crc32c_generic >>/etc/initramfs-tools/modules")
    return recipe | {"kernel": "linux-image-amd64", "packages": ["ibverbs-providers", "ibverbs-utils"]}


def training() -> dict[str, Any]:
    """The product's cpu recipe, for containers, which need no drivers."""
    packages = ["busybox-static", "python3-mpi4py"]
    return default_with_gpus() | {"kernel": "linux-image-cloud-amd64", "firmware": [], "packages": packages}


def storage_server() -> dict[str, Any]:
    """The lean recipe with what the role storage_server would install, since guests reach no package mirror."""
    packages = ["lvm2", "python3-apt", "python3-rtslib-fb", "thin-provisioning-tools", "wireguard-tools", "xfsprogs"]
    return lean() | {"packages": packages}
