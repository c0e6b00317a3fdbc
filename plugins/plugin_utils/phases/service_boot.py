"""Phases that boot the service image, and prove that it is the one answering. They read the role service_boot."""

from contextlib import suppress
from pathlib import Path
from typing import cast

from ...module_utils.bmc import media
from ...module_utils.bmc.connection import Bmc, Redfish
from ...module_utils.errors import MetalError
from ...module_utils.network_boot import identity_mismatch
from .. import media_slots, service_medium
from ..hosts.failure import HostFailure
from ..hosts.host import Host
from ..hosts.login import Login
from ..reports import Cause
from ..state_directory import write_private
from . import power
from .journey import Journey

VIRTUAL_MEDIA = "virtual_media"
HTTP_URI = "http_uri"
NETWORK = "network"
_MEDIA_SECONDS = 120
_MEDIUM = "service.iso"
_READ_IDENTITY = 'echo "dmi|$(cat /sys/class/dmi/id/product_uuid)|$(cat /sys/class/dmi/id/product_serial)"'


def _path(host: Host, variable: str) -> Path:
    return Path(host.value(variable)).expanduser()


def _client_key_file(host: Host) -> Path:
    return _path(host, "service_boot_key_dir") / "key"


def _choose_method(host: Host, offered: list[str]) -> str:
    wanted = host.value("service_boot_method")
    for method in offered:
        is_allowed = method != NETWORK or host.flag("service_boot_allow_network_boot")
        if is_allowed and wanted in ("auto", method):
            return method
    raise MetalError(
        f"The BMC offers {', '.join(offered) or 'no way to boot'}, and the boot method is {wanted}. "
        "Plain network boot proves less about the host, so it needs allow_network_boot."
    )


def _make_medium(journey: Journey) -> None:
    host = journey.host
    bookmark = journey.bookmark
    slot = media_slots.make(_path(host, "service_boot_media_dir"))
    bookmark.slot_token = slot.name
    bookmark.host_public_key = service_medium.make(
        image_dir=_path(host, "service_boot_image_dir"),
        dest=slot / _MEDIUM,
        client_key_file=_client_key_file(host),
        network=host.value("service_boot_network"),
        network_boot_dir=_path(host, "service_boot_network_boot_dir") if bookmark.boot_method == NETWORK else None,
    )
    bookmark.client_key = _client_key_file(host).read_text()


def _offer_medium(journey: Journey, bmc: Bmc) -> None:
    host = journey.host
    method = journey.bookmark.boot_method
    file = f"{journey.bookmark.slot_token}/{_MEDIUM}"
    if method == VIRTUAL_MEDIA:
        system = cast(Redfish, bmc).host  # only Redfish offers virtual media
        host.begin("Insert the boot medium")
        url = f"{host.value('service_boot_media_url')}/{file}"
        media.insert(system, media.cd_slots(system), url, _MEDIA_SECONDS)
    host.begin("Choose the medium for the next boot")
    power.choose_boot_device(
        bmc,
        device="cd" if method == VIRTUAL_MEDIA else "network",
        target=host.value("service_boot_target", None),
        url=f"{host.value('service_boot_node_media_url')}/{file}" if method == HTTP_URI else None,
    )


def start_service_image(journey: Journey) -> None:
    host = journey.host
    bookmark = journey.bookmark
    host.begin("Find out how the host can boot")
    with journey.bmc("service_boot_bmc") as bmc:
        bookmark.boot_method = _choose_method(host, bmc.boot_methods())
        if bookmark.boot_method == NETWORK:
            bookmark.identity = bmc.identity()
        # Before the medium exists, so that the old system cannot read its keys.
        host.begin("Power the host off")
        power.switch(journey, bmc, power.OFF)
        host.begin("Make a boot medium with keys for this boot only")
        _make_medium(journey)
        _offer_medium(journey, bmc)
        host.begin("Power the host on")
        power.start(journey, bmc)
    seconds = int(host.value("service_boot_timeout_seconds"))
    if bookmark.boot_method == NETWORK:
        seconds = min(seconds, int(host.value("service_boot_window_seconds")))
    journey.expect_boot_within(seconds)


def withdraw_boot_medium(journey: Journey) -> None:
    """Take the medium off the web server and out of the drive, if one is on offer."""
    bookmark = journey.bookmark
    if not bookmark.slot_token:
        return
    media_slots.remove(_path(journey.host, "service_boot_media_dir"), bookmark.slot_token)
    bookmark.slot_token = ""
    if bookmark.boot_method == VIRTUAL_MEDIA:
        journey.host.begin("Eject the boot medium")
        with journey.bmc("service_boot_bmc") as bmc:
            system = cast(Redfish, bmc).host
            media.eject(system, [slot for slots in media.cd_slots(system) for slot in slots], _MEDIA_SECONDS)


def withdraw_boot_medium_if_possible(journey: Journey) -> None:
    with suppress(MetalError):
        withdraw_boot_medium(journey)


def _require_the_bmcs_own_host(journey: Journey) -> None:
    """Any host on the network could have fetched what a plain network boot offers."""
    journey.host.begin("Require the host to be the BMC's own")
    lines = journey.host.run_command(_READ_IDENTITY)["stdout_lines"]
    answer = next((line for line in lines if line.startswith("dmi|")), "dmi||")  # sshd writes remarks there too
    _, uuid, serial = answer.split("|", 2)
    mismatch = identity_mismatch(journey.bookmark.identity, uuid, serial)
    if mismatch:
        text = f"the host that booted from the network is not proved to be this machine: {mismatch}"
        raise HostFailure(Cause.WRONG_MACHINE, text)


def await_service_image(journey: Journey) -> None:
    host = journey.host
    bookmark = journey.bookmark
    write_private(_client_key_file(host), bookmark.client_key)  # a later run has another state directory
    host.log_in(Login(str(_client_key_file(host)), bookmark.host_public_key))
    journey.await_system("the service image")
    withdraw_boot_medium(journey)
    if bookmark.boot_method == NETWORK:
        _require_the_bmcs_own_host(journey)
