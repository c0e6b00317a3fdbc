"""One of each kind of thing, owned by the tenant `team` where things have owners."""

from dcsuite.clusters.credits import Credit
from dcsuite.clusters.models import Cluster, Job
from dcsuite.core.database import now
from dcsuite.fleet.firmware.models import FirmwareBaseline
from dcsuite.fleet.models import Allocation, Machine, Profile
from support.every_step import KEY, SOURCE
from support.simulated import STORAGE_BACKEND
from support.windows import in_hours


def person(site, name, role=None, **scope):
    client = site.control_plane.client(name)
    client.id = client.get("/v1/whoami")["user"]["id"]
    if role:
        client.grant = site.api.post("/v1/grants", {"user_id": client.id, "role": role} | scope)["id"]
    return client


def _of_the_operators_week(site, node):
    api = site.api
    site.pool(1, site.profile(name="promised"))
    reservation = api.post("/v1/reservations", BODIES["reservations"] | {"name": "secret-reservation"})
    planned = {"machines": [node], "starts_at": in_hours(100), "duration_seconds": 3600}
    window = api.post("/v1/maintenance-windows", planned)
    webhook = api.post("/v1/webhooks", BODIES["webhooks"] | {"name": "secret-hook", "tenant_id": site.tenant["id"]})
    delivery = api.post(f"/v1/webhooks/{webhook['id']}/test")
    api.patch(f"/v1/webhooks/{webhook['id']}", {"is_enabled": False})  # so that no worker ever sends anything
    FirmwareBaseline.create(profile=Profile.get(name="gpu"), version="1", bios_settings={"Iommu": "Enabled"})
    allocation_id = Allocation.get(machine=Machine.get(name=node)).id
    credit = Credit.create(cluster=Cluster.get(), allocation_id=allocation_id, node=node, cause="fault", reason="lost")
    credit.change(ended_at=now())
    own_rate = api.post("/v1/billing/organization-rates", BODIES["organization-rates"] | {"starts_at": "2020-01-01"})
    api.post("/v1/billing/closed-months", {"month": "2019-01"})
    return {
        "reservation_id": reservation["id"],
        "window_id": window["id"],
        "webhook_id": webhook["id"],
        "delivery_id": delivery["id"],
        "profile": "gpu",
        "credit_id": credit.id,
        "organization_rate_id": own_rate["id"],
    }


def populate(site):
    """Return what stands for each parameter of a path or query."""
    api, team = site.api, site.tenant
    profile, (node, _, idle) = site.pool(3, site.profile(name="gpu"))
    site.add_storage()
    volume = site.volume("secret-volume")
    site.do(f"{volume}/snapshots", {"name": "secret-snapshot"})
    path = site.cluster(
        profile, 2, name="secret-project", logins=True, volumes=[{"volume": "secret-volume", "path": "/v"}]
    )
    site.do(f"{path}/stacks", {"name": "jupyterlab", "inputs": {"token": "secret-token"}})
    operation = site.do(f"{path}/power", {"action": "stop"})  # so that nothing tries to log in to it
    Job.create(cluster=Cluster.get(), number=1, name="secret-job", state="COMPLETED")
    account = api.post("/v1/service-accounts", {"name": "awx", "organization_id": "org"})["id"]
    api.put("/v1/orgs/org/provider", BODIES["provider"])
    return _of_the_operators_week(site, node) | {
        "cluster_id": path.rpartition("/")[2],
        "operation_id": operation["id"],
        "run_id": api.get(f"{path}/report")["nodes"][0]["acceptance"]["id"],
        "org_id": team["organization_id"],
        "tenant_id": team["id"],
        "grant_id": person(site, "colleague", "tenant_user", tenant_id=team["id"]).grant,
        "account_id": account,
        "token_id": api.post(f"/v1/service-accounts/{account}/tokens", {"name": "t"})["id"],
        "mount_id": api.post("/v1/mounts", BODIES["mounts"] | {"path": "/secret-mount"})["id"],
        "rate_id": api.post("/v1/billing/rates", BODIES["rates"] | {"starts_at": "2020-01-01"})["id"],
        "switch_id": api.post("/v1/switches", BODIES["switches"] | {"name": "leaf"})["id"],
        "backend_id": "store",
        "volume_id": volume.rpartition("/")[2],
        "snapshot_id": "secret-snapshot",
        "storage_rate_id": api.post("/v1/billing/storage-rates", BODIES["storage-rates"] | {"starts_at": "2020-01-01"})[
            "id"
        ],
        "node_id": node,
        "machine_id": idle,
        "job_id": "1",
        "stack": "jupyterlab",
        "version": "1",
    }


# Valid ones, by the end of the path.
BODIES = {
    "clusters": {"name": "c", "profile": "gpu", "node_count": 1, "tenant": "team"},
    "resize": {"node_count": 3},
    "power": {"action": "start"},
    "ssh-keys": {"ssh_keys": [KEY]},
    "stacks": {"name": "ray"},
    "ports": {"name": "new", "port": 6006},
    "sign-in": {"challenge": "0" * 64},
    "jobs": {"script": "id"},
    "orgs": {"name": "new"},
    "tenants": {"name": "new"},
    "provider": {"issuer": "http://127.0.0.1:1", "client_id": "c", "client_secret": "s"},
    "billing-currency": {"currency": "EUR"},
    "roles": {"name": "new", "permissions": ["audit:read"]},
    "tokens": {"name": "new"},
    "mounts": {"tenant": "team", "path": "/data", "source": "filer:/a"},
    "switches": {"name": "new", "driver": "nvue", "address": "127.0.0.1:1", "username": "u", "password": "p"},
    "rates": {"profile": "gpu", "currency": "USD", "gpu_hour_price": "2", "starts_at": "2021-01-01"},
    "storage-rates": {"currency": "USD", "gib_hour_price": "0.001", "starts_at": "2021-01-01"},
    "storage-backends": STORAGE_BACKEND | {"name": "new"},
    "volumes": {"name": "new", "size_gib": 1, "tenant": "team"},
    "grow": {"size_gib": 20},
    "snapshots": {"name": "new"},
    "restore": {"name": "new"},
    "exchange-rates": {"from_currency": "USD", "to_currency": "EUR", "rate": "0.9", "starts_at": "2021-01-01"},
    "organization-rates": {
        "organization": "org",
        "profile": "gpu",
        "currency": "USD",
        "gpu_hour_price": "1",
        "starts_at": "2021-01-01",
    },
    "closed-months": {"month": "2019-02"},
    "withdraw": {"reason": "forged"},
    "state": {"state": "SUSPENDED"},
    "reservations": {
        "name": "new",
        "tenant": "team",
        "profile": "promised",
        "node_count": 1,
        "starts_at": "2090-01-01",
        "ends_at": "2090-02-01",
    },
    "maintenance-windows": {"profile": "gpu", "duration_seconds": 3600},
    "webhooks": {"name": "new", "url": "https://receiver.invalid/"},
    "baselines": {"profile": "gpu", "version": "2", "bios_settings": {"Iommu": "Enabled"}},
    "images": {"name": "new", "version": "1", "source": SOURCE},
}
