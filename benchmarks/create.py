"""What a create costs the controller, through the API, the worker, ansible-runner and the real playbooks."""

import os
import subprocess
import sys
from pathlib import Path

from .kit import judge, main
from .simulated import Site, simulated_site, slow_steps, wait_until

FEW = 16
COMPARED = 64
MANY = 256
FIRST_RELEASE = "0779022"
TIMES_CHEAPER = 8
# The first release has this same measure among its own benchmarks.
_MEASURE_FIRST_RELEASE = f"""
import pathlib, sys
from benchmarks import kit
directory = pathlib.Path(sys.argv.pop())
from benchmarks import create
print(create._with_a_slow_node(directory, {COMPARED})[0])
"""


def staged(directory: Path) -> bool:
    with simulated_site(directory, 2) as site:
        site.fill_pool(site.farm.nodes, is_staged=True)
        site.finish(site.start_create(2))
    boots = max(bmc.service.boots for bmc in site.farm.bmcs.values())
    head_tasks, other_tasks = (len(node.calls) for node in site.farm.nodes.values())
    print("A create on two staged simulated nodes:")
    text = f"{boots} boot each, and {head_tasks} and {other_tasks} remote tasks; the target is 1 and 10"
    return judge(text, boots == 1 and max(head_tasks, other_tasks) <= 10)


def _create_with_a_slow_node(site: Site) -> float:
    """Return the CPU seconds for each node. The first does not finish writing its image until all others run theirs."""
    slow, *others = site.farm.nodes.values()
    slow.held = {"disk_image"}
    before = site.cpu_seconds()
    operation_id = site.start_create(len(site.farm.nodes))
    wait_until(lambda: all(node.system.running == "installed" for node in others))
    slow.held = set()
    operation = site.finish(operation_id)
    each = (site.cpu_seconds() - before) / len(site.farm.nodes)
    print(f"  {len(site.farm.nodes)} nodes: {each:.2f} s of CPU for each; {slow_steps(operation)}", flush=True)
    return each


def _cost_of_the_first_release(directory: Path) -> float:
    repository = Path(__file__).parents[1]
    tree = directory / FIRST_RELEASE
    subprocess.run(["git", "clone", "--quiet", "--shared", "--no-checkout", repository, tree], check=True)
    subprocess.run(["git", "-C", tree, "checkout", "--quiet", FIRST_RELEASE], check=True)
    path = os.pathsep.join(str(tree / part) for part in ("", "webapp", "lab", ".dev"))
    command = [sys.executable, "-c", _MEASURE_FIRST_RELEASE, str(directory / "site")]
    printed = subprocess.check_output(command, cwd=tree, env=os.environ | {"PYTHONPATH": path}, text=True)
    *told, seconds = printed.splitlines()
    print(f"  {FIRST_RELEASE},{told[-1][1:]}", flush=True)
    return float(seconds)


def cost(directory: Path) -> bool:
    print("A create on simulated nodes that are not staged, of which one is slow and holds up no other:")
    seconds = {}
    met = []
    for size in (FEW, COMPARED, MANY):
        with simulated_site(directory / str(size), size, has_racks=False) as site:  # as in the first release's
            site.fill_pool(site.farm.nodes, is_staged=False)
            seconds[size] = _create_with_a_slow_node(site)
            met.append(site.judge_write_lock())
    growth = seconds[MANY] / seconds[FEW]
    met.append(judge(f"a node costs {growth:.2f} times as much among {MANY}; the target is no growth", growth <= 1))
    ratio = _cost_of_the_first_release(directory) / seconds[COMPARED]
    text = f"{ratio:.1f} times less than {FIRST_RELEASE}; the target is {TIMES_CHEAPER}"
    return judge(text, ratio >= TIMES_CHEAPER) and all(met)


if __name__ == "__main__":
    main(staged, cost)
