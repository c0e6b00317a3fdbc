"""An Ironic that cleans and deploys the machines of a lab rack, through their Redfish BMCs and virtual media.

The conductor, the BMCs and the agents must all reach each other, while the guests reach only what is forwarded:

- An agent calls Ironic's API at a guest address, and the conductor calls the agent at a loopback port.
- Ironic has one URL for its web server, which the conductor checks and the agent fetches the image from. That is a
  loopback URL, so the agent is told to use the server's guest address as its proxy.
"""

import functools
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ansible_collections.dcsuite.metal.plugins.module_utils.waiting import attempts

from .agent_ramdisk import built_agent
from .client import Json, LabError
from .ironic import REDFISH, Ironic, Settings
from .ports import free_port
from .rack import Machine, Rack
from .redfish.trees import SYSTEM

MEMORY_GIB = 2  # with less, GRUB cannot load the agent's ramdisk
_GUEST_API_URL = "http://10.0.2.102"
_GUEST_FILES_URL = "http://10.0.2.103"
_AGENT_PORT = 9999
_AGENT_KERNEL_ARGUMENTS = "console=ttyS0 quiet mitigations=off net.ifnames=0 ipa-advertise-host=127.0.0.1"


class _Files(SimpleHTTPRequestHandler):
    def translate_path(self, path: str) -> str:
        """A client that takes this server for a proxy sends the whole URL. It gets our own files all the same."""
        return super().translate_path(urlsplit(path).path)

    def log_message(self, *_: Any) -> None:
        pass


@contextmanager
def _web_server(root: Path) -> Iterator[int]:
    root.mkdir(parents=True, exist_ok=True)
    with ThreadingHTTPServer(("127.0.0.1", free_port()), functools.partial(_Files, directory=str(root))) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


def _deploy_settings(ironic: Ironic, files_port: int) -> Settings:
    agent = built_agent()
    directory = ironic.directory
    return {
        "DEFAULT": {"tempdir": directory},
        "agent": {"certificates_path": directory / "agents", "deploy_logs_local_path": directory / "agent-logs"},
        "api": {"ramdisk_heartbeat_timeout": 60},
        "conductor": {
            "deploy_kernel": f"file://{agent}/vmlinuz",
            "deploy_ramdisk": f"file://{agent}/initrd",
            "bootloader": f"file://{agent}/efi.img",
            "file_url_allowed_paths": agent,
        },
        "deploy": {
            "http_root": directory / "http",
            "http_url": f"http://127.0.0.1:{files_port}",
            "external_callback_url": _GUEST_API_URL,
            "iso_master_path": directory / "master-isos",
        },
        "pxe": {"images_path": directory / "images", "instance_master_path": directory / "master-images"},
        "service_catalog": {"endpoint_override": ironic.url},
    }


@contextmanager
def ironic_for(rack: Rack) -> Iterator[Ironic]:
    """Yield an Ironic without nodes. Its cleaning is the default, which has an NVMe disk erase itself."""
    ironic = Ironic(rack.directory / "ironic", REDFISH)
    with _web_server(ironic.directory / "http") as files_port:
        ironic.settings.append(_deploy_settings(ironic, files_port))
        for machine in rack.machines.values():
            machine.vm.forwards |= {_GUEST_API_URL: ironic.port, _GUEST_FILES_URL: files_port}
            machine.vm.inbound[_AGENT_PORT] = free_port()
        with ironic:
            yield ironic


def enrol(ironic: Ironic, machine: Machine, ca_path: Path, **fields: Any) -> None:
    """Tell Ironic of the machine, with its first disk as the boot disk. The fields are more of the node's."""
    spec = machine.vm.spec
    driver_info = {
        "redfish_address": f"https://{machine.bmc.address}",
        "redfish_system_id": SYSTEM,
        "redfish_username": machine.bmc.service.username,
        "redfish_password": machine.bmc.service.password,
        "redfish_verify_ca": str(ca_path),
        "kernel_append_params": f"{_AGENT_KERNEL_ARGUMENTS} ipa-advertise-port={machine.vm.inbound[_AGENT_PORT]}",
        "image_http_proxy": _GUEST_FILES_URL,
    }
    properties = {
        "cpu_arch": "x86_64",
        "local_gb": int(spec.disks[0].size_gib),
        "memory_mb": spec.memory_gib * 1024,
        "root_device": {"serial": f"{spec.serial}D0"},
    }
    described = {"name": spec.name, "driver": "redfish", "driver_info": driver_info, "properties": properties}
    node = ironic.ask("POST", "/v1/nodes", described | fields)
    for port, mac in enumerate(spec.macs):
        ironic.ask("POST", "/v1/ports", {"node_uuid": node["uuid"], "address": mac, "pxe_enabled": port == 0})


def move(ironic: Ironic, names: list[str], verb: str, **more: Any) -> list[Json]:
    """Ask for a provisioning action such as `manage` or `provide`, and return the nodes once it has succeeded."""
    for name in names:
        ironic.ask("PUT", f"/v1/nodes/{name}/states/provision", {"target": verb} | more)
    for _ in attempts(1800, longest_pause=2):
        nodes = [ironic.ask("GET", f"/v1/nodes/{name}") for name in names]
        for node in nodes:
            if node["last_error"]:
                raise LabError(f"Ironic could not {verb} {node['name']}: {node['last_error']}")
        if not any(node["target_provision_state"] or node["reservation"] for node in nodes):
            return nodes
    raise LabError(f"Ironic has not done {verb} after half an hour; see {ironic.log}")
