"""Many nodes at once, as plain rows. Model instances would cost ten times as much."""

from typing import Any

from peewee import Case, fn

from ..core.database import db, tuples
from ..images.models import Image
from .lifecycle import DECOMMISSIONED, Network, Purpose
from .models import Erasure, Hold, Machine, Node, Profile
from .selection import filters_of_a_list
from .work.models import Phase, Work

Json = dict[str, Any]
_HAS_ONLY_BINDINGS = Node.has_bindings & (Node.network == Network.DETACHED)
_NETWORK = Case(
    None,
    [
        (_HAS_ONLY_BINDINGS & (Work.phase == Phase.BIND), Network.ATTACHING.value),
        (_HAS_ONLY_BINDINGS, Network.ATTACHED.value),
    ],
    Node.network,
)
_SHOWN = (
    *(Machine.id, Machine.name, Profile.name.alias("profile"), Machine.rack, Machine.labels, Machine.maintenance),
    *(Node.state, Node.reason, Node.may_return, Node.holder, Node.alert),
    *(Node.disks, Node.erase_due_at, Node.hardware, Node.suspicion, Node.retest_at, _NETWORK.alias("network")),
    *(Hold.purpose, Work.job, Work.phase, Machine.window_id),
    Image.name.concat("/").concat(Image.version).alias("staged_image"),
)


def _latest_erasures(machine_ids: list[str]) -> dict[str, Json]:
    own = Erasure.alias()
    latest = own.select(own.id).where(own.machine == Node.machine).order_by(own.created_at.desc()).limit(1)
    erasures: Any = Erasure.select().where(Erasure.id.in_(Node.select(latest).where(Node.machine.in_(machine_ids))))
    return {erasure["machine"]: erasure for erasure in erasures.dicts()}


def _rows(machine_ids: list[str]) -> list[Json]:
    nodes: Any = Node.select(*_SHOWN).left_outer_join(Image).switch(Node).join(Machine)
    for table in (Profile, Hold, Work):
        nodes = nodes.left_outer_join(table).switch(Machine)
    erasures = _latest_erasures(machine_ids)
    rows = nodes.where(Node.machine.in_(machine_ids)).order_by(Machine.name).dicts()
    return [row | {"purpose": row["purpose"] or Purpose.NONE, "last_erasure": erasures.get(row["id"])} for row in rows]


def shown(node: Node) -> dict[str, Any]:
    return _rows([node.get_id()])[0]


class Nodes:
    """A list that can be paged, and reads no more of the other pages than their names."""

    def __init__(
        self,
        state: str | None = None,
        rack: str | None = None,
        profile: str | None = None,
        machines: str | None = None,
        labels: str | None = None,
    ) -> None:
        self._counted = Node.select() if state is None else Node.select().where(Node.state == state)
        self._named = self._counted.select(Machine.id).join(Machine).order_by(Machine.name)
        if rack is not None:
            self._named = self._counted = self._named.where(Machine.rack == rack)
        for condition in filters_of_a_list(machines, labels):
            self._named = self._counted = self._named.where(condition)
        if profile is not None:
            self._named = self._counted = self._named.join(Profile).where(Profile.name == profile)

    def count(self) -> int:
        return int(self._counted.count())

    def paginate(self, page: int, size: int) -> list[dict[str, Any]]:
        return _rows([key for (key,) in db.execute(self._named.paginate(page, size))])


def racks() -> list[dict[str, Any]]:
    """Return the whole fleet in brief. A node shows the node's state, and machines without a rack come last."""
    why = fn.COALESCE(Node.reason, Node.alert, Machine.last_error, Machine.bmc_error)
    columns = {
        "name": Machine.name,
        "profile": Profile.name,
        "state": fn.COALESCE(Node.state, Machine.state),
        "reason": why,
        "maintenance": Machine.maintenance,
        "labels": Machine.labels,
        "window_id": Machine.window_id,
    }
    machines = Machine.select(Machine.rack, *columns.values())
    machines = machines.left_outer_join(Profile).switch(Machine).left_outer_join(Node)
    found: dict[str | None, list[Json]] = {}
    for rack, *values in tuples(machines.where(Machine.state != DECOMMISSIONED).order_by(Machine.name)):
        found.setdefault(rack, []).append(dict(zip(columns, values, strict=True)))
    return [{"name": rack, "machines": found[rack]} for rack in sorted(found, key=lambda rack: (not rack, rack))]
