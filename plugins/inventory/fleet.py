# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
name: fleet
short_description: Hosts from the control plane, ready to log in to
description:
  - The file's name must end in C(fleet.yml). The hosts are the running nodes of the clusters that the token may see.
  - Each gets its address, port and user, and SSH options that accept its own host key and no other.
    That takes OpenSSH 8.5 or later. Bring the private half of one of the cluster's SSH keys.
  - What the control plane says of a node is in variables such as C(dcs_cluster), C(dcs_tenant) and C(dcs_gpu_count).
  - The groups are C(cluster_NAME), C(id_CLUSTERID), C(node_group_NAME), C(profile_NAME), C(state_STATE),
    C(tenant_NAME), C(organization_NAME), C(head) and C(stopped).
  - With the permission C(baremetal:read), a machine's labels are in C(dcs_labels). Each makes the group C(label_KEY),
    and one with a value also C(label_KEY_VALUE).
  - The token is never cached, and each token has a cache of its own. An empty value of an option means unset.
author: [DC Suite maintainers]
extends_documentation_fragment: [constructed, inventory_cache]
options:
  plugin:
    description: Names this plugin.
    required: true
    choices: [dcsuite.metal.fleet]
  url:
    description: The control plane's address.
    type: str
    env: [{name: DCS_URL}]
  token:
    description: An API token. It is used as it stands, or from a vault.
    type: str
    env: [{name: DCS_TOKEN}]
  ca_path:
    description: File of the CAs to trust, instead of the controller's own.
    type: str
    env: [{name: DCS_CA_PATH}]
  validate_certs:
    description: Whether to verify the control plane's certificate, which is the default.
    type: raw
    env: [{name: DCS_VALIDATE_CERTS}]
  include:
    description: Further hosts, which may not answer.
    type: list
    elements: str
    choices:
      stopped: Nodes of clusters that their users have powered off.
      changing: Nodes that are joining or leaving a cluster.
      pool: All other nodes. It needs the permission C(baremetal:read). SSH refuses these, since no host key is known.
    default: []
"""

EXAMPLES = r"""
plugin: dcsuite.metal.fleet
include: [stopped]
keyed_groups:
  - {key: dcs_gpu_model, prefix: gpu}
groups:
  workers: not dcs_is_head
