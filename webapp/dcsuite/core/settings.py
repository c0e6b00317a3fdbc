"""The site's settings, from one TOML file and the environment. docs/reference/settings.md is made from this file."""

import os
import re
import tomllib
from dataclasses import MISSING, dataclass, field, fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_origin
from urllib.parse import urlsplit

from . import settings_rules
from .errors import DcsError, Invalid

SCOPES = "openid email profile"
PREFIX = "DCSUITE_"


@dataclass(frozen=True, kw_only=True)
class Settings:
    # The site
    data_dir: Path
    """Holds databases, images and the secret key."""
    url: str
    """The API as people reach it. Register `URL/auth/callback` with the provider."""
    listen: str = "127.0.0.1:8700"
    """Where the API listens."""
    tls_cert_file: str = ""
    """With it, the API speaks HTTPS. It holds the whole chain, and is read for each connection."""
    tls_key_file: str = ""
    """That certificate's key."""
    tls_ends_at_proxy: bool = False
    """Lets the API speak plain HTTP beyond loopback, for a proxy on a network that you trust."""
    media_url: str
    """The media server as BMCs reach it."""
    node_media_url: str = ""
    """The media server as nodes reach it, if that differs."""
    media_listen: str = "0.0.0.0:8701"
    """Where the media server listens."""
    database_url: str = field(default="", repr=False)
    """`postgresql://USER:PASSWORD@HOST/DATABASE`. Without it, SQLite in `data_dir`."""
    secret_key_file: str = ""
    """Encrypts stored secrets. It is made at the first start, by default as `secret.key` in `data_dir`."""

    # Sign-in
    oidc_issuer: str
    """The identity provider, spelled as in its tokens."""
    oidc_client_id: str
    """Our client there."""
    oidc_client_secret: str = field(repr=False)
    """That client's secret."""
    oidc_ca_path: str = ""
    """A CA that is trusted beside the host's for all identity providers, organizations' too."""
    oidc_audience: str = ""
    """What JWTs for the API must have in `aud`. By default the client id."""
    oidc_scopes: str = SCOPES
    """Asked for at sign-in."""
    oidc_groups_claim: str = "groups"
    """Holds a list, or names with commas between."""
    group_lifetime_days: int = 30
    """How long a person's groups count after they last signed in."""
    admin_subjects: list[str] = field(default_factory=list)
    """Installation admins, by `sub`."""
    admin_emails: list[str] = field(default_factory=list)
    """Installation admins, by an email that the provider has verified."""
    support_contact: str = ""
    """Whom a person without a grant is told to ask."""
    requests_per_minute: int = 6000
    """For each caller and API process, a third of them at once."""

    # Machines
    bmc_ca_path: str = ""
    """Verifies BMCs that have no `bmc_fingerprint`. By default the host's CAs do."""
    boot_timeout_seconds: int = 1200
    """For one boot, firmware included."""
    record_consoles: bool = True
    """Record a machine's serial console while we boot it."""
    shutdown_timeout_seconds: int = 300
    """Before a node that is being stopped loses power."""
    erase_timeout_seconds: int = 172800
    """For all disks of a node."""
    erase_full_read_back: bool = False
    """Verify an erase by reading everything, not samples."""
    sweep_interval_seconds: int = 60
    """The pause between two readings of all BMCs, of all switches, and of all storage backends."""
    sweep_timeout_seconds: int = 10
    """A sweep's wait for one BMC."""
    rack_power_on_interval_seconds: int = 2
    """The least time between power-ons in one rack."""

    # Ironic
    ironic_cloud: str = ""
    """The entry of a `clouds.yaml` that leads to Ironic. Profiles can then have the driver `ironic`."""
    ironic_clouds_file: str = ""
    """That file. By default it is sought where OpenStack's own clients seek it."""

    # Clusters
    cluster_user: str = "cluster"
    """The login user of new clusters."""
    network_mode: str = "flat"
    """With `vlan`, each cluster also gets a tag."""
    first_vlan_id: int = 1000
    """The lowest tag."""
    last_vlan_id: int = 1999
    """The highest tag."""
    subnet_pools: list[str] = field(default_factory=lambda: ["10.128.0.0/12"])
    """Where each cluster's subnet comes from. They must not overlap your own networks."""
    subnet_prefix_length: int = 22
    """The size of a cluster's subnet, which limits its nodes."""
    mtu: int = 1500
    """Of the cluster network."""
    init_script_timeout_seconds: int = 3600
    """For a cluster's init script."""
    health_interval_seconds: int = 300
    """Between a cluster's passive checks."""
    auto_repairs_per_day: int = 3
    """For each cluster, at the least."""
    auto_repair_percent: int = 5
    """Of a cluster's nodes, as many as may be repaired in a day, if that is more."""
    volume_retention_days: int = 7
    """How long the volumes of a deleted cluster can be recovered."""
    first_uid: int = 70000
    """The uid of the first person who gets a login. Those that follow must be free on your filers."""
    retest_delay_seconds: int = 900
    """From a suspect node's erase to its retest."""
    suspects_per_tenant: int = 16
    """While so many of its nodes await a retest, a tenant gets no more."""

    # Capacity
    erase_gap_minutes: int = 120
    """From a cluster's end until its nodes can be promised again. Make it longer than your slowest erase."""
    end_warning_minutes: int = 60
    """The last warning comes this long before a cluster's end. An end that was missed is put off by as much."""
    longest_wait_hours: int = 24
    """The most that a create may wait for capacity. Meanwhile it keeps free nodes from later creates."""

    # Isolation
    provisioning_vlan_id: int = 0
    """The nodes' untagged VLAN. It turns on isolation at Ethernet switches, which needs the next three too."""
    parking_vlan_id: int = 0
    """A VLAN that nothing uses and no uplink carries, for ports that no cluster has."""
    gateway_macs: list[str] = field(default_factory=list)
    """The routers and servers on the provisioning VLAN, this host among them. Nodes can send to no other."""
    closed_networks: list[str] = field(default_factory=list)
    """The provisioning and BMC networks, and any other that tenants must not reach."""
    open_addresses: list[str] = field(default_factory=list)
    """Exceptions in them, such as name and time servers. The address in `node_media_url` is one anyway."""
    first_pkey: int = 256
    """The lowest P_Key that a cluster gets."""
    last_pkey: int = 4095
    """The highest."""
    switch_ca_path: str = ""
    """Verifies switches that have no `fingerprint`. By default the host's CAs do."""
    lldp_seconds: int = 45
    """How long a machine listens for a switch that is silent."""
    switch_attach_file: str = ""
    """Your own playbook that moves a node's switch ports into its cluster's network."""
    switch_detach_file: str = ""
    """Your playbook that takes them out again."""
    sandbox: bool = True
    """Run the playbooks that log in to tenants' nodes in bubblewrap, away from the site's secrets."""
    sandbox_paths: list[str] = field(default_factory=list)
    """Further files and directories that they may read, such as those that `ansible_config_file` names."""

    # Images and templates
    package_mirrors: list[str] = field(default_factory=list)
    """`sources.list` lines for image builds; each base takes those of its release. By default the host's own."""
    s3_bucket: str = ""
    """Keep images in this existing bucket."""
    s3_access_key_id: str = ""
    """For that bucket."""
    s3_secret_access_key: str = field(default="", repr=False)
    """For that bucket."""
    s3_url: str = ""
    """The store, if it is not AWS."""
    s3_node_url: str = ""
    """The store as nodes reach it, if that differs. They trust the build host's CAs."""
    s3_region: str = "us-east-1"
    """The bucket's region."""
    s3_ca_path: str = ""
    """Verifies the store. By default the host's CAs do."""
    software_url: str = ""
    """A mirror of the templates' software."""
    software_dir: str = ""
    """Instead, a directory that the media server offers."""
    template_timeout_seconds: int = 3600
    """For applying or removing one template."""

    # Published ports
    ports_domain: str = ""
    """Ports are published as `https://NAME-CLUSTER.DOMAIN`. It must be another registered domain than that of `url`."""
    ports_https_port: int = 443
    """Where browsers reach the proxy."""
    ports_socket_dir: str = "/run/dcsuite-ports"
    """Holds the sockets through which the proxy reaches the gate and the nodes. Only those two may enter it."""
    ports_certificates_per_week: int = 10
    """With ACME, how many new host names of one organization get a certificate within seven days."""
    ports_ca_path: str = ""
    """Verifies the proxy for `dcs doctor`, beside the host's CAs."""

    # Telemetry
    prometheus_url: str = field(default="", repr=False)
    """With Mimir, it ends in `/prometheus`. It may hold a user and password."""
    prometheus_tenant: str = ""
    """Sent as `X-Scope-OrgID`."""
    prometheus_ca_path: str = ""
    """A CA that is trusted for it, beside the host's."""
    loki_url: str = field(default="", repr=False)
    """It may hold a user and password."""
    loki_tenant: str = ""
    """Sent as `X-Scope-OrgID`."""
    loki_ca_path: str = ""
    """A CA that is trusted for it, beside the host's."""
    log_stream_selector: str = '{cluster="$cluster"}'
    """That test is added, unless the selector compares another label with `$cluster`, the cluster's id."""
    exporter_port: int = 9100
    """Where nodes are scraped."""
    scraper_networks: list[str] = field(default_factory=list)
    """Who may scrape them; by default the address in `node_media_url`. Clusters follow at their next reconcile."""

    # Events
    webhook_networks: list[str] = field(default_factory=list)
    """Networks that are not public, and that tenants' and organizations' webhooks may reach even so."""

    # Workers
    parallel_operations: int = 16
    """Steps or shards of one kind at once, in each worker."""
    parallel_nodes: int = 64
    """The nodes in a shard, and how many of a cluster's are configured or checked at once."""
    parallel_service_boots: int = 128
    """Machines that may boot the service image at once for creates, and as many for erases. Each has a boot medium."""
    parallel_consoles: int = 256
    """Serial consoles that are recorded at once. Other boots wait their turn, or go unrecorded."""
    parallel_downloads: int = 32
    """Images that one media server sends at once. Other nodes wait their turn."""
    worker_lease_seconds: int = 25
    """On PostgreSQL, how long a worker may act without reaching the database."""
    ansible_config_file: str = ""
    """An `ansible.cfg` for all playbook runs."""

    # Logs and pruning
    log_format: str = "json"
    """Or `text`."""
    log_level: str = "info"
    """Or `warning`, which leaves out the lines for requests and steps."""
    log_retention_days: int = 90
    """For the logs of operations that have ended, and the raw output of checks on nodes that were released."""
    audit_retention_days: int = 730
    """For audit events."""
    event_retention_days: int = 90
    """For events, and the deliveries of webhooks."""
    image_retention_days: int = 90
    """For the disk of a deprecated image that is neither in use nor the one to roll back to."""

    @property
    def is_production(self) -> bool:
        return not settings_rules.is_loopback(self.url)

    @property
    def sqlite_file(self) -> Path:
        return self.data_dir / "dcsuite.db"

    @property
    def media_dir(self) -> Path:
        return self.data_dir / "media"

    @property
    def media_url_for_nodes(self) -> str:
        return self.node_media_url or self.media_url

    @property
    def software_url_for_nodes(self) -> str:
        return f"{self.media_url_for_nodes}/software" if self.software_dir else self.software_url

    @property
    def _own_addresses(self) -> list[str]:
        """Return this host's, if nodes know it by an address."""
        host = str(urlsplit(self.media_url_for_nodes).hostname)
        return [host] if re.fullmatch(r"[0-9.]+", host) else []

    @property
    def scrapers(self) -> list[str]:
        return self.scraper_networks or self._own_addresses

    @property
    def isolates_ethernet(self) -> bool:
        return bool(self.provisioning_vlan_id)

    @property
    def isolation_networks(self) -> dict[str, Any]:
        """Return the settings that the Ethernet drivers take, or none if they are not in use."""
        names = ("provisioning_vlan_id", "parking_vlan_id", "gateway_macs", "closed_networks")
        given = {name: getattr(self, name) or None for name in names}
        return given | {"open_addresses": self._own_addresses + self.open_addresses} if self.isolates_ethernet else {}

    def url_of_port(self, label: str) -> str:
        """Return the origin of the published port whose host name starts with this label."""
        origin = f"https://{label}.{self.ports_domain}"
        return origin if self.ports_https_port == 443 else f"{origin}:{self.ports_https_port}"

    def __post_init__(self) -> None:
        settings_rules.check(self)


