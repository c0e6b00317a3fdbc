"""The ways to the nodes: `ssh` processes, each of which offers one port of one node as a socket.

A tunnel works through firewalls and isolated switches as a login does, and opens nothing on the node's networks. It
trusts one host key, so neither a neighbour who takes the node's address nor a later holder gets a request.

Each viewer of a port has a tunnel of its own. Ending it is what ends that viewer's WebSockets and downloads.
"""

import logging
import secrets
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple, NoReturn

from ansible_collections.dcsuite.metal.plugins.module_utils.ssh import pinned_options
from ansible_collections.dcsuite.metal.plugins.module_utils.waiting import attempts
from ansible_collections.dcsuite.metal.plugins.plugin_utils.state_directory import write_private

from ..clusters.ports.targets import Target
from ..clusters.software.inventory import ADMIN_KEY
from ..core import logs, seats
from ..core import secrets as stored_secrets
from ..core.errors import Unavailable
from ..operations.scratch import private_directory
from . import doors
from .crowding import Holder, who_gives_way
from .doors import Viewer

MAX_TUNNELS = 1000
_MAX_WAITING_OF_AN_ORGANIZATION = 200  # requests, each of which has a thread
_LOGINS_AT_A_NODE = 4  # at once. sshd drops some from ten on, and operations must get in too
_CONNECT_SECONDS = 15
_RETRY_SECONDS = 3
_WATCH_SECONDS = 2
_IDLE_SECONDS = 300
_PREFIX = "tunnel-"
_CONNECTED = "03"  # a socket's state in /proc/net/unix
# The kernel sends the parent-death signal when the starting thread ends, so one lasting thread starts all.
_starter = ThreadPoolExecutor(1)
_logins = seats.Places(_LOGINS_AT_A_NODE)


class _Way(NamedTuple):
    label: str
    viewer: Viewer
    target: Target

    @property
    def holder(self) -> Holder:
        return Holder(*self.target.scope, self.viewer.user_id)


def _start_silenced(command: list[str]) -> subprocess.Popen[bytes]:
    """What a node has ssh print is the tenant's, and may be endless."""
    return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def _listens(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(path)) == 0


def _sockets_in_use() -> set[str]:
    rows = (line.split() for line in Path("/proc/net/unix").read_text(errors="replace").splitlines())
    return {row[7] for row in rows if len(row) > 7 and row[5] == _CONNECTED}


def _is_still_allowed(way: _Way) -> bool:
    door = doors.door_of(way.label)
    return door is not None and door.target == way.target and doors.admits(door, way.viewer)


class _Tunnel:
    def __init__(self, way: _Way, path: Path) -> None:
        self.way = way
        self.path = path
        self.used_at = time.monotonic()
        self._opening = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._is_ready = False
        self._closed_at: float | None = None

    @property
    def is_open(self) -> bool:
        return self._is_ready and self._process is not None and self._process.poll() is None

    @property
    def is_over(self) -> bool:
        """One that has failed stays for a moment, so that a node that is down is not tried for each request."""
        if self._closed_at is not None:
            return time.monotonic() > self._closed_at + _RETRY_SECONDS
        return self._is_ready and not self.is_open

    def _command(self, directory: Path) -> list[str]:
        target = self.way.target
        return [
            *("setpriv", "--pdeathsig", "KILL", "ssh", "-N", "-i", str(directory / "key"), "-lroot"),
            *pinned_options(directory / "known_hosts", target.host_public_key),
            *("-oBatchMode=yes", "-oControlPath=none", "-oExitOnForwardFailure=yes", "-oStreamLocalBindMask=0117"),
            *("-L", f"{self.path}:{target.address}:{target.port}", "-p", str(target.ssh_port), "--", target.ssh_host),
        ]

    def _connect(self) -> bool:
        with doors.connected():
            key = stored_secrets.get_named(self.way.target.cluster_id, [ADMIN_KEY]).get(ADMIN_KEY)
        if key is None:  # the cluster has been deleted just now
            return False
        with private_directory() as directory:
            write_private(directory / "key", key)
            self._process = _starter.submit(_start_silenced, self._command(directory)).result()
            for _ in attempts(_CONNECT_SECONDS, longest_pause=0.05):
                if self._process.poll() is not None or self._closed_at is not None:
                    return False
                if _listens(self.path):  # which ssh does once it has logged in
                    return True
        return False

    def _connect_in_turn(self) -> bool:
        turns = _logins.of(self.way.target.host_public_key)
        if not turns.acquire(timeout=_CONNECT_SECONDS):
            return False
        try:
            return self._connect()
        finally:
            turns.release()

    def open(self) -> None:
        """Connect, or wait for the request that is doing so."""
        with self._opening:
            if self._is_ready or self._closed_at is not None:
                return
            try:
                self._is_ready = self._connect_in_turn()
            finally:
                if not self._is_ready:
                    self.close()
            logs.event("tunnel", host=self.way.label, is_open=self._is_ready, **self.way.viewer._asdict())

    def close(self) -> None:
        """End it for good, also while it is being opened."""
        self._closed_at = time.monotonic()
        if self._process:
            self._process.kill()
            self._process.wait()
        self.path.unlink(missing_ok=True)


