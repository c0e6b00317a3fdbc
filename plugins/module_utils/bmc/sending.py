"""Gets a firmware file to a BMC. Everything that can be checked is checked before anything is sent."""

import hashlib
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO
from urllib.parse import unquote, urlsplit

import jmespath
import requests

from ..errors import MetalError
from . import refusals, update_parameters
from .access import BmcError, Json, LostReply
from .firmware import Component
from .session import link
from .system import Host
from .transport import Reply, Upload

METHODS = ("auto", "multipart", "simple_update")
LARGEST_FILE_BYTES = 16 << 30  # where the BMC names no limit
DOWNLOAD_SILENCE_SECONDS = 60


class NotSent(BmcError):
    """The BMC certainly has not taken the file, so nothing was flashed."""


@dataclass(frozen=True)
class Update:
    """A firmware file, and the version that the component must then show. With `path`, `url` serves the same file."""

    component: str
    version: str
    sha256: str
    path: str | Path | None = None
    url: str | None = field(default=None, repr=False)
    method: str = "auto"
    targets: Sequence[str] = ()
    parameters: Json = field(default_factory=dict)


@dataclass(frozen=True)
class Parcel:
    """A request for an update that is ready to be sent."""

    uri: str
    body: Json | Upload

    def send(self, host: Host) -> Reply | None:
        """Send it once, and return the reply, or None if it was lost. After a server error it may have the file."""
        session = host.session
        session.transport.close()  # a connection that was kept open may be dropped just as the file goes out
        try:
            reply = session.request("POST", self.uri, self.body)
        except LostReply as lost:
            if isinstance(self.body, Upload) and self.body.was_cut_short:
                raise NotSent(f"{lost}, before it had the whole file") from None
            return None
        except MetalError as error:
            raise NotSent(str(error)) from None
        if refusals.is_absent(reply):
            raise NotSent(f"{session.name} did not take the firmware: {session.describe(reply)}")
        return reply


def _download(url: str, file: IO[bytes], limit_bytes: int) -> None:
    """Copy until the file is over the limit. No error names the URL, which may hold a secret."""
    server = urlsplit(url).hostname
    try:
        with requests.get(url, stream=True, timeout=DOWNLOAD_SILENCE_SECONDS) as response:
            if not response.ok:
                raise NotSent(f"{server} answered HTTP {response.status_code} for the firmware's url")
            for chunk in response.iter_content(1 << 20):
                file.write(chunk)
                if file.tell() > limit_bytes:
                    break
    except requests.RequestException as error:
        raise NotSent(f"the firmware could not be fetched from {server} ({type(error).__name__})") from None
    file.flush()


def _open(update: Update) -> IO[bytes]:
    try:
        return open(update.path, "rb") if update.path else tempfile.TemporaryFile()
    except OSError as error:
        raise NotSent(f"the firmware file {update.path} cannot be read ({error.strerror})") from None


@contextmanager
def _checked_file(update: Update, limit_bytes: int) -> Iterator[IO[bytes]]:
    with _open(update) as file:
        if not update.path:
            _download(str(update.url), file, limit_bytes)
        if os.fstat(file.fileno()).st_size > limit_bytes:
            raise NotSent(f"the firmware file is larger than the {limit_bytes} bytes that the BMC takes")
        file.seek(0)
        digest = hashlib.sha256()
        while chunk := file.read(1 << 20):
            digest.update(chunk)
        if digest.hexdigest() != update.sha256.lower():
            raise NotSent(f"the firmware file has the SHA-256 {digest.hexdigest()}, not {update.sha256}")
        yield file


def _file_name(update: Update) -> str:
    """Return the bare name, by whose ending some BMCs tell the kind of file."""
    name = Path(update.path or unquote(urlsplit(update.url or "").path)).name
    return re.sub(r"[^A-Za-z0-9._-]", "_", name) or "firmware.bin"


def _is_pushed(update: Update, bmc_name: str, takes_a_push: bool, takes_a_url: bool) -> bool:
    if update.method != "simple_update" and takes_a_push:
        return True
    if update.method == "multipart":
        raise NotSent(f"{bmc_name} offers no multipart push")
    if not takes_a_url:
        raise NotSent(f"{bmc_name} offers no SimpleUpdate" + ("" if takes_a_push else " and no multipart push"))
    if not update.url:
        raise NotSent(f"{bmc_name} has to fetch the firmware itself, by SimpleUpdate, which needs a url")
    return False


@contextmanager
def pack(host: Host, update: Update, components: list[Component]) -> Iterator[Parcel]:
    """Choose the method, check the file and work out the parameters. This changes nothing, and raises `NotSent`."""
    session = host.session
    if not update.path and urlsplit(update.url or "").scheme not in ("http", "https"):
        raise NotSent("firmware needs a path, or a url that begins with http:// or https://")
    for component in components:
        if component.version is None:
            raise NotSent(f"{session.name} shows no version of {component.id}. Some do only while the host is on")
    service = session.read_if_present(link(session.root, "UpdateService"))
    push_uri = service.get("MultipartHttpPushUri")
    action = jmespath.search('Actions."#UpdateService.SimpleUpdate"', service) or {}
    is_pushed = _is_pushed(update, session.name, bool(push_uri), bool(action.get("target")))
    chosen = update.parameters | ({"Targets": list(update.targets)} if update.targets else {})
    with _checked_file(update, service.get("MaxImageSizeBytes") or LARGEST_FILE_BYTES) as file:
        if is_pushed:
            parameters = update_parameters.for_push(host, service, components) | chosen
            yield Parcel(str(push_uri), Upload(parameters, _file_name(update), file))
        else:
            body = update_parameters.for_simple_update(host, action, components, str(update.url)) | chosen
            yield Parcel(action["target"], body)


def check(host: Host, update: Update, components: list[Component]) -> None:
    """Raise `NotSent` if the file would not be sent."""
    with pack(host, update, components):
        pass
