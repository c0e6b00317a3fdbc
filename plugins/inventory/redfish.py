# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
name: redfish
short_description: Hosts from a list of BMCs, with their hardware as variables
description:
  - The file's name must end in C(redfish.yml). No control plane is needed.
  - Each host gets C(machine), as M(dcsuite.metal.bmc_info) returns it, and the C(bmc_*) variables that the
    collection's playbooks use, except the password.
  - A BMC that does not answer gives a warning, and a host in the group C(bmc_unreachable) with C(bmc_error).
    With O(strict) it is an error. Failures and passwords are never cached.
author: [DC Suite maintainers]
extends_documentation_fragment: [constructed, inventory_cache]
requirements: [redfish, jmespath]
options:
  plugin:
    description: Names this plugin.
    required: true
    choices: [dcsuite.metal.redfish]
  bmcs:
    description:
      - Each is an address, or a mapping with an C(address). A mapping may have a C(name) (the address's host by
        default), C(vars) for the host, and any connection option of the BMC modules.
    type: list
    elements: raw
    required: true
  username:
    description: For BMCs that have none of their own.
    type: str
    env: [{name: DCS_BMC_USERNAME}]
  password:
    description: For BMCs that have none of their own. It is used as it stands, or from a vault.
    type: str
    env: [{name: DCS_BMC_PASSWORD}]
  ca_path:
    description: File or directory of the CAs to trust, instead of the controller's own.
    type: path
  validate_certs:
    description: Verify the BMCs' certificates.
    type: bool
    default: true
  subsets:
    description: Further subsets of M(dcsuite.metal.bmc_info).
    type: list
    elements: str
    choices: [disks, firmware, gpus, sensors, event_log, security]
    default: []
"""

EXAMPLES = r"""
plugin: dcsuite.metal.redfish
username: dcs
ca_path: /etc/ssl/bmc-ca.pem
bmcs:
  - bmc-01.example.com
  - {name: gpu-02, address: bmc-02.example.com, vars: {ansible_host: 192.0.2.12}}
keyed_groups:
  - {key: machine.gpu_model, prefix: gpu}
cache: true
cache_plugin: ansible.builtin.jsonfile
cache_connection: ~/.cache/redfish-inventory
"""

from dataclasses import asdict, fields
from typing import Any
from urllib.parse import urlsplit

from ansible.errors import AnsibleParserError
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.inventory import BaseInventoryPlugin, Cacheable, Constructable

from ..module_utils.bmc.access import Access, origin
from ..module_utils.bmc.connection import ask_all, connect
from ..module_utils.errors import MetalError

AT_ONCE = 64


class InventoryModule(BaseInventoryPlugin, Constructable, Cacheable):
    NAME = "dcsuite.metal.redfish"

    def verify_file(self, path: str) -> bool:
        return super().verify_file(path) and path.endswith(("redfish.yml", "redfish.yaml"))

    def _listed(self) -> dict[str, tuple[Access, dict[str, Any]]]:
        shared = {name: self.get_option(name) for name in ("username", "password", "ca_path", "validate_certs")}
        hosts: dict[str, tuple[Access, dict[str, Any]]] = {}
        for number, item in enumerate(self.get_option("bmcs"), 1):
            entry = shared | (dict(item) if isinstance(item, dict) else {"address": item})
            name = entry.pop("name", None)
            variables = entry.pop("vars", {})
            try:
                unknown = entry.keys() - {known.name for known in fields(Access)}
                if unknown:
                    raise MetalError(f"{min(unknown)} is not an option")
                missing = [key for key in ("address", "username", "password") if entry.get(key) in (None, "")]
                if missing:
                    raise MetalError(f"it has no {missing[0]}")
                given: dict[str, Any] = {key: str(value) for key, value in entry.items() if value is not None}
                access = Access(**given | {"validate_certs": boolean(entry["validate_certs"])})
                name = str(name or urlsplit(origin(access.address)).hostname)
                if name in hosts:
                    raise MetalError(f"an earlier one is called {name} too; give each a name")
            except MetalError as error:
                raise AnsibleParserError(f"entry {number} of bmcs: {error}") from None
            hosts[name] = access, variables
        return hosts

    def _describe(self, access: Access) -> dict[str, Any]:
        with connect(access, busy_seconds=10) as bmc:
            return bmc.describe(self._subsets)

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        super().parse(inventory, loader, path)
        self._read_config_data(path)
        self._subsets = self.get_option("subsets")
        hosts = self._listed()
        cache_key = self.get_cache_key(path)
        caching = self.get_option("cache")
        # By what was asked, so that an edit of the file takes effect at once.
        keys = {name: f"{access.address} {access.system_id} {self._subsets}" for name, (access, _) in hosts.items()}
        known = dict(self._cache.get(cache_key) or {}) if caching and cache else {}
        unknown = [name for name in hosts if keys[name] not in known]
        answers = ask_all([hosts[name][0] for name in unknown], self._describe, AT_ONCE)
        known |= {keys[name]: answer for name, answer in zip(unknown, answers, strict=True)}
        if caching and any(isinstance(answer, dict) for answer in answers):
            self._cache[cache_key] = {key: known[key] for key in keys.values() if isinstance(known[key], dict)}
        for name, (access, variables) in hosts.items():
            self._add(name, access, variables, known[keys[name]])

    def _add(self, name: str, access: Access, variables: dict[str, Any], machine: Any) -> None:
        strict = self.get_option("strict")
        failed = isinstance(machine, MetalError)
        if failed and strict:
            raise AnsibleParserError(f"{name}: {machine}")
        self.inventory.add_host(name)
        values = {
            f"bmc_{key}": value for key, value in asdict(access).items() if key != "password" and value is not None
        }
        values |= ({"bmc_error": str(machine)} if failed else {"machine": machine}) | variables
        for key, value in values.items():
            self.inventory.set_variable(name, key, value)
        if failed:
            self.display.warning(f"{name}: {machine}")
            self.inventory.add_child(self.inventory.add_group("bmc_unreachable"), name)
        self._set_composite_vars(self.get_option("compose"), values, name, strict=strict)
        self._add_host_to_composed_groups(self.get_option("groups"), values, name, strict=strict)
        self._add_host_to_keyed_groups(self.get_option("keyed_groups"), values, name, strict=strict)
