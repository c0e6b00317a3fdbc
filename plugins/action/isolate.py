"""The isolate module."""

from ..module_utils.errors import MetalError
from ..plugin_utils.hosts.action import HostsAction
from ..plugin_utils.hosts.crew import Crew
from ..plugin_utils.hosts.host import Host, Json
from ..plugin_utils.isolating import Isolating


class ActionModule(HostsAction):
    needs_all_hosts = True

    def act(self, hosts: list[Host], crew: Crew, args: Json) -> Json:
        try:
            isolating = Isolating(hosts, crew)
        except MetalError as error:
            return {"failed": True, "msg": str(error)}
        isolating.run()
        return {"diff": isolating.diff}
