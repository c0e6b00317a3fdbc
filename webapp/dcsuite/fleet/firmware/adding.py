"""Makes a firmware baseline: from what a good machine has, from an earlier one, and from what is given.

It has the id of the operation that made it. A file's URL may hold a credential, so that is stored among the secrets.
"""

import re
from dataclasses import asdict, dataclass, field, replace
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

from ansible_collections.dcsuite.metal.plugins.module_utils.bmc import bios, firmware
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.connection import Bmc, redfish_host
from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError

from ...core import secrets, typed_json
from ...core.database import db
from ...core.errors import Conflict, DcsError, Invalid, NotFound
from ...operations.lanes import Lane
from ...operations.models import Operation, open_operation
from ...operations.redaction import storable
from ...operations.workflows import Context, StepKind, Workflow
from .. import bmcs
from ..lifecycle import DECOMMISSIONED, Driver
from ..models import Machine, Node, Profile
from ..profiles import profile_named
from . import files
from .models import DEPRECATED, DRAFT, STABLE, Firmware, FirmwareBaseline, MachineFirmware, find_baseline

Json = dict[str, Any]
# On a DGX it closes the host's way into the BMC, which is done on request and must not be undone by a capture.
_HOST_ACCESS_SETTING = "KcsInterfaceDisable"


@dataclass(frozen=True)
class _Arguments:
    profile_id: str
    version: str
    firmware: list[Json]
    bios_settings: Json  # None drops one that was captured
    machine_id: str | None


@dataclass(frozen=True)
class _Captured:
    firmware: list[Json] = field(default_factory=list)
    bios_settings: Json = field(default_factory=dict)


def _given(operation: Operation) -> _Arguments:
    return typed_json.load(_Arguments, operation.arguments)


def _file_name(url: str) -> str:
    name = PurePosixPath(unquote(urlsplit(url).path)).name
    return re.sub(r"[^A-Za-z0-9._-]", "_", name).lstrip(".")[-100:] or "firmware.bin"


def _entry(given: Json, place: str) -> Firmware:
    sha256 = given.get("sha256")
    if not sha256:
        if given.get("url"):
            raise Invalid(f"{place}.sha256", "is needed with a url")
        return Firmware(given["component"], given["version"])
    kept = files.kept(sha256)
    if not (kept or given.get("url")):
        raise Invalid(f"{place}.url", "is needed, since no file with that sha256 is kept yet")
    return Firmware(given["component"], given["version"], sha256, kept.name if kept else _file_name(given["url"]))


def _require_a_good_machine(machine: Machine, field_name: str) -> None:
    node = Node.get_or_none(machine=machine)
    if machine.state == DECOMMISSIONED:
        raise Invalid(field_name, f"{machine} is decommissioned")
    if node and node.attachment:
        raise Invalid(field_name, f"{machine} has not been sanitized since a cluster had it, so it proves nothing")


def _machine_to_capture(key: str, profile: Profile) -> Machine:
    try:
        machine = Machine.find(key)
    except NotFound as error:
        raise Invalid("capture_from", str(error)) from None
    if machine.profile_id != profile.id:
        raise Invalid("capture_from", f"{machine} does not have the profile {profile.name}")
    _require_a_good_machine(machine, "capture_from")
    return machine


def _refuse_passwords(settings: Json) -> None:
    for name in filter(bios.is_secret, settings):
        raise Invalid(f"bios_settings.{name}", "is a password, which does not read back")


def _earlier(profile: Profile, version: str) -> FirmwareBaseline:
    try:
        return find_baseline(profile.id, version)
    except NotFound:
        raise Invalid("based_on", f"there is no firmware baseline {profile.name}/{version}") from None


def request_baseline(request: Json) -> Operation:
    with db.atomic():
        profile = profile_named(request["profile"])
        if profile.driver == Driver.IRONIC:
            raise Invalid("profile", f"{profile.name} has the driver ironic, so its firmware is managed there")
        subject = f"baseline {profile.name}/{request['version']}"
        if FirmwareBaseline.get_or_none(profile=profile, version=request["version"]) or open_operation(subject):
            raise Conflict(f"the firmware {subject} exists or is being added; versions never change, so pick another")
        entries = [_entry(given, f"firmware.{index}") for index, given in enumerate(request["firmware"])]
        if len({entry.component for entry in entries}) < len(entries):
            raise Invalid("firmware", "names a component twice")
        settings = request["bios_settings"]
        _refuse_passwords(settings)
        if request["based_on"]:
            earlier = _earlier(profile, request["based_on"])
            entries = list({entry.component: entry for entry in earlier.entries + entries}.values())
            settings = earlier.bios_settings | settings
        machine_id = _machine_to_capture(request["capture_from"], profile).id if request["capture_from"] else None
        if not (entries or machine_id or any(value is not None for value in settings.values())):
            raise Invalid("firmware", "give firmware, bios_settings, capture_from or based_on")
        given = _Arguments(profile.id, request["version"], list(map(asdict, entries)), settings, machine_id)
        operation = ADD.start(subject, given)
        secrets.put_each({(operation.id, one["sha256"]): one["url"] for one in request["firmware"] if one.get("url")})
        return operation


