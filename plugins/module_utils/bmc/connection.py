"""The one way in: `connect` gives a Redfish or an IPMI BMC, with the same methods."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from ..errors import MetalError
from . import boot, dell, inventory, media, power
from .access import Access, BmcError, Json, origin
from .health_cause import health_cause
from .ipmi import Ipmi
from .meters import meters
from .session import BUSY_SECONDS, Session
from .subsets import SUBSETS
from .system import Host, find_host
from .transport import READ_SECONDS

Item = TypeVar("Item")


class Redfish:
    def __init__(self, host: Host) -> None:
        self.host = host
        self.name = host.session.name

    def status(self) -> Json:
        return inventory.status(self.host)

    def meters(self) -> Json:
        return meters(self.host)

    def identity(self) -> Json:
        return inventory.identity(self.host)

    def describe(self, subsets: Iterable[str] = ()) -> Json:
        found = inventory.describe(self.host) | {"health_cause": self.health_cause()}
        return found | {name: SUBSETS[name](self.host) for name in subsets}

    def health_cause(self) -> str | None:
        """Return why the host's health is critical, if it is. That can take many requests."""
        return health_cause(self.host) if self.status()["health"] == "Critical" else None

    def power_state(self) -> str:
        return str(self.host.system.get("PowerState"))

    def switch(self, state: str, timeout_seconds: float, graceful: bool = False, interrupt_flash: bool = False) -> None:
        power.switch(self.host, state, timeout_seconds, graceful, interrupt_flash)

    def reboot(self, timeout_seconds: float, graceful: bool = False, interrupt_flash: bool = False) -> None:
        power.reboot(self.host, timeout_seconds, graceful, interrupt_flash)

    def boot_methods(self) -> list[str]:
        """How the service image can be started, the safest first."""
        override = boot.Override(self.host)
        offered = {device: bool(set(targets) & set(override.allowed())) for device, targets in boot.TARGETS.items()}
        methods = {
            "virtual_media": offered["cd"] and media.cd_slots(self.host),
            "http_uri": override.takes_a_url(),
            "network": offered["network"],
        }
        return [name for name, usable in methods.items() if usable]

    def override(self, target: str | None = None) -> boot.Override | dell.FirstBootDevice:
        return dell.FirstBootDevice(self.host) if target == dell.VIRTUAL_CD else boot.Override(self.host)


Bmc = Redfish | Ipmi


def redfish_host(bmc: Bmc) -> Host:
    """Return the host behind a BMC, for what only Redfish can do."""
    if not isinstance(bmc, Redfish):
        raise BmcError(f"{bmc.name} speaks IPMI, and this needs Redfish")
    return bmc.host


@contextmanager
def connect(
    access: Access,
    read_seconds: float = READ_SECONDS,
    busy_seconds: float = BUSY_SECONDS,
    basic: bool = False,
    system_uri: str | None = None,
) -> Iterator[Bmc]:
    """With `basic` and a `system_uri` from an earlier visit, reading the status is a single request."""
    if origin(access.address).startswith("ipmi:"):
        yield Ipmi(access, read_seconds, busy_seconds)
        return
    with Session(access, read_seconds, busy_seconds, basic) as session:
        yield Redfish(Host(session, system_uri, session.get(system_uri), []) if system_uri else find_host(session))


def ask_all(items: list[Item], ask: Callable[[Item], Any], at_once: int) -> list[Any]:
    """For each item, in parallel, what `ask` returns or the MetalError that stopped it."""

    def guarded(item: Item) -> Any:
        try:
            return ask(item)
        except MetalError as error:
            error.__cause__ = error.__context__ = None  # their frames would keep thousands of connections in memory
            return error.with_traceback(None)
        except (AttributeError, LookupError, TypeError, ValueError) as error:  # one odd BMC must not stop the rest
            return MetalError(f"the BMC's answer does not have the expected form ({error!r})")

    with ThreadPoolExecutor(at_once) as pool:
        return list(pool.map(guarded, items))
