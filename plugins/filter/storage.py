"""External mounts as systemd units."""

import re
from collections.abc import Callable
from typing import Any

from ansible.errors import AnsibleFilterError

_UNIT = "[Unit]\nDescription=External storage from DC Suite\n\n"


def _part(mount: dict[str, str]) -> dict[str, Any]:
    path = mount.get("path", "")
    kind = mount.get("type") or "nfs4"
    options = mount.get("options") or "defaults"
    if not re.fullmatch(r"(/[A-Za-z0-9_-]+)+", path):
        raise AnsibleFilterError(f"a mount's path must be absolute, of letters, digits, - and _, and {path!r} is not")
    if not all(re.fullmatch(r"[^\s%\\]+", value) for value in (mount.get("source", ""), kind, options)):
        raise AnsibleFilterError(f"the mount at {path} needs a source, and no value may hold a space, % or backslash")
    name = path[1:].replace("-", r"\x2d").replace("/", "-")
    # Mounted on first use, since the network or the server may come up later than the node.
    units = {
        "mount": f"[Mount]\nWhat={mount['source']}\nWhere={path}\nType={kind}\nOptions={options},_netdev,nofail\n",
        "automount": f"[Automount]\nWhere={path}\n\n[Install]\nWantedBy=multi-user.target\n",
    }
    return {
        "files": [
            {"path": f"/etc/systemd/system/{name}.{end}", "content": _UNIT + text} for end, text in units.items()
        ],
        "commands": [["systemctl", "enable", "--now", f"{name}.automount"], ["systemctl", "start", f"{name}.mount"]],
        "conditions": {f"{path} is mounted on use": f"systemctl is-active '{name}.automount'"},
    }


def external_mounts(mounts: list[dict[str, str]]) -> list[dict[str, Any]]:
    return list(map(_part, mounts))


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"external_mounts": external_mounts}
