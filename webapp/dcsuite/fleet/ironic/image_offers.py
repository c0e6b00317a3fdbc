"""Offers images to Ironic's conductors on the media server, for as long as any node is being deployed.

An image has one URL for all nodes, so that a conductor fetches and unpacks it once. An image in object storage is
copied here first, since a conductor begins with a HEAD, which a signed URL does not allow.
"""

import shutil
from contextlib import suppress
from pathlib import Path

from ansible_collections.dcsuite.metal.plugins.module_utils.identity import takes_config_drive

from ...core import secrets, site
from ...core.database import db
from ...core.errors import Conflict
from ...images import store
from ...images.models import Image
from ..work.models import Phase, Work

_FILE_NAME = "disk.raw.zst"


def _directory() -> Path:
    return site.settings.media_dir / "ironic"


def require_deployable(image: Image) -> None:
    image.require_its_disk()
    if not takes_config_drive(store.manifest_of(image.directory)):
        raise Conflict(
            f"the image {image} cannot take its identity from a config drive, so Ironic cannot deploy it. "
            "Build a new version of it"
        )


def offer(image: Image) -> str:
    """Return its URL."""
    require_deployable(image)
    token = secrets.derive(f"image for Ironic {image.id}").hex()[:32]
    path = _directory() / token / _FILE_NAME
    path.parent.mkdir(parents=True, exist_ok=True)
    path.parent.touch()  # the media server refuses what has lain for a day
    if not image.bucket:
        with suppress(FileExistsError):
            path.symlink_to(image.directory / store.manifest_of(image.directory)["file"])
    elif not path.exists():
        store.download(image.directory, image.bucket, path)
    return f"{site.settings.media_url}/{path.relative_to(site.settings.media_dir)}"


def withdraw_unused() -> None:
    """The write lock keeps a deployment from beginning meanwhile."""
    if not _directory().exists():
        return
    with db.atomic():
        if not Work.select().where(Work.phase == Phase.IRONIC_DEPLOY).exists():
            shutil.rmtree(_directory(), ignore_errors=True)
