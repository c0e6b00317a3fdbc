"""A node as a systemd-nspawn container on a segment. It boots in a second, has no disk and no NFS, and needs root."""

import json
import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from ansible_collections.dcsuite.metal.plugins.module_utils import partitions
from ansible_collections.dcsuite.metal.plugins.module_utils.commands import run
from ansible_collections.dcsuite.metal.plugins.module_utils.waiting import attempts

from . import processes

_CGROUPS = Path("/sys/fs/cgroup")
_KUBELET = {
    **{"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration", "resolvConf": "/etc/hostname"},
    **{"failCgroupV1": False, "failSwapOn": False, "oomScoreAdj": 0, "protectKernelDefaults": True},
    **{"evictionHard": {"memory.available": "100Mi"}, "imageGCHighThresholdPercent": 100},
}
_OWN_FILES = {
    "usr/local/sbin/lab-container": (Path(__file__).parent / "guest/container.sh").read_text(),
    "etc/systemd/system/systemd-networkd.service.d/lab.conf": "[Unit]\nWants=lab.service\nAfter=lab.service\n",
    "etc/systemd/system/lab.service": "[Unit]\nDefaultDependencies=no\n[Service]\nType=oneshot\nRemainAfterExit=yes\n"
    "ExecStart=bash /usr/local/sbin/lab-container\n",
    "etc/kubernetes/kubelet.conf.d/lab.conf": json.dumps(_KUBELET),
    "etc/fstab": "",
    # Root in a container may neither lower a process's OOM score nor size the host's connection table.
    "etc/systemd/system/kube-proxy.service.d/lab.conf": "[Service]\n"
    'Environment="MORE_ARGUMENTS=--conntrack-max-per-core=0 --oom-score-adj=0"\n',
    "etc/systemd/system/containerd.service.d/lab.conf": "[Service]\n"
    "ExecStartPre=sh -c \"sed '/^sandbox_image/a restrict_oom_score_adj = true' "
    '/etc/containerd/config.toml >/run/containerd.toml"\n'
    "ExecStart=\nExecStart=containerd --config=/run/containerd.toml\n",
}


def unpack_root(image_dir: Path, tree: Path) -> None:
    """Copy the files out of a golden image."""
    with tempfile.TemporaryDirectory(dir=tree.parent) as work:
        run("zstd", "-qd", str(image_dir / "disk.raw.zst"), "-o", f"{work}/disk")
        offset = partitions.table(f"{work}/disk")["partitions"][-1]["start"] * 512
        script = f'mkdir "$0/root" && mount -o loop,ro,offset={offset} "$0/disk" "$0/root" && cp -a "$0/root" "$0/copy"'
        run("unshare", "--mount", "sh", "-c", script, work)
        Path(work, "copy").rename(tree)


class Container:
    def __init__(self, name: str, directory: Path, address: str | None) -> None:
        """Without an address it shares this host's network, in which it can change nothing."""
        self.name = name
        self.root = directory / name
        self.address = address
        self._process: subprocess.Popen[bytes] | None = None
        self._cgroups: list[Path] = []

    def _make_cgroups(self) -> None:
        """Below our own, so that nothing inside reaches the host's."""
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controllers, own = line.split(":", 2)
            top = _CGROUPS / controllers.removeprefix("name=")
            if (parent := top / own.lstrip("/")).joinpath("cgroup.procs").exists():
                (group := parent / f"dcs-lab-{os.getpid()}-{self.name}").mkdir()
                self._cgroups.append(group)
                for name in ("cpuset.cpus", "cpuset.mems") if controllers == "cpuset" else ():
                    (group / name).write_text((parent / name).read_text())

    def start(self, tree: Path, files: dict[str, str], shared: Path) -> None:
        run("cp", "-a", str(tree), str(self.root))
        network = f"[Match]\nName=host0\n\n[Network]\nAddress={self.address}/24\nLinkLocalAddressing=no\n"
        for name, text in (_OWN_FILES | {"etc/systemd/network/10-provisioning.network": network} | files).items():
            (path := self.root / name).parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)  # it may be a link
            path.write_text(text)
            path.chmod(0o600 if name.endswith("_key") else 0o644)
        self._make_cgroups()
        enter = "".join(f"echo $$ >{group}/cgroup.procs; " for group in self._cgroups)
        command = [
            "unshare",
            "--mount",
            "sh",
            "-ec",
            f'{enter}mkdir -p /run/systemd; mount -t tmpfs tmpfs /run/systemd; exec "$@"',
            "sh",
        ]
        command += ["systemd-nspawn", "-qb", "-D", str(self.root), "-M", self.name, f"--bind={shared}:/shared"]
        (homes := shared.with_name("homes")).mkdir(exist_ok=True)
        command += [f"--bind={homes}:/home"]
        command += ["--register=no", "--keep-unit", "--link-journal=no", "--console=pipe", "--resolv-conf=off"]
        command += ["--network-bridge=segment"] * bool(self.address)
        command += ["--system-call-filter=@keyring bpf", "--kill-signal=SIGKILL", "--timezone=off"]
        command += ["SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE=1"]  # or Debian 13 refuses a host with cgroup v1
        unified = {"SYSTEMD_NSPAWN_UNIFIED_HIERARCHY": str(int((_CGROUPS / "cgroup.controllers").exists()))}
        self._process = processes.start(command, self.root.with_suffix(".log"), env=os.environ | unified)

    def destroy(self) -> None:
        processes.stop(self._process)
        for group in self._cgroups:
            for _ in attempts(30):
                for directory, *_rest in os.walk(group, topdown=False):
                    with suppress(OSError):
                        os.rmdir(directory)
                if not group.exists():
                    break
        self._process = None
        self._cgroups = []
        shutil.rmtree(self.root, ignore_errors=True)
