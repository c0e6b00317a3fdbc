"""Which settings are refused: those that cannot work, and those that are not safe for a real site."""

import ipaddress
import re
import ssl
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError
from ansible_collections.dcsuite.metal.plugins.module_utils.isolation.switches import LAST_PKEY, networks_from

from .errors import Invalid

if TYPE_CHECKING:
    from .settings import Settings

_MATCHER = r'\s*\w+\s*(=|!=|=~|!~)\s*"([^"\\\n]|\\.)*"\s*'
_CHOICES = {
    "network_mode": ("flat", "vlan"),
    "log_format": ("json", "text"),
    "log_level": ("info", "warning"),
}
_LABEL = r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?"
_SHARED_SUFFIX = r"(ac|co|com|edu|gov|net|org)\.[a-z]{2}"  # under which a country's registry gives out names
_LONGEST_PORTS_DOMAIN = 189  # a name has 253 characters at most, and a port's label comes in front
_LONGEST_SOCKET_DIR_BYTES = 80  # a socket's path has 107 at most


def is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in ("127.0.0.1", "::1", "localhost")


def require_private(path: Path, name: str) -> None:
    if path.exists() and path.stat().st_mode & 0o007:
        raise Invalid(name, f"every user of this host can use {path}; run chmod o= on it")


def _check_listening(settings: "Settings") -> None:
    for name in ("listen", "media_listen"):
        found = re.fullmatch(r"(?:[\w.-]+|\[[0-9a-fA-F:]+\]):([0-9]{1,5})", getattr(settings, name))
        if not found or not 0 < int(found[1]) < 65536:
            raise Invalid(name, "must be an address and a port, such as 127.0.0.1:8700")
    if bool(settings.tls_cert_file) != bool(settings.tls_key_file):
        raise Invalid("tls_cert_file", "and tls_key_file go together")
    try:
        if settings.tls_cert_file:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(settings.tls_cert_file, settings.tls_key_file, "")
    except OSError as error:
        raise Invalid(
            "tls_cert_file", f"and tls_key_file must be a readable pair in PEM, unencrypted ({error})"
        ) from None
    if not (settings.tls_cert_file or settings.tls_ends_at_proxy or is_loopback(f"//{settings.listen}")):
        raise Invalid("listen", "tokens would cross the network in the clear; set tls_cert_file or tls_ends_at_proxy")


def _check_production(settings: "Settings") -> None:
    database = urlsplit(settings.database_url)
    is_remote = database.hostname and not is_loopback(settings.database_url)
    if is_remote and not re.search(r"(^|&)sslmode=(require|verify-ca|verify-full)(&|$)", database.query):
        raise Invalid("database_url", "needs TLS to another host; end it with ?sslmode=verify-full")
    for name in ("data_dir", "secret_key_file", "tls_key_file"):
        path = getattr(settings, name)
        if path:
            require_private(Path(path), name)


def _check_telemetry(settings: "Settings") -> None:
    try:
        list(map(ipaddress.IPv4Network, settings.scraper_networks))
    except ValueError as error:
        raise Invalid("scraper_networks", f"must list IPv4 addresses or networks ({error})") from None
    for name in ("prometheus", "loki"):
        if not re.fullmatch(r"(https?://[^/?#]+[^?#]*)?", getattr(settings, f"{name}_url")):
            raise Invalid(f"{name}_url", "must be an http or https URL")
        if not re.fullmatch(r"(?a)[\w!.*'()|-]{0,150}", getattr(settings, f"{name}_tenant")):
            raise Invalid(f"{name}_tenant", "may have up to 150 letters, digits and ! - _ . * ' ( ) |")
    if not re.fullmatch(rf"\{{{_MATCHER}(,{_MATCHER})*\}}", settings.log_stream_selector):
        raise Invalid("log_stream_selector", 'must be one selector, such as {job="nodes", cluster="$cluster"}')


def _check_isolation(settings: "Settings") -> None:
    if not settings.first_pkey <= settings.last_pkey <= LAST_PKEY:
        raise Invalid("first_pkey", f"and last_pkey must be a range within 1 to {LAST_PKEY}")
    for path in settings.sandbox_paths:
        if not (path.startswith("/") and Path(path).exists()):
            raise Invalid("sandbox_paths", f"{path} is not the absolute path of a file or directory")
    if not settings.isolates_ethernet:
        for name in ("parking_vlan_id", "gateway_macs", "closed_networks", "open_addresses"):
            if getattr(settings, name):
                raise Invalid(name, "has no effect without provisioning_vlan_id")
        return
    try:
        networks_from(settings.isolation_networks)
    except MetalError as error:
        raise Invalid.of([str(error)]) from None
    if settings.network_mode != "vlan":
        raise Invalid("network_mode", "must be vlan, since provisioning_vlan_id turns on isolation at the switches")
    for name in ("provisioning_vlan_id", "parking_vlan_id"):
        if settings.first_vlan_id <= getattr(settings, name) <= settings.last_vlan_id:
            raise Invalid(name, "lies between first_vlan_id and last_vlan_id, so a cluster would get it")


