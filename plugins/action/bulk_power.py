"""The bulk_power module."""

from typing import Any, NamedTuple

from ..module_utils.bmc.access import Access
from ..module_utils.bmc.connection import ask_all, connect
from ..module_utils.errors import MetalError
from ..plugin_utils.bmc_options import access_from, require_serial, warn_if_unverified
from ..plugin_utils.controller_action import ControllerAction, Result
from ..plugin_utils.power import OPTIONS, set_power

AT_ONCE = 256


class _Machine(NamedTuple):
    access: Access
    rack: str | None
    serial: str | None


class ActionModule(ControllerAction):
    options = OPTIONS | {"hosts": {"type": "list", "elements": "str", "required": True}}

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> Result:
        self._hostvars = (task_vars or {})["hostvars"]
        return super().run(tmp, task_vars)

    def _described(self, name: str) -> _Machine:
        own = self._hostvars[name] if name in self._hostvars else {}  # noqa: SIM401 (its get returns Undefined)
        try:
            access = access_from(lambda option: own.get(f"bmc_{option}"))
        except MetalError as error:
            raise MetalError(f"{name}: {error}") from None
        rack = own.get("machine_rack")
        return _Machine(access, rack and str(rack), own.get("machine_serial"))

    def act(self, args: dict[str, Any]) -> Result:
        described = {name: self._described(name) for name in args["hosts"]}
        warn_if_unverified(*(machine.access for machine in described.values()))

        def switch(name: str) -> Result:
            machine = described[name]
            with connect(machine.access) as bmc:
                require_serial(bmc, machine.serial)
                return set_power(bmc, args | {"rack": machine.rack}, self._task.check_mode)

        answers = dict(zip(described, ask_all(list(described), switch, AT_ONCE), strict=True))
        problems = {name: str(answer) for name, answer in answers.items() if isinstance(answer, MetalError)}
        switched = [name for name, answer in answers.items() if name not in problems and answer["changed"]]
        return {"changed": bool(switched), "switched": switched, "problems": problems}
