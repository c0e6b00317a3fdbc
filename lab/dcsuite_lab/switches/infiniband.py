"""The real OpenSM on ibsim, which simulates a fabric's management and carries no data."""

import re
import secrets
import shlex
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from ansible_collections.dcsuite.metal.plugins.module_utils.commands import run
from ansible_collections.dcsuite.metal.plugins.module_utils.waiting import attempts

from .. import processes
from .ssh_host import serve_ssh

_MANAGER = "manager"
_PORTS_ON_A_LEAF = 30
_TOOLS = ("opensm", "sminfo", "smpquery", "saquery", "ibnetdiscover")


def _net_file(hosts: list[str]) -> str:
    leaves = [hosts[start : start + _PORTS_ON_A_LEAF] for start in range(0, len(hosts), _PORTS_ON_A_LEAF)]
    to_the_spine = _PORTS_ON_A_LEAF + 1
    blocks = [['Switch 36 "spine"', *(f'[{index + 1}] "leaf{index}"[{to_the_spine}]' for index in range(len(leaves)))]]
    for index, leaf in enumerate(leaves):
        cables = [f'[{number}] "{host}"[1]' for number, host in enumerate(leaf, start=1)]
        blocks.append([f'Switch 36 "leaf{index}"', *cables, f'[{to_the_spine}] "spine"[{index + 1}]'])
        blocks += [[f'Hca 1 "{host}"', f'[1] "leaf{index}"[{number}]'] for number, host in enumerate(leaf, start=1)]
    return "".join("\n".join(block) + "\n\n" for block in blocks)


class InfinibandFabric(ExitStack):
    """It starts without a file of partitions, so every port reaches every other."""

    def __init__(self, hosts: list[str]) -> None:
        super().__init__()
        self._hosts = [_MANAGER, *hosts]
        self.guids: dict[str, str] = {}  # by host
        self._lids: dict[str, str] = {}
        self.settings: dict[str, Any] = {}  # for its driver

    def __enter__(self) -> Self:
        self.directory = directory = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="dcs-ib-")))
        self.partitions_file = directory / "partitions.conf"
        self.config_file = directory / "opensm.conf"
        self.log = directory / "opensm.log"
        socket = {"IBSIM_SOCKNAME": f"dcs-{secrets.token_hex(6)}"}
        self._write_tools(socket)
        (directory / "net").write_text(_net_file(self._hosts))
        said = directory / "ibsim.log"
        self._start(["/usr/bin/ibsim", "-s", "-n", str(directory / "net")], said, env=socket)
        if not any(socket["IBSIM_SOCKNAME"] in Path("/proc/net/unix").read_text() for _ in attempts(60)):
            raise OSError(f"ibsim did not start: {said.read_text()}")
        options = ["--Pconfig", str(self.partitions_file), "--log_file", str(self.log), "-d2"]
        manager = self._start([str(directory / "bin/opensm"), *options], directory / "opensm.out")
        (directory / "pid").write_text(str(manager.pid))
        if not any(self.log.exists() and "SUBNET UP" in self.log.read_text() for _ in attempts(120)):
            raise OSError("OpenSM did not bring the subnet up")
        for lid, guid, host in re.findall(
            r"(?m)^CA +(\d+) +1 (0x\w+) .*\( '(.*?)' - ", self.run("ibnetdiscover", "-p")
        ):
            self.guids[host] = guid
            self._lids[host] = lid
        files = {
            "partitions_file": self.partitions_file,
            "config_file": self.config_file,
            "pid_file": directory / "pid",
        }
        self.settings = {"driver": "opensm"} | {name: str(path) for name, path in files.items()}
        self.settings |= serve_ssh(self, directory, {"PATH": f"{directory}/bin:/usr/bin:/bin"})
        return self

    def _write_tools(self, socket: dict[str, str]) -> None:
        """Each real tool gets the library that leads it to the simulator."""
        library = next(Path("/usr/lib").glob("*/umad2sim/libumad2sim.so"))
        places = {"OSM_CACHE_DIR": self.directory, "OSM_TMP_DIR": self.directory}
        environment = socket | places | {"SIM_HOST": _MANAGER, "LD_PRELOAD": library}
        assignments = shlex.join(f"{name}={value}" for name, value in environment.items())
        (self.directory / "bin").mkdir()
        for tool in _TOOLS:
            script = self.directory / "bin" / tool
            script.write_text(f'#!/bin/sh\ncd {self.directory}\nexec env {assignments} /usr/sbin/{tool} "$@"\n')
            script.chmod(0o755)

    def _start(self, command: list[str], log: Path, **options: Any) -> "subprocess.Popen[bytes]":
        process = processes.start(command, log, **options)
        self.callback(process.wait)
        self.callback(process.kill)  # OpenSM takes ten seconds to end by itself
        return process

    def run(self, tool: str, *arguments: str) -> str:
        return run(str(self.directory / "bin" / tool), *arguments)

    def reload(self) -> None:
        run("sh", "-c", f"kill -HUP $(cat {self.directory}/pid)")

    def has_path(self, host: str, other: str) -> bool:
        """Say whether the subnet manager gives these two a path to each other."""
        return "PathRecord" in self.run("saquery", "-p", "--slid", self._lids[host], "--dlid", self._lids[other])
