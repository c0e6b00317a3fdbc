"""Planning and applying, as all kinds of resource do it. A kind fills in the methods of the last two sections."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from tf import iface
from tf.schema import Schema
from tf.types import Unknown

from ansible_collections.dcsuite.metal.plugins.module_utils.api import Json
from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError

from .attributes import Field, State, filled, is_known
from .control_plane import ControlPlane, OperationFailed
from .reporting import TROUBLE, in_words, reported

# `tofu destroy` plans the configuration first, and does not tell the provider why.
IF_DESTROYING = "If this is `tofu destroy`, add -refresh=false"


class LeftInPlace(MetalError):
    """It cannot be removed now, and is forgotten, since it must not hold up the destroy of its cluster."""


class Accepted(NamedTuple):
    id: str
    operation_id: str | None = None


class Plan(NamedTuple):
    state: State
    replacing: list[str]  # the attributes that force a replacement


class Described:
    """What resources and data sources have in common."""

    noun: str
    fields: tuple[Field, ...]

    def __init__(self, site: ControlPlane) -> None:
        self.site = site

    @classmethod
    def get_name(cls) -> str:
        return cls.noun.lower().replace(" ", "_")

    @classmethod
    def get_schema(cls) -> Schema:
        return Schema(list(cls.fields), description=cls.__doc__)


class Resource(Described, iface.Resource):
    results: tuple[str, ...] = ()  # the attributes that any change may alter
    loss: str | None = None  # what a replacement costs, if it needs allow_replace

    # Planning

    def make_plan(self, prior: State | None, config: State) -> Plan:
        planned = {field.name: self._plan_field(field, prior, config[field.name]) for field in self.fields}
        self.refine(prior, config, planned)
        if prior is None:
            return Plan(planned, [])
        if self.is_spent(prior, planned):
            return Plan(planned | {"state": Unknown}, ["state"])
        fixed = self.fixed_changes(prior, planned)
        if fixed and (self.loss is None or config["allow_replace"] is True):
            return Plan(planned, fixed)
        # A value that is still unknown may turn out the same. tofu plans again once it is known.
        certain = [name for name in fixed if is_known(config[name])]
        if certain:
            what = f"{' and '.join(certain)} cannot be changed so on the {self.noun} {prior['name']}"
            raise lacking("allow_replace", f"{what}, and a new one would cost {self.loss}")
        if planned != prior or not self.is_settled(prior):
            self.plan_update(prior, config, planned)
            planned |= dict.fromkeys(self.results, Unknown)
        return Plan(planned, [])

    def _plan_field(self, field: Field, prior: State | None, wanted: Any) -> Any:
        if wanted is None and field.computed:
            if field.default is Unknown:
                return prior[field.name] if prior else Unknown
            wanted = field.default
        if field.meaning and wanted is not None and is_known(wanted):
            field.meaning(field.name, wanted)
        if prior and prior[field.name] is not None and (field.is_opt_in or self._agrees(field, wanted, prior)):
            return prior[field.name]
        return wanted

    def _agrees(self, field: Field, value: Any, state: State) -> bool:
        """Say whether the value is what the state has, in whatever spelling."""
        present = state[field.name]
        if value == present:
            return True
        if value is None or present is None or not is_known(value):
            return False
        if field.name == "tenant":
            return value in ("", state["tenant_id"], state["tenant_name"], state["tenant_name"].partition("/")[2])
        if field.meaning and field.meaning(field.name, value) == field.meaning(field.name, present):
            return True
        return self.is_another_spelling(field.name, value, state)

    # Applying

    def create(self, ctx: iface.CreateContext, planned: State) -> State | None:
        with reported(ctx.diagnostics, f"The {self.noun} was not created"):
            accepted = self.request(planned)
            self._await_creation(ctx, accepted)
            return self._completed(ctx, planned | {"id": accepted.id})
        return None

    def _await_creation(self, ctx: iface.CreateContext, accepted: Accepted) -> None:
        """An error taints the resource, and the next apply would destroy it. So only a failure is an error."""
        try:
            if accepted.operation_id:
                self.site.finish(accepted.operation_id)
        except OperationFailed as error:
            ctx.diagnostics.add_error(f"The {self.noun} has failed", in_words(error))
        except TROUBLE as error:
            advice = "It is in the state, and the next apply waits for it"
            ctx.diagnostics.add_warning(f"The {self.noun} is not ready yet", f"{in_words(error)}. {advice}")

    def _completed(self, ctx: iface.CreateContext | iface.UpdateContext, planned: State) -> State:
        found = None
        try:
            found = self.look_up(filled(planned, None))
        except TROUBLE as error:
            ctx.diagnostics.add_warning(f"The {self.noun} could not be read back", in_words(error))
        return dict(filled(planned, found))

    def _refreshed(self, state: State) -> State | None:
        found = self.look_up(state)
        if found is None:
            return None
        present = {field.name: found.get(field.name, state[field.name]) for field in self.fields}
        as_spelled = [field.name for field in self.fields if self._agrees(field, state[field.name], present)]
        return present | {name: state[name] for name in as_spelled}

    def read(self, ctx: iface.ReadContext, current: State) -> State | None:
        with reported(ctx.diagnostics, f"The {self.noun} could not be read"):
            return self._refreshed(current)
        return current

    def update(self, ctx: iface.UpdateContext, current: State, planned: State) -> State:
        with reported(ctx.diagnostics, f"The {self.noun} was not changed as planned"):
            self.change(current, planned)
            return self._completed(ctx, planned)
        # The next refresh finds what part of the change was made. What cannot be changed may still have to go.
        return current | {field.name: planned[field.name] for field in self.fields if field.is_for_destroy}

    def delete(self, ctx: iface.DeleteContext, current: State) -> State | None:
        with reported(ctx.diagnostics, f"The {self.noun} was not destroyed"):
            self.require_deletable(current)
            try:
                self.remove(current)
            except LeftInPlace as reason:
                ctx.diagnostics.add_warning(f"The {self.noun} was only forgotten", in_words(reason))
            return None
        return current

    def import_(self, ctx: iface.ImportContext, id: str) -> State | None:
        with reported(ctx.diagnostics, f"The {self.noun} could not be imported"):
            return self._with_defaults(self.identify(id))
        return None

    def upgrade(self, ctx: iface.UpgradeContext, version: int, old: State) -> State:
        return self._with_defaults(old)

    def _with_defaults(self, state: State) -> State:
        return {field.name: state.get(field.name, filled(field.default, None)) for field in self.fields}

    def tenant_id(self, planned: State) -> str | None:
        """Return the id of the tenant that a create names, since the API takes no ORGANIZATION/NAME."""
        return None if planned["tenant"] in (Unknown, "") else self.site.api.tenant(planned["tenant"])["id"]

    def only_named(self, key: str, records: Iterable[Json]) -> State:
        """Identify, for an import, the one of these that has this name. If none has, the key is an id."""
        ids = [record["id"] for record in records if record["name"] == key]
        if len(ids) > 1:
            raise MetalError(f"several are called {key}; give an id: {', '.join(ids)}")
        return {"id": ids[0] if ids else key}

    # What a kind must say

    def identify(self, key: str) -> State:
        """Return what `look_up` needs to find the thing that an import names."""
        raise NotImplementedError

    def look_up(self, state: State) -> State | None:
        """Return the attributes that the API shows, or None if it says that the thing is gone."""
        raise NotImplementedError

    def request(self, planned: State) -> Accepted:
        """Ask for the thing. Nothing that can fail may follow the request."""
        raise NotImplementedError

    def remove(self, prior: State) -> None:
        raise NotImplementedError

    # What a kind may say

    def change(self, prior: State, planned: State) -> None:
        """Make the planned changes, and wait until the thing is settled."""

    def is_another_spelling(self, name: str, value: Any, state: State) -> bool:
        """Say whether the value means what the state has, where a field's `meaning` cannot tell."""
        return False

    def refine(self, prior: State | None, config: State, planned: State) -> None:
        """Refuse attributes that do not go together, and plan those that follow from others."""

    def is_spent(self, prior: State, planned: State) -> bool:
        """Say whether it is of no more use and holds nothing, so that a new one takes its place."""
        return False

    def is_settled(self, prior: State) -> bool:
        """Say whether it is ready. If not, an apply waits for it or tries again."""
        return True

    def fixed_changes(self, prior: State, planned: State) -> list[str]:
        """Return the attributes whose change takes a new thing."""
        return [field.name for field in self.fields if field.is_fixed and planned[field.name] != prior[field.name]]

    def plan_update(self, prior: State, config: State, planned: State) -> None:
        """Refuse a change in place that lacks its opt-in, and make unknown what it may alter."""

    def require_deletable(self, prior: State) -> None:
        """Refuse to destroy what is protected."""

    def require_replaceable(self, prior: State, planned: State) -> None:
        """Refuse what would fail only after something has been destroyed."""
        self.require_deletable(prior)
        if "tenant" in planned:
            self.tenant_id(planned)


def lacking(opt_in: str, harm: str) -> MetalError:
    """Make the error for a plan that would do harm without its opt-in."""
    return MetalError(f"{harm}. Set {opt_in} = true if you mean that. {IF_DESTROYING}")


def taken(what: str, import_id: str, advice: str = "") -> MetalError:
    """Make the error for a thing that exists and is not adopted, since another resource may be managing it."""
    return MetalError(
        f"{what} already. If no other resource has it, as after an apply that was killed, "
        f"run `tofu import ADDRESS {import_id}`{advice}"
    )
