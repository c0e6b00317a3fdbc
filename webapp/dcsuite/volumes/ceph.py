"""The driver `ceph`, for an existing cluster: CephFS subvolumes and RBD images, through Ceph's own commands.

Each volume has a RADOS namespace to itself, and each grant a key that is named after its tenant and opens that
namespace only. A key for a whole tenant could neither be read-only nor be taken from one node.
"""

import base64
import errno
import json
import struct
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from ansible_collections.dcsuite.metal.plugins.module_utils import commands
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.connection import ask_all
from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError
from ansible_collections.dcsuite.metal.plugins.module_utils.waiting import attempts

from ..operations.scratch import private_directory
from .driver import ANSWER_SECONDS, COPY_SECONDS, GIB, Grant, Json, Origin, Status, StorageError, Stored
from .lifecycle import Kind

MONITOR_PORT = 3300
_GROUP = "dcsuite"
_IMAGE = "disk"
_CONNECT_SECONDS = 15
_COMMANDS_AT_ONCE = 8
_BLOCKLIST_SECONDS = 7 * 86400  # far longer than the tickets that a client may still hold
# Ceph's commands exit with the number of the error.
_ABSENT = (errno.ENOENT,)
_PRESENT = (errno.EEXIST,)


def _cephx_key(secret: bytes) -> str:
    """A key is its type, its time of making and its length, before the bytes of an AES key."""
    return base64.b64encode(struct.pack("<HIIH", 1, 0, 0, len(secret)) + secret).decode()