cache: true
cache_plugin: ansible.builtin.jsonfile
cache_connection: ~/.cache/fleet-inventory
cache_timeout: 60
"""

import hashlib
import os
import re
import shlex
from typing import Any

from ansible.errors import AnsibleParserError
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.inventory import BaseInventoryPlugin, Cacheable, Constructable

from ..module_utils.api import Api, Json
from ..module_utils.errors import MetalError

GROUP_PREFIXES = {name: name for name in ("cluster", "node_group", "profile", "tenant", "organization")}
GROUP_PREFIXES |= {"cluster_id": "id"}
# These come first on ssh's command line, so they win over any other setting.
SSH_ARGS = (
    "-oStrictHostKeyChecking=yes -oHostKeyAlias=node -oUserKnownHostsFile=/dev/null -oGlobalKnownHostsFile=/dev/null"
    " -oNoHostAuthenticationForLocalhost=no -oVerifyHostKeyDNS=no -oUpdateHostKeys=no -oForwardAgent=no"
    " -oControlMaster=auto -oControlPersist=60s"
)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(tuple(map(str, parts))).encode()).hexdigest()


def _connection(node: Json) -> Json:
    """The key is in the variables and not in a file, because AWX syncs in one container and runs in another."""
    key = node["host_public_key"]
    if key and not re.fullmatch(r"[\w@.-]+ [\w+/=]+", key):
        raise MetalError(f"the host key of {node['name']} is not a public key")
    known_hosts = shlex.quote(f"-oKnownHostsCommand={f'/bin/echo node {key}' if key else 'none'}")
    return {
        "ansible_host": node["ssh_host"],
        "ansible_port": node["ssh_port"],
        "ansible_ssh_args": f"{SSH_ARGS} {known_hosts}",
        "ansible_ssh_host_key_checking": True,
        # A shared connection is not checked again, so each host key gets a socket of its own.
        "ansible_control_path": f"%(directory)s/{_digest(key, node['ssh_host'], node['ssh_port'])[:16]}-%%r",
    } | ({"ansible_user": node["ssh_user"], "ansible_python_interpreter": "/usr/bin/python3"} if key else {})


def _kind(node: Json) -> str:
    if not node["cluster_id"]:
        return "pool"
    if node["membership"] != "ACTIVE" or node["cluster_state"] not in ("READY", "READY_DEGRADED"):
        return "changing"
    return "stopped" if node["is_stopped"] else "running"


def _groups(node: Json) -> list[str]:
    names = [f"{prefix}_{node[field]}" for field, prefix in GROUP_PREFIXES.items() if node[field]]
    names += [f"state_{node[field].lower()}" for field in ("state", "cluster_state") if node[field]]
    labels = node.get("labels", {})
    names += [f"label_{key}" for key in labels] + [f"label_{key}_{value}" for key, value in labels.items() if value]
    return [re.sub(r"\W", "_", name) for name in names] + [name for name in ("head", "stopped") if node[f"is_{name}"]]


class InventoryModule(BaseInventoryPlugin, Constructable, Cacheable):
    NAME = "dcsuite.metal.fleet"

    def verify_file(self, path: str) -> bool:
        return super().verify_file(path) and path.endswith(("fleet.yml", "fleet.yaml"))

    def _text(self, option: str, required: bool = False) -> str:
        value = self.get_option(option)
        text = "" if value is None else str(value).strip()
        if not text and required:
            raise MetalError(f"set DCS_{option.upper()}, or give {option} in the file")
        return text

    def _nodes(self, path: str, may_use_cache: bool) -> list[Json]:
        url = self._text("url", required=True)
        token = self._text("token", required=True)
        pool = "pool" in self.get_option("include")
        caching = self.get_option("cache")
        cache_key = f"{self.get_cache_key(path)}_{_digest(url, token, pool)}"
        if caching and may_use_cache and (cached := self._cache.get(cache_key)):
            return cached["nodes"]
        try:
            validate_certs = boolean(self._text("validate_certs") or True)
        except TypeError:
            raise MetalError("validate_certs (DCS_VALIDATE_CERTS) must be true or false") from None
        api = Api(url, token, os.path.expanduser(self._text("ca_path")), validate_certs)
        nodes = list(api.every("/v1/inventory", pool=pool))
        if caching:
            self._cache[cache_key] = {"nodes": nodes}
        return nodes

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        super().parse(inventory, loader, path)
        self._read_config_data(path)
        wanted = {"running", *self.get_option("include")}
        options = {name: self.get_option(name) for name in ("compose", "groups", "keyed_groups", "strict")}
        try:
            for node in self._nodes(path, cache):
                if _kind(node) in wanted:
                    self._add(node, **options)
        except MetalError as error:
            raise AnsibleParserError(str(error)) from None

    def _add(self, node: Json, compose: Json, groups: Json, keyed_groups: list[Json], strict: bool) -> None:
        name = self.inventory.add_host(node["name"])
        values = {f"dcs_{field}": value for field, value in node.items()} | _connection(node)
        host = self.inventory.get_host(name)  # by name, a group that is called the same would get the variables
        for key, value in values.items():
            host.set_variable(key, value)
        for group in _groups(node):
            self.inventory.add_host(name, self.inventory.add_group(group))
        self._set_composite_vars(compose, values, name, strict=strict)
        self._add_host_to_composed_groups(groups, values, name, strict=strict)
        self._add_host_to_keyed_groups(keyed_groups, values, name, strict=strict)
