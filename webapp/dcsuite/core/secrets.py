"""Secrets, encrypted at rest. Each belongs to an owner, and goes when its owner lets go of it."""

import hmac
import os
from collections.abc import Callable, Collection, Iterable
from contextlib import nullcontext, suppress
from itertools import product

import peewee
from cryptography.fernet import Fernet, InvalidToken, MultiFernet

from ansible_collections.dcsuite.metal.plugins.plugin_utils.state_directory import write_private

from . import site
from .bulk import inserting
from .database import Table, batches, db, tuples, where_in
from .errors import DcsError


class Secret(Table):
    owner = peewee.TextField()
    name = peewee.TextField()
    ciphertext = peewee.TextField()

    class Meta:
        indexes = ((("owner", "name"), True),)


def put(owner: str, name: str, value: str) -> None:
    put_each({(owner, name): value})


def _keys() -> list[str]:
    """Read at each use, so that running processes follow a rotation. It lists several then, and the first writes."""
    return site.key_file().read_text().split()


def _cipher() -> MultiFernet:
    return MultiFernet(list(map(Fernet, _keys())))


def derive(purpose: str) -> bytes:
    """Return a secret that need not be stored, since it is the same for as long as the site has its key."""
    return hmac.digest(_keys()[0].encode(), purpose.encode(), "sha256")


class Sealed:
    """Values under their owners and names, which were encrypted without the write lock."""

    def __init__(self, values: dict[tuple[str, str], str]) -> None:
        self._values = values
        self._seal()

    def _seal(self) -> None:
        self._key = _keys()[0]
        cipher = Fernet(self._key)
        rows = [(*place, cipher.encrypt(value.encode()).decode()) for place, value in self._values.items()]
        replacing = 'ON CONFLICT ("owner", "name") DO UPDATE SET "ciphertext" = excluded."ciphertext"'
        self._statements = inserting([Secret.owner, Secret.name, Secret.ciphertext], rows, replacing)

    def store(self) -> None:
        with db.atomic():  # so that no rotation comes between looking at the key and writing
            if _keys()[0] != self._key:
                self._seal()
            self._statements.execute()


def put_each(values: dict[tuple[str, str], str]) -> None:
    """Store each value under its owner and name."""
    Sealed(values).store()


def _opened(read: Callable[[], Iterable[tuple[str, str]]], what: str) -> dict[str, str]:
    """`read` gives pairs of a label and a ciphertext."""
    for guard in (nullcontext, db.atomic):  # the second time, no rotation can come between key and rows
        with guard(), suppress(InvalidToken):
            cipher = _cipher()
            return {label: cipher.decrypt(ciphertext).decode() for label, ciphertext in read()}
    raise DcsError(f"the secret key does not open the stored {what}; restore the original key file")


def get(owner: str, name: str) -> str:
    return get_many([owner], name)[owner]


def get_many(owners: Collection[str], name: str) -> dict[str, str]:
    """Return the secret of this name of each owner that has one."""
    named = tuples(Secret.select(Secret.owner, Secret.ciphertext).where(Secret.name == name))
    return _opened(lambda: where_in(named, Secret.owner, owners), name)


def get_named(owner: str, names: Collection[str]) -> dict[str, str]:
    """Return those of these secrets that the owner has."""
    owned = tuples(Secret.select(Secret.name, Secret.ciphertext).where(Secret.owner == owner))
    return _opened(lambda: where_in(owned, Secret.name, names), "keys")


def _write_keys(keys: list[str]) -> None:
    path = site.key_file().resolve()
    before = site.key_file().stat()
    write_private(new := path.with_name(f".{path.name}.new"), "\n".join(keys))
    os.chown(new, before.st_uid, before.st_gid)  # root may do this for the service's user
    new.replace(path)
    os.sync()


def rotate_key() -> int:
    """Return how many secrets there are. Whenever this is cut short, the file still opens all of them."""
    with db.atomic():
        _write_keys([key := Fernet.generate_key().decode(), *_keys()])
        cipher = _cipher()
        rows = list(Secret.select())
        for row in rows:
            row.change(ciphertext=cipher.rotate(row.ciphertext).decode())
        site.Installation.update(key_digest=site.digest(key)).execute()
    with db.atomic():
        if _keys()[0] == key:  # else a later rotation has begun, and ends it
            _write_keys([key])
    return len(rows)


def get_or_make(owner: str, name: str, make: Callable[[], str]) -> str:
    with db.atomic():
        if not Secret.get_or_none(owner=owner, name=name):
            put(owner, name, make())
        return get(owner, name)


def forget(owner: str, name: str | None = None) -> None:
    """Remove one of an owner's secrets, or without a name all of them."""
    Secret.delete().where(Secret.owner == owner, name is None or Secret.name == name).execute()


def forget_each(owners: Collection[str], names: Collection[str]) -> None:
    """Remove the secrets of these names from each of these owners."""
    for some_owners, some_names in product(batches(owners), batches(names)):
        Secret.delete().where(Secret.owner.in_(some_owners), Secret.name.in_(some_names)).execute()
