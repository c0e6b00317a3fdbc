"""`dcs cluster console-log`."""

from typing import Any

import click

from .kit import recordings
from .kit.connection import api, path
from .kit.names import CLUSTER, MEMBER, cluster_id
from .kit.output import shows


@click.command()
@click.argument("cluster", type=CLUSTER)
@click.argument("node", type=MEMBER)
@recordings.count_option
@shows(recordings.view)
def console_log(cluster: str, node: str, boots: int) -> Any:
    """Show what a node printed on its serial console when it was started or rebooted."""
    return api().get(path("clusters", cluster_id(cluster), "nodes", node, "console-log"), per_page=boots)
