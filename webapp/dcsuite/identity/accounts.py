"""People's accounts on clusters. A person's name and uid are the same on all of them, and never change."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import chain, count

from peewee import fn

from ..core import site
from ..core.database import db, where_in
from .models import Account, User

_LONGEST_NAME = 24
# Users and groups that images have, or that common packages add.
_RESERVED = """
adm admin all audio backup bin cdrom ceph crontab daemon debian dialout dip disk docker etcd fax floppy ftp games git
input irc kmem kvm list lp lxd mail man messagebus munge mysql netdev news nobody nogroup ntp nvidia operator plugdev
polkitd postgres prometheus proxy render root sasl sgx shadow slurm src ssh sshd staff statd sudo sync sys syslog tape
tty ubuntu users utmp uucp video voice wheel www-data
"""
_RESERVED_BEGINNINGS = ("dcs-", "systemd-", "nvidia-")


def _wished_name(user: User) -> str:
    wish = (user.email or "").partition("@")[0] or user.display_name or user.subject
    in_ascii = unicodedata.normalize("NFKD", wish).encode("ascii", "ignore").decode()
    name = "-".join(re.findall("[a-z0-9]+", in_ascii.lower()))
    if not name[:1].isalpha() or name.startswith(_RESERVED_BEGINNINGS):
        name = f"user-{name}"
    return name[:_LONGEST_NAME].rstrip("-")


def _open_account(user: User) -> Account:
    wish = _wished_name(user)
    names = chain([wish], (f"{wish}{number}" for number in count(2)))
    reserved = {*_RESERVED.split(), site.settings.cluster_user}
    name = next(name for name in names if name not in reserved and not Account.get_or_none(name=name))
    highest_uid = Account.select(fn.MAX(Account.uid)).scalar() or 0
    return Account.create(user=user, name=name, uid=max(highest_uid + 1, site.settings.first_uid))


def accounts_of(users: Sequence[User]) -> dict[str, Account]:
    """Return each person's account by their id. One who has none gets it now."""
    found = {
        account.get_id(): account for account in where_in(Account.select(), Account.user, [one.id for one in users])
    }
    for user in users:
        if user.id not in found:
            with db.atomic():
                found[user.id] = Account.get_or_none(user=user) or _open_account(user)
    return found