_KINDS: dict[str, Any] = {known.name: get_origin(known.type) or known.type for known in fields(Settings)}


def _require_known(name: str, spelled: str) -> None:
    if name not in _KINDS:
        raise Invalid(
            spelled, "is not a setting" + "".join(f"; {one} is" for one in get_close_matches(name, _KINDS, 1))
        )


def _checked(name: str, value: Any, base: Path) -> Any:
    expected = str if _KINDS[name] is Path else _KINDS[name]
    if type(value) is not expected or (expected is list and not all(isinstance(item, str) for item in value)):
        raise Invalid(name, f"must be of type {'list of str' if expected is list else expected.__name__}")
    if isinstance(value, int) and expected is int and value < 1:
        raise Invalid(name, "must be positive")
    if value and name.endswith(("_dir", "_path", "_file")):
        return _KINDS[name]((base / Path(value).expanduser()).resolve())
    return value.rstrip("/") if name.endswith("url") else value


def _from_environment() -> dict[str, Any]:
    values: dict[str, Any] = {}
    for variable, text in os.environ.items():
        if not variable.startswith(PREFIX):
            continue
        _require_known(name := variable.removeprefix(PREFIX).lower(), variable)
        try:
            if _KINDS[name] is list and not text.startswith("["):
                values[name] = [item.strip() for item in text.split(",") if item.strip()]
            elif _KINDS[name] in (int, bool, list):
                values[name] = tomllib.loads(f"value = {text.lower() if _KINDS[name] is bool else text}")["value"]
            else:
                values[name] = text
            _checked(name, values[name], Path())
        except (ValueError, Invalid):
            raise Invalid(variable, f"is not a valid {_KINDS[name].__name__} for {name}") from None
    return values


def load(path: Path) -> Settings:
    """Relative paths start at the file's directory."""
    try:
        in_file = tomllib.loads(path.read_text("utf-8-sig"))
        for name in in_file:
            _require_known(name, name)
        values = in_file | _from_environment()
        for known in fields(Settings):
            if known.default is MISSING and known.default_factory is MISSING and not values.get(known.name):
                raise Invalid(known.name, "is required")
        loaded = Settings(**{name: _checked(name, value, path.parent) for name, value in values.items()})
        secret = next((known.name for known in fields(Settings) if not known.repr and in_file.get(known.name)), None)
        if secret and loaded.is_production:
            settings_rules.require_private(path, secret)
        return loaded
    except (OSError, ValueError, Invalid) as error:
        raise DcsError(f"{path}: {error}") from None
