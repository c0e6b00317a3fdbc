"""The templates that there are: built in, global, or private to the person who uploaded them."""

import functools
from typing import Any

import peewee
import yaml

from ansible_collections.dcsuite.metal.plugins.plugin_utils import bundles

from ..clusters.software.stacks import ROLES
from ..core.database import Record, db
from ..core.errors import Conflict, Hidden, NotFound
from ..identity.models import User
from . import archives, manifest

Json = dict[str, Any]
MAX_PRIVATE = 50


class Template(Record):
    name = peewee.TextField(index=True)
    owner = peewee.ForeignKeyField(User, null=True)  # none for a global one
    manifest = peewee.JSONField()
    archive = peewee.BlobField()

    @property
    def scope(self) -> str:
        return "built_in" if self.id is None else "private" if self.__data__.get("owner") else "global"

    def packed(self) -> bytes:
        return bytes(self.fresh().archive) if self.id else bundles.pack(bundles.read_directory(ROLES / self.name))


def _manifest(files: bundles.Files) -> Json:
    drains = bool(files.keys() & {"tasks/drain.yml", "tasks/drain.yaml"})
    return manifest.checked(manifest.read(files[manifest.NAME][0])) | {"drains": drains}


@functools.cache
def _built_in() -> list[Template]:
    roles = (path.parent for path in sorted(ROLES.glob(f"*/{manifest.NAME}")))
    return [
        Template(id=None, created_at=None, name=role.name, manifest=_manifest(bundles.read_directory(role)))
        for role in roles
    ]


def visible(user: User) -> list[Template]:
    """A private one hides a global one that got its name later."""
    stored = Template.select(Template.id, Template.created_at, Template.name, Template.owner, Template.manifest)
    stored = stored.where(Template.owner.is_null() | (Template.owner == user)).order_by(Template.owner.is_null(False))
    return sorted({one.name: one for one in (*_built_in(), *stored)}.values(), key=lambda one: one.name)


def search(user: User, words: str, category: str | None) -> list[Template]:
    """Return those of the category that have each of the words in how they are listed. Case does not matter."""
    found = []
    for one in visible(user):
        text = " ".join(one.manifest[key] for key in ("name", "title", "description", "category")).casefold()
        is_in_category = not category or category.casefold() == one.manifest["category"].casefold()
        if is_in_category and all(word in text for word in words.casefold().split()):
            found.append(one)
    return found


def find(user: User, name: str, field: str | None = None) -> Template:
    found = next((one for one in visible(user) if one.name == name), None)
    if found:
        return found
    kind = Hidden if Template.select().where(Template.name == name).exists() else NotFound
    raise kind(f"{field}: " * bool(field) + f"there is no template {name[:100]!r}")


def _with(files: bundles.Files, changes: Json) -> Json:
    """The columns for these files, with changes to their manifest."""
    written = manifest.read(files[manifest.NAME][0])
    if not changes.items() <= written.items():
        text = yaml.safe_dump(written | changes, allow_unicode=True, sort_keys=False, explicit_start=True)
        files = files | {manifest.NAME: (text.encode(), False)}
    checked = _manifest(files)
    return {"name": checked["name"], "manifest": checked, "archive": bundles.pack(files)}


def add(user: User, is_global: bool, data: bytes, name: str | None) -> Template:
    values = _with(archives.unpack(data), {"name": name} if name else {})
    with db.atomic():
        known = visible(user)
        if any(one.name == values["name"] for one in known):
            raise Conflict(f"name: the template {values['name']} exists already; change that one, or give another name")
        if not is_global and sum(one.scope == "private" for one in known) >= MAX_PRIVATE:
            raise Conflict(f"you have {MAX_PRIVATE} templates already; delete one first")
        return Template.create(owner=None if is_global else user, **values)


def require_uploaded(template: Template) -> None:
    if template.id is None:
        raise Conflict(f"{template.name} is built in; download it, and upload your own under another name")


def change(template: Template, data: bytes | None, changes: Json) -> Template:
    """Clusters keep what they have until it is applied again."""
    require_uploaded(template)
    template.change(**_with(archives.unpack(data or template.packed()), changes | {"name": template.name}))
    return template
