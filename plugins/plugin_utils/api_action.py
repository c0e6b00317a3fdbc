"""What the API modules share. They run inside the controller, and import nothing but ansible-core."""

import os
from collections.abc import Iterable
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils.api import Api, Json, Missing, path
from ..module_utils.errors import MetalError
from .documented_options import given, options_of, validated

CONNECTION = ("url", "token", "ca_path", "validate_certs")


class ApiAction(ActionBase):
    """Validates the task's arguments against the documentation of the module of the same name, then calls `act`."""

    _requires_connection = False
    rules: Json = {}  # between options, such as mutually_exclusive

    def __init_subclass__(cls) -> None:
        package, _, cls.module = cls.__module__.rpartition(".")
        if package.endswith(".action"):
            cls.options = options_of(cls.module)

    def act(self) -> None:
        """Fill in `self.result`, which is returned even after a failure."""
        raise NotImplementedError

    def _arguments(self) -> Json:
        of_task: Json = {}
        self._compute_environment_string(of_task)
        environment = {name: (os.environ | of_task).get(f"DCS_{name.upper()}") for name in CONNECTION}
        arguments = given(environment, self.options) | given(self._task.args, self.options)
        for name in ("url", "token"):
            if name not in arguments:
                raise MetalError(f"give the control plane's {name}, as the option {name} or in DCS_{name.upper()}")
        return validated(arguments, self.options, **self.rules)

    def run(self, tmp: str | None = None, task_vars: Json | None = None) -> Json:
        super().run(tmp, task_vars)
        self.result: Json = {"changed": False}
        try:
            self.args = self._arguments()
            self.api = Api(**self.pick(*CONNECTION))
            self.act()
        except MetalError as error:
            self.result |= {"failed": True, "msg": str(error)}
        return self.result

    def pick(self, *names: str) -> Json:
        """Those of the options that were given."""
        return {name: self.args[name] for name in names if name in self.args}

    def pick_but(self, *names: str) -> Json:
        others = (*CONNECTION, "state", "wait", "timeout_seconds", *names)
        return {name: value for name, value in self.args.items() if name not in others}

    def tenant_id(self) -> str | None:
        return self.api.tenant(self.args["tenant"])["id"] if "tenant" in self.args else None

    def organization(self) -> Json:
        found = self.api.find(path("orgs", self.args["organization"]))
        if found:
            return dict(found)
        raise Missing(f"there is no organization {self.args['organization']}")


class InfoAction(ApiAction):
    """Returns what `read` gives under the plural, keeping those whose `filters` are as the options say."""

    listing: tuple[str, ...]
    filters: tuple[str, ...] = ("name",)
    parameters: tuple[str, ...] = ()  # options that the API takes in the query
    plural = ""  # where an s does not make it

    def read(self) -> Iterable[Json]:
        return self.api.every(path(*self.listing), **self.pick(*self.parameters))

    def act(self) -> None:
        plural = self.plural or f"{self.module.removesuffix('_info')}s"
        self.result[plural] = matching(self.read(), self.pick(*self.filters))


def matching(items: Iterable[Json], wanted: dict[str, Any]) -> list[Json]:
    return [item for item in items if all(item[name] == value for name, value in wanted.items())]
