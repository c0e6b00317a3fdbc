"""Where a machine's serial console is: behind the BMC's SSH, or on serial-over-LAN. Redfish only points to it."""

from dataclasses import dataclass
from urllib.parse import SplitResult, urlsplit

import jmespath

from .access import BmcError, Json, origin
from .connection import Bmc, Redfish
from .session import link

SSH = "ssh"
IPMI = "ipmi"
_USUAL_PORTS = {SSH: 22, IPMI: 623}
# By the vendor's key under the manager's Oem. These three state no command in Redfish.
_COMMANDS = {"Dell": "connect com2", "Hpe": "vsp", "Lenovo": "console 1"}


@dataclass(frozen=True)
class ConsoleWay:
    protocol: str
    host: str
    port: int
    command: str | None = None  # to type into the BMC's shell


def _ways(host: str, system: Json, manager: Json, protocols: Json) -> list[ConsoleWay]:
    """Return the ways that the BMC has turned on, the best first."""

    def is_on(protocol: str) -> bool:
        return jmespath.search(f"{protocol.upper()}.ProtocolEnabled", protocols) is True

    def port_of(protocol: str, stated: Json) -> int:
        return int(
            stated.get("Port") or jmespath.search(f"{protocol.upper()}.Port", protocols) or _USUAL_PORTS[protocol]
        )

    by_ssh = jmespath.search("SerialConsole.SSH", system) or {}
    by_ipmi = jmespath.search("SerialConsole.IPMI", system) or {}
    vendors_command = next((_COMMANDS[vendor] for vendor in manager.get("Oem") or {} if vendor in _COMMANDS), None)
    ways = []
    if vendors_command and is_on(SSH):
        ways.append(ConsoleWay(SSH, host, port_of(SSH, {}), vendors_command))
    if by_ssh.get("ServiceEnabled") and not by_ssh.get("SharedWithManagerCLI"):  # OpenBMC, on a port of its own
        ways.append(ConsoleWay(SSH, host, port_of(SSH, by_ssh)))
    if is_on(IPMI) or by_ipmi.get("ServiceEnabled"):
        ways.append(ConsoleWay(IPMI, host, port_of(IPMI, by_ipmi)))
    if by_ssh.get("ServiceEnabled") and by_ssh.get("ConsoleEntryCommand"):
        ways.append(ConsoleWay(SSH, host, port_of(SSH, by_ssh), by_ssh["ConsoleEntryCommand"]))
    return ways


def _is_forwarded(url: SplitResult, protocols: Json, way: ConsoleWay) -> bool:
    """Behind a tunnel or a proxy, the port that the BMC names belongs to another computer, such as this one."""
    own_port = jmespath.search(f"{url.scheme.upper()}.Port", protocols)
    if url.port in (None, own_port):
        return False
    return own_port is not None or way.port in _USUAL_PORTS.values()


def locate(bmc: Bmc, address: str) -> ConsoleWay:
    """Return the way to the console. Its host is always the BMC's own, whatever the BMC says."""
    url = urlsplit(origin(address))
    if not isinstance(bmc, Redfish):
        return ConsoleWay(IPMI, str(url.hostname), url.port or _USUAL_PORTS[IPMI])
    host = bmc.host
    if host.session.access.system_id and not host.system.get("SerialConsole"):
        raise BmcError("its BMC may serve several hosts, and does not say which console is this one's")
    manager = next(host.managers(), {})
    protocols = host.session.peek(link(manager, "NetworkProtocol"))
    ways = _ways(str(url.hostname), host.system, manager, protocols)
    if not ways:
        raise BmcError("its BMC offers the console neither over SSH nor over IPMI")
    if _is_forwarded(url, protocols, ways[0]):
        raise BmcError(f"its BMC is reached through a forwarded port, so port {ways[0].port} there is not the BMC's")
    return ways[0]
