"""A whole control plane over simulated nodes: BMCs with TLS, and a connection plugin in the place of SSH."""

import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ansible_collections.dcsuite.metal.plugins.module_utils import keys
from dcsuite.core import secrets
from dcsuite.core.database import db
from dcsuite.fleet.models import Machine, Node
from dcsuite.fleet.standing import STAGED_KEYS
from dcsuite.images.models import Image
from dcsuite.operations.models import Operation
from dcsuite_lab.client import Client
from dcsuite_lab.control_plane import ControlPlane
from dcsuite_lab.simulation.farm import Farm
from dcsuite_lab.simulation.system import HOST_KEY_FILE, LOGIN_KEY_FILE

from .kit import cpu_seconds, judge, running_site

MAX_LOCK_SECONDS = 0.5


def wait_until(condition: Callable[[], object], timeout_seconds: float = 3600) -> float:
    """Return how many seconds it took."""
    began = time.monotonic()
    while not condition():
        if time.monotonic() > began + timeout_seconds:
            sys.exit(f"Something did not happen within {timeout_seconds:.0f} s.")
        time.sleep(0.5)
    return time.monotonic() - began


@dataclass
class Site:
    farm: Farm
    control_plane: ControlPlane
    api: Client

    @property
    def pid(self) -> int:
        assert self.control_plane.process
        return self.control_plane.process.pid

    def cpu_seconds(self) -> float:
        return cpu_seconds(self.pid)

    def fill_pool(self, names: Iterable[str], is_staged: bool) -> None:
        """Record these machines as onboarding leaves them, and give their disks what it would."""
        image = Image.get()
        for name in names:
            machine = Machine.get(name=name)
            system = self.farm.nodes[name].system
            last_reset_time = self.farm.bmcs[name].service.system.get("LastResetTime")
            with db.atomic():
                machine.change(state="READY", disks=system.disks)
                node = Node.create(machine=machine, state="AVAILABLE", disks="clean", last_reset_time=last_reset_time)
                if is_staged:
                    node.change(disks="staged", staged_image=image)
                    system.files = {"image": image.sha256, "/etc/hostname": "staged"}
                    for secret, file in zip(STAGED_KEYS, (HOST_KEY_FILE, LOGIN_KEY_FILE), strict=True):
                        system.files[file] = keys.public_half(secrets.get_or_make(machine.id, secret, keys.new_ssh_key))

    def start_create(self, size: int) -> str:
        return str(self.api.post("/v1/clusters", {"name": "c", "profile": "gpu", "node_count": size})["operation_id"])

    def finish(self, operation_id: str, meanwhile: Callable[[], object] = lambda: None) -> Operation:
        """Wait in the records, since the API's answers would count as the work's CPU."""

        def has_ended() -> bool:
            meanwhile()
            return bool(Operation.get_by_id(operation_id).finished_at)

        wait_until(has_ended)
        operation: Operation = Operation.get_by_id(operation_id)
        if operation.reason:
            sys.exit(f"{operation.kind} failed: {operation.reason}")
        return operation

    def events(self, message: str) -> list[dict[str, Any]]:
        lines = self.control_plane.log.read_text().splitlines()
        return [json.loads(line) for line in lines if f'"message": "{message}"' in line]

    def judge_write_lock(self) -> bool:
        """The processes log each hold of more than 0.1 s."""
        longest = max((event["seconds"] for event in self.events("write lock held")), default=0)
        held = f"{longest:.2f} s" if longest else "under 0.1 s"
        text = f"the longest hold of the write lock was {held}; the target is under {MAX_LOCK_SECONDS} s"
        return judge(text, longest < MAX_LOCK_SECONDS)


@contextmanager
def simulated_site(directory: Path, size: int, has_racks: bool = True, **settings: Any) -> Iterator[Site]:
    """Yield a site whose machines are registered."""
    directory.mkdir(exist_ok=True)
    with Farm(directory, size) as farm, running_site(directory, **farm.settings | settings) as running:
        api = running.client()
        farm.register(api, "gpu", has_racks)
        yield Site(farm, running, api)


def slow_steps(operation: Operation) -> str:
    took = {step.name: (step.finished_at - step.started_at).total_seconds() for step in operation.steps}
    return ", ".join(f"{name.lower()} {seconds:.0f} s" for name, seconds in took.items() if seconds > 2)
