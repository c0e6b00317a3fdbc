"""Runs the real `dcs serve` beside the lab's identity provider."""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import requests

from ansible_collections.dcsuite.metal.plugins.module_utils.waiting import attempts

from . import processes
from .client import Client, LabError, browser, sign_in
from .memory import Memory
from .provider import ADMIN, CLIENT_ID, Provider
from .virtual_machine import GUEST_MEDIA_URL


class ControlPlane:
    def __init__(self, directory: Path, memory: Memory, **settings: Any) -> None:
        api, media = (f"127.0.0.1:{memory.port(name)}" for name in ("api", "media"))
        self.url = f"http://{api}"
        self.data_dir = directory / "control-plane"
        self.config = directory / "dcsuite.toml"
        self.log = directory / "control-plane.log"
        self.provider = Provider(memory.port("provider"), memory.password("provider"), f"{self.url}/auth/callback")
        self.settings = {
            "data_dir": str(self.data_dir),
            "url": self.url,
            "listen": api,
            "media_listen": media,
            "media_url": f"http://{media}",
            "node_media_url": GUEST_MEDIA_URL,
            "oidc_issuer": self.provider.issuer,
            "oidc_client_id": CLIENT_ID,
            "oidc_client_secret": self.provider.client_secret,
            "admin_subjects": [ADMIN],
            "boot_timeout_seconds": 600,
            "record_consoles": False,  # most of the lab's BMCs have none, and a captured tree names ports of others
        } | settings
        self.process: subprocess.Popen[bytes] | None = None

    def write_config(self) -> None:
        self.config.touch(mode=0o600)
        self.config.write_text(
            "".join(f"{name} = {json.dumps(value, ensure_ascii=False)}\n" for name, value in self.settings.items())
        )

    def start(self) -> None:
        self.write_config()
        self.process = processes.start(
            [sys.executable, "-m", "dcsuite", "serve", "--config", str(self.config)], self.log
        )
        for _ in attempts(120, longest_pause=0.2):
            with suppress(requests.ConnectionError):
                if browser().get(f"{self.url}/readyz", timeout=60).ok:
                    return
            if self.process.poll() is not None:
                break
        raise LabError(f"the control plane did not start: {self.log.read_text()[-2000:]}")

    def stop(self) -> None:
        processes.stop(self.process)

    def client(self, person: str = ADMIN, org: str | None = None) -> Client:
        reply = sign_in(self.url, person, org)
        if not reply.ok:
            raise LabError(f"signing in failed: {reply.text}")
        return Client(self.url, reply.json()["token"])

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self.provider.stop()
