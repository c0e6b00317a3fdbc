"""Registering, listing and powering on, through our API and through Ironic's.

Both run on SQLite on the same cores, in a network namespace with only loopback. The BMCs are the lab's, with TLS.
Ironic runs without authentication, and we with it.
"""

import os
import statistics
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from ansible_collections.dcsuite.metal.plugins.module_utils.waiting import attempts
from dcsuite.core.database import db
from dcsuite.fleet.models import Erasure, Machine, Node
from dcsuite_lab.client import Client
from dcsuite_lab.hardware import Spec
from dcsuite_lab.ironic import REDFISH, WITHOUT_AUTHENTICATION, Ironic, install
from dcsuite_lab.redfish.trees import SYSTEM

from .kit import LOGIN, control_plane, farm, finish, import_machines, judge, main, timed

CLIENTS = 4
SETTINGS = REDFISH, WITHOUT_AUTHENTICATION, {"conductor": {"sync_power_state_interval": 0}}


def in_parallel(call: Callable[[Any], Any], items: list[Any]) -> float:
    with ThreadPoolExecutor(CLIENTS) as pool:
        return timed(lambda: list(pool.map(call, items)))


def compare(ours: float, theirs: float, target: int) -> bool:
    return judge(
        f"{ours:.3g} s against {theirs:.3g} s, {theirs / ours:.1f} times faster; the target is {target}",
        theirs / ours >= target,
    )


def register(api: Client, ironic: Ironic, rows: list[dict[str, str]], ca_path: Path) -> bool:
    def enrol(row: dict[str, str]) -> None:
        access = {"address": row["bmc_address"], "username": "admin", "password": "secret", "system_id": SYSTEM}
        info = {f"redfish_{name}": value for name, value in (access | {"verify_ca": str(ca_path)}).items()}
        ironic.ask("POST", "/v1/nodes", {"name": row["name"], "driver": "redfish", "driver_info": info})

    print(f"Registering {len(rows):,} machines; Ironic takes a call for each, from {CLIENTS} clients:")
    theirs = in_parallel(enrol, rows)
    singly = in_parallel(lambda row: api.post("/v1/machines", row), rows)
    print(f"  with a call for each, as well: {singly:.1f} s, {theirs / singly:.1f} times faster")
    db.execute_sql("DELETE FROM secret WHERE name = 'bmc_password'")
    Machine.delete().execute()
    return compare(timed(lambda: import_machines(api, rows)), theirs, 10)


def list_all(api: Client, ironic: Ironic) -> bool:
    with db.atomic():
        for machine in Machine.select():
            Node.create(machine=machine, state="AVAILABLE", disks="clean")
            Erasure.create(machine=machine, operation_id="0", disks=[{"serial": "D0", "result": "erased"}])
    lists = (
        lambda: api.get("/v1/nodes?per_page=1000"),
        lambda: ironic.ask("GET", "/v1/nodes/detail?limit=1000")["nodes"],
    )
    shown = [get() for get in lists]
    if list(map(len, shown)) != [1000, 1000]:
        sys.exit("a list does not have 1,000 nodes")
    print(f"Listing 1,000 nodes, with {len(shown[0][0])} fields against Ironic's {len(shown[1][0])}, median of 7:")
    ours, theirs = (statistics.median(timed(get) for _ in range(7)) for get in lists)
    return compare(ours, theirs, 5)


def power_on(api: Client, ironic: Ironic, names: list[str], bmcs: Connection) -> bool:
    def ours() -> None:
        finish(api, api.post("/v1/machines/power", {"machines": names, "action": "start"})["operation_id"])

    def theirs() -> None:
        in_parallel(lambda name: ironic.ask("PUT", f"/v1/nodes/{name}/states/power", {"target": "power on"}), names)
        for _ in attempts(900, 0.5):
            query = f"fields=power_state,last_error&limit={len(names)}&sort_key=name"
            nodes = ironic.ask("GET", f"/v1/nodes?{query}")["nodes"]
            errors = {node["last_error"] for node in nodes} - {None}
            if errors:
                sys.exit(f"Ironic failed: {errors}")
            if all(node["power_state"] == "power on" for node in nodes):
                return

    print(f"Powering on {len(names)} machines at 0.1 s a BMC request, until the API reports them on:")
    seconds = []
    for work in (ours, theirs):
        seconds.append(timed(work))
        bmcs.send("count")
        running = bmcs.recv()
        if running != len(names):
            sys.exit(f"{running} of {len(names)} hosts are on")
    return compare(seconds[0], seconds[1], 15)


def measure(directory: Path) -> bool:
    with (
        farm(directory, 1000, 0.1) as (addresses, bmcs),
        control_plane(directory) as (api, _),
        Ironic(directory, *SETTINGS) as ironic,
    ):
        rows = [
            {"name": f"m{n:03}", "profile": "gpu", "mac": Spec("", n).mac(0), "bmc_address": f"https://{address}"}
            | LOGIN
            for n, address in enumerate(addresses)
        ]
        met = [register(api, ironic, rows, directory / "ca.pem"), list_all(api, ironic)]
        return all([*met, power_on(api, ironic, [row["name"] for row in rows[:100]], bmcs)])


if __name__ == "__main__":
    if "--inside" not in sys.argv:
        install()  # while PyPI can be reached
        inside = ["sh", "-ec", 'ip link set lo up; exec "$@" --inside', "sh", *sys.orig_argv]
        os.execvpe("unshare", ["unshare", "--map-root-user", "--net", *inside], os.environ | {"no_proxy": "*"})
    main(measure)
