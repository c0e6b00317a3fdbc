"""What a BMC says about its host. Every field is optional, and unknown is None, never 0."""

import re
from collections import Counter
from typing import Any

import jmespath

from ..addresses import normalize_mac
from .access import Json, StillBusy, Unreadable
from .session import Session, link, links
from .system import RESET, Host, read_other_system

_PLACEHOLDER = re.compile(
    r"(?i)|n/?a|none|null|unknown|not (available|specified|applicable)|0+|default string|to be filled.*"
)
_GPU = re.compile(
    r"(?i)(?<![a-z])GPU|tesla|instinct|quadro|geforce|\bRTX\b|\bG?[ABHLV]\d{1,3}[SG]?\b.*(SXM|PCIe|HBM|NVL)"
)
_GPU_MODEL = re.compile(r"(?i)^(nvidia|tesla) G?[ABHLTV]\d")
_AROUND_GPUS = re.compile(r"(?i)switch|riser|baseboard|\bboard\b|HGX|retimer|bridge|backplane|audio")
# Such as L40S or MI300X, as a word of its own: the B21 of an order number like P12345-B21 is none.
_PRODUCT = re.compile(
    r"(?i)(?:^|[\s\[(]|nvidia[-_])(?:[ABHLMPV]\d{2,3}[A-Z]?|A2|[LPT]4|GH200|GB\d{2,3}|MI\d{2,3}[A-Z]?)(?![a-z0-9])"
    r"|tesla|instinct|quadro|geforce|\bRTX|gaudi"
)
_NO_PRODUCT = re.compile(
    r"(?i)(gpu|processor|accelerator|video|3d|controller|pcie|devices?|slot|sxm|nvidia|amd|corporation|[\d_. -])*"
    r"|\S*\d\S*"  # one word with a digit, which is a part's number or a chip's
)
_MAX_DEVICES = 32  # each is a request of up to half a second


def text(value: Any) -> str | None:
    return value.strip() if isinstance(value, str) and not _PLACEHOLDER.fullmatch(value.strip()) else None


def positive(value: Any) -> int | float | None:
    if isinstance(value, bool) or not isinstance(value, int | float) or value <= 0:
        return None
    return int(value) if value == int(value) else value


def health(resource: Json, key: str = "Health") -> str | None:
    value = jmespath.search(f"Status.{key}", resource)
    return value if value in ("OK", "Warning", "Critical") else None


def status(host: Host) -> Json:
    """What a sweep needs. The rollup covers fans, supplies and the like, and counts where it is worse."""
    known = {health(host.system), health(host.system, "HealthRollup")}
    worst = next((level for level in ("Critical", "Warning", "OK") if level in known), None)
    power = {"power_state": text(host.system.get("PowerState")), "last_reset_time": last_reset_time(host)}
    return {"system_uri": host.uri, **power, "health": worst}


def last_reset_time(host: Host) -> str | None:
    """Only ever compared with itself, so the BMC's clock need not be right. The epoch and zeros stand for unknown."""
    told = text(host.system.get("LastResetTime"))
    return told if told and not told.startswith(("0000", "1969", "1970")) else None


def present(resource: Json) -> bool:
    return jmespath.search("Status.State", resource) != "Absent"


def _of_type(processors: list[Json], kind: str) -> list[Json]:
    return [one for one in processors if one and (one.get("ProcessorType") or "CPU") == kind and present(one)]


def _is_gpu(device: Json) -> bool:
    names = [str(device.get(key) or "") for key in ("Id", "Name", "Model", "Description")]
    claimed = device.get("DeviceType") == "GPU" or any(_GPU.search(name) or _GPU_MODEL.match(name) for name in names)
    return claimed and present(device) and not _AROUND_GPUS.search(" ".join(names))


def _gpu_devices(host: Host) -> list[Json]:
    """For BMCs that do not list GPUs as processors. Empty if they cannot all be counted."""
    session = host.session
    chassis = session.peek(link(host.system, "Links.Chassis[0]"))
    listed = links(host.system, "PCIeDevices") or map(link, session.entries(link(chassis, "PCIeDevices")))
    uris = [uri for uri in listed if uri] or [
        uri for uri in map(link, session.entries(link(chassis, "Oem.Hpe.Links.Devices"))) if uri
    ]
    named = [uri for uri in uris if _GPU.search(uri.rstrip("/").rsplit("/", 1)[-1])]
    if len(named or uris) > _MAX_DEVICES:
        return []
    devices = [session.peek(uri) for uri in named or uris]
    return [device for device in devices if _is_gpu(device)] if all(devices) else []


