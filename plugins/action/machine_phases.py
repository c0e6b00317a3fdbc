"""The machine_phases module."""

from pathlib import Path

from ..plugin_utils.hosts.action import HostsAction
from ..plugin_utils.hosts.crew import Crew
from ..plugin_utils.hosts.host import Host, Json
from ..plugin_utils.phases import machine
from ..plugin_utils.warm_up import warm_up

warm_up()

_ROLES = Path(__file__).parents[2] / "roles"
_VARIABLE_FILES = (
    "service_boot/defaults/main.yml",
    "sanitize/defaults/main.yml",
    "imaging/defaults/main.yml",
)


class ActionModule(HostsAction):
    options = {
        "phases": {"type": "list", "elements": "str", "required": True},
        "on_failure": {"type": "list", "elements": "str", "default": []},
        "at_once": {"type": "int"},
    }

    def defaults(self) -> Json:
        """A playbook joins phases of several roles in one task, so it needs their variables without the roles."""
        variables: Json = {}
        for name in _VARIABLE_FILES:
            variables |= self._loader.load_from_file(str(_ROLES / name), trusted_as_template=True)
        return variables

    def act(self, hosts: list[Host], crew: Crew, args: Json) -> Json:
        self.require_known(args["phases"] + args["on_failure"], machine.PHASES)
        host_public_keys: dict[str, str] = {}

        def travel(host: Host) -> None:
            journey = machine.run(host, args["phases"], args["on_failure"])
            host_public_keys[host.name] = journey.bookmark.host_public_key

        crew.for_each(hosts, travel)
        switched = [host.name for host in hosts if host.findings.get("switched")]
        return {"service_host_keys": host_public_keys, "switched": switched}
