"""The real Open vSwitch, in user space.

With the datapath `dummy` it needs no root, and its ports take frames from a command. With `netdev` it switches taps,
and belongs in a network namespace.
"""

import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from ansible_collections.dcsuite.metal.plugins.module_utils.commands import run

from .. import processes
from .ssh_host import serve_ssh

BRIDGE = "sw"


class OpenVswitch(ExitStack):
    def __init__(self, datapath: str = "dummy") -> None:
        super().__init__()
        self._datapath = datapath
        self.settings: dict[str, Any] = {}  # for its driver

    def __enter__(self) -> Self:
        self.directory = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="dcs-ovs-")))  # a short path
        self._environment = {f"OVS_{kind}DIR": str(self.directory) for kind in ("RUN", "LOG", "DB")}
        database = str(self.directory / "conf.db")
        socket = f"{self.directory}/db.sock"
        self.run("ovsdb-tool", "create", database, "/usr/share/openvswitch/vswitch.ovsschema")
        self._start("/usr/sbin/ovsdb-server", database, f"--remote=punix:{socket}")
        self.vsctl("--retry", "--no-wait", "init")
        dummy = ["--enable-dummy"] if self._datapath == "dummy" else []
        self._start("/usr/sbin/ovs-vswitchd", f"unix:{socket}", "--disable-system", "--pidfile", *dummy)
        self.vsctl("add-br", BRIDGE, "--", "set", "Bridge", BRIDGE, f"datapath_type={self._datapath}")
        self.settings = {"driver": "ovs", "bridge": BRIDGE} | serve_ssh(self, self.directory, self._environment)
        return self

    def _start(self, *command: str) -> None:
        self.callback(processes.stop, processes.start(list(command), self.directory / "log", env=self._environment))

    def run(self, *command: str) -> str:
        return run(*command, environment=self._environment)

    def vsctl(self, *arguments: str) -> str:
        return self.run("ovs-vsctl", "--timeout=60", *arguments)

    def add_dummy_ports(self, *names: str) -> None:
        """Each is a trunk of every VLAN, as a new port is."""
        for name in names:
            self.vsctl("add-port", BRIDGE, name, "--", "set", "Interface", name, "type=dummy")

    def receivers(self, port: str, frame: str) -> set[str]:
        """Return the ports to which the switch would send a frame, described by its OpenFlow fields."""
        trace = self.run("ovs-appctl", "ofproto/trace", "--names", BRIDGE, f"in_port={port},{frame}")
        actions = trace.rpartition("Datapath actions: ")[2].splitlines()[0].split(",")
        return set(actions) & set(self.vsctl("list-ifaces", BRIDGE).split())
