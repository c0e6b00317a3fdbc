"""Reaching a storage server: its tunnel, and NFS and iSCSI inside that."""

import grp
import socket
from pathlib import Path

from .tools import Failure, Json, keep_trying, run, write

_NETWORK_DIR = Path("/run/systemd/network")
_NFS_OPTIONS = "vers=4.2,hard,nconnect=8,retry=0,noatime,nosuid,nodev"
_NFS_PORT = 2049
_ISCSI_PORT = 3260
_LOGOUT_SECONDS = 45  # more than a login takes to fail
_NO_PASSWORD_YET = "no-password-yet"
# iscsiadm's statuses.
_EXISTS = 15
_NOT_FOUND = 21

_NETDEV = """[NetDev]
Name={link}
Kind=wireguard
MTUBytes={mtu}

[WireGuard]
PrivateKey={private_key}

[WireGuardPeer]
PublicKey={public_key}
Endpoint={endpoint}
AllowedIPs={address}/32
PersistentKeepalive=25
"""
# The link has no address of its own, so no library takes it for the cluster's.
_NETWORK = """[Match]
Name={link}

[Network]
LinkLocalAddressing=no

[Route]
Destination={address}/32
PreferredSource={node_address}
"""


def _open_tunnel(tunnel: Json, port: int) -> None:
    link = tunnel["link"]
    readers = grp.getgrnam("systemd-network").gr_gid
    is_new = write(_NETWORK_DIR / f"40-{link}.netdev", _NETDEV.format(**tunnel), 0o640, readers)
    is_new |= write(_NETWORK_DIR / f"40-{link}.network", _NETWORK.format(**tunnel))
    exists = Path("/sys/class/net", link).exists()
    if is_new and exists:  # networkd does not change a link that exists
        run("ip", "link", "delete", link)
        run("systemctl", "restart", "systemd-networkd")
    elif not exists:
        run("networkctl", "reload")
    if f" dev {link} " not in run("ip", "route", "get", tunnel["address"], ok=(0, 2)):
        raise Failure("the tunnel to the storage server is not up")
    try:
        socket.create_connection((tunnel["address"], port), timeout=10).close()
    except OSError:
        raise Failure(f"the storage server does not answer at UDP {tunnel['endpoint']}") from None


def mount_nfs(source: Json, path: str, is_read_only: bool) -> None:
    """The server tells clients apart by their host names, which other clusters have too, and by the id set here."""
    _open_tunnel(source["tunnel"], _NFS_PORT)
    run("modprobe", "nfsv4")
    Path("/sys/module/nfs/parameters/nfs4_unique_id").write_text(source["client_id"])
    options = f"{_NFS_OPTIONS},{'ro' if is_read_only else 'rw'}"
    run("mount", "--types=nfs4", f"--options={options}", f"{source['tunnel']['address']}:{source['export']}", path)


def _about_target(source: Json) -> list[str]:
    portal = f"{source['tunnel']['address']}:{_ISCSI_PORT}"
    return ["iscsiadm", "--mode=node", f"--targetname={source['target']}", f"--portal={portal},1", "-I", "dcsuite"]


def _record_target(source: Json) -> None:
    """The password goes straight into the record's file, since others on the node can read arguments."""
    interface = ["iscsiadm", "--mode=iface", "-I", "dcsuite"]
    run(*interface, "--op=new", ok=(0, _EXISTS))
    run(*interface, "--op=update", "-n", "iface.initiatorname", "-v", source["initiator"], ok=(0, _EXISTS))
    settings = {
        "node.session.auth.authmethod": "CHAP",
        "node.session.auth.username": source["username"],
        "node.session.auth.password": _NO_PASSWORD_YET,
        "node.session.initial_login_retry_max": "1",  # since the whole attach is tried again
        "node.session.timeo.replacement_timeout": "86400",  # so that a restart of the server only pauses the node
    }
    run(*_about_target(source), "--op=new")
    pairs = [word for name, value in settings.items() for word in ("-n", name, "-v", value)]
    run(*_about_target(source), "--op=update", *pairs)
    for directory in ("/etc/iscsi/nodes", "/var/lib/iscsi/nodes"):  # by the version of open-iscsi
        for record in Path(directory, source["target"]).glob("*/dcsuite"):
            write(record, record.read_text().replace(_NO_PASSWORD_YET, source["password"]), 0o600)


def connect_iscsi(source: Json) -> Path:
    """Return the device, with the size that the volume has now."""
    links = Path("/dev/disk/by-path")
    device = links / f"ip-{source['tunnel']['address']}:{_ISCSI_PORT}-iscsi-{source['target']}-lun-0"
    if device.exists():
        Path("/sys/class/block", device.resolve().name, "device/rescan").write_text("1")
        return device.resolve()
    _open_tunnel(source["tunnel"], _ISCSI_PORT)
    if source["target"] not in run("iscsiadm", "--mode=session", ok=(0, _NOT_FOUND)):
        run("systemctl", "start", "iscsid.service")
        _record_target(source)
        run(*_about_target(source), "--login")
    run("udevadm", "settle")
    if not device.exists():
        raise Failure("the volume's disk has not appeared")
    return device.resolve()


def disconnect_iscsi(source: Json) -> None:
    """iscsid refuses to end a session whose first login is still under way."""
    keep_trying(lambda: run(*_about_target(source), "--logout", ok=(0, _NOT_FOUND)), _LOGOUT_SECONDS)
    run(*_about_target(source), "--op=delete", ok=(0, _NOT_FOUND))
