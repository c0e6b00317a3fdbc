"""Images and their lifecycle."""

from pathlib import Path

import peewee

from ..core import site
from ..core.database import Record, UtcField
from ..core.errors import Conflict, Invalid, NotFound
from ..core.lifecycle import Lifecycle

BUILT = "BUILT"  # not yet proved on nodes
CANARY = "CANARY"  # clusters may ask for it by version
STABLE = "STABLE"  # what clusters get by default; one for each name
DEPRECATED = "DEPRECATED"  # serves no new cluster
IMAGE = Lifecycle(
    "image",
    {BUILT: {CANARY, DEPRECATED}, CANARY: {STABLE, DEPRECATED}, STABLE: {DEPRECATED}, DEPRECATED: {STABLE, CANARY}},
)


class Image(Record):
    name = peewee.TextField()
    version = peewee.TextField()
    state = peewee.TextField(default=BUILT)
    was_stable = peewee.BooleanField(default=False)  # so it can be rolled back to
    deprecated_at = UtcField(null=True)
    pruned_at = UtcField(null=True)  # since when only its record is left
    plain_recipe = peewee.JSONField(null=True, column_name="recipe")  # of an earlier release, until it is encrypted
    source = peewee.JSONField(null=True)  # where it was imported from, if it was not built
    packages = peewee.JSONField(default=dict)  # versions by name
    bucket = peewee.TextField(null=True)  # of the object storage that has its disk, if the directory has not
    sha256 = peewee.TextField()
    size_bytes = peewee.BigIntegerField()

    class Meta:
        indexes = ((("name", "version"), True),)

    def __str__(self) -> str:
        return f"{self.name}/{self.version}"

    @property
    def directory(self) -> Path:
        return directory_of(self.id)

    def require_its_disk(self) -> None:
        if self.pruned_at:
            raise Conflict(
                f"the disk of {self} was pruned on {self.pruned_at:%Y-%m-%d}; build it again as a new version"
            )


def directory_of(image_id: str) -> Path:
    return site.settings.data_dir / "images" / image_id


def find_image(name: str, version: str) -> Image:
    image = Image.get_or_none(name=name, version=version)
    if image:
        return image
    raise NotFound(f"there is no image {name}/{version}")


def image_for_cluster(name: str, version: str | None, field: str) -> Image:
    if not version:
        stable = Image.get_or_none(name=name, state=STABLE)
        if stable:
            return stable
        raise Invalid(field, f"the image {name} has no STABLE version; build one, burn it in and promote it")
    image = Image.get_or_none(name=name, version=version)
    if image is None or image.state not in (CANARY, STABLE):
        raise Invalid(
            field, f"{name}/{version} {f'is {image.state}' if image else 'does not exist'}; pick a CANARY or STABLE one"
        )
    return image
