"""Registering storage backends, reading how full they are, and choosing one for a new volume."""

from ipaddress import IPv4Address, IPv4Network
from secrets import token_hex

from ..core import secrets, site
from ..core.database import db, now
from ..core.errors import Conflict, Invalid
from .ceph import Ceph
from .driver import GIB, Json, StorageDriver, StorageError
from .models import StorageBackend, Volume
from .server import StorageServer, address_for_nodes
from .usage import promised_gib

SERVER = "server"
CEPH = "ceph"
DRIVERS: dict[str, type[StorageServer] | type[Ceph]] = {SERVER: StorageServer, CEPH: Ceph}
SECRETS = ("private_key", "key")
_REQUIRED = {
    SERVER: ("address", "private_key", "host_key"),
    CEPH: ("monitors", "username", "key", "filesystem", "pool"),
}
_OPTIONAL = {SERVER: ("node_address",), CEPH: ()}
_SEED = "seed"  # from which the keys of all its clients are derived
WARNING_PERCENT = 80
FULL_PERCENT = 95


def driver_of(backend: StorageBackend) -> StorageDriver:
    settings = backend.settings | secrets.get_named(backend.id, SECRETS)
    return DRIVERS[backend.driver](backend.id, backend.name, settings, backend.facts)


def seed_of(backend: StorageBackend) -> bytes:
    return bytes.fromhex(secrets.get(backend.id, _SEED))


def addresses_for_nodes(backend: StorageBackend) -> list[str]:
    if backend.driver == SERVER:
        return [address_for_nodes(backend.settings)]
    return [monitor.partition(":")[0] for monitor in backend.settings["monitors"]]


def closed_addresses(backend: StorageBackend) -> list[str]:
    """Return those of its addresses that the switches keep nodes from."""
    networks = site.settings.isolation_networks
    closed = []
    for address in addresses_for_nodes(backend):
        is_in_one = any(IPv4Address(address) in IPv4Network(network) for network in networks.get("closed_networks", ()))
        if is_in_one and address not in networks["open_addresses"]:
            closed.append(address)
    return closed


def _require_reachable(backend: StorageBackend) -> None:
    try:
        IPv4Address(addresses_for_nodes(backend)[0])
    except ValueError:
        raise Invalid("node_address", "is required, since address is not an IPv4 address") from None
    for address in closed_addresses(backend):
        raise Conflict(f"the switches keep nodes from {address}; add it to the setting open_addresses first")


def _store(backend: StorageBackend, changes: Json) -> None:
    """A null takes a setting away."""
    given = backend.settings | secrets.get_named(backend.id, SECRETS) | changes.get("settings", {})
    given |= {name: changes[name] for name in SECRETS if name in changes}
    given = {name: value for name, value in given.items() if value is not None}
    required = _REQUIRED[backend.driver]
    problems = [f"{name}: is required for the driver {backend.driver}" for name in required if name not in given]
    foreign = sorted(given.keys() - {*required, *_OPTIONAL[backend.driver]})
    problems += [f"{name}: is not a setting of the driver {backend.driver}" for name in foreign]
    if problems:
        raise Invalid.of(problems)
    backend.settings = {name: value for name, value in given.items() if name not in SECRETS}
    _require_reachable(backend)
    secrets.put_each({(backend.id, name): given[name] for name in SECRETS if name in given})
    backend.overcommit_percent = changes.get("overcommit_percent", backend.overcommit_percent)
    backend.is_default = changes.get("is_default", backend.is_default)
    backend.last_read_at = None  # so that it is read at once
    backend.last_error = None
    if backend.is_default:
        StorageBackend.update(is_default=False).where(StorageBackend.id != backend.id).execute()


def add(values: Json) -> StorageBackend:
    with db.atomic():
        if StorageBackend.get_or_none(name=values["name"]):
            raise Conflict(f"the storage backend {values['name']} exists already")
        is_first = not StorageBackend.select().exists()
        backend = StorageBackend(name=values["name"], driver=values["driver"], settings={}, is_default=is_first)
        _store(backend, values)
        secrets.put(backend.id, _SEED, token_hex(32))
        backend.save(force_insert=True)
        return backend


def change(backend: StorageBackend, changes: Json) -> None:
    """Call it in the transaction that read the backend."""
    for name in ("filesystem", "pool"):
        moves = changes.get("settings", {}).get(name, backend.settings.get(name)) != backend.settings.get(name)
        if moves and Volume.select().where(Volume.backend == backend).exists():
            raise Conflict(f"{backend} has volumes, so its {name} stays")
    _store(backend, changes)
    backend.save()


def remove(backend: StorageBackend) -> None:
    with db.atomic():
        count = Volume.select().where(Volume.backend == backend).count()
        if count:
            raise Conflict(f"{backend} holds {count} volumes, which must be deleted first")
        secrets.forget(backend.id)
        backend.delete_instance()


def _require_own_tunnel_address(backend: StorageBackend, facts: Json) -> None:
    """A node could not have volumes of both."""
    for other in StorageBackend.select().where(StorageBackend.id != backend.id):
        if "tunnel" in facts and other.facts.get("tunnel", {}).get("address") == facts["tunnel"]["address"]:
            raise StorageError(f"the storage backend {backend} has the storage_server_tunnel_address of {other}")


def read(backend: StorageBackend) -> None:
    """Record how full it is, or why it does not say."""
    try:
        status = driver_of(backend).status()
        _require_own_tunnel_address(backend, status.facts)
    except StorageError as error:
        backend.change(last_error=str(error))
        raise
    sizes = {"total_gib": status.total_bytes // GIB, "used_gib": -(-status.used_bytes // GIB)}
    backend.change(**sizes, facts=status.facts, last_read_at=now(), last_error=None)


def default() -> StorageBackend | None:
    """Return where new volumes go. One that has never answered does not count, so a typing error stops no create."""
    return StorageBackend.get_or_none(StorageBackend.is_default, StorageBackend.total_gib.is_null(False))


def promisable_gib(backend: StorageBackend) -> int:
    return int((backend.total_gib or 0) * backend.overcommit_percent // 100)


def _is_written_to(backend: StorageBackend, percent: int) -> bool:
    return (backend.used_gib or 0) * 100 >= (backend.total_gib or 0) * percent


def warning_about(backend: StorageBackend) -> str | None:
    if backend.total_gib is None:
        return None
    if _is_written_to(backend, WARNING_PERCENT):
        return f"{backend.used_gib} of its {backend.total_gib} GiB are written, and all writes stop when it is full"
    promised = promised_gib(backend)
    if promised * 100 >= promisable_gib(backend) * WARNING_PERCENT:
        return f"it has promised {promised} of {promisable_gib(backend)} GiB, and refuses volumes beyond that"
    return None


def require_room(backend: StorageBackend, more_gib: int) -> None:
    """Call it in the transaction that then claims the room."""
    free_gib = max(promisable_gib(backend) - promised_gib(backend), 0)
    if _is_written_to(backend, FULL_PERCENT):
        free_gib = 0
    if more_gib > free_gib:
        text = f"insufficient capacity: the storage backend {backend} has {free_gib} GiB left, {more_gib} needed"
        raise Conflict(text, code="storage_full")
