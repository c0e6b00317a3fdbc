"""The hosts_values module."""

from ..plugin_utils.hosts.action import HostsAction
from ..plugin_utils.hosts.crew import Crew
from ..plugin_utils.hosts.host import Host, Json


class ActionModule(HostsAction):
    options = {"variable": {"required": True}}

    def act(self, hosts: list[Host], crew: Crew, args: Json) -> Json:
        values: Json = {}

        def read(host: Host) -> None:
            values[host.name] = host.value(args["variable"])

        crew.for_each(hosts, read)
        return {"by_host": values}
