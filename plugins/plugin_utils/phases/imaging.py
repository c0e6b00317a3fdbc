"""Phases that write an image and boot it, or stage it for a later cluster. They read the role imaging."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...module_utils.errors import MetalError
from ...module_utils.identity import FIRST_BOOT_FILE, Identity
from .. import media_slots
from ..hosts.failure import HostFailure
from ..hosts.host import Host, Json
from ..hosts.login import Login
from ..reports import Cause
from ..state_directory import stored_ssh_key
from . import cabling, power
from .journey import Arrived, Journey

_FIRST_BOOT = "first boot"
_WARM_LOGIN_SECONDS = 30


def _image_dir(host: Host) -> Path:
    return Path(host.value("imaging_image_dir")).expanduser()


def _manifest(host: Host) -> Json:
    return dict(json.loads((_image_dir(host) / "manifest.json").read_text()))


def _staged_key(journey: Journey, name: str) -> dict[str, str]:
    return stored_ssh_key(journey.state_dir / "staged" / journey.host.name / name)


@contextmanager
def _offered_image(host: Host) -> Iterator[str]:
    """Yield the URL from which the node fetches the image."""
    elsewhere = host.value("imaging_image_url", None)
    if elsewhere:
        yield elsewhere
        return
    directory = Path(host.value("imaging_media_dir")).expanduser()
    file = _manifest(host)["file"]
    slot = media_slots.make(directory, _image_dir(host) / file)
    try:
        yield f"{host.value('imaging_media_url')}/{slot.name}/{file}"
    finally:
        media_slots.remove(directory, slot.name)


def _identity(host: Host) -> Identity:
    host_key = host.value("imaging_host_key")
    return Identity(
        hostname=host.value("imaging_hostname"),
        host_private_key=host_key["private"],
        host_public_key=host_key["public"],
        admin_public_key=host.value("imaging_admin_public_key"),
        network=host.value("imaging_network"),
    )


def write_image(journey: Journey) -> None:
    host = journey.host
    host.begin("Stream the image to the boot disk")
    with _offered_image(host) as url:
        written = host.run_long_module(
            "disk_image",
            int(host.value("imaging_timeout_seconds")),
            url=url,
            sha256=_manifest(host)["sha256"],
            disks=host.value("imaging_disks", None) or journey.record["disks"],
            serial=host.value("imaging_disk_serial"),
            root_size_gib=host.value("imaging_root_size_gib"),
        )
    host.begin("Write name, keys and network settings to the disk")
    identity = _identity(host)
    files = identity.files() + identity.files_until_first_boot()
    host.run_module("node_config", name="identity", root_device=written["root_device"], files=files)


def boot_from_disk(journey: Journey) -> None:
    host = journey.host
    with journey.bmc("imaging_bmc") as bmc:
        power.switch(journey, bmc, power.OFF)
        host.begin("Choose the disk for the next boot")
        power.choose_boot_device(bmc, "disk")
        host.begin("Boot the written image")
        power.start(journey, bmc)
    journey.expect_boot_within(int(host.value("imaging_boot_timeout_seconds")))


def start_installed_system(journey: Journey) -> None:
    journey.host.begin("Leave the service image")
    boot_from_disk(journey)


def await_installed_system(journey: Journey) -> None:
    host = journey.host
    host.log_in(Login(host.value("imaging_admin_key_file"), host.value("imaging_host_key")["public"]))
    journey.await_system("the installed system")


def stage_image(journey: Journey) -> None:
    """Write the image with keys of its own. The machine is clean without it, so a failure only leaves it unstaged."""
    host = journey.host
    host.define(
        imaging_hostname="staged",
        imaging_host_key=_staged_key(journey, "host"),
        imaging_admin_public_key=_staged_key(journey, "admin")["public"],
    )
    try:
        write_image(journey)
    except MetalError as error:
        host.say(f"The image is not staged: {error}")
    else:
        journey.staged_sha256 = _manifest(host)["sha256"]


def stage_image_if_wanted(journey: Journey) -> None:
    if journey.host.flag("stage_image"):
        stage_image(journey)


def record_what_is_staged(journey: Journey) -> None:
    """Once the machine is off. The BMC's time of the last start later shows whether the disk has been booted."""
    if journey.staged_sha256:
        journey.update_record(staged={"sha256": journey.staged_sha256, "last_reset_time": journey.last_reset_time})
    journey.host.report({"staged_sha256": journey.staged_sha256})


def require_staged(journey: Journey) -> None:
    if not journey.staged_sha256:
        journey.host.begin("Require that the image is staged")
        raise HostFailure(Cause.NOT_STAGED, "The image is not staged.")


def _distrust_used_disk(host: Host, sign: str) -> None:
    """Writing the image anew would leave the machine's other disks as that use has left them."""
    if host.flag("dcs_refuse_used_machines"):
        raise HostFailure(Cause.HAS_RUN, f"it has run since it was erased: {sign}")
    host.say(f"The staged disk is not trusted: {sign}")


def start_staged_system(journey: Journey) -> None:
    """Boot the disk as it is, if it is staged with the wanted image. It gets one try."""
    staged = journey.record["staged"]
    if not (journey.is_newly_taken and staged and staged["sha256"] == _manifest(journey.host)["sha256"]):
        return
    if staged.get("is_warm"):  # it runs already, and the next phase sees whether it has done so without a break
        journey.bookmark.is_starting_staged = True
        journey.expect_boot_within(_WARM_LOGIN_SECONDS)
        return
    if journey.last_reset_time != staged["last_reset_time"]:
        _distrust_used_disk(journey.host, "its BMC has seen a start since it was staged")
        return
    journey.bookmark.is_starting_staged = True
    boot_from_disk(journey)


def is_staged_system_untouched(journey: Journey) -> bool:
    host = journey.host
    host.log_in(Login(_staged_key(journey, "admin")["file"], _staged_key(journey, "host")["public"]))
    is_first_boot = f"tr -d - </proc/sys/kernel/random/boot_id | grep -qxf {FIRST_BOOT_FILE}"
    command = f"{is_first_boot} && echo {_FIRST_BOOT} || echo it has been booted since it was staged"
    try:
        answer = journey.await_system("the staged system", command)
    except HostFailure as failure:
        if failure.cause != Cause.WRONG_MACHINE:
            host.say(f"The staged disk is not trusted: {failure}")
            return False
        answer = str(failure)
    if answer != _FIRST_BOOT:
        _distrust_used_disk(host, answer)
    return answer == _FIRST_BOOT


def await_staged_system(journey: Journey) -> None:
    """Give a staged system its cluster's identity, and arrive. One that does not come up is written anew."""
    if not journey.bookmark.is_starting_staged:
        return
    host = journey.host
    is_untouched = is_staged_system_untouched(journey)
    journey.bookmark.is_starting_staged = False
    if not is_untouched:
        return
    cabling.require_unmoved_cables(journey)
    host.begin("Give the staged system its name and keys")
    commands = [["hostname", "--file", "/etc/hostname"], ["systemctl", "restart", "ssh.service"]]
    host.run_module("node_config", name="identity", files=_identity(host).files(), commands=commands)
    record_provisioning(journey)
    raise Arrived


def record_provisioning(journey: Journey) -> None:
    journey.update_record(provisioned=True, staged=None)
