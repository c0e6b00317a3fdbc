"""The cluster_check module."""

from ..plugin_utils.checking import ClusterCheck
from ..plugin_utils.hosts.action import HostsAction
from ..plugin_utils.hosts.crew import Crew
from ..plugin_utils.hosts.host import Host, Json


class ActionModule(HostsAction):
    needs_all_hosts = True

    def act(self, hosts: list[Host], crew: Crew, args: Json) -> Json:
        ClusterCheck(hosts, crew).run()
        return {}
