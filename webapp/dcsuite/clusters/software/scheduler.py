"""What a cluster needs of its scheduler. Slurm is only the default."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Protocol

from ...core import site
from ...operations.playbooks import play, require_success
from ...operations.workflows import Context
from ..models import Cluster, Member
from .inventory import ALARM_TOKEN, cluster_keys, cluster_run

_MAKE_WAY_SECONDS = 600


@dataclass(frozen=True)
class Drain:
    """Which nodes are to take no jobs. All others that were drained for the same reason take jobs again."""

    members: Sequence[Member] = ()
    wait_seconds: float = 0  # for their jobs to end
    is_for_a_fault: bool = False  # then running jobs are left alone
    check_mode: bool = False
    is_for_a_reboot: bool = False
    is_for_an_image: bool = False  # then the wait ends as soon as one of them is idle
    ends_jobs: bool = True  # those that still run after the wait


@dataclass(frozen=True)
class Drained:
    busy_hostnames: list[str] = field(default_factory=list)  # all nodes that run jobs
    changes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Downtime:
    """A time into which no job on these nodes may reach. The times are in ISO 8601."""

    nodes: list[str]
    starts_at: str
    ends_at: str


@dataclass(frozen=True)
class PlannedWork:
    """All that maintenance windows ask of a cluster's scheduler, by host name. What they asked earlier is undone."""

    downtimes: list[Downtime]
    drained: list[str]
    ends_jobs_on: list[str]


class Scheduler(Protocol):
    def variables(self) -> dict[str, Any]:
        """Return what the playbook `configure` needs so that nodes join and leave it."""

    def drain(self, context: Context, wanted: Drain) -> Drained:
        """Raise NodesFailed if the scheduler does not obey."""

    def open_checked_nodes(self, context: Context) -> None:
        """Let nodes that were kept for their checks take jobs, and let requeued jobs start without a pause."""

    def make_way(self, context: Context, work: PlannedWork) -> Drained:
        """Keep jobs out of the way of planned work. It does not wait for those that run."""


@dataclass(frozen=True)
class Slurm:
    cluster: Cluster

    def variables(self) -> dict[str, Any]:
        token = cluster_keys(self.cluster)[ALARM_TOKEN]
        alarm_url = f"{site.settings.media_url_for_nodes}/alarms/{self.cluster.id}/{token}"
        inputs = {f"slurm_{name}": value for name, value in self.cluster.slurm.items()}
        return inputs | {"slurm_alarm_url": alarm_url, "slurm_adopts_logins": self.cluster.has_logins}

    def drain(self, context: Context, wanted: Drain) -> Drained:
        head = self.cluster.head
        assert head
        variables: dict[str, Any] = {
            "drain_nodes": [member.hostname for member in wanted.members],
            "drain_timeout_seconds": int(wanted.wait_seconds),
        }
        if wanted.is_for_a_fault:
            variables |= {"drain_reason": "hardware fault", "drain_ends_jobs": False}
        if wanted.is_for_a_reboot:
            variables["drain_reason"] = "about to reboot"
        if wanted.is_for_an_image:
            variables |= {"drain_reason": "about to be re-imaged", "drain_ends_jobs": wanted.ends_jobs}
            variables["drain_waits_for_all"] = False
        run = cluster_run("drain", self.cluster, [head], **variables)
        run = replace(run, timeout_seconds=run.timeout_seconds + wanted.wait_seconds, check_mode=wanted.check_mode)
        outcome = play(context, run, label=variables.get("drain_reason", ""))[head.name]
        require_success([outcome])
        return Drained(outcome.results["busy"], outcome.results.get("changes", []))

    def open_checked_nodes(self, context: Context) -> None:
        head = self.cluster.head
        assert head
        unchecked = [member.hostname for member in self.cluster.member_rows().where(Member.is_reimaging)]
        require_success(play(context, cluster_run("hold", self.cluster, [head], hold_nodes=unchecked)).values())

    def make_way(self, context: Context, work: PlannedWork) -> Drained:
        head = self.cluster.running_head()
        variables = {
            "maintenance_windows": [asdict(downtime) for downtime in work.downtimes],
            "maintenance_drained_nodes": work.drained,
            "maintenance_ends_jobs_on": work.ends_jobs_on,
        }
        run = cluster_run("maintenance", self.cluster, [head], **variables)
        outcome = play(context, replace(run, timeout_seconds=_MAKE_WAY_SECONDS))[head.name]
        require_success([outcome])
        return Drained(outcome.results["busy"])


class NoScheduler:
    """A template may schedule work, and is then told of leaving nodes as every template is."""

    def variables(self) -> dict[str, Any]:
        return {}

    def drain(self, context: Context, wanted: Drain) -> Drained:
        return Drained()

    def open_checked_nodes(self, context: Context) -> None:
        pass

    def make_way(self, context: Context, work: PlannedWork) -> Drained:
        return Drained()


def scheduler_of(cluster: Cluster) -> Scheduler:
    return NoScheduler() if cluster.slurm is None else Slurm(cluster)
