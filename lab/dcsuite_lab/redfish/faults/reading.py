"""Trees that are hard to read."""

from ..exchange import Response, error
from ..service import Service
from ..trees import MANAGER, ROOT, SYSTEM, collection, to
from .switches import fault, reply


@fault
def paged_log(service: Service) -> None:
    """Dell gives whole entries, 50 a page, with either spelling of the link. The last page leads back to the first."""
    entries = f"{MANAGER}/LogServices/Sel/Entries"
    service.tree[MANAGER]["LogServices"] = to(f"{MANAGER}/LogServices")
    service.tree |= collection(f"{MANAGER}/LogServices", {"Sel": {"Entries": to(entries)}})
    pages = [entries, f"{entries}?$skip=50", f"{entries}?$skip=100", entries]
    for page, key in enumerate(("Members@odata.nextLink", "@odata.nextLink", "Members@odata.nextLink")):
        members = [
            to(f"{entries}/{n}") | {"Created": f"2026-01-01T{n // 60:02}:{n % 60:02}:00Z", "Message": f"event {n}"}
            for n in range(page * 50, min(page * 50 + 50, 120))
        ]
        service.tree[pages[page]] = {"Members": members, key: pages[page + 1]}


@fault
def odd_values(service: Service) -> None:
    """A failed drive without a size, a health that is none (H3C), negative counts (Supermicro), and placeholders."""
    drive = f"{SYSTEM}/Storage/1/Drives/0"
    service.tree[drive] = {"Name": "Disk 0", "CapacityBytes": None, "Status": {"Health": "Critical"}}
    service.tree |= collection(f"{SYSTEM}/Storage", {"1": {"Drives": [to(drive)]}})
    service.tree[f"{SYSTEM}/EthernetInterfaces/NIC1"]["MACAddress"] = "Not Available"
    service.system.update(
        Storage=to(f"{SYSTEM}/Storage"),
        Status={"Health": "Enabled"},
        MemorySummary={"TotalSystemMemoryGiB": -1},
        SerialNumber=" " * 10,
        Model=None,
    )


@fault
def broken_expand(service: Service) -> None:
    """AMI advertises $expand and leaves properties out; Fujitsu refuses it."""
    service.tree[ROOT]["ProtocolFeaturesSupported"] = {"ExpandQuery": {"ExpandAll": True, "Levels": True}}
    reply(service, "GET .*expand", Response(200, {"Members": [{}]}))


@fault
def gpu_baseboard_first(service: Service) -> None:
    """NVIDIA trays: the GPUs belong to a second system, which is listed first and has a BIOS and memory."""
    board = f"{ROOT}/Systems/HGX_Baseboard_0"
    listed = service.tree[f"{SYSTEM}/Processors"]
    gpus = [member for member in listed["Members"] if "GPU" in member["@odata.id"]]
    listed["Members"] = [member for member in listed["Members"] if member not in gpus]
    service.tree[f"{board}/Processors"] = {"Members": gpus}
    service.tree[board] = {
        "Bios": to(f"{board}/Bios"),
        "Processors": to(f"{board}/Processors"),
        "MemorySummary": {"TotalSystemMemoryGiB": 632},
    }
    service.tree[f"{ROOT}/Systems"]["Members"].insert(0, to(board))


@fault
def gpu_baseboard_silent(service: Service) -> None:
    """The DGX H100, while the host is off."""
    gpu_baseboard_first(service)
    reply(service, "GET .*/HGX_Baseboard_0", error(503, "Ami.1.0.HMCCommuicationFailed"))
