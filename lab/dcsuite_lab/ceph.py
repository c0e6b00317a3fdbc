"""A real Ceph of one monitor, manager, OSD and metadata server, as processes on a file."""

import shutil
import uuid
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from ansible_collections.dcsuite.metal.plugins.module_utils.commands import capture, run
from ansible_collections.dcsuite.metal.plugins.module_utils.waiting import attempts

from . import processes
from .client import LabError
from .hardware import GIB
from .ports import free_port

FILESYSTEM = "files"
POOL = "blocks"
# What the manual tells an operator to give our user.
CAPS = ("mon", "allow *", "mgr", "allow rw", "mds", "allow *", "osd", f"profile rbd pool={POOL}")

_CONF = """[global]
fsid = {fsid}
mon_host = v2:{address}:{port}
public_addr = {address}
ms_bind_msgr1 = false
keyring = {directory}/keyring
run_dir = {directory}
log_file = {directory}/$name.log
crash_dir = {directory}/crash
mon_data = {directory}/mon
mgr_data = {directory}/mgr
mds_data = {directory}/mds
osd_data = {directory}/osd
auth_allow_insecure_global_id_reclaim = false
mon_data_avail_crit = 1
mon_allow_pool_size_one = true
osd_pool_default_size = 1
osd_pool_default_pg_num = 4
osd_pool_default_pg_autoscale_mode = off
osd_crush_chooseleaf_type = 0
bluestore_block_size = {size}
bluestore_block_create = true
bdev_aio = true
paxos_propose_interval = 0.1
mgr_initial_modules = volumes
"""


class Ceph(ExitStack):
    def __init__(self, directory: Path, address: str = "127.0.0.1") -> None:
        super().__init__()
        self._directory = directory
        self._conf = f"--conf={directory}/ceph.conf"
        self._address = address
        self._port = free_port()

    def command(self, *words: str) -> str:
        return run("ceph", self._conf, *words)

    def _start(self, program: str, name: str, *more: str) -> None:
        command = [program, self._conf, "-f", f"--id={name}", *more]
        self.callback(processes.stop, processes.start(command, self._directory / f"{program}.out"))

    def _await(self, *words: str, saying: str = "") -> None:
        for _ in attempts(300, longest_pause=1):
            output = capture(["ceph", self._conf, *words], 20)
            if output.status == 0 and saying in output.text:
                return
        raise LabError(f"Ceph did not come up: {output.text}")

    def _add_key(self, name: str, *caps: str) -> None:
        options = [word for service, cap in zip(caps[::2], caps[1::2], strict=True) for word in ("--cap", service, cap)]
        run("ceph-authtool", str(self._directory / "keyring"), "--gen-key", f"--name={name}", *options)

    def _prepare(self) -> None:
        for part in ("mon", "mgr", "mds", "osd"):
            (self._directory / part).mkdir(parents=True)
        values = {"address": self._address, "port": self._port, "directory": self._directory, "size": 20 * GIB}
        (self._directory / "ceph.conf").write_text(_CONF.format(fsid=uuid.uuid4(), **values))
        (self._directory / "keyring").touch()
        everything = ("mon", "allow *", "mgr", "allow *", "osd", "allow *", "mds", "allow *")
        for name in ("mon.", "client.admin", "mgr.a", "mds.a", "osd.0"):
            self._add_key(name, *everything)
        self._add_key("client.dcsuite", *CAPS)
        run("ceph-mon", self._conf, "--mkfs", "--id=a", f"--public-addrv=v2:{self._address}:{self._port}")
        shutil.copyfile(self._directory / "keyring", self._directory / "osd/keyring")

    def _bring_up(self) -> None:
        self._start("ceph-mon", "a", f"--public-addrv=v2:{self._address}:{self._port}")
        self._await("status")
        self._start("ceph-mgr", "a")
        osd_uuid = str(uuid.uuid4())
        self.command("osd", "create", osd_uuid)
        run("ceph-osd", self._conf, "--mkfs", "--id=0", f"--osd-uuid={osd_uuid}")
        self._start("ceph-osd", "0")
        for pool in (POOL, "metadata", "data"):
            self.command("osd", "pool", "create", pool)
        self.command("fs", "new", FILESYSTEM, "metadata", "data")
        self._start("ceph-mds", "a")
        self._await("mds", "stat", saying="up:active")
        run("rbd", self._conf, "pool", "init", POOL)
        self._await("fs", "subvolumegroup", "ls", FILESYSTEM)

    def __enter__(self) -> Self:
        try:
            self._prepare()
            self._bring_up()
        except BaseException:
            self.close()
            raise
        return self

    @property
    def settings(self) -> dict[str, Any]:
        """Return what registers it as a storage backend."""
        key = self.command("auth", "get-key", "client.dcsuite").strip()
        login = {"monitors": [f"{self._address}:{self._port}"], "username": "dcsuite", "key": key}
        return login | {"filesystem": FILESYSTEM, "pool": POOL}