@dataclass(frozen=True)
class Ceph:
    id: str
    name: str
    settings: Json
    facts: Json

    @property
    def _monitors(self) -> list[str]:
        return [one if ":" in one else f"{one}:{MONITOR_PORT}" for one in self.settings["monitors"]]

    def _run(
        self, tool: str, *words: str, stdin: str = "", also_ok: tuple[int, ...] = (), seconds: int = ANSWER_SECONDS
    ) -> str:
        username = self.settings["username"]
        with private_directory() as directory:
            (directory / "keyring").write_text(f"[client.{username}]\nkey = {self.settings['key']}\n")
            (directory / "ceph.conf").write_text(
                f"[global]\nmon_host = {','.join(f'v2:{one}' for one in self._monitors)}\n"
                f"keyring = {directory}/keyring\nclient_mount_timeout = {_CONNECT_SECONDS}\n"
            )
            login = (f"--conf={directory}/ceph.conf", f"--id={username}")
            try:
                return commands.run(tool, *login, *words, stdin=stdin, ok=(0, *also_ok), timeout_seconds=seconds)
            except commands.CommandFailed as error:
                raise StorageError(f"the storage backend {self.name} says: {error.words}") from None
            except MetalError as error:
                raise StorageError(f"the storage backend {self.name}: {error}") from None

    def _read(self, tool: str, *words: str) -> Any:
        """Return None if the thing does not exist."""
        return json.loads(self._run(tool, *words, "--format=json", also_ok=_ABSENT).strip() or "null")

    def _subvolume(self, verb: str, volume: Stored, *more: str) -> list[str]:
        place = [self.settings["filesystem"], volume.id]
        return ["fs", "subvolume", *verb.split(), *place, *more, f"--group_name={_GROUP}"]

    def _namespace(self, volume_id: str) -> str:
        return f"{self.settings['pool']}/dcsuite-{volume_id}"

    def _image(self, volume_id: str) -> str:
        return f"{self._namespace(volume_id)}/{_IMAGE}"

    def status(self) -> Status:
        """Pools on the same disks share their free space, so the least that one has counts once."""
        filesystems = {one["name"]: one for one in self._read("ceph", "fs", "ls")}
        pools = {one["name"]: one["stats"] for one in self._read("ceph", "df")["pools"]}
        filesystem = filesystems.get(self.settings["filesystem"])
        if filesystem is None or self.settings["pool"] not in pools:
            raise StorageError(f"the storage backend {self.name} lacks the filesystem or the pool that was given")
        ours = [pools[name] for name in {self.settings["pool"], *filesystem["data_pools"]}]
        used_bytes = sum(pool["stored"] for pool in ours)
        return Status(used_bytes + min(pool["max_avail"] for pool in ours), used_bytes, {})

    def _clone_subvolume(self, volume: Stored, origin: Origin) -> None:
        cloning = self._subvolume("snapshot clone", origin.volume, origin.snapshot_id, volume.id)
        self._run("ceph", *cloning, f"--target_group_name={_GROUP}", also_ok=_PRESENT)
        asking = ["fs", "clone", "status", self.settings["filesystem"], volume.id, f"--group_name={_GROUP}"]
        for _ in attempts(COPY_SECONDS, longest_pause=10):
            state = self._read("ceph", *asking)["status"]["state"]
            if state not in ("pending", "in-progress"):
                break
        if state != "complete":
            raise StorageError(f"the storage backend {self.name} has left the copy as {state}")

    def _create_subvolume(self, volume: Stored, origin: Origin | None) -> Json:
        self._run("ceph", "fs", "subvolumegroup", "create", self.settings["filesystem"], _GROUP)
        if origin:
            self._clone_subvolume(volume, origin)
        else:
            options = (f"--size={volume.size_gib * GIB}", "--namespace-isolated", "--mode=1777")
            self._run("ceph", *self._subvolume("create", volume), *options)
        made = self._read("ceph", *self._subvolume("info", volume))
        return {"path": made["path"], "pool": made["data_pool"], "namespace": made["pool_namespace"]}

    def _create_image(self, volume: Stored, origin: Origin | None) -> None:
        """A copy gets its name only once it is whole."""
        image = self._image(volume.id)
        self._run("rbd", "namespace", "create", self._namespace(volume.id), also_ok=_PRESENT)
        if self._read("rbd", "info", image):
            return
        # Without exclusive-lock, so that no node's key needs the right to blocklist other clients.
        features = "--image-feature=layering"
        if origin:
            snapshot = f"{self._image(origin.volume.id)}@{origin.snapshot_id}"
            self._run("rbd", "remove", "--no-progress", f"{image}.new", also_ok=_ABSENT, seconds=COPY_SECONDS)
            self._run("rbd", "copy", "--no-progress", features, snapshot, f"{image}.new", seconds=COPY_SECONDS)
            self._run("rbd", "rename", f"{image}.new", image)
        else:
            self._run("rbd", "create", features, f"--size={volume.size_gib}G", image)

    def create(self, volume: Stored, origin: Origin | None = None) -> Json:
        if volume.kind == Kind.FILE:
            return self._create_subvolume(volume, origin)
        self._create_image(volume, origin)
        return {}

    def grow(self, volume: Stored) -> None:
        if volume.kind == Kind.FILE:
            self._run("ceph", *self._subvolume("resize", volume, str(volume.size_gib * GIB)))
        elif self._read("rbd", "info", self._image(volume.id))["size"] < volume.size_gib * GIB:
            self._run("rbd", "resize", "--no-progress", f"--size={volume.size_gib}G", self._image(volume.id))

    def snapshot(self, volume: Stored, snapshot_id: str) -> None:
        if volume.kind == Kind.FILE:
            self._run("ceph", *self._subvolume("snapshot create", volume, snapshot_id), also_ok=_PRESENT)
        else:
            self._run("rbd", "snap", "create", f"{self._image(volume.id)}@{snapshot_id}", also_ok=_PRESENT)

    def delete_snapshot(self, volume: Stored, snapshot_id: str) -> None:
        if volume.kind == Kind.FILE:
            self._run("ceph", *self._subvolume("snapshot rm", volume, snapshot_id), also_ok=_ABSENT)
        else:
            self._run("rbd", "snap", "remove", f"{self._image(volume.id)}@{snapshot_id}", also_ok=_ABSENT)

    def delete(self, volume: Stored) -> None:
        if volume.kind == Kind.FILE:
            self._run("ceph", *self._subvolume("rm", volume), "--force", also_ok=_ABSENT)
            return
        for image in (self._image(volume.id), f"{self._image(volume.id)}.new"):
            self._run("rbd", "remove", "--no-progress", image, also_ok=_ABSENT, seconds=COPY_SECONDS)
        self._run("rbd", "namespace", "remove", self._namespace(volume.id), also_ok=_ABSENT)

    @property
    def _prefix(self) -> str:
        return f"dcsuite.{self.id}."

    def _username(self, grant: Grant) -> str:
        volume = grant.volume
        return f"{self._prefix}{volume.tenant_id}.{volume.kind}.{volume.id}.{grant.id}"

    def _keyring_entry(self, grant: Grant) -> str:
        rights = "r" if grant.is_read_only else "rw"
        if grant.volume.kind == Kind.FILE:
            place = grant.volume.location
            caps = {
                "mds": f"allow {rights} fsname={self.settings['filesystem']} path={place['path']}",
                "osd": f"allow {rights} pool={place['pool']} namespace={place['namespace']}",
            }
        else:
            profile = "rbd-read-only" if grant.is_read_only else "rbd"
            caps = {"osd": f"profile {profile} pool={self.settings['pool']} namespace=dcsuite-{grant.volume.id}"}
        lines = [f"[client.{self._username(grant)}]", f"key = {_cephx_key(grant.key)}", 'caps mon = "allow r"']
        return "\n".join(lines + [f'caps {service} = "{cap}"' for service, cap in caps.items()]) + "\n"

    def _run_each(self, all_words: list[list[str]]) -> None:
        for answer in ask_all(all_words, lambda words: self._run("ceph", *words, also_ok=_ABSENT), _COMMANDS_AT_ONCE):
            if isinstance(answer, MetalError):
                raise answer

    def _end_connections(self, usernames: Collection[str]) -> None:
        """Removing a key ends no connection, so its clients are put on the blocklist."""
        addresses = []
        for username in usernames:
            _, kind, volume_id, _ = username.removeprefix(self._prefix).split(".")
            if kind == Kind.BLOCK:
                status = self._read("rbd", "status", self._image(volume_id)) or {"watchers": []}
                addresses += [watcher["address"] for watcher in status["watchers"]]
        self._run_each([["osd", "blocklist", "add", address, str(_BLOCKLIST_SECONDS)] for address in addresses])
        evicting = ["tell", f"mds.{self.settings['filesystem']}:0", "session", "evict"]
        self._run_each([[*evicting, f"auth_name={name}"] for name in usernames if f".{Kind.FILE}." in name])

    def admit(self, grants: Sequence[Grant]) -> None:
        wanted = {self._username(grant): grant for grant in grants}
        everyone = (entry["entity"].removeprefix("client.") for entry in self._read("ceph", "auth", "ls")["auth_dump"])
        present = {username for username in everyone if username.startswith(self._prefix)}
        ending = present - wanted.keys()
        # A key is first made useless and last removed, so that after a crash its connections are still looked for.
        self._run_each([["auth", "caps", f"client.{username}", "mon", "allow r"] for username in ending])
        self._end_connections(ending)
        self._run_each([["auth", "rm", f"client.{username}"] for username in ending])
        new = [self._keyring_entry(grant) for username, grant in wanted.items() if username not in present]
        if new:
            self._run("ceph", "auth", "import", "-i", "-", stdin="".join(new))

    def source(self, grant: Grant) -> Json:
        login = {"monitors": self._monitors, "username": self._username(grant), "key": _cephx_key(grant.key)}
        if grant.volume.kind == Kind.FILE:
            place = {"filesystem": self.settings["filesystem"], "path": grant.volume.location["path"]}
            return {"protocol": "cephfs", **login, **place}
        place = {"pool": self.settings["pool"], "namespace": f"dcsuite-{grant.volume.id}", "image": _IMAGE}
        return {"protocol": "rbd", **login, **place}
