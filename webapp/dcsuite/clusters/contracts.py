"""What a cluster's operations are asked to do, and what their steps leave for each other. They share steps."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Arguments:
    node_counts: dict[str, int] = field(default_factory=dict)  # the new sizes of the groups that are resized
    leaving: list[str] = field(default_factory=list)  # nodes that were named to go
    replaced_node: str | None = None
    former_head: str | None = None  # among those that leave; its successor takes its name, address and host key
    is_automatic: bool = False
    silent: list[str] = field(default_factory=list)  # nodes that may be dead, and must hold nothing up
    drain_timeout_seconds: int = 0
    drains_first: bool = False  # of a reboot
    nodes: list[str] = field(default_factory=list)  # those whose power is switched, or that are checked
    attachment_id: str | None = None
    is_forced: bool = False  # of a detach
    wait_seconds: int = 0  # how long a create may wait for capacity


@dataclass(frozen=True)
class Progress:
    """What later steps must know, and what a clean-up must undo."""

    has_configured: bool = False
    has_run_templates: bool = False
    renewed: list[str] = field(default_factory=list)  # nodes with a new system under a name that the scheduler knows
