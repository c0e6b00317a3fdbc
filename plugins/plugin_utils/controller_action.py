"""Modules that run inside the controller, as action plugins: about a twentieth of a module's cost."""

import signal
import sys
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils.bmc.access import Access
from ..module_utils.bmc.connection import Bmc, connect
from ..module_utils.errors import MetalError
from .bmc_options import CONNECTION_OPTIONS, warn_if_unverified
from .warm_up import warm_up

warm_up()

Result = dict[str, Any]


class ControllerAction(ActionBase):
    """Validates the task's arguments against `options`, then calls `act`."""

    _requires_connection = False
    options: dict[str, dict[str, Any]] = {}

    def act(self, args: dict[str, Any]) -> Result:
        raise NotImplementedError

    def spec(self) -> dict[str, dict[str, Any]]:
        return self.options

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> Result:
        super().run(tmp, task_vars)
        # Surveys and inventories say "unset" with an empty string.
        self._task.args = {name: value for name, value in self._task.args.items() if value not in ("", None)}
        _, args = self.validate_argument_spec(self.spec())
        try:
            return {"changed": False, **self.act(args)}
        except (MetalError, OSError) as error:
            return {"failed": True, "msg": str(error)}


def _unwind(number: int, _: object) -> None:
    """A run that is stopped still logs out of its BMC."""
    signal.signal(number, signal.SIG_IGN)
    sys.exit(1)


class BmcAction(ControllerAction):
    """Opens a session for `act_on`, with the options of the `bmc` doc fragment."""

    connection_options = CONNECTION_OPTIONS

    def act_on(self, bmc: Bmc, args: dict[str, Any]) -> Result:
        raise NotImplementedError

    def act_through(self, access: Access, args: dict[str, Any]) -> Result:
        """Act in one session. A module that outlasts a restart of the BMC opens its own instead."""
        with connect(access) as bmc:
            return self.act_on(bmc, args)

    def spec(self) -> dict[str, dict[str, Any]]:
        return self.connection_options | self.options

    def act(self, args: dict[str, Any]) -> Result:
        access = Access(**{name: args[name] for name in self.connection_options})
        warn_if_unverified(access)
        ansibles_own = signal.signal(signal.SIGTERM, _unwind)
        try:
            return self.act_through(access, args)
        finally:
            signal.signal(signal.SIGTERM, ansibles_own)


def outcome(changed: bool, before: Result, after: Result) -> Result:
    return {"changed": changed, "diff": {"before": before, "after": after}}
