"""The doctor's checks of what keeps tenants apart."""

from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.connection import ask_all
from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError
from ansible_collections.dcsuite.metal.plugins.module_utils.fabrics import INFINIBAND
from ansible_collections.dcsuite.metal.plugins.module_utils.isolation.converging import concerns_about

from ..core import site
from ..core.errors import DcsError
from ..fleet.isolation import bindings
from ..fleet.isolation.cabling import Cablings, wired_machines
from ..fleet.isolation.models import Binding, Status, Switch
from ..fleet.isolation.switches import for_driver
from ..fleet.lifecycle import IN_CLUSTER, READY
from ..fleet.models import Machine, Node, Profile
from .concern import Concern

_SWITCHES_AT_ONCE = 16


def switches() -> str:
    described = list(map(for_driver, Switch.select().order_by(Switch.name)))
    answers = dict(zip(map(str, described), ask_all(described, concerns_about, _SWITCHES_AT_ONCE), strict=True))
    errors = [str(answer) for answer in answers.values() if isinstance(answer, MetalError)]
    concerns = [f"{name}: {text}" for name, answer in answers.items() if isinstance(answer, list) for text in answer]
    if errors:
        raise DcsError("; ".join(errors + concerns))
    if concerns:
        raise Concern("; ".join(concerns))
    return f"all {len(described)} answer" if described else "none is registered"


def _such_as(found: list[str], what: str) -> list[str]:
    return [f"{len(found)} {what}, such as {found[0]}"] if found else []


def _problems(machines: list[Machine]) -> list[str]:
    wrong = Binding.select(Binding, Machine.name).join(Machine).where(Binding.status == Status.DIFFERS)
    problems = _such_as([f"{row.port} of {row.machine}, which {row.problem}" for row in wrong], "ports differ")
    if site.settings.isolates_ethernet:
        exposed = [machine.name for machine in machines if bindings.is_left_open(machine)]
        problems += _such_as(exposed, "machines have an address or a BMC outside closed_networks")
    return problems


def _concerns(machines: list[Machine], cablings: Cablings) -> list[str]:
    faults = [f"{machine}: {fault}" for machine in machines for fault in cablings.of(machine).faults()[:1]]
    concerns = _such_as(faults, "machines cannot be isolated as they are wired")
    unbound = Machine.select(Machine.name).join(Node).where(Node.state == IN_CLUSTER, ~Node.has_bindings)
    concerns += _such_as(list(map(str, unbound)), "nodes are in clusters and not isolated")
    if not site.settings.isolates_ethernet:
        return [*concerns, "Ethernet is not isolated until provisioning_vlan_id is set"]
    unpinned = [machine.name for machine in machines if not machine.address]
    concerns += _such_as(unpinned, "machines have no static address, so they can send from any")
    has_a_manager = any(not switch.is_ethernet for switch in cablings.switches.values())
    if not has_a_manager and Profile.select().where(Profile.interconnect == INFINIBAND).exists():
        concerns.append("InfiniBand is not isolated, since no subnet manager is registered")
    return concerns


def ports() -> str:
    """Once a switch is registered the wiring is judged, so that faults show before the isolation is turned on."""
    if not (site.settings.isolates_ethernet or Switch.select().exists()):
        return "by your own playbooks" if site.settings.switch_attach_file else "only by the nodes' own firewalls"
    machines = list(wired_machines().where(Machine.state == READY).order_by(Machine.name))
    has_ethernet_switches = any(switch.is_ethernet for switch in Switch.select())
    problems = _problems(machines)
    concerns = _concerns(machines, Cablings(isolates_ethernet=site.settings.isolates_ethernet or has_ethernet_switches))
    if problems:
        raise DcsError("; ".join(problems + concerns))
    if concerns:
        raise Concern("; ".join(concerns))
    return f"{Binding.select().where(Binding.status == Status.CONFIRMED).count()} ports were read back as wanted"