class Tunnels:
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._by_way: dict[_Way, _Tunnel] = {}
        self._lock = threading.Lock()
        self._waiting = seats.Places(_MAX_WAITING_OF_AN_ORGANIZATION)
        self._watcher: threading.Thread | None = None
        for left_over in directory.glob(f"{_PREFIX}*"):
            left_over.unlink()

    def _make_room(self, newcomer: _Way) -> None:
        holder = who_gives_way([way.holder for way in self._by_way], newcomer.holder)
        if holder is None:
            raise Unavailable("Too many people are using published ports; try again in a few minutes.")
        theirs = (tunnel for way, tunnel in self._by_way.items() if way.holder == holder)
        least_used = min(theirs, key=lambda tunnel: tunnel.used_at)
        self._by_way.pop(least_used.way).close()

    def _add(self, way: _Way) -> _Tunnel:
        if len(self._by_way) >= MAX_TUNNELS:
            self._make_room(way)
        if self._watcher is None:  # only now, since no thread outlives the fork of the server's worker
            self._watcher = threading.Thread(target=self._watch, daemon=True)
            self._watcher.start()
        self._by_way[way] = _Tunnel(way, self._directory / f"{_PREFIX}{secrets.token_hex(8)}")
        return self._by_way[way]

    def socket_for(self, label: str, viewer: Viewer, target: Target) -> Path:
        way = _Way(label, viewer, target)
        with self._lock:
            if way in self._by_way and self._by_way[way].is_over:
                self._by_way.pop(way).close()
            tunnel = self._by_way.get(way) or self._add(way)
            tunnel.used_at = time.monotonic()
        places = self._waiting.of(str(target.scope.organization_id))
        if not tunnel.is_open and places.acquire(blocking=False):
            try:
                tunnel.open()
            finally:
                places.release()
        if not tunnel.is_open:
            raise Unavailable("The node does not answer.")
        return tunnel.path

    def _is_to_end(self, tunnel: _Tunnel, in_use: set[str]) -> bool:
        if time.monotonic() > tunnel.used_at + _IDLE_SECONDS and str(tunnel.path) not in in_use:
            return True
        return tunnel.is_over or not _is_still_allowed(tunnel.way)

    def _end(self, tunnel: _Tunnel) -> None:
        with self._lock:
            if self._by_way.get(tunnel.way) is tunnel:
                del self._by_way[tunnel.way]
        tunnel.close()

    def _watch(self) -> NoReturn:
        """End each tunnel whose grounds have gone. If they cannot be read, none is left open."""
        while True:
            time.sleep(_WATCH_SECONDS)
            with self._lock:
                tunnels = list(self._by_way.values())
            try:
                in_use = _sockets_in_use()
                for tunnel in tunnels:
                    if self._is_to_end(tunnel, in_use):
                        self._end(tunnel)
            except Exception:
                logging.getLogger(__name__).exception("the tunnels could not be checked, so all are ended")
                for tunnel in tunnels:
                    self._end(tunnel)
