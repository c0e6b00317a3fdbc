"""What is said of one thing that is broken."""

import shlex
from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Subject:
    """The thing that is broken."""

    type: str  # its noun in the CLI, such as machine, cluster or switch
    id: str
    name: str
    page: str  # its path in the console, such as /machines/ID


@dataclass(frozen=True)
class Button:
    """A POST without a body that takes the next step. The console asks before it sends it."""

    label: str
    path: str  # such as /v1/nodes/ID/sanitize
    question: str


@dataclass(frozen=True)
class Problem:
    kind: str  # for programs, such as node_quarantined; it never changes its meaning
    subject: Subject
    what: str  # a sentence
    since: datetime | None  # none where no record tells
    advice: str  # a sentence that says what to do next
    command: str | None = None  # made with `dcs`
    button: Button | None = None  # only for a caller who may press it
    tenant_id: str | None = None  # whose it is; none for the operator's own
    cluster_id: str | None = None


def machine_subject(machine_id: str, name: str) -> Subject:
    return Subject("machine", machine_id, name, f"/machines/{machine_id}")


def cluster_subject(cluster_id: str, name: str) -> Subject:
    return Subject("cluster", cluster_id, name, f"/clusters/{cluster_id}")


def dcs(*words: str) -> str:
    """Return a command that is safe to paste into a shell, whatever the words hold."""
    return shlex.join(["dcs", *words])


def sentence(text: str) -> str:
    """End a text with one full stop, whether or not the reason that it quotes has its own."""
    return f"{text.rstrip('. ')}."
