"""Choosing many machines at once, and the report of what a command did to each.

A selection names machines, or says what they are like, or both. A machine is chosen if all that is said holds for it.
A selection that says nothing is refused, so that it can never mean the whole fleet.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from ansible_collections.dcsuite.metal.plugins.module_utils import labels, name_ranges

from ..core.database import Condition, Query, db, tuples, where_in
from ..core.errors import MAX_NAMED_PROBLEMS, Busy, Conflict, DcsError, Invalid, NotFound
from ..core.wording import first_few
from .lifecycle import DECOMMISSIONED, FOR_A_CLUSTER, MACHINE, NODE
from .models import Hold, Machine, Node, Profile
from .standing import Standing

STATES = [*MACHINE.moves, *NODE.moves]


@dataclass(frozen=True)
class Selection:
    machines: Sequence[str] = ()  # names, ids, and ranges such as gpu-[001-040]
    rack: str | None = None
    state: str | None = None  # of the machine, or of its node
    profile: str | None = None
    labels: Sequence[str] = ()  # each KEY=VALUE, or KEY for any value


class Chosen(NamedTuple):
    id: str
    name: str
    state: str  # its node's, if it is one
    cluster_id: str | None  # of the cluster that has it now


def _with_labels(texts: Sequence[str]) -> Iterator[Condition]:
    if len(texts) > labels.MAX_LABELS:
        raise Invalid("labels", f"must be at most {labels.MAX_LABELS}")
    try:
        wanted = [labels.wanted(text) for text in texts]
    except ValueError as error:
        raise Invalid("labels", str(error)) from None
    for key, value in wanted:
        stored = Machine.labels[key].as_text()
        yield stored.is_null(False) if value is None else stored == value


def _named_ids(texts: Sequence[str]) -> set[str]:
    try:
        keys = name_ranges.expand(texts)
    except ValueError as error:
        raise Invalid("machines", str(error)) from None
    known = tuples(Machine.select(Machine.id, Machine.name))
    ids_by_key = {name: machine_id for machine_id, name in where_in(known, Machine.name, keys)}
    other_keys = [key for key in keys if key not in ids_by_key]
    ids_by_key |= {machine_id: machine_id for machine_id, _ in where_in(known, Machine.id, other_keys)}
    unknown = [f"machines: there is no machine {key[:100]!r}" for key in keys if key not in ids_by_key]
    if unknown:
        raise Invalid.of(unknown)
    if not keys:
        raise Invalid("machines", "names no machine")
    return set(ids_by_key.values())


def _require_known(field: str, value: str, column: Query) -> None:
    known = {one for (one,) in tuples(column.model.select(column).distinct()) if one is not None}
    if value not in known:
        raise Invalid.unknown(field, known)


def _conditions(selection: Selection) -> Iterator[Condition]:
    if selection.rack is not None:
        _require_known("rack", selection.rack, Machine.rack)
        yield Machine.rack == selection.rack
    if selection.profile is not None:
        _require_known("profile", selection.profile, Profile.name)
        yield Machine.profile.in_(Profile.select(Profile.id).where(Profile.name == selection.profile))
    if selection.state is not None:
        yield (Machine.state == selection.state) | (Node.state == selection.state)
    yield from _with_labels(selection.labels)


def filters_of_a_list(machines: str | None, wanted_labels: str | None) -> list[Condition]:
    """Return the conditions for names and for labels, each given with commas between them."""
    named = [] if machines is None else [Machine.id.in_(list(_named_ids([machines])))]
    return [*named, *_with_labels([] if wanted_labels is None else wanted_labels.split(","))]


def select(selection: Selection) -> list[Chosen]:
    """Return the chosen machines by name, and at least one. A decommissioned one must be asked for by name or state."""
    conditions = list(_conditions(selection))
    if not (conditions or selection.machines):
        raise Invalid("machines", "say which, by name, range, rack, state, profile or label")
    if not selection.machines and selection.state != DECOMMISSIONED:
        conditions.append(Machine.state != DECOMMISSIONED)
    columns = Machine.id, Machine.name, Machine.state, Node.state, Hold.holder, Hold.purpose
    query = tuples(Machine.select(*columns).left_outer_join(Node).switch(Machine).left_outer_join(Hold))
    query = query.where(*conditions) if conditions else query
    rows = where_in(query, Machine.id, _named_ids(selection.machines)) if selection.machines else query
    chosen = [
        Chosen(machine_id, name, node_state or state, holder if purpose in FOR_A_CLUSTER else None)
        for machine_id, name, state, node_state, holder, purpose in rows
    ]
    if not chosen:
        raise Conflict("no machine matches all of that", "nothing_to_do")
    return sorted(chosen, key=lambda machine: machine.name)


class Outcome(StrEnum):
    STARTED = "started"  # an operation goes on with it
    DONE = "done"
    UNCHANGED = "unchanged"  # it was so already
    REFUSED = "refused"


@dataclass
class Line:
    """What a command did to one machine."""

    machine: Chosen
    outcome: Outcome = Outcome.DONE
    detail: str | None = None  # why it was refused, or else what a person should know before agreeing
    code: str | None = None  # of the refusal
    operation_id: str | None = None


class Report:
    """A line for each chosen machine. One that a command says nothing about counts as done."""

    def __init__(self, machines: Iterable[Chosen]) -> None:
        self.lines = {machine.id: Line(machine) for machine in machines}
        self._refusals: dict[str, DcsError] = {}

    @property
    def machines(self) -> list[Chosen]:
        """Those that have not been refused."""
        return [line.machine for line in self.lines.values() if line.outcome != Outcome.REFUSED]

    @property
    def machine_ids(self) -> list[str]:
        return [machine.id for machine in self.machines]

    def admitted(self, candidates: Iterable[Standing], check: Callable[[Standing], None]) -> list[Standing]:
        """Refuse each machine for which the check raises, and return the others."""
        standings = list(candidates)
        for standing in standings:
            with self.refusing(standing.machine.id):
                check(standing)
        return [standing for standing in standings if self.lines[standing.machine.id].outcome != Outcome.REFUSED]

    def refuse(self, machine_id: str, error: DcsError) -> None:
        self.lines[machine_id] = Line(self.lines[machine_id].machine, Outcome.REFUSED, str(error), error.code)
        self._refusals[machine_id] = error

    @contextmanager
    def refusing(self, machine_id: str) -> Iterator[None]:
        """Make the block's refusal that machine's own. Nothing is undone, so the block must check before it changes."""
        try:
            yield
        except (Conflict, Invalid, NotFound) as error:
            self.refuse(machine_id, error)

    def started(self, machine_id: str, operation_id: str) -> None:
        self.lines[machine_id].outcome = Outcome.STARTED
        self.lines[machine_id].operation_id = operation_id

    def unchanged(self, machine_id: str) -> None:
        self.lines[machine_id].outcome = Outcome.UNCHANGED

    def explain(self, machine_id: str, detail: str) -> None:
        """Say what this means for the machine. A person agrees to that too, so a dry run must say the same."""
        self.lines[machine_id].detail = detail

    @property
    def problem(self) -> str | None:
        """Say why the request cannot be met whole, if it cannot."""
        if not self._refusals:
            return None
        refused = [line for line in self.lines.values() if line.outcome == Outcome.REFUSED]
        reasons = "; ".join(first_few([f"{line.machine.name}: {line.detail}" for line in refused], MAX_NAMED_PROBLEMS))
        count = f"{len(refused)} of {len(self.lines)} machines cannot take it"
        return f"nothing is done, since {count}. With skip_refused the others go on. {reasons}"

    def raise_first_refusal(self) -> None:
        """For a request about one machine."""
        for refusal in self._refusals.values():
            raise refusal

    def require_no_refusal(self) -> None:
        """For a request that is met whole or not at all."""
        if len(self.lines) == 1:
            self.raise_first_refusal()
        if self.problem:
            are_all_busy = all(isinstance(refusal, Busy) for refusal in self._refusals.values())
            raise Busy(self.problem) if are_all_busy else Conflict(self.problem)


def report_on(key: str) -> Report:
    """Begin the report of a request for one machine, by its id or name."""
    return Report(select(Selection([Machine.find(key).id])))


def start_for_one(key: str, request: Callable[[Report], None]) -> str:
    """Make a request for many of one machine. Return its operation's id, or raise its refusal."""
    with db.atomic():
        report = report_on(key)
        request(report)
        report.raise_first_refusal()
        (line,) = report.lines.values()
        return str(line.operation_id)
