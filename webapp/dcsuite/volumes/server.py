"""The driver `server`, for a host that the role storage_server has set up.

NFS knows a client only by its address, which root on any node could forge. So all traffic goes through WireGuard,
where an address can be used only with its key.
"""

import base64
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError
from ansible_collections.dcsuite.metal.plugins.module_utils.ssh import PinnedLogin

from .driver import ANSWER_SECONDS, COPY_SECONDS, Client, Grant, Json, Origin, Status, StorageError, Stored
from .lifecycle import Kind

_USERNAME = "dcsuite-storage"
_IQN = "iqn.2026-12.dcsuite"


def host_and_port(address: str) -> tuple[str, int]:
    url = urlsplit(f"//{address}")
    return str(url.hostname), url.port or 22


def address_for_nodes(settings: Json) -> str:
    return str(settings.get("node_address") or host_and_port(settings["address"])[0])


def _tunnel_key(client: Client) -> X25519PrivateKey:
    return X25519PrivateKey.from_private_bytes(client.derive("tunnel"))


def _iscsi_login(grant: Grant) -> Json:
    return {
        "target": f"{_IQN}:{grant.volume.id}.{grant.id}",
        "initiator": f"{_IQN}:node.{grant.client.cluster_id}.{grant.client.address}",
        "username": grant.id,
        "password": grant.key.hex(),
    }


@dataclass(frozen=True)
class StorageServer:
    id: str
    name: str
    settings: Json
    facts: Json

    def send(self, request: Json, timeout_seconds: int) -> Json:
        host, port = host_and_port(self.settings["address"])
        login = PinnedLogin(host, port, _USERNAME, self.settings["private_key"], self.settings["host_key"])
        return dict(json.loads(login.run("dcsuite-storage", json.dumps(request), timeout_seconds)))

    def _ask(self, action: str, timeout_seconds: int = ANSWER_SECONDS, **arguments: Any) -> Json:
        try:
            return self.send({"action": action, **arguments}, timeout_seconds)
        except MetalError as error:
            raise StorageError(f"the storage backend {self.name} {error}") from None

    def status(self) -> Status:
        answer = self._ask("status")
        return Status(answer["total_bytes"], answer["used_bytes"], {"tunnel": answer["tunnel"]})

    def create(self, volume: Stored, origin: Origin | None = None) -> Json:
        self._ask(
            "create",
            volume_id=volume.id,
            is_file=volume.kind == Kind.FILE,
            size_gib=volume.size_gib,
            snapshot_id=origin.snapshot_id if origin else None,
        )
        return {}

    def grow(self, volume: Stored) -> None:
        self._ask("grow", volume_id=volume.id, size_gib=volume.size_gib)

    def snapshot(self, volume: Stored, snapshot_id: str) -> None:
        self._ask("snapshot", volume_id=volume.id, snapshot_id=snapshot_id)

    def delete_snapshot(self, volume: Stored, snapshot_id: str) -> None:
        self._ask("delete_snapshot", COPY_SECONDS, snapshot_id=snapshot_id)

    def delete(self, volume: Stored) -> None:
        self._ask("delete", COPY_SECONDS, volume_id=volume.id)

    def admit(self, grants: Sequence[Grant]) -> None:
        peers = {
            client.address: base64.b64encode(_tunnel_key(client).public_key().public_bytes_raw()).decode()
            for client in {grant.client for grant in grants}
        }
        files = []
        blocks = []
        for grant in grants:
            common = {"volume_id": grant.volume.id, "is_read_only": grant.is_read_only}
            if grant.volume.kind == Kind.FILE:
                files.append(common | {"address": grant.client.address})
            else:
                blocks.append(common | _iscsi_login(grant))
        self._ask("admit", peers=peers, files=files, blocks=blocks)

    def source(self, grant: Grant) -> Json:
        far_end = self.facts["tunnel"]
        tunnel = {
            "link": f"vol{self.id[:8]}",
            "endpoint": f"{address_for_nodes(self.settings)}:{far_end['port']}",
            "public_key": far_end["public_key"],
            "address": far_end["address"],
            "mtu": far_end["mtu"],
            "node_address": grant.client.address,
            "private_key": base64.b64encode(_tunnel_key(grant.client).private_bytes_raw()).decode(),
        }
        if grant.volume.kind == Kind.BLOCK:
            return {"protocol": "iscsi", "tunnel": tunnel, **_iscsi_login(grant)}
        export = f"/srv/dcsuite/volumes/{grant.volume.id}"
        return {"protocol": "nfs", "tunnel": tunnel, "export": export, "client_id": grant.client.cluster_id}
