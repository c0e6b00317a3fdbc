"""Every page of the console, over a site that has one of each thing."""

import json
import math
from contextlib import contextmanager

from werkzeug import Request, Response

from support.busy_site import busy_site
from support.loki import serving
from support.world import populate

TABS = ("", "/jobs", "/volumes", "/logins", "/templates", "/ports", "/report", "/isolation")
TABS += ("/power", "/metrics", "/logs", "/settings")
PAGES = [
    *("", "operations", "operations/{operation_id}", "clusters", "clusters/new"),
    *(f"clusters/{{cluster_id}}{tab}" for tab in TABS),
    *("fleet", "machines/{node_id}", "checks/{run_id}", "profiles", "images", "images/base/1"),
    *("templates", "templates/ray", "costs", "tenants", "people", "grants", "audit", "account", "device"),
    *("mounts", "roles", "orgs/{org_id}/provider", "profiles/gpu", "fleet?decommissioned=1"),
    *("switches", "switches/{switch_id}", "volumes", "volumes/{volume_id}", "storage"),
    *("events", "webhooks", "webhooks/{webhook_id}", "reservations", "reservations/{reservation_id}"),
    *("baselines", "baselines/compliance", "baselines/gpu/1", "maintenance-windows", "maintenance-windows/{window_id}"),
    *("machines/{node_id}/bmc", "machines/{node_id}/history", "clusters/{cluster_id}/nodes/{node_id}/console"),
]


@Request.application
def _prometheus(request):
    """Answers any range query with two waves, which have a gap."""
    start, end, step = (int(float(request.values[name])) for name in ("start", "end", "step"))
    scale = 2**28 if "FB_USED" in request.values["query"] or "bytes" in request.values["query"] else 1

    def wave(node):
        times = enumerate(range(start + 1, end, step))
        return [[time, "NaN" if n == 50 else str(scale * (60 + 30 * math.sin(n / 20 + node)))] for n, time in times]

    result = [{"metric": {"node": f"gpu-{node}"}, "values": wave(node)} for node in (1, 2)]
    return Response(json.dumps({"status": "success", "data": {"resultType": "matrix", "result": result}}))


@contextmanager
def console_site(directory, certificates):
    with serving(_prometheus) as url, busy_site(directory, certificates, prometheus_url=url) as site:
        site.ids = populate(site)
        site.pages = [page.format(**site.ids) for page in PAGES]
        yield site