def _read_machine(context: Context) -> None:
    arguments = context.arguments(_Arguments)
    machine = Machine.get_by_id(arguments.machine_id)
    _require_a_good_machine(machine, "capture_from")

    def capture(bmc: Bmc) -> Json:
        host = redfish_host(bmc)
        components = firmware.installed(host)
        given = [one for entry in arguments.firmware for one in firmware.matching(components, entry["component"])]
        entries = [Firmware(one.id, one.version) for one in components if one.version and one not in given]
        settings = {name: value for name, value in bios.capture(host).items() if name != _HOST_ACCESS_SETTING}
        return asdict(_Captured(list(map(asdict, entries)), settings))

    (found,) = bmcs.read([machine], capture)
    if isinstance(found, MetalError):
        raise DcsError(f"{machine}: {found}")
    context.keep_state(_Captured(**storable(found)))


def _fetch_files(context: Context) -> None:
    urls = secrets.get_named(context.operation.id, [one["sha256"] for one in _given(context.operation).firmware])
    for entry in context.arguments(_Arguments).firmware:
        if entry["sha256"] in urls:
            files.fetch(urls[entry["sha256"]], entry["sha256"], entry["file_name"], context.stop_if_cancelled)
            context.log(f"{entry['file_name']} is kept, and has its checksum")


def _with_its_file(entry: Firmware, earlier: list[Firmware]) -> Firmware:
    """An entry without a file gets the one that an earlier firmware baseline has for the same version."""
    alike = [one for one in earlier if one.sha256 and str(one).lower() == str(entry).lower()]
    sha256 = entry.sha256 or (alike[0].sha256 if alike else None)
    kept = files.kept(sha256) if sha256 else None
    if entry.sha256 and not kept:
        raise DcsError(f"the file of {entry} is no longer kept; give its url")
    return replace(entry, sha256=sha256, file_name=kept.name) if kept else entry


def _record(context: Context) -> None:
    arguments = context.arguments(_Arguments)
    captured = context.state(_Captured)
    with db.atomic():
        of_the_profile = FirmwareBaseline.select().where(FirmwareBaseline.profile == arguments.profile_id)
        earlier = [entry for baseline in of_the_profile for entry in baseline.entries]
        entries = [_with_its_file(Firmware(**entry), earlier) for entry in arguments.firmware + captured.firmware]
        settings = captured.bios_settings | arguments.bios_settings
        values = {
            "profile": Profile.find(arguments.profile_id),
            "version": arguments.version,
            "firmware": list(map(asdict, entries)),
            "bios_settings": {name: value for name, value in settings.items() if value is not None},
            "captured_from": arguments.machine_id and Machine.get_by_id(arguments.machine_id).name,
        }
        FirmwareBaseline.get_or_create(id=context.operation.id, defaults=values)
        _forget_urls(context)


def _forget_urls(context: Context) -> None:
    secrets.forget(context.operation.id)


def remove_baseline(baseline: FirmwareBaseline) -> None:
    """Its files go with the next pruning, unless another names them."""
    with db.atomic():
        baseline = baseline.fresh()
        baseline.require_no_operation()
        is_had = MachineFirmware.select().where(MachineFirmware.baseline == baseline).exists()
        if baseline.state not in (DRAFT, DEPRECATED):
            raise Conflict(f"the firmware baseline {baseline} is {baseline.state}; deprecate it first")
        if is_had and baseline.was_stable and FirmwareBaseline.get_or_none(profile=baseline.profile, state=STABLE):
            raise Conflict(f"machines still have the firmware baseline {baseline}; roll the STABLE one out first")
        for column in (MachineFirmware.baseline, MachineFirmware.compared_with):
            MachineFirmware.update({column: None}).where(column == baseline).execute()
        baseline.delete_instance()


ADD = Workflow(
    files.ADDING_KIND,
    [
        StepKind(
            "read_the_machine",
            "Read the machine",
            _read_machine,
            Lane.READING,
            applies_to=lambda operation: _given(operation).machine_id is not None,
        ),
        StepKind("fetch_the_files", "Fetch the files", _fetch_files, Lane.BUILDING),
        StepKind("record_the_baseline", "Record the firmware baseline", _record),
    ],
    [StepKind("forget_the_urls", "Forget the files' URLs", _forget_urls)],
)
