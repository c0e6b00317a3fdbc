"""The node_phases module."""

from ..plugin_utils import reports
from ..plugin_utils.hosts.action import HostsAction
from ..plugin_utils.hosts.crew import Crew
from ..plugin_utils.hosts.host import Host, Json
from ..plugin_utils.phases import node


class ActionModule(HostsAction):
    options = {
        "phases": {"type": "list", "elements": "str", "required": True},
        "only_if": {"type": "str"},
        "unless": {"type": "str"},
    }

    def act(self, hosts: list[Host], crew: Crew, args: Json) -> Json:
        self.require_known(args["phases"], node.PHASES)

        def visit(host: Host) -> None:
            if args["only_if"] and not host.flag(args["only_if"]):
                return
            if args["unless"] and host.flag(args["unless"]):
                return
            host.log_in_to_cluster()
            for name in args["phases"]:
                node.PHASES[name](host)
            # A playbook names its last phase, so that no host waits for the others before it counts as done.
            if host.value("__last_phase", None) in args["phases"]:
                host.send(reports.Done(host.name))

        crew.for_each(hosts, visit)
        return {}
