"""The reset action."""

import threading
from dataclasses import replace

from ..exchange import Handler, Request, Response, error
from ..service import Service
from ..trees import ROOT, Json
from .sessions import latency
from .switches import HOST, RESET, fault, lose_reply, on, reply

_TYPES = "ResetType@Redfish.AllowableValues"
_TASK = f"{ROOT}/TaskService/Tasks/1"


def _action(service: Service) -> Json:
    return service.system["Actions"]["#ComputerSystem.Reset"]


@fault
def conflict_when_already_so(service: Service) -> None:
    """Dell answers 409 to On while on and to ForceOff while off. Here the host gets there just before the request."""

    @on(service, RESET)
    def _(request: Request, answer: Handler) -> Response:
        answer(request)
        return error(409, "IDRAC.1.6.PSU501", "The server is in that power state already.")


@fault
def success_under_an_error_key(service: Service) -> None:
    """iLO refuses a restart while off, and words success as an error."""

    @on(service, RESET)
    def _(request: Request, answer: Handler) -> Response:
        refused = "Restart" in request.body["ResetType"] and not service.chassis.is_on
        message = "iLO.0.10.InvalidOperationForSystemState" if refused else "Base.0.10.Success"
        status = 400 if refused or answer(request).status != 204 else 200
        return Response(status, {"error": {"@Message.ExtendedInfo": [{"MessageID": message}]}})


@fault
def conflict_soon_after_off(service: Service) -> None:
    """iDRAC10."""
    reply(service, RESET, error(409, "Base.1.12.ActionParameterValueConflict"), times=2)


@fault
def not_ready_soon_after_off(service: Service) -> None:
    """iLO."""
    reply(service, RESET, error(400, "iLO.2.20.InvalidOperationForSystemState"), times=2)


def _as_task(service: Service, last: Json, carried_out: bool) -> None:
    @on(service, RESET)
    def _(request: Request, answer: Handler) -> Response:
        steps = [Response(404), Response(202, {"TaskState": "Running"}), Response(200, last)]

        @on(service, f"GET {_TASK}", times=len(steps))
        def _(*_: object) -> Response:
            if len(steps) == 1 and carried_out:
                answer(request)
            return steps.pop(0)

        return Response(202, headers={"Location": _TASK})


@fault
def reset_is_a_task(service: Service) -> None:
    """HPE answers 202. As on Dell, the new task is not found at first."""
    _as_task(service, {"TaskState": "Completed"}, carried_out=True)


@fault
def reset_task_fails(service: Service) -> None:
    """The BMC accepts the reset, and its task ends badly."""
    _as_task(service, {"TaskState": "Exception", "Messages": [{"Message": "No standby power."}]}, carried_out=False)


@fault
def reset_types_behind_action_info(service: Service) -> None:
    """BlueField and AMI. This one offers no restart."""
    uri = f"{service.system['@odata.id']}/ResetActionInfo"
    service.tree[uri] = {"Parameters": [{"Name": "ResetType", "AllowableValues": ["ForceOn", "ForceOff"]}]}
    _action(service).pop(_TYPES, None)
    _action(service)["@Redfish.ActionInfo"] = uri


@fault
def reset_types_unlisted(service: Service) -> None:
    """iLO4."""
    _action(service).pop(_TYPES, None)


@fault
def slow_to_power_on(service: Service) -> None:
    """The answer is late (Lenovo), and the host later still (Cray)."""

    @on(service, RESET, times=1)
    def _(request: Request, answer: Handler) -> Response:
        threading.Timer(2, answer, [request]).start()
        return Response(204)

    @on(service, HOST)
    def _(request: Request, answer: Handler) -> Response:
        found = answer(request)
        asked = any(seen.path.endswith("Reset") for seen in service.requests)
        starting = asked and not service.boots
        return replace(found, body=service.system | {"PowerState": "PoweringOn"}) if starting else found

    latency(service, 11, RESET)


@fault
def reset_reply_lost(service: Service) -> None:
    """The reset happens, and the connection drops."""
    lose_reply(service, RESET)


@fault
def reset_ignored(service: Service) -> None:
    """The reset is accepted, and nothing happens."""
    reply(service, RESET, Response(204))
