"""Block volumes, through the kernel's iSCSI target. Each grant has a target of its own, which ends with it."""

import uuid
from pathlib import Path

import rtslib_fb as lio

from . import pool
from .tools import Json, settings

_PORT = 3260


def _add_target(grant: Json) -> lio.TPG:
    volume_id = grant["volume_id"]
    serial = str(uuid.UUID(volume_id * 2))
    storage = lio.BlockStorageObject(volume_id, dev=pool.device_of(volume_id), wwn=serial)
    storage.set_attribute("emulate_tpu", 1)  # so that a node's discards free blocks of the pool
    storage.set_attribute("emulate_3pc", 0)  # or a node could have the server copy from another's volume
    group = lio.TPG(lio.Target(lio.FabricModule("iscsi"), grant["target"]), 1)
    group.set_attribute("authentication", 1)
    initiator = lio.NodeACL(group, grant["initiator"])
    initiator.chap_userid = grant["username"]
    initiator.chap_password = grant["password"]
    lio.MappedLUN(initiator, 0, lio.LUN(group, 0, storage), write_protect=grant["is_read_only"])
    group.enable = True
    return group


def _is_whole(target: lio.Target) -> bool:
    return any(True for group in target.tpgs for _ in group.network_portals)


def serve(grants: list[Json]) -> None:
    """Deleting a target ends its session and waits for its commands, so a volume never has two writers."""
    wanted = {grant["target"]: grant for grant in grants if Path(pool.device_of(grant["volume_id"])).exists()}
    root = lio.RTSRoot()
    for target in list(root.targets):
        if target.wwn not in wanted or not _is_whole(target):
            target.delete()
    served = {target.wwn for target in root.targets}
    in_use = {wanted[name]["volume_id"] for name in served}
    for storage in list(root.storage_objects):
        if storage.name not in in_use:
            storage.delete()

    # The port opens last, since a node that is told that its target does not exist stops asking.
    groups = [_add_target(grant) for name, grant in wanted.items() if name not in served]
    for group in groups:
        lio.NetworkPortal(group, settings()["tunnel"]["address"], _PORT)
