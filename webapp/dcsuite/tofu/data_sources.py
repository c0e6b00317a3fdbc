"""The data sources: a profile or an image, and all of each."""

from tf import iface

from ansible_collections.dcsuite.metal.plugins.module_utils.api import Json, path
from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError

from .attributes import NUMBER, TEXT, Field, ObjectsByName, State, chosen, required, shown
from .reporting import reported
from .resource import Described

_PROFILE = (
    shown("id", TEXT, "Its id."),
    shown("image", TEXT, "The name of the image that its nodes get."),
    shown("gpu_model", TEXT, "The model of its GPUs."),
    shown("gpu_count", NUMBER, "In each node."),
    shown("memory_gib", NUMBER, "In each node."),
    shown("interconnect", TEXT, "What joins its nodes."),
    shown("allocation_unit", NUMBER, "A node count must be a multiple of it."),
    shown("available", NUMBER, "Its AVAILABLE nodes, promised or not."),
    shown("available_to_you", NUMBER, "The most nodes that a create of yours would get now, quotas aside."),
)
_IMAGE = (
    shown("id", TEXT, "Its id."),
    shown("state", TEXT, "BUILT, CANARY, STABLE or DEPRECATED."),
    shown("sha256", TEXT, "Of its disk."),
    shown("size_bytes", NUMBER, "Of its disk."),
    shown("created_at", TEXT, "When it was built or imported."),
)
_IMAGE_NAME = required("name", TEXT, "The image's name, such as a profile's image.")


def _picked(record: Json, fields: tuple[Field, ...]) -> State:
    return {field.name: record.get(field.name) for field in fields}


class DataSource(Described, iface.DataSource):
    def read(self, ctx: iface.ReadDataContext, config: State) -> State | None:
        with reported(ctx.diagnostics, f"The {self.noun} could not be read"):
            return config | self.look_up(config)
        return None

    def look_up(self, config: State) -> State:
        raise NotImplementedError

    def versions_of(self, name: str) -> list[Json]:
        return [image for image in self.site.api.every(path("images")) if image["name"] == name]


class Profile(DataSource):
    """A class of machine."""

    noun = "profile"
    fields = (required("name", TEXT, "Its name or id."), *_PROFILE)

    def look_up(self, config: State) -> State:
        if not config["name"]:
            raise MetalError("name: must not be empty")
        return _picked(self.site.api.get(path("profiles", config["name"])), _PROFILE)


class Profiles(DataSource):
    """All classes of machine."""

    noun = "profiles"
    fields = (shown("profiles", ObjectsByName(_PROFILE), "By name."),)

    def look_up(self, config: State) -> State:
        return {"profiles": {one["name"]: _picked(one, _PROFILE) for one in self.site.api.every(path("profiles"))}}


class Image(DataSource):
    """One version of a disk image."""

    noun = "image"
    fields = (_IMAGE_NAME, chosen("version", TEXT, "By default the STABLE one."), *_IMAGE)

    def look_up(self, config: State) -> State:
        version = config["version"]
        for image in self.versions_of(config["name"]):
            if image["version"] == version or (not version and image["state"] == "STABLE"):
                return _picked(image, _IMAGE) | {"version": image["version"]}
        raise MetalError(f"the image {config['name']} has no {f'version {version}' if version else 'STABLE version'}")


class Images(DataSource):
    """All versions of a disk image."""

    noun = "images"
    fields = (_IMAGE_NAME, shown("versions", ObjectsByName(_IMAGE), "By version."))

    def look_up(self, config: State) -> State:
        return {"versions": {image["version"]: _picked(image, _IMAGE) for image in self.versions_of(config["name"])}}
