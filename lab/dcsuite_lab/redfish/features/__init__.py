"""What the lab's BMC can do beyond power, boot and media, with a file for each subject.

Each file has a function `install(service)`, which is called for every new service. It adds the resources that the tree
lacks, and appends a `Feature` to `service.features` if they do more than be read.
"""

import importlib
import pkgutil
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING

from ..exchange import Request, Response

if TYPE_CHECKING:
    from ..service import Service


class Feature:
    """Its methods are called under the service's lock."""

    def answer(self, request: Request) -> Response | None:
        """Answer a request of a client that is logged in, or return None to leave it to the service."""
        return None

    def host_starts(self) -> None:
        """Take note that the BMC is about to start the host."""

    def host_stops(self) -> None:
        """Take note that the BMC is about to stop or restart a host that runs."""


@cache
def _subjects() -> list[ModuleType]:
    return [importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)]


def install_features(service: "Service") -> None:
    for subject in _subjects():
        subject.install(service)
