"""The provider itself: its settings, and the kinds that it has."""

import os
import threading

from tf import iface
from tf.schema import Schema
from tf.utils import Diagnostics

from ansible_collections.dcsuite.metal.plugins.module_utils.waiting import called_off

from ..cli.tofu import SOURCE
from .attachment import Attachment
from .attributes import NUMBER, TEXT, State, optional
from .cluster import Cluster
from .control_plane import DEFAULT_TIMEOUT_SECONDS, ControlPlane
from .data_sources import Image, Images, Profile, Profiles
from .port import Port
from .reservation import Reservation
from .resource import Described, Resource
from .ssh_key import SshKey
from .template import Template
from .volume import Volume

RESOURCES: list[type[Resource]] = [Cluster, Volume, Attachment, Template, Port, Reservation, SshKey]
DATA_SOURCES: list[type[Described]] = [Profile, Profiles, Image, Images]
_CONNECTION = (
    optional("url", TEXT, "The control plane. By default DCS_URL, or that of `dcs login`."),
    optional("token", TEXT, "By default DCS_TOKEN, or that of `dcs login`.", sensitive=True),
    optional("ca_path", TEXT, "A file of CA certificates. By default DCS_CA_PATH, or the system's."),
)
_TIMEOUT = optional("timeout_seconds", NUMBER, f"For each operation. By default {DEFAULT_TIMEOUT_SECONDS}.")


class Provider(iface.Provider):
    def __init__(self) -> None:
        self.site = ControlPlane()
        self.stopping = threading.Event()

    def full_name(self) -> str:
        return SOURCE

    def get_model_prefix(self) -> str:
        return "dcsuite_"

    def get_provider_schema(self, diags: Diagnostics) -> Schema:
        return Schema([*_CONNECTION, _TIMEOUT])

    def validate_config(self, diags: Diagnostics, config: State) -> None:
        seconds = config["timeout_seconds"]
        if isinstance(seconds, int | float) and seconds <= 0:
            diags.add_error("timeout_seconds must be more than 0", path=["timeout_seconds"])

    def configure_provider(self, diags: Diagnostics, config: State) -> None:
        """Each configuration has a process of its own, so its settings can take the place of the environment's."""
        for field in _CONNECTION:
            value = config[field.name]
            if not isinstance(value, str | None):
                self.site.unknown_settings.append(field.name)
            elif value:
                os.environ[f"DCS_{field.name.upper()}"] = value
        if isinstance(config["timeout_seconds"], int | float):
            self.site.timeout_seconds = config["timeout_seconds"]

    def get_resources(self) -> list[type[Resource]]:
        return RESOURCES

    def get_data_sources(self) -> list[type[Described]]:
        return DATA_SOURCES

    def new_resource(self, klass: type[Resource]) -> Resource:
        """Each call makes one, in its own thread, whose waits end when tofu is interrupted."""
        called_off.set(self.stopping)
        return klass(self.site)

    def new_data_source(self, klass: type[Described]) -> Described:
        return klass(self.site)

    def resource_named(self, type_name: str) -> Resource:
        kinds = {self.get_model_prefix() + kind.get_name(): kind for kind in RESOURCES}
        return self.new_resource(kinds[type_name])
