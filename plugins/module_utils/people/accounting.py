"""Makes people known to Slurm's accounting, without which it takes no job of theirs."""

import re
from collections.abc import Collection
from pathlib import Path

from ..commands import run

ACCOUNT = "people"
_CHECK_QOS = "dcsuite-check"
_UNKNOWN_UID = 4294967294


def is_in_use() -> bool:
    conf = Path("/etc/slurm/slurm.conf")
    return conf.exists() and "accounting_storage/slurmdbd" in conf.read_text()


def _sacctmgr(*words: str) -> str:
    return run("sacctmgr", "--immediate", "--noheader", "--parsable2", *words, timeout_seconds=120)


def register(names: Collection[str], shared_user: str, check_mode: bool) -> bool:
    """Give them the QOS of the shared user, and return whether anything was missing. Nobody is removed."""
    rows = [line.split("|") for line in _sacctmgr("show", "associations", "format=account,user,qos").splitlines()]
    qos_by_place = {(account, user): set(qos.split(",")) for account, user, qos in rows}
    wanted_qos = qos_by_place.get(("root", shared_user), {"normal"}) - {_CHECK_QOS}
    qos = f"qos={','.join(sorted(wanted_qos))}"
    changes = []
    if (ACCOUNT, "") not in qos_by_place:
        changes.append(["add", "account", ACCOUNT, qos, "defaultqos=normal"])
    elif qos_by_place[ACCOUNT, ""] != wanted_qos:
        changes.append(["modify", "account", "where", f"name={ACCOUNT}", "set", qos])
    new = sorted(set(names) - {user for _, user in qos_by_place})
    if new:
        changes.append(["add", "user", ",".join(new), f"account={ACCOUNT}"])
    for change in [] if check_mode else changes:
        _sacctmgr(*change)
    return bool(changes)


def tell_their_uids(names: Collection[str]) -> None:
    """A controller that started before a person had their account lacks their uid, and holds their jobs back.

    That is so on a new head node, and for a person who comes back.
    """
    known = run("scontrol", "show", "assoc_mgr", "flags=users", timeout_seconds=120)
    if set(names) & set(re.findall(rf"UserName=(\S+)\({_UNKNOWN_UID}\)", known)):
        run("scontrol", "reconfigure", timeout_seconds=120)
