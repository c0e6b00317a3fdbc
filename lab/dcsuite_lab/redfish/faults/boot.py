"""ETags and the boot override."""

from dataclasses import replace

from ..exchange import Handler, Request, Response, error
from ..service import ENABLED, TARGET, Service
from ..trees import MANAGER, to
from .switches import fault, on, reply

MODE = "BootSourceOverrideMode"


def _etags(service: Service, shown: str, accepted: str | None) -> None:
    """Each resource has its own tag. With `accepted` None, only a PATCH without If-Match gets through."""

    @on(service, "GET|PATCH")
    def _(request: Request, answer: Handler) -> Response:
        number = len(request.path.rstrip("/"))
        given = request.headers.get("if-match")
        if request.method == "GET":
            return replace(answer(request), headers={"ETag": shown.format(number)})
        if given == (accepted and accepted.format(number)):
            return answer(request)
        if given is None:
            return error(428, "Ami.1.0.PreconditionHeaderMissing")
        return error(412, "Base.1.0.PreconditionFailed")


@fault
def etag_required(service: Service) -> None:
    """AMI."""
    _etags(service, '"{}"', '"{}"')


@fault
def etag_refused_once(service: Service) -> None:
    """Lenovo XCC, though the resource has not changed."""
    etag_required(service)
    reply(service, "PATCH", error(412, "Base.1.0.PreconditionFailed"), times=1)


@fault
def etag_with_extra_quotes(service: Service) -> None:
    """The header has quotes that If-Match must not have."""
    _etags(service, '"{}"', "{}")


@fault
def etag_always_refused(service: Service) -> None:
    """Gigabyte refuses its own weak tag in every form."""
    _etags(service, 'W/"{}"', None)


@fault
def etag_with_gzip(service: Service) -> None:
    """It insists on compression, which adds a suffix to the tag."""
    _etags(service, '"{}-gzip"', '"{}"')

    @on(service, "")
    def _(request: Request, answer: Handler) -> Response:
        return Response(406) if request.headers.get("accept-encoding") == "identity" else answer(request)


@fault
def virtual_cd_is_usb(service: Service) -> None:
    """Supermicro X11 and X12: Cd is a physical drive."""
    service.system["Boot"][f"{TARGET}@Redfish.AllowableValues"].append("UsbCd")


@fault
def dell_first_boot_device(service: Service) -> None:
    """iDRAC9 has its own one-time boot among its attributes."""
    uri = f"{MANAGER}/Oem/Dell/DellAttributes/iDRAC"
    service.tree[uri] = {"Attributes": {"ServerBoot.1.BootOnce": "Enabled", "ServerBoot.1.FirstBootDevice": "Normal"}}
    service.tree[MANAGER]["Links"] = {"Oem": {"Dell": {"DellAttributes": [to(uri)]}}}
    on(service, f"PATCH {uri}")(
        lambda request, _: service.tree[uri]["Attributes"].update(request.body["Attributes"]) or Response(200, {})
    )


@fault
def dell_configuration_import(service: Service) -> None:
    """iDRAC8 takes its own one-time boot only as an imported profile."""
    uri = f"{MANAGER}/Actions/Oem/EID_674_Manager.ImportSystemConfiguration"
    service.tree[MANAGER]["Actions"] = {
        "Oem": {"OemManager.v1_0_0#OemManager.ImportSystemConfiguration": {"target": uri}}
    }
    service.tree[f"{MANAGER}/Job"] = {"TaskState": "Completed"}
    reply(service, f"POST {uri}", Response(202, headers={"Location": f"{MANAGER}/Job"}))


def _settings_object(service: Service) -> str:
    uri = f"{service.system['@odata.id']}/SD"
    service.tree[uri] = to(uri) | {"Boot": dict(service.system["Boot"])}
    service.system["@Redfish.Settings"] = {"SettingsObject": to(uri)}
    return uri


@fault
def boot_in_settings_object(service: Service) -> None:
    """AMI and iDRAC10 refuse the PATCH on the system itself."""
    service.boot_holder = service.tree[_settings_object(service)]
    etag_required(service)
    reply(service, f"PATCH {service.system['@odata.id']}$", error(400, "Ami.1.0.OperationSupportedInFutureStateURI"))


@fault
def settings_object_not_writable(service: Service) -> None:
    """It shows the override, and only the system takes it."""
    _settings_object(service)


@fault
def boot_mode_refused(service: Service) -> None:
    """HPE, even when the mode is unchanged."""

    @on(service, "PATCH")
    def _(request: Request, answer: Handler) -> Response:
        return error(400, "iLO.2.8.UnsupportedOperation") if MODE in request.body["Boot"] else answer(request)


@fault
def boot_mode_falls_back(service: Service) -> None:
    """Supermicro returns to Legacy unless it is told the mode, and needs Enabled each time."""

    @on(service, "PATCH")
    def _(request: Request, answer: Handler) -> Response:
        return answer(replace(request, body={"Boot": {MODE: "Legacy", ENABLED: "Disabled"} | request.body["Boot"]}))


@fault
def boot_mode_required(service: Service) -> None:
    """ASRock wants all three properties."""

    @on(service, "PATCH")
    def _(request: Request, answer: Handler) -> Response:
        missing = [name for name in (TARGET, ENABLED, MODE) if name not in request.body["Boot"]]
        return error(400, "Base.1.5.PropertyMissing", "", *missing) if missing else answer(request)


@fault
def locked_during_post(service: Service) -> None:
    """iLO, while the firmware starts."""
    reply(service, "PATCH", error(400, "iLO.2.25.UnableToModifyDuringSystemPOST"), times=2)


@fault
def patch_ignored(service: Service) -> None:
    """The setting is accepted, and not applied."""
    reply(service, "PATCH", Response(204))
