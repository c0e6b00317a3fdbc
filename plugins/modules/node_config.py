#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: node_config
short_description: Apply a role's files and commands in one task
description:
  - Writes the files that differ, then runs the commands. They also run if they changed, if they failed last time,
    or if a condition is not met.
author: [DC Suite maintainers]
options:
  name:
    description: Names this set of files and commands on the node.
    type: str
    required: true
  files:
    description: The files to write.
    type: list
    elements: dict
    default: []
    suboptions:
      path: {description: Its absolute path., type: str, required: true}
      content: {description: Its text., type: str, required: true}
      mode: {description: Octal permissions., type: str, default: "0644"}
      owner: {description: A user name or id., type: str, default: "0"}
  commands:
    description: Each is a list of arguments. No shell reads them.
    type: list
    elements: list
    default: []
  conditions:
    description: What the commands bring about, in words, each with a shell command that succeeds while it holds.
    type: dict
    default: {}
  until:
    description: A command that is repeated at the end until it succeeds.
    type: list
    elements: str
  timeout_seconds:
    description: The deadline of each command, and of O(until).
    type: int
    default: 300
  root_device:
    description: Write the files into this unmounted ext4 filesystem instead of the running system.
    type: path
"""

EXAMPLES = r"""
- name: Set the message of the day
  dcsuite.metal.node_config:
    name: motd
    files: [{path: /etc/motd, content: "Welcome\n"}]
"""

RETURN = r"""
written:
  description: The paths that differed.
  returned: success
  type: list
unmet:
  description: The conditions that did not hold, if the commands had run before.
  returned: success
  type: list
"""

import hashlib
import json
import os
import pwd
import tempfile
from pathlib import Path
from typing import Any

from ..module_utils.commands import run
from ..module_utils.errors import MetalError
from ..module_utils.files import write_atomically
from ..module_utils.node_module import run_module
from ..module_utils.waiting import attempts


def user_id(owner: str) -> int:
    try:
        return int(owner) if owner.isdecimal() else pwd.getpwnam(owner).pw_uid
    except KeyError:
        raise MetalError(f"the image has no user {owner}") from None


def differs(path: Path, file: dict[str, str]) -> bool:
    if path.is_symlink() or not path.is_file():
        return True
    wanted = (file["content"].encode(), int(file["mode"], 8), user_id(file["owner"]))
    return wanted != (path.read_bytes(), path.stat().st_mode & 0o7777, path.stat().st_uid)


def write(path: Path, file: dict[str, str]) -> None:
    write_atomically(path, file["content"], int(file["mode"], 8), user_id(file["owner"]))


def holds(test: str) -> bool:
    try:
        run("sh", "-c", test, timeout_seconds=60)
    except MetalError:
        return False
    return True


def apply(root: Path, params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    files = {root / file["path"].lstrip("/"): file for file in params["files"]}
    stale = {path: file for path, file in files.items() if differs(path, file)}
    stamp = root / "var/lib/dcsuite" / params["name"]
    done = {"content": hashlib.sha256(json.dumps(params["commands"]).encode()).hexdigest(), "mode": "0600"}
    done["owner"] = str(os.getuid())
    unmet = [words for words, test in params["conditions"].items() if stamp.exists() and not holds(test)]
    changed = bool(stale or unmet) or differs(stamp, done)
    if changed and not check_mode:
        stamp.unlink(missing_ok=True)
        for path, file in stale.items():
            write(path, file)
        for command in params["commands"]:
            run(*map(str, command), timeout_seconds=params["timeout_seconds"])
        write(stamp, done)
    return {"changed": changed, "written": [file["path"] for file in stale.values()], "unmet": unmet}


def wait(command: list[str], timeout_seconds: int) -> None:
    for _ in attempts(timeout_seconds):
        try:
            run(*command, timeout_seconds=timeout_seconds)
            return
        except MetalError as error:
            last = error
    raise MetalError(f"after {timeout_seconds} s, {last}")


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    os.umask(0o022)
    if params["root_device"]:
        root = tempfile.mkdtemp()
        run("mount", "-t", "ext4", "-o", "ro" if check_mode else "noinit_itable", params["root_device"], root)
        try:
            return apply(Path(root), params, check_mode)
        finally:
            run("umount", root)
    result = apply(Path("/"), params, check_mode)
    if params["until"] and not check_mode:
        wait(params["until"], params["timeout_seconds"])
    return result


def main() -> None:
    file = {
        "path": {"required": True},
        "content": {"required": True, "no_log": True},
        "mode": {"default": "0644"},
        "owner": {"default": "0"},
    }
    options = {
        "name": {"required": True},
        "files": {"type": "list", "elements": "dict", "options": file, "default": []},
        "commands": {"type": "list", "elements": "list", "default": []},
        "conditions": {"type": "dict", "default": {}},
        "until": {"type": "list", "elements": "str"},
        "timeout_seconds": {"type": "int", "default": 300},
        "root_device": {"type": "path"},
    }
    run_module(options, act)


if __name__ == "__main__":
    main()
