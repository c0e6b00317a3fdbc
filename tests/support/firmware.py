"""Firmware updates and BIOS changes against a lab BMC, on a clock that only the client's pauses move."""

import json
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from ansible_collections.dcsuite.metal.plugins.module_utils.bmc import updating
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.access import Access
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.connection import connect
from dcsuite_lab.redfish import firmware_files
from dcsuite_lab.redfish.features.bios import Bios
from dcsuite_lab.redfish.features.updates import Updates
from support import vendor_trees
from support.bmc import Driver
from support.captures import capture
from support.site import PASSWORD, start_bmc

CAPTURED = {
    "dell": "dell-r750",
    "hpe": "hpe-xl675d",
    "lenovo": "lenovo-sr670v2",
    "supermicro": "supermicro-sys-821ge",
    "dgx": "nvidia-dgx-h100",
    "gb200": "nvidia-gb200",
}
EVERY_TREE = ["lab", *CAPTURED, *CAPTURED.values()]


def on(*names):
    return pytest.mark.parametrize("bench", names, indirect=True)


def assert_flashed_once(bench, component):
    assert bench.updates.flashes == [(component, "2.0")]
    assert (bench.updates.version(component), bench.updates.ruined) == ("2.0", set())


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def serving(directory):
    """Serve a directory on loopback, and yield its URL."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_QuietHandler, directory=directory)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


class Bench(Driver):
    """A machine that is on, and what its client has stored."""

    def __init__(self, name, certificates, directory):
        is_captured = name in CAPTURED.values()
        tree = json.loads(capture(f"redfish/{name}.json")) if is_captured else getattr(vendor_trees, name)()
        self.server = start_bmc(certificates, tree)
        super().__init__(self.server, Access(self.server.address, "admin", PASSWORD, ca_path=str(certificates.ca_path)))
        self.directory = directory
        self.ticket = None
        self.updates = self.service.feature(Updates)
        self.updates.flash_seconds = 20
        self.service.chassis.power_on(None)

    @property
    def bios(self):
        return self.service.feature(Bios)

    @contextmanager
    def host(self):
        with connect(self.access) as bmc:
            yield bmc.host

    def id_of(self, kind):
        return next(one.id for one in self.updates.components.values() if one.kind == kind and "Pend" not in one.id)

    def update(self, component="bios", fails=False, size_bytes=0, **options):
        """Write a file with the version 2.0, and return the update that names it."""
        path = self.directory / "new firmware.bin"
        inside = self.id_of(component) if component in ("bios", "bmc") else component
        sha256 = firmware_files.write(path, inside, "2.0", fails, size_bytes)
        return updating.Update(**{"component": component, "version": "2.0", "sha256": sha256, "path": path} | options)

    def remember(self, ticket):
        self.ticket = json.loads(json.dumps(ticket))

    def begin(self, update):
        with self.host() as host:
            updating.begin(host, update, self.remember)

    def look(self):
        progress = updating.look(self.access, self.ticket)
        self.remember(progress.ticket)
        return progress.state

    def carry_out(self, update, may_reboot=True, timeout_seconds=7200):
        return updating.carry_out(self.access, update, self.ticket, self.remember, may_reboot, timeout_seconds)
