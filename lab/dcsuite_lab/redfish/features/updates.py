"""Firmware updates, in each captured vendor's way.

A file is written for `flash_seconds`, at once or at the host's next start. What was written runs from the next start of
the host, or of the BMC if it is the BMC's own. Stopping either while a file is being written ruins the component, and
so does starting the host while its BIOS is. No thread runs: each request first lets the time pass.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from fnmatch import fnmatchcase

import jmespath

from .. import firmware_files
from ..components import INVENTORY, Component, add_component, components_of
from ..exchange import Request, Response, error
from ..service import Service
from ..tasks import TASK_SERVICE, TASKS, Tasks, move_task, now
from ..trees import MANAGER, ROOT, SYSTEM, Json, to
from ..update_requests import Delivery, Refused, read_push, read_simple_update
from ..vendors import APPLY_TIME, UPDATE_SERVICE, Vendor, keeps_bmc_settings, objection_to_push, vendor_of
from . import Feature

SIMPLE_UPDATE = "#UpdateService.SimpleUpdate"
RUINED = "corrupt"


class Phase(Enum):
    SCHEDULED = auto()  # it is written when the host next starts
    WRITING = auto()
    WRITTEN = auto()  # it runs from the next start


@dataclass
class Flash:
    image: firmware_files.Image
    components: list[Component]
    parameters: Json
    task: Json
    phase: Phase = Phase.SCHEDULED
    ends_at: float = 0
    is_part_of_a_start: bool = False

    @property
    def kind(self) -> str:
        return self.components[0].kind

    def tell(self, state: str, message_id: str, message: str) -> None:
        if "EndTime" not in self.task:
            move_task(self.task, state, f"Update.1.0.{message_id}", message, self.image.version, self.components[0].id)


class Updates(Feature):
    def __init__(self, service: Service) -> None:
        self.flashes: list[tuple[str, str]] = []  # the component and the version of each file that was taken
        self.ruined: set[str] = set()
        self.flash_seconds = 0.3
        self.is_held = False  # while it is set, no flash ends
        self.forgets_tasks = False  # a task is 404 from the moment when it ends
        self.bmc_restarts = 0
        self.after_bmc_restart: Callable[[], None] = lambda: None
        self.vendor = vendor_of(service.tree)
        self.components = components_of(service.tree)
        self._first_versions = {key: one.resource.get("Version") for key, one in self.components.items()}
        self.tasks = Tasks(service.tree)
        self._service = service
        self._update_service = service.tree.get(UPDATE_SERVICE, {})
        self._manager = service.at(jmespath.search('Links.ManagedBy[0]."@odata.id"', service.system)) or {}
        self._open: list[Flash] = []

    def add_component(self, component: str, version: str = "1.0") -> None:
        self.components[component] = add_component(self._service.tree, component, version)

    def version(self, component: str) -> str:
        """Return the version that runs."""
        with self._service.lock:
            self._let_time_pass()
            return str(self.components[component].resource["Version"])

    def set_version(self, component: str, version: str) -> None:
        """Make a version run without any request to the BMC, as root on the host can."""
        changed = self.components[component]
        changed.show_version(version)
        if changed.kind == "bios":
            self._service.system["BiosVersion"] = version
        if changed.kind == "bmc":
            self._manager["FirmwareVersion"] = version

    def answer(self, request: Request) -> Response | None:
        self._let_time_pass()
        path = request.path.rstrip("/")
        if path == TASK_SERVICE:
            self._service.tree[TASK_SERVICE]["DateTime"] = now()
        if path == UPDATE_SERVICE and self.vendor is Vendor.HPE:
            self._update_service["Oem"]["Hpe"]["State"] = "Updating" if self._in(Phase.WRITING) else "Idle"
        if path.startswith(f"{TASKS}/") and (path.endswith("/Monitor") or self.vendor is Vendor.DELL):
            return self.tasks.monitor(path.removesuffix("/Monitor"))
        if request.method != "POST":
            return None
        simple_update = (self._update_service.get("Actions") or {}).get(SIMPLE_UPDATE) or {}
        manager_reset = (self._manager.get("Actions") or {}).get("#Manager.Reset") or {}
        try:
            if request.path == self._update_service.get("MultipartHttpPushUri"):
                return self._take(read_push(request), path)
            if request.path == simple_update.get("target"):
                return self._take(read_simple_update(request, simple_update, self._service.tree), path)
        except Refused as refusal:
            return error(400, "Base.1.0.ActionParameterValueError", str(refusal))
        if request.path == manager_reset.get("target"):
            self._restart_bmc()
            return Response(204)
        return None

    def host_stops(self) -> None:
        self._let_time_pass()
        for flash in self._in(Phase.WRITING):
            self._ruin(flash)

    def host_starts(self) -> None:
        self._let_time_pass()
        for flash in list(self._open):
            if flash.phase is Phase.SCHEDULED:
                flash.is_part_of_a_start = True
                self._write(flash)
            elif flash.phase is Phase.WRITING and flash.kind == "bios":
                self._ruin(flash)
            elif flash.phase is Phase.WRITTEN and flash.kind != "bmc":
                self._activate(flash)

    def _in(self, phase: Phase) -> list[Flash]:
        return [flash for flash in self._open if flash.phase is phase]

    def _take(self, delivery: Delivery, path: str) -> Response:
        content = delivery.content or b""
        if len(content) > (self._update_service.get("MaxImageSizeBytes") or len(content)):
            return error(413, "Base.1.0.PayloadTooLarge", "The image is too large.")
        image = firmware_files.parse(content)
        matching = [one for one in self.components.values() if image and fnmatchcase(one.id, image.component)]
        if matching and delivery.was_pushed:
            objection = objection_to_push(self.vendor, delivery.parameters, matching[0].id, matching[0].kind)
            if objection:
                raise Refused(objection)
        task = self.tasks.add(path)
        if image and matching:
            self.flashes.append((image.component, image.version))
            self._begin(Flash(image, matching, delivery.parameters, task))
        elif delivery.content is None:
            move_task(task, "Exception", "Update.1.0.TransferFailed", "The image could not be fetched.")
        else:
            move_task(task, "Exception", "Update.1.0.VerificationFailed", "The image is not for this machine.")
        if self.vendor in (Vendor.DELL, Vendor.DGX):
            return Response(202, headers={"Location": task["@odata.id"]})
        if self.vendor is Vendor.STANDARD:
            return Response(202, dict(task), {"Location": f"{task['@odata.id']}/Monitor"})
        return Response(202, dict(task))

    def _begin(self, flash: Flash) -> None:
        self._open.append(flash)
        if self.vendor is Vendor.DELL and flash.kind != "bmc":
            flash.tell("Pending", "AwaitToUpdate", "Task successfully scheduled.")
            if flash.parameters.get(APPLY_TIME, "Immediate") == "Immediate":  # iDRAC then restarts the host itself
                self._service.reset({}, "ForceRestart")
        elif self.vendor is Vendor.HPE and flash.kind == "bios":
            flash.tell("Completed", "UpdateSuccessful", "The operation completed.")
        elif self.vendor is Vendor.HPE and flash.kind == "nic":
            flash.tell("Starting", "TargetDetermined", "The target has been determined.")
        else:
            self._write(flash)

    def _write(self, flash: Flash) -> None:
        flash.phase = Phase.WRITING
        flash.ends_at = time.monotonic() + self.flash_seconds
        flash.tell("Running", "InstallingOnComponent", "The image is being applied.")

    def _let_time_pass(self) -> None:
        for flash in self._in(Phase.WRITING):
            if flash in self._open and not self.is_held and time.monotonic() >= flash.ends_at:
                self._finish_writing(flash)

    def _finish_writing(self, flash: Flash) -> None:
        if self.forgets_tasks:
            self.tasks.forget_all()
        if flash.image.fails:
            self._open.remove(flash)
            flash.tell("Exception", "ApplyFailed", "The image could not be applied.")
            return
        flash.phase = Phase.WRITTEN
        flash.tell("Completed", "UpdateSuccessful", "The image was applied.")
        self._show_pending(flash, flash.image.version)
        if flash.is_part_of_a_start:
            self._activate(flash)
        elif flash.kind == "bmc" and self.vendor not in (Vendor.DGX, Vendor.GB200):  # those wait for a reset
            self._restart_bmc()

    def _show_pending(self, flash: Flash, version: str | None) -> None:
        """Show the version in Lenovo's resource for an image that does not run yet."""
        pending = self.components.get(f"{flash.components[0].id}-Pending")
        if pending:
            pending.resource["Version"] = version or self._first_versions.get(pending.id)

    def _activate(self, flash: Flash) -> None:
        self._open.remove(flash)
        self._show_pending(flash, None)
        for component in flash.components:
            self.set_version(component.id, flash.image.version)
            self.ruined.discard(component.id)
        if flash.kind == "bmc" and not keeps_bmc_settings(self.vendor, flash.parameters):
            self._service.password = "the factory's"

    def _ruin(self, flash: Flash) -> None:
        self._open.remove(flash)
        flash.tell("Exception", "ApplyFailed", "The update was interrupted.")
        for component in flash.components:
            self.set_version(component.id, RUINED)
            self.ruined.add(component.id)

    def _restart_bmc(self) -> None:
        for flash in list(self._open):
            if flash.phase is Phase.WRITING:
                self._ruin(flash)
            elif flash.phase is Phase.WRITTEN and flash.kind == "bmc":
                self._activate(flash)
        self._service.sessions.clear()
        self.tasks.forget_all()
        self.bmc_restarts += 1
        self.after_bmc_restart()


