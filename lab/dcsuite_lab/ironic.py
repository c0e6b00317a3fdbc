"""A real standalone Ironic from PyPI, on SQLite and on loopback."""

import configparser
import json
import os
import secrets
import shutil
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import bcrypt
import requests

from ansible_collections.dcsuite.metal.plugins.module_utils.waiting import attempts
from ansible_collections.dcsuite.metal.plugins.plugin_utils.state_directory import write_private

from . import processes
from .cache import made_once
from .client import LabError, browser
from .ports import free_port

# Options of ironic.conf, by section.
Settings = Mapping[str, Mapping[str, object]]

VERSION = "39.0.0"
CLOUD = "lab"  # its name in clouds.yaml
USERNAME = "dcsuite"

FAKE_HARDWARE: Settings = {
    "DEFAULT": {
        "enabled_hardware_types": "fake-hardware",
        "enabled_boot_interfaces": "fake",
        "enabled_deploy_interfaces": "fake",
        "enabled_management_interfaces": "fake",
        "enabled_power_interfaces": "fake",
    }
}
REDFISH: Settings = {
    "DEFAULT": {
        "enabled_hardware_types": "redfish",
        "enabled_boot_interfaces": "redfish-virtual-media",
        "enabled_deploy_interfaces": "direct",
        "enabled_management_interfaces": "redfish",
        "enabled_power_interfaces": "redfish",
    }
}
WITHOUT_CLEANING: Settings = {"conductor": {"automated_clean": False}}
WITHOUT_AUTHENTICATION: Settings = {"DEFAULT": {"auth_strategy": "noauth"}}


def _make_environment(venv: Path) -> None:
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    subprocess.run([venv / "bin/pip", "install", "--quiet", f"ironic=={VERSION}"], check=True)


def install() -> Path:
    """Install Ironic into an environment of its own, unless that is done, and return the directory of its programs."""
    return made_once(f"ironic-{VERSION}", _make_environment) / "bin"


class Ironic:
    """The API and one conductor, in one process. Its port, password and database outlast `stop`."""

    def __init__(self, directory: Path, *settings: Settings) -> None:
        """Later settings win over earlier ones. One of them must choose the hardware: FAKE_HARDWARE or REDFISH."""
        self.directory = directory
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.password = secrets.token_urlsafe()
        self.clouds_file = directory / "clouds.yaml"
        self.log = directory / "ironic.log"
        self.settings = list(settings)  # each start reads them
        self._process: subprocess.Popen[bytes] | None = None

    def ask(self, method: str, path: str, body: Any = None) -> Any:
        """Call the API as the site's operator, and return its answer."""
        headers = {"X-OpenStack-Ironic-API-Version": "latest"}
        with browser() as session:
            session.auth = USERNAME, self.password
            reply = session.request(method, self.url + path, json=body, headers=headers, timeout=120)
        if not reply.ok:
            raise LabError(f"Ironic refused {method} {path}: {reply.text}")
        return reply.json() if reply.content else None

    def start(self) -> None:
        programs = install()
        self.directory.mkdir(parents=True, exist_ok=True)
        self._write_logins()
        options = ["--config-file", str(self._write_config())]
        if not (self.directory / "ironic.db").exists():
            subprocess.run([programs / "ironic-dbsync", *options, "create_schema"], check=True, capture_output=True)
        self._process = processes.start([str(programs / "ironic"), *options], self.log, env=self._environment())
        for _ in attempts(300, longest_pause=0.5):
            with suppress(requests.ConnectionError):
                if self.ask("GET", "/v1/drivers")["drivers"]:
                    return
            if self._process.poll() is not None:
                break
        raise LabError(f"Ironic did not start: {self.log.read_text()[-3000:]}")

    def stop(self) -> None:
        processes.stop(self._process)

    def _environment(self) -> dict[str, str]:
        """It gets none of our proxies and CA bundles, and xorriso under the name by which it asks for such a tool."""
        mkisofs = self.directory / "bin/mkisofs"
        mkisofs.parent.mkdir(exist_ok=True)
        if not mkisofs.is_symlink():
            mkisofs.symlink_to(shutil.which("xorriso") or "xorriso")
        return {"PATH": f"{mkisofs.parent}:{os.environ['PATH']}"}

    def _write_logins(self) -> None:
        hashed = bcrypt.hashpw(self.password.encode(), bcrypt.gensalt(rounds=4)).decode()
        write_private(self.directory / "htpasswd", f"{USERNAME}:{hashed}\n")
        cloud = {
            "auth_type": "http_basic",
            "auth": {"username": USERNAME, "password": self.password},
            "baremetal_endpoint_override": self.url,
        }
        write_private(self.clouds_file, json.dumps({"clouds": {CLOUD: cloud}}))  # JSON is YAML

    def _write_config(self) -> Path:
        standalone: Settings = {
            "DEFAULT": {
                "auth_strategy": "http_basic",
                "http_basic_auth_user_file": self.directory / "htpasswd",
                "rpc_transport": "none",
                "my_ip": "127.0.0.1",
                "state_path": self.directory,
                "enabled_network_interfaces": "noop",
            },
            "api": {"host_ip": "127.0.0.1", "port": self.port},
            "database": {"connection": f"sqlite:///{self.directory}/ironic.db"},
            "dhcp": {"dhcp_provider": "none"},
        }
        config = configparser.ConfigParser(interpolation=None)
        for settings in (standalone, *self.settings):
            config.read_dict(settings)
        path = self.directory / "ironic.conf"
        with path.open("w") as file:
            config.write(file)
        return path

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
