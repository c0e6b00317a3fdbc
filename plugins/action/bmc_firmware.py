"""The bmc_firmware module."""

import re
from dataclasses import dataclass
from typing import Any

from ..module_utils.bmc import firmware, sending, updating
from ..module_utils.bmc.access import Access, Json
from ..module_utils.bmc.connection import connect, redfish_host
from ..module_utils.bmc.flashes import flash_under_way, wait_for_flashes
from ..module_utils.bmc.system import Host
from ..module_utils.bmc.updating import NotSent, State, Update
from ..module_utils.errors import MetalError
from ..plugin_utils.controller_action import BmcAction, Result, outcome
from ..plugin_utils.firmware_tickets import TicketFile


@dataclass
class _Start:
    """What a run found, and whether it had to send the file. With no ticket, there is nothing to follow."""

    versions: dict[str, str | None]
    ticket: Json | None = None
    sends: bool = False
    state: State | None = None  # of an update that an earlier run began


def _update_from(args: dict[str, Any]) -> Update:
    if bool(args["path"]) == bool(args["url"]):
        raise MetalError("give either path or url")
    if not re.fullmatch(r"[0-9a-fA-F]{64}", args["sha256"]):
        raise MetalError("sha256 must be 64 hexadecimal digits")
    if not isinstance(args["version"], str):
        raise MetalError("put version in quotes, since YAML reads 2.10 as the number 2.1")
    same_names = ("component", "sha256", "path", "url", "method", "targets", "parameters")
    return Update(version=args["version"].strip(), **{name: args[name] for name in same_names})


def _resume(access: Access, update: Update, ticket: Json) -> _Start | None:
    """Return where an earlier run's update stands, or None if it was another, which has ended."""
    progress = updating.look(access, ticket)
    if ticket["version"] == update.version:
        return _Start(progress.versions, progress.ticket, state=progress.state)
    if progress.state not in (State.READS_BACK, State.FAILED):
        raise MetalError(
            f"the update of {update.component} to {ticket['version']} has not ended ({progress.detail}). "
            "Finish that first, or set send_again"
        )
    return None


def _inspect(host: Host, update: Update, components: list[firmware.Component], send_again: bool) -> _Start:
    versions = {component.id: component.version for component in firmware.select(components, update.component)}
    if set(versions.values()) == {update.version}:
        return _Start(versions)
    staged = None if send_again else updating.find_staged(host, update, components)
    if staged:
        return _Start(versions, staged, state=updating.follow(host, staged).state)
    return _Start(versions, sends=True)


def _result(changed: bool, before: Json, after: Json) -> Result:
    return outcome(changed, before, after) | {"versions": after, "reboot_required": False}


class ActionModule(BmcAction):
    options = {
        "component": {"required": True},
        "version": {"type": "raw", "required": True},
        "sha256": {"required": True},
        "path": {"type": "path"},
        "url": {},
        "method": {"default": "auto", "choices": list(sending.METHODS)},
        "targets": {"type": "list", "elements": "str", "default": []},
        "parameters": {"type": "dict", "default": {}},
        "reboot": {"type": "bool", "default": False},
        "graceful": {"type": "bool", "default": False},
        "send_again": {"type": "bool", "default": False},
        "timeout_seconds": {"type": "int", "default": 7200},
        "state_dir": {"type": "path", "default": "~/.ansible/dcsuite-firmware"},
    }

    def act_through(self, access: Access, args: dict[str, Any]) -> Result:
        update = _update_from(args)
        stored = TicketFile(args["state_dir"], access, update.component)
        if self._task.check_mode:
            start = self._start(access, update, stored, args)
            restarts = start.state is State.NEEDS_REBOOT and args["reboot"]
            wanted = dict.fromkeys(start.versions, update.version)
            return outcome(start.sends or restarts, start.versions, wanted) | {"versions": start.versions}
        with stored.taking_turns():
            start = self._start(access, update, stored, args)
            if start.ticket is None:
                stored.drop()
                return _result(False, start.versions, start.versions)
            return self._finish(access, update, stored, start, start.ticket, args)

    def _start(self, access: Access, update: Update, stored: TicketFile, args: dict[str, Any]) -> _Start:
        ticket = None if args["send_again"] else stored.read()
        resumed = _resume(access, update, ticket) if ticket else None
        if resumed:
            return resumed
        with connect(access) as bmc:
            host = redfish_host(bmc)
            components = firmware.installed(host)
            start = _inspect(host, update, components, args["send_again"])
            if start.sends and not self._task.check_mode and flash_under_way(host):
                wait_for_flashes(host, args["timeout_seconds"])
                components = firmware.installed(host)
                start = _inspect(host, update, components, args["send_again"])
            if start.sends and self._task.check_mode:
                sending.check(host, update, firmware.differing(components, update.component, update.version))
            elif start.sends:
                try:
                    start.ticket = updating.begin(host, update, stored.write, components)
                except NotSent:
                    stored.drop()
                    raise
            return start

    def _finish(
        self, access: Access, update: Update, stored: TicketFile, start: _Start, ticket: Json, args: dict[str, Any]
    ) -> Result:
        progress = updating.carry_out(
            access, update, ticket, stored.write, args["reboot"], args["timeout_seconds"], args["graceful"]
        )
        was_waited_for = start.state is not State.READS_BACK and progress.state is State.READS_BACK
        result = _result(start.sends or was_waited_for, start.versions, progress.versions)
        subject = f"the update of {update.component} to {update.version}"
        if progress.state is State.READS_BACK:
            stored.drop()
            return result
        if progress.state is State.NEEDS_REBOOT:
            self._display.warning(f"{access.address}: {subject} is not done: {progress.detail}.")
            return result | {"reboot_required": True}
        if progress.state is State.FAILED:
            stored.drop()
            advice = "" if ticket["was_sent"] else ". The BMC seemed to have the image; send_again sends it anyway"
            return result | {"failed": True, "msg": f"{subject} failed: {progress.detail}{advice}"}
        message = (
            f"{subject} has not ended after {args['timeout_seconds']} s: {progress.detail}. Leave the power alone. "
            "Run this again to go on waiting, which does not send the file again"
        )
        return result | {"failed": True, "msg": message}
