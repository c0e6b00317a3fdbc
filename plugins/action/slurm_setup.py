"""The slurm_setup module."""

from ..plugin_utils.hosts.action import HostsAction
from ..plugin_utils.hosts.crew import Crew
from ..plugin_utils.hosts.host import Host, Json
from ..plugin_utils.slurm.setup import SlurmSetup


class ActionModule(HostsAction):
    needs_all_hosts = True

    def act(self, hosts: list[Host], crew: Crew, args: Json) -> Json:
        SlurmSetup(hosts, crew).run()
        return {}
