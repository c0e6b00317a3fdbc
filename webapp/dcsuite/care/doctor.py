"""Looks at what a site needs from its surroundings. Each check says what it found, or raises what is wrong."""

import os
import pwd
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterator
from datetime import timedelta
from ipaddress import IPv4Network
from pathlib import Path

from ..clusters.models import Cluster
from ..core import database, outbound, site
from ..core.database import db, now
from ..core.errors import DcsError
from ..core.settings import Settings
from ..fleet.models import Allocation, Machine, Node, Profile
from ..fleet.work.models import Work
from ..identity import providers
from ..identity.models import Provider
from ..images import store
from ..images.models import STABLE, Image
from ..operations import pause, sandbox, turns
from ..operations.models import PENDING, Operation, open_operations
from . import ironic, isolation, ports, storage
from .concern import Concern

OK = "ok"
WARNING = "warning"
PROBLEM = "problem"
_OVERDUE = timedelta(minutes=5)
PACKAGES = {
    "ssh": "openssh-client",
    "setpriv": "util-linux",
    "xorriso": "xorriso",
    "cpio": "cpio",
    "mmdebstrap": "mmdebstrap",
    "newuidmap": "uidmap",
    "zstd": "zstd",
    "mcopy": "mtools",
    "mkfs.vfat": "dosfstools",
    "mkfs.ext4": "e2fsprogs",
    "sfdisk": "fdisk",
    "depmod": "kmod",
    "ipmitool": "ipmitool",
    "qemu-img": "qemu-utils",
}


def _database() -> str:
    if site.settings.database_url:
        return f"PostgreSQL {db.execute_sql('SHOW server_version').fetchone()[0]}, format {database.FORMAT}"
    (verdict,) = db.execute_sql("PRAGMA quick_check(1)").fetchone()
    if verdict != "ok":
        raise DcsError(f"{site.settings.sqlite_file} is damaged ({verdict}); restore a backup")
    return f"SQLite, format {database.FORMAT}"


def _disk() -> str:
    site.require_room()
    free_gib = shutil.disk_usage(site.settings.data_dir).free >> 30
    if free_gib < 20:
        raise Concern(f"{site.settings.data_dir} has {free_gib} GiB free, and an image build may need 20")
    return f"{free_gib} GiB free"


def _provider() -> str:
    return f"{site.settings.oidc_issuer} publishes {len(providers.published(site.settings.oidc_issuer).keys.keys)} keys"


def _own_providers() -> str:
    issuers = [provider.issuer for provider in Provider.select()]
    for issuer in issuers:
        providers.published(issuer)
    return ", ".join(issuers) or "no organization has its own"


def _artifacts() -> str:
    """Fetch a file at the BMCs' URL only, since the nodes' may lie in a network that this host does not reach."""
    settings = site.settings
    text = secrets.token_hex(16)
    settings.media_dir.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=settings.media_dir) as slot, outbound.session(settings.media_url) as session:
        Path(slot, "probe").write_text(text)
        session.trust_env = False  # a BMC knows no proxy
        reply = session.get(f"{settings.media_url}/{Path(slot).name}/probe", headers={"Range": "bytes=16-"})
    if reply.text != text[16:]:
        raise DcsError(f"{settings.media_url} does not serve ranges of this site's files (status {reply.status_code})")
    if settings.s3_bucket:
        store.require_bucket()
        return f"{settings.media_url} serves this site's files, and the bucket answers"
    return f"{settings.media_url} serves this site's files"


def _tools() -> str:
    path = f"{os.environ.get('PATH', os.defpath)}:/usr/sbin:/sbin"
    missing = sorted(package for tool, package in PACKAGES.items() if not shutil.which(tool, path=path))
    if missing:
        raise DcsError(f"install the packages {' '.join(missing)}")
    user = pwd.getpwuid(os.getuid()).pw_name
    for ranges in (Path("/etc/subuid"), Path("/etc/subgid")) if os.getuid() else ():
        if not (ranges.exists() and f"\n{user}:" in f"\n{ranges.read_text()}"):
            raise DcsError(f"{user} has no range in {ranges}, so it cannot build images")
    return f"all {len(PACKAGES)} are there"


