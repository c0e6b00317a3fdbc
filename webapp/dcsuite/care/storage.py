"""The doctor's check of the storage backends."""

from ..core.errors import DcsError
from ..volumes import backends
from ..volumes.driver import StorageError
from ..volumes.models import StorageBackend
from .concern import Concern


def storage_backends() -> str:
    known = list(StorageBackend.select().order_by(StorageBackend.name))
    if not known:
        return "none is registered, so each cluster's data is on its head node's disk"
    problems = []
    concerns = []
    for backend in known:
        try:
            backends.driver_of(backend).status()
        except StorageError as error:
            problems.append(str(error))
        problems += [f"the switches keep nodes from {backend} at {one}" for one in backends.closed_addresses(backend)]
        warning = backends.warning_about(backend)
        concerns += [f"{backend}: {warning}"] if warning else []
    if backends.default() is None:
        concerns.append("no default one has answered the worker, so new clusters get no volumes")
    if problems:
        raise DcsError("; ".join(problems + concerns))
    if concerns:
        raise Concern("; ".join(concerns))
    return f"all {len(known)} answer, and have room"
