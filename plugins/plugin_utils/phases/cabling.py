"""Phases that learn where a machine's cables lead, and notice when one has moved."""

from ...module_utils import fabrics, wiring
from ...module_utils.isolation.switches import mac_address, switches_from
from ...module_utils.wiring import Cabling, Wiring
from ..hosts.failure import HostFailure
from ..hosts.host import Host
from ..reports import Cause
from .journey import Journey


def cabling_of(host: Host, known: Wiring) -> Cabling:
    profile = host.value("machine_profile", {})
    cluster_mac = host.value("machine_cluster_mac", None)
    return Cabling(
        wiring=known,
        mac=mac_address(host.value("machine_mac")),
        cluster_mac=cluster_mac and mac_address(cluster_mac),
        typed=wiring.typed_places(host.value("machine_cables", [])),
        interconnect=profile.get("interconnect") or fabrics.ETHERNET,
        fabric=fabrics.checked(profile),
        rail_guids=[fabrics.guid(guid) for guid in host.value("machine_rail_guids", [])],
        switches=switches_from(host.value("isolation_switches", {})),
        isolates_ethernet=bool(host.value("isolation_networks", None)),
    )


def _listen(journey: Journey, recorded: Wiring) -> Wiring:
    """Return the wiring, unless it contradicts what is known or keeps the machine from being isolated."""
    host = journey.host
    host.begin("Listen for the switches")
    heard = host.run_module("wiring_info", timeout_seconds=int(host.value("dcs_lldp_seconds", 45)))["wiring"]
    host.begin("Compare the wiring with the record")
    cabling = cabling_of(host, heard)
    problems = [*cabling.contradictions(recorded), *cabling.faults()]
    if problems:
        raise HostFailure(Cause.MISWIRED, "; ".join(problems))
    return heard


def _record(journey: Journey, known: Wiring) -> None:
    journey.update_record(wiring=known)
    journey.host.report({"wiring": known})


def learn_wiring(journey: Journey) -> None:
    """Onboarding takes the cables as they are now."""
    _record(journey, _listen(journey, {}))


def validate_wiring(journey: Journey) -> None:
    _record(journey, _listen(journey, journey.record["wiring"] or {}))


def require_unmoved_cables(journey: Journey) -> None:
    """A cable that was moved while the node was idle could lead into another tenant's VLAN.

    The installed system listens, before any code of its tenant has run. What it hears is compared, and never recorded.
    """
    if not journey.host.value("isolation_networks", None):
        return
    recorded = journey.record["wiring"] or {}
    heard = _listen(journey, recorded)
    typed = cabling_of(journey.host, heard).typed
    # An image need not have drivers for InfiniBand ports that its jobs do not use.
    unplugged = {nic for nic in recorded.keys() - heard.keys() if recorded[nic]["kind"] == fabrics.ETHERNET}
    differing = sorted((unplugged | (heard.keys() - recorded.keys())) - typed.keys())
    if differing:
        raise HostFailure(Cause.MISWIRED, f"the link of {', '.join(differing)} has come or gone since it was recorded")