def _product_named_in(resource: Json) -> str | None:
    names = (text(resource.get(key)) for key in ("Model", "Name", "Description", "Version"))
    return next((name for name in names if name and _PRODUCT.search(name)), None)


def _gpu_model(session: Session, gpu: Json) -> str | None:
    """Return the name that the GPU is sold under. A part number matches no profile, so it counts as unknown."""
    product = _product_named_in(gpu)
    if product:
        return product
    device = session.peek(link(gpu, "Links.PCIeDevice"))
    names = (text(resource.get(key)) for resource in (gpu, device) for key in ("Model", "Name"))
    unfamiliar = (name for name in names if name and not _NO_PRODUCT.fullmatch(name))
    return _product_named_in(device) or next(unfamiliar, None)


def _processors(session: Session, system: Json) -> list[Json]:
    """Return a system's processors. An empty one stands for those that could not be read."""
    try:
        return list(session.members(link(system, "Processors")))
    except Unreadable:
        return [{}]


def _gpus(host: Host, processors: list[list[Json]]) -> list[Json]:
    try:
        return [gpu for listed in processors for gpu in _of_type(listed, "GPU")] or _gpu_devices(host)
    except Unreadable:
        return []


def _macs(host: Host) -> list[str]:
    try:
        nics = list(host.session.members(link(host.system, "EthernetInterfaces")))
    except StillBusy:
        raise
    except Unreadable:  # as on a BMC that lists none
        return []
    found = {
        normalize_mac(nic.get("MACAddress")) or normalize_mac(nic.get("PermanentMACAddress"))
        for nic in nics
        if not link(nic, "Links.HostInterface")  # the USB link to the BMC itself
    }
    return sorted(mac for mac in found if mac)


def identity(host: Host) -> Json:
    names = {"manufacturer": "Manufacturer", "model": "Model", "serial": "SerialNumber", "uuid": "UUID"}
    return {ours: text(host.system.get(theirs)) for ours, theirs in names.items()}


def parts_of(host: Host) -> list[Json]:
    """Return the other systems that belong to the host, such as its GPU baseboard. An unreadable one is empty."""
    others = [read_other_system(host.session, uri) for uri in host.other_uris]
    # Another system with its own reset is another node of the enclosure, not a part of this one.
    return [other for other in others if not jmespath.search(RESET, other)]


def _describe_gpu(session: Session, gpu: Json) -> Json:
    """Some BMCs give a GPU's numbers only for its PCIe device."""
    device = {} if text(gpu.get("SerialNumber")) else session.peek(link(gpu, "Links.PCIeDevice"))
    names = {"serial": "SerialNumber", "part_number": "PartNumber", "uuid": "UUID", "firmware": "FirmwareVersion"}
    numbers = {ours: text(gpu.get(theirs)) or text(device.get(theirs)) for ours, theirs in names.items()}
    return {"id": text(gpu.get("Id")), "model": _product_named_in(gpu), "health": health(gpu), **numbers}


def gpus(host: Host) -> list[Json]:
    """Return each GPU with the numbers that its vendor asks for."""
    processors = [_processors(host.session, system) for system in (host.system, *parts_of(host))]
    return [_describe_gpu(host.session, gpu) for gpu in _gpus(host, processors)]


def describe(host: Host) -> Json:
    session = host.session
    system = host.system
    parts = parts_of(host)
    systems = [system, *parts]
    processors = [_processors(session, one) for one in systems]
    complete = all(parts) and all(all(listed) for listed in processors)

    found_gpus = _gpus(host, processors) if complete else []
    models = Counter(map(_product_named_in, found_gpus))
    typical = next((gpu for gpu in found_gpus if _product_named_in(gpu) == models.most_common(1)[0][0]), None)

    # Baseboards repeat the host's CPUs and memory, so the first system that has CPUs speaks for both.
    cpus = [
        len(_of_type(listed, "CPU")) if listed and all(listed) else jmespath.search("ProcessorSummary.Count", one)
        for one, listed in zip(systems, processors, strict=True)
    ]
    owner, sockets = next(((one, n) for one, n in zip(systems, cpus, strict=True) if positive(n)), (system, None))
    memory = [positive(jmespath.search("MemorySummary.TotalSystemMemoryGiB", one)) for one in (system, owner)]
    return {
        "system_uri": host.uri,
        **identity(host),
        "power_state": text(system.get("PowerState")),
        "health": health(system),
        "cpu_sockets": sockets,
        "memory_gib": memory[0] or memory[1],
        "gpu_count": len(found_gpus) or None,
        "gpu_model": _gpu_model(session, typical) if typical else None,
        "macs": _macs(host),
    }
