"""What each person's jobs have used, from Slurm's accounting on the head node."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime

from ...core.errors import Conflict
from ..models import Cluster
from . import head_node, store

_MAX_PEOPLE = 10_000
# With --truncate, a job counts only for its time within the window. A job that was requeued counts for each run.
_SUM_UP = """
export TZ=UTC
{{ /usr/bin/sacct --allusers --allocations --duplicates --truncate --noheader --parsable2 \
    --starttime={start} --endtime={end} --format=User%64,ElapsedRaw,NNodes,AllocTRES%400,JobName%20 && echo @whole
}} | awk -F'|' '
  $0 == "@whole" {{ whole = 1 }}
  $2 > 0 && $5 != "{ours}" {{
    gpus = match($4, /gres\\/gpu=[0-9]+/) ? substr($4, RSTART + 9, RLENGTH - 9) : 0
    jobs[$1]++; nodes[$1] += $2 * $3; gpu[$1] += $2 * gpus
  }}
  END {{ for (user in jobs) printf "@use %s %d %.0f %.0f\\n", user, jobs[user], nodes[user], gpu[user]
         exit !whole }}'
"""


@dataclass(frozen=True)
class Use:
    login: str
    job_count: int
    node_hours: float
    gpu_hours: float


def _spelled(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%S}"


def by_login(cluster: Cluster, start: datetime, end: datetime) -> list[Use]:
    """Return the heaviest user of GPUs first."""
    script = _SUM_UP.format(start=_spelled(start), end=_spelled(end), ours=store.OUR_OWN_JOBS)
    status, output = head_node.run(cluster, script)
    if status:
        raise Conflict(f"the cluster's Slurm gives no accounting: {' '.join(output.split())[-300:]}")
    rows = re.findall(r"(?m)^@use (\S{1,64}) (\d{1,15}) (\d{1,15}) (\d{1,15})$", output)[:_MAX_PEOPLE]
    uses = [
        Use(login, int(job_count), round(int(node_seconds) / 3600, 4), round(int(gpu_seconds) / 3600, 4))
        for login, job_count, node_seconds, gpu_seconds in rows
    ]
    return sorted(uses, key=lambda use: (-use.gpu_hours, use.login))