def _sandbox() -> str:
    if not site.settings.sandbox:
        raise Concern("it is turned off, so playbooks that log in to tenants' nodes can read the site's secrets")
    sandbox.require_it_works()
    return "playbooks that log in to tenants' nodes are confined"


def _network_pools() -> str:
    settings = site.settings
    used = Cluster.select().where(Cluster.subnet.is_null(False)).count()
    possible = sum(2 ** (settings.subnet_prefix_length - IPv4Network(pool).prefixlen) for pool in settings.subnet_pools)
    if settings.network_mode == "vlan":
        possible = min(possible, settings.last_vlan_id - settings.first_vlan_id + 1)
    finding = f"subnets and VLANs allow {possible} clusters, and there are {used}"
    if used >= possible:
        raise DcsError(finding)
    if used >= possible * 0.9:
        raise Concern(finding)
    return f"room for {possible - used} more clusters"


def _node_pools() -> str:
    profiles = list(Profile.select().order_by(Profile.name))
    if not profiles:
        raise Concern("there is no profile yet")
    concerns = []
    for profile in profiles:
        if not Image.get_or_none(name=profile.image, state=STABLE):
            concerns.append(f"{profile.name} has no STABLE image")
    available = {profile.name: profile.count_available() for profile in profiles}
    concerns += [f"{name} has no node available" for name, count in available.items() if not count]
    if concerns:
        raise Concern("; ".join(concerns))
    return ", ".join(f"{name} has {count} available" for name, count in available.items())


def _operations() -> str:
    paused = pause.current()
    if paused:
        raise Concern(f"the site is paused: {paused.reason}")
    startable = {ticket.key.rpartition("-")[0] for ticket in turns.due_tickets()}
    old = open_operations().where(Operation.status == PENDING, Operation.created_at < now() - _OVERDUE)
    late = [operation for operation in old if operation.id in startable]
    if late:
        raise Concern(f"{len(late)} have waited over five minutes to start; is a worker running?")
    return "none is overdue"


def _node_work() -> str:
    """Released nodes come first, since they may be running a tenant's system."""
    metered = Allocation.select(Allocation.machine).where(Allocation.released_at.is_null())
    is_still_on = Machine.is_started_by_us | Machine.id.in_(metered)
    released = Machine.select().join(Node).where(is_still_on, Node.erase_due_at.is_null(False))
    if released.exists():
        raise DcsError(f"{released.count()} released nodes could not be powered off, such as {released.first()}")
    waiting = Work.select().where(Work.shard_id.is_null(), Work.due_at < now() - _OVERDUE)
    if waiting.exists() and not pause.current():
        longest = waiting.order_by(Work.due_at).first()
        raise Concern(
            f"{waiting.count()} machines have waited over five minutes for their turn; the longest is "
            f"{longest.machine}, in the phase {longest.phase} of the job {longest.job}"
        )
    owed = Node.select().where(Node.erase_due_at.is_null(False)).count()
    if owed:
        raise Concern(f"{owed} nodes are owed an erase, which is tried again by itself; see their reasons")
    return f"{Work.select().count()} machines are being worked on, and none is overdue"


def _verdict(name: str, check: Callable[[], str]) -> dict[str, str]:
    try:
        return {"check": name, "result": OK, "detail": check()}
    except (DcsError, OSError, *database.GONE) as error:
        return {"check": name, "result": WARNING if isinstance(error, Concern) else PROBLEM, "detail": str(error)}


def examine(settings: Settings) -> Iterator[dict[str, str]]:
    def open_database() -> str:
        site.open_site(settings, migrate=False)
        return _database()

    opened = _verdict("database", open_database)
    yield opened
    checks = {"disk": _disk, "provider": _provider, "artifact URL": _artifacts, "tools": _tools, "sandbox": _sandbox}
    if opened["result"] == OK:
        checks |= {"other providers": _own_providers, "network pools": _network_pools}
        checks |= {"node pools": _node_pools, "operations": _operations, "node work": _node_work}
        checks |= {"switches": isolation.switches, "isolation": isolation.ports, "storage": storage.storage_backends}
        checks |= {"published ports": ports.published_ports, "Ironic": ironic.ironic}
    yield from (_verdict(name, check) for name, check in checks.items())
