"""Makes a golden image: from a recipe, or from a disk image that was made elsewhere.

An image has the id of the operation that made it. Its recipe may hold secrets, so that is stored among them.
"""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ..core import secrets, site
from ..core.database import db
from ..core.errors import Conflict
from ..operations.lanes import Lane
from ..operations.models import Operation, open_operation
from ..operations.playbooks import play, require_success
from ..operations.runner import Run
from ..operations.workflows import Context, StepKind, Workflow
from . import store
from .models import Image, directory_of

BUILD_SECONDS = 4 * 3600


@dataclass(frozen=True)
class _Arguments:
    name: str
    version: str
    source: dict[str, str] | None = None  # of an import: its checksum, and its URL without the query


@dataclass(frozen=True)
class _State:
    bucket: str | None = None


def request_image(
    name: str, version: str, recipe: dict[str, Any] | None = None, source: dict[str, str] | None = None
) -> Operation:
    with db.atomic():
        subject = f"{name}/{version}"
        if Image.get_or_none(name=name, version=version) or open_operation(subject):
            raise Conflict(f"the image {subject} exists or is being built; versions never change, so pick another")
        if source:
            shown = urlsplit(source["url"])._replace(query="", fragment="").geturl()  # a query may be a credential
            operation = IMPORT.start(subject, _Arguments(name, version, source | {"url": shown}))
            secrets.put(operation.id, "url", source["url"])
        else:
            operation = BUILD.start(subject, _Arguments(name, version))
            secrets.put(operation.id, "recipe", json.dumps(recipe or {}))
        return operation


def encrypt_stored_recipes() -> None:
    """Move recipes that an earlier release stored in the clear among the secrets. A migration has no key for that."""
    with db.atomic():
        for operation in Operation.select().where(Operation.kind == BUILD.kind):
            recipe = operation.arguments.pop("recipe", None)
            if recipe is not None:
                secrets.put(operation.id, "recipe", json.dumps(recipe))
                operation.change(arguments=operation.arguments)
        for image in Image.select().where(Image.plain_recipe.is_null(False)):
            secrets.put(image.id, "recipe", json.dumps(image.plain_recipe))
            image.change(plain_recipe=None)


def build_run(playbook: str, variables: dict[str, Any]) -> Run:
    return Run(playbook, BUILD_SECONDS, variables=variables | {"image_build_mirrors": site.settings.package_mirrors})


@contextmanager
def tidying_up(directory: Path) -> Iterator[None]:
    """Remove what a build that was stopped leaves beside its directory."""
    try:
        yield
    finally:
        for work in directory.parent.glob(f"{directory.name}.work-*"):
            shutil.rmtree(work, ignore_errors=True)


def _make(context: Context, playbook: str, variables: dict[str, Any]) -> None:
    directory = directory_of(context.operation.id)
    with tidying_up(directory):
        require_success(play(context, build_run(playbook, variables | {"image_dir": directory})).values())


def _build(context: Context) -> None:
    _make(context, "build_image", {"image_recipe": json.loads(secrets.get(context.operation.id, "recipe"))})


def _import(context: Context) -> None:
    source = context.arguments(_Arguments).source
    assert source
    variables = {"image_url": secrets.get(context.operation.id, "url"), "image_sha256": source["sha256"]}
    _make(context, "import_image", variables)


def _store(context: Context) -> None:
    context.keep_state(_State(bucket=store.upload(directory_of(context.operation.id))))


def _packages(directory: Path) -> dict[str, str]:
    rows = (line.partition("\t") for line in (directory / "packages.txt").read_text().splitlines())
    return {name: version for name, _, version in rows}


def _record(context: Context) -> None:
    image_id = context.operation.id
    arguments = context.arguments(_Arguments)
    directory = directory_of(image_id)
    manifest = store.manifest_of(directory)
    values = {
        "name": arguments.name,
        "version": arguments.version,
        "source": arguments.source,
        "bucket": context.state(_State).bucket,
        "sha256": manifest["sha256"],
        "size_bytes": manifest["size_bytes"],
        "packages": _packages(directory),
    }
    image, _ = Image.get_or_create(id=image_id, defaults=values)
    secrets.forget(image_id, "url")
    if image.bucket:
        (directory / manifest["file"]).unlink(missing_ok=True)


def _discard(context: Context) -> None:
    image_id = context.operation.id
    if Image.get_or_none(id=image_id):
        secrets.forget(image_id, "url")
        return
    secrets.forget(image_id)
    shutil.rmtree(directory_of(image_id), ignore_errors=True)
    bucket = context.state(_State).bucket
    if bucket:
        store.discard(directory_of(image_id), bucket)


_KEEP = [
    StepKind("store_the_image", "Store the image", _store, Lane.BUILDING),
    StepKind("record_the_image", "Record the image", _record),
]
_DISCARD = [StepKind("discard_what_was_made", "Discard what was made", _discard, Lane.BUILDING)]
BUILD = Workflow(
    "build_image", [StepKind("build_the_image", "Build the image", _build, Lane.BUILDING), *_KEEP], _DISCARD
)
IMPORT = Workflow(
    "import_image", [StepKind("import_the_image", "Import the image", _import, Lane.BUILDING), *_KEEP], _DISCARD
)
