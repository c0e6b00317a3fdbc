"""Virtual media."""

from ..exchange import Handler, Request, Response, error
from ..service import Service
from ..trees import CD, MANAGER, SYSTEM, cd_slot, collection, to
from .switches import INSERT, fault, on, reply


def _slot_under_the_system(service: Service) -> None:
    service.system["VirtualMedia"] = to(f"{SYSTEM}/VirtualMedia")
    service.tree |= collection(f"{SYSTEM}/VirtualMedia", {"1": cd_slot(f"{SYSTEM}/VirtualMedia/1")})


@fault
def media_moved_to_the_system(service: Service) -> None:
    """iDRAC 6 and later. The old place fails with a misleading message."""
    _slot_under_the_system(service)
    reply(service, f"POST {CD}", error(400, "IDRAC.2.8.RAC0904", "The image cannot be reached."))


@fault
def system_media_fails_silently(service: Service) -> None:
    """On some iDRACs only the manager's slot works."""
    _slot_under_the_system(service)
    reply(service, f"POST {SYSTEM}/VirtualMedia", Response(204))


@fault
def leftover_image(service: Service) -> None:
    """The only slot is full, and Dell fails an insert that comes right after the eject."""
    service.tree[CD].update(Image="http://127.0.0.1/old.iso", Inserted=True)
    reply(service, INSERT, error(500, "Base.1.0.GeneralError"), times=2)


@fault
def empty_eject_refused(service: Service) -> None:
    """iLO."""

    @on(service, "POST .*EjectMedia")
    def _(request: Request, answer: Handler) -> Response:
        return answer(request) if service.tree[CD]["Inserted"] else error(400, "iLO.2.8.NoVirtualMediaConnection")


@fault
def image_name_lingers(service: Service) -> None:
    """Supermicro keeps the name after an eject, and takes no parameter but Image."""

    @on(service, "POST .*Media$")
    def _(request: Request, answer: Handler) -> Response:
        if request.body.keys() - {"Image"}:
            return error(400, "Base.1.4.ActionParameterUnknown")
        before = service.tree[CD]["Image"]
        response = answer(request)
        service.tree[CD]["Image"] = service.tree[CD]["Image"] or before
        return response


@fault
def insert_needs_parameters(service: Service) -> None:
    """Nokia and the DGX name one missing parameter at a time."""

    @on(service, INSERT)
    def _(request: Request, answer: Handler) -> Response:
        for name in ("TransferProtocolType", "TransferMethod", "UserName", "Password"):
            if name not in request.body:
                return error(400, "Base.1.5.ActionParameterMissing", "", "InsertMedia", name)
        return answer(request)


@fault
def media_by_patch(service: Service) -> None:
    """Lenovo XCC has no actions, and only its EXT slots take a URL."""
    del service.tree[CD]
    service.tree |= collection(
        f"{MANAGER}/VirtualMedia", {name: cd_slot(None) for name in ("RDOC1", "Remote1", "EXT1")}
    )
    reply(service, "PATCH .*/(RDOC|Remote)", error(400, "Base.1.0.PropertyNotWritable"))


@fault
def insert_ignored(service: Service) -> None:
    """The image is accepted, and the drive stays empty."""
    reply(service, INSERT, Response(204))
