"""The playbooks control_plane and ports_proxy through Molecule, once with each database. It needs root.

Its containers share this host's network, to reach the same package sources, and listen on loopback only.
"""

import json
from contextlib import ExitStack, suppress
from pathlib import Path

from ansible_collections.dcsuite.metal.plugins.module_utils.waiting import attempts
from ansible_collections.dcsuite.metal.plugins.plugin_utils.state_directory import stored_ssh_key
from dcsuite_lab import recipes
from dcsuite_lab.client import Client, sign_in
from dcsuite_lab.container import Container
from dcsuite_lab.ports import free_ports
from dcsuite_lab.provider import ADMIN, CLIENT_ID, Provider
from support.container_site import identity, root_tree
from support.installs import wheel
from support.molecule import molecule, require_containers
from support.ports import DOMAIN, write_wildcard_certificate
from support.site import PASSWORD, start_bmc

KINDS = {"sqlite": ("SQLite", 1), "postgresql": ("PostgreSQL", 2)}


def start_host(stack, directory, database, certificates):
    ssh, api, media, provider, https, http = free_ports(6)
    url, admin = f"https://127.0.0.1:{api}", stored_ssh_key(directory / "keys/admin")
    provider = Provider(provider, "a secret", f"{url}/auth/callback")
    stack.callback(provider.stop)
    key, trusted = stored_ssh_key(directory / "keys" / database), Path("/etc/ssl/certs/ca-certificates.crt").read_text()
    files = identity(database, key["private"], admin["public"], 0) | {
        "etc/ssh/sshd_config.d/loopback.conf": f"ListenAddress 127.0.0.1:{ssh}\n",
        "etc/resolv.conf": Path("/etc/resolv.conf").read_text(),
        "usr/local/share/ca-certificates/host.crt": trusted,
        "etc/pip.conf": "[global]\ncert = /usr/local/share/ca-certificates/host.crt\n",
        "etc/hosts": f"127.0.0.1 localhost doctor.{DOMAIN}\n{Path('/etc/hosts').read_text()}",
        "etc/dcsuite/ports-ca.pem": (directory / "tls.crt").read_text(),
        "etc/dcsuite/bmc-ca.pem": certificates.ca_path.read_text(),
    }
    container = Container(database, directory, None)
    stack.callback(container.destroy)
    container.start(root_tree(), files, directory / "shared")
    (directory / f"{database}.known").write_text(f"[127.0.0.1]:{ssh} {key['public']}\n")
    return {
        **{"ansible_host": "127.0.0.1", "ansible_port": ssh, "ansible_user": "root", "ansible_pipelining": True},
        **{"ansible_ssh_private_key_file": admin["file"], "ansible_python_interpreter": "/usr/bin/python3"},
        "ansible_ssh_common_args": f"-oUserKnownHostsFile={directory}/{database}.known",
        "database_name": KINDS[database][0],
        "control_plane_database": database,
        "control_plane_workers": KINDS[database][1],
        **{"ports_proxy_address": "127.0.0.1", "ports_proxy_http_port": http},
        "control_plane_settings": {
            **{"ports_domain": DOMAIN, "ports_https_port": https, "ports_ca_path": "/etc/dcsuite/ports-ca.pem"},
            **{"url": url, "listen": f"127.0.0.1:{api}", "bmc_ca_path": "/etc/dcsuite/bmc-ca.pem"},
            **{"media_url": f"http://127.0.0.1:{media}", "media_listen": f"127.0.0.1:{media}"},
            **{"oidc_issuer": provider.issuer, "oidc_client_id": CLIENT_ID, "oidc_client_secret": "a secret"},
            "admin_subjects": [ADMIN],
        },
    }


def test_the_playbook_installs_a_control_plane_that_works(tmp_path, certificates, monkeypatch):
    require_containers()
    (tmp_path / "shared").mkdir()
    pem = str(certificates.ca_path.with_name("bmc.pem"))
    shared = {
        "control_plane_package": str(wheel(tmp_path)),
    }
    shared |= {"control_plane_tls_cert_file": pem, "control_plane_tls_key_file": pem}
    shared["ports_proxy_tls_cert_file"] = str(write_wildcard_certificate(tmp_path))
    shared["ports_proxy_tls_key_file"] = str(tmp_path / "tls.key")
    with ExitStack() as stack:
        hosts = {database: start_host(stack, tmp_path, database, certificates) for database in KINDS}
        (tmp_path / "hosts.json").write_text(json.dumps({"control_plane": {"hosts": hosts, "vars": shared}}))
        molecule("control_plane", tmp_path)

        monkeypatch.setattr("requests.adapters.DEFAULT_CA_BUNDLE_PATH", str(certificates.ca_path))
        for host in hosts.values():
            url, bmc = host["control_plane_settings"]["url"], start_bmc(certificates)
            stack.callback(bmc.stop)
            for _ in attempts(120):
                with suppress(OSError):
                    api = Client(url, sign_in(url, ADMIN).json()["token"])
                    break
            api.wait(compared := api.post("/v1/pause/compare")["operation_id"])
            api.post("/v1/pause/lift", {"comparison_id": compared})
            login = {"bmc_address": bmc.address, "bmc_username": "admin", "bmc_password": PASSWORD}
            api.post("/v1/machines", {"name": "m", "mac": "02:00:00:00:00:01"} | login)
            operation = api.wait(api.post("/v1/machines/power", {"machines": ["m"], "action": "start"})["operation_id"])
            assert (operation["reason"], bmc.service.chassis.is_on) == (None, True)
        built = api.wait(
            api.post("/v1/images", {"name": "i", "version": "1", "recipe": recipes.lean()})["operation_id"]
        )
        assert built["reason"] is None