def _check_webhooks(settings: "Settings") -> None:
    try:
        for network in settings.webhook_networks:
            ipaddress.ip_network(network)
    except ValueError as error:
        raise Invalid("webhook_networks", f"must list addresses or networks ({error})") from None


def _site_of(host: str) -> str:
    """Return the registered domain. Without the Public Suffix List it may be too short, which only refuses more."""
    labels = host.rstrip(".").split(".")
    return ".".join(labels[-3:] if re.fullmatch(_SHARED_SUFFIX, ".".join(labels[-2:])) else labels[-2:])


def _check_ports(settings: "Settings") -> None:
    domain = settings.ports_domain
    if not domain:
        return
    is_a_name = re.fullmatch(rf"({_LABEL}\.)+(?![0-9]+$){_LABEL}", domain) and len(domain) <= _LONGEST_PORTS_DOMAIN
    if not is_a_name or re.fullmatch(_SHARED_SUFFIX, domain):
        raise Invalid("ports_domain", "must be a domain in lowercase, such as example-ports.net")
    consoles_site = _site_of(str(urlsplit(settings.url).hostname))
    if _site_of(domain) == consoles_site:
        raise Invalid(
            "ports_domain", f"tenants' pages could set the console's cookies; choose one outside {consoles_site}"
        )
    if settings.ports_https_port > 65535:
        raise Invalid("ports_https_port", "must be from 1 to 65535")
    if not re.fullmatch(rf"(?a)[\w./-]{{1,{_LONGEST_SOCKET_DIR_BYTES}}}", settings.ports_socket_dir):
        raise Invalid("ports_socket_dir", f"may have up to {_LONGEST_SOCKET_DIR_BYTES} letters, digits and . / - _")


def check(settings: "Settings") -> None:
    for name in ("url", "media_url", "oidc_issuer"):
        url = urlsplit(getattr(settings, name))
        if url.scheme not in ("http", "https") or not url.hostname:
            raise Invalid(name, "must be an http or https URL")
        if name != "media_url" and url.scheme == "http" and not is_loopback(url.geturl()):
            raise Invalid(name, "carries credentials, so it must be https unless it is on loopback")
    if settings.database_url and not re.match(r"postgresql://[^/]*/[^?]+", settings.database_url):
        raise Invalid("database_url", "must have the form postgresql://USER:PASSWORD@HOST/DATABASE")
    for name in ("s3_access_key_id", "s3_secret_access_key"):
        if settings.s3_bucket and not getattr(settings, name):
            raise Invalid(name, "is required with s3_bucket")
    for name in ("s3_url", "s3_node_url"):
        if getattr(settings, name) and not (settings.s3_bucket and re.match(r"https?://[^/]", getattr(settings, name))):
            raise Invalid(name, "must be an http or https URL, and needs s3_bucket")
    _check_telemetry(settings)
    _check_webhooks(settings)
    _check_ports(settings)
    if settings.software_dir and (settings.software_url or not Path(settings.software_dir).is_dir()):
        raise Invalid("software_dir", "must be a directory, and is instead of software_url")
    if bool(settings.switch_attach_file) != bool(settings.switch_detach_file):
        raise Invalid("switch_attach_file", "and switch_detach_file go together")
    for name in ("ansible_config_file", "switch_attach_file", "switch_detach_file", "tls_cert_file", "tls_key_file"):
        if getattr(settings, name) and not Path(getattr(settings, name)).is_file():
            raise Invalid(name, f"{getattr(settings, name)} is not a file")
    if not re.fullmatch(r"[a-z][a-z0-9_-]{0,30}", settings.cluster_user) or settings.cluster_user == "root":
        raise Invalid("cluster_user", "must be a lowercase user name other than root")
    for name, choices in _CHOICES.items():
        if getattr(settings, name) not in choices:
            raise Invalid(name, f"must be {' or '.join(choices)}")
    if not 1 <= settings.first_vlan_id <= settings.last_vlan_id <= 4094:
        raise Invalid("first_vlan_id", "and last_vlan_id must be a range within 1 to 4094")
    try:
        longest = max(ipaddress.IPv4Network(pool).prefixlen for pool in settings.subnet_pools)
    except ValueError as error:
        raise Invalid("subnet_pools", f"must list IPv4 networks ({error})") from None
    if not longest <= settings.subnet_prefix_length <= 29:
        raise Invalid("subnet_prefix_length", f"must be from {longest} to 29")
    _check_isolation(settings)
    _check_listening(settings)
    if settings.is_production:
        _check_production(settings)
