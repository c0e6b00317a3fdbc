"""One of each kind of thing, owned by the tenant `team` where things have owners."""

from dcsuite.clusters.models import Cluster, Job
from support.every_step import KEY, SOURCE
from support.simulated import STORAGE_BACKEND


def person(site, name, role=None, **scope):
    client = site.control_plane.client(name)
    client.id = client.get("/v1/whoami")["user"]["id"]
    if role:
        client.grant = site.api.post("/v1/grants", {"user_id": client.id, "role": role} | scope)["id"]
    return client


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
    return {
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
    "images": {"name": "new", "version": "1", "source": SOURCE},
}
