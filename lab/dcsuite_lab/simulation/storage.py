"""A storage server in memory. It answers the same requests as the real one, and judges a node by the same keys."""

import base64
import copy
from dataclasses import dataclass, field
from typing import Any

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError

from ..hardware import GIB

Json = dict[str, Any]


@dataclass
class Content:
    size_gib: int
    files: dict[str, str] = field(default_factory=dict)
    filled_bytes: int = 0


@dataclass
class SimulatedStorage:
    total_gib: int = 10_000
    tunnel_address: str = "198.18.0.1"
    is_down: bool = False
    volumes: dict[str, Content] = field(default_factory=dict)
    snapshots: dict[str, Content] = field(default_factory=dict)
    admitted: Json = field(default_factory=lambda: {"peers": {}, "files": [], "blocks": []})

    def _is_in_use(self, volume_id: str) -> bool:
        return any(grant["volume_id"] == volume_id for grant in self.admitted["files"] + self.admitted["blocks"])

    def answer(self, request: Json) -> Json:
        if self.is_down:
            raise MetalError("cannot be reached")
        volume_id = request.get("volume_id", "")
        snapshot_id = request.get("snapshot_id")
        match request["action"]:
            case "status":
                tunnel = {"address": self.tunnel_address, "port": 51820, "mtu": 1420, "public_key": "simulated"}
                used_bytes = sum(content.filled_bytes for content in self.volumes.values())
                return {"total_bytes": self.total_gib * GIB, "used_bytes": used_bytes, "tunnel": tunnel}
            case "create" if snapshot_id:
                self.volumes.setdefault(volume_id, copy.deepcopy(self.snapshots[snapshot_id]))
            case "create":
                self.volumes.setdefault(volume_id, Content(request["size_gib"]))
            case "grow":
                self.volumes[volume_id].size_gib = request["size_gib"]
            case "snapshot":
                self.snapshots.setdefault(str(snapshot_id), copy.deepcopy(self.volumes[volume_id]))
            case "delete_snapshot":
                self.snapshots.pop(str(snapshot_id), None)
            case "delete" if self._is_in_use(volume_id):
                raise MetalError("says: the volume is in use")
            case "delete":
                self.volumes.pop(volume_id, None)
            case "admit":
                self.admitted = {part: request[part] for part in self.admitted}
        return {}

    def open(self, source: Json, to_write: bool = False) -> Content | None:
        """Return what a node reaches with this source, if it is let in."""
        tunnel = source["tunnel"]
        key = X25519PrivateKey.from_private_bytes(base64.b64decode(tunnel["private_key"])).public_key()
        if self.admitted["peers"].get(tunnel["node_address"]) != base64.b64encode(key.public_bytes_raw()).decode():
            return None
        if source["protocol"] == "nfs":
            shown = {"volume_id": source["export"].rpartition("/")[2], "address": tunnel["node_address"]}
        else:
            shown = {name: source[name] for name in ("target", "initiator", "username", "password")}
        for grant in self.admitted["files"] + self.admitted["blocks"]:
            if shown.items() <= grant.items() and not (to_write and grant["is_read_only"]):
                return self.volumes.get(grant["volume_id"])
        return None