def _add_update_service(service: Service) -> None:
    simple_update = {
        "target": f"{UPDATE_SERVICE}/Actions/UpdateService.SimpleUpdate",
        "TransferProtocol@Redfish.AllowableValues": ["HTTP", "HTTPS"],
    }
    tree = service.tree
    tree[ROOT]["UpdateService"] = to(UPDATE_SERVICE)
    tree[UPDATE_SERVICE] = to(UPDATE_SERVICE) | {
        "Id": "UpdateService",
        "Name": "Update service",
        "ServiceEnabled": True,
        "FirmwareInventory": to(INVENTORY),
        "MultipartHttpPushUri": f"{UPDATE_SERVICE}/upload",
        "MaxImageSizeBytes": 64 << 20,
        "Actions": {SIMPLE_UPDATE: simple_update},
    }
    tree[INVENTORY] = to(INVENTORY) | {"Name": "Firmware inventory", "Members": []}
    add_component(tree, "BIOS", service.system["BiosVersion"])
    add_component(tree, "BMC", tree[MANAGER]["FirmwareVersion"])


def install(service: Service) -> None:
    if SYSTEM in service.tree:
        reset = {"target": f"{MANAGER}/Actions/Manager.Reset", "ResetType@Redfish.AllowableValues": ["GracefulRestart"]}
        service.tree[MANAGER].setdefault("Actions", {})["#Manager.Reset"] = reset
        if UPDATE_SERVICE not in service.tree:
            _add_update_service(service)
    service.features.append(Updates(service))
