"""The kinds of attribute, and what is done with values of which a plan does not know all."""

from collections.abc import Callable, Sequence
from typing import Any

from tf.gen import tfplugin_pb2 as pb
from tf.schema import Attribute
from tf.types import Bool, List, Map, Number, Set, String, TfType, Unknown

from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError

State = dict[str, Any]
Meaning = Callable[[str, Any], object]  # of a name and a value. It is equal for all spellings, and refuses a bad one


class _Set(Set):
    def semantically_equal(self, a_decoded: Any, b_decoded: Any) -> bool:
        """`tf` takes an empty set for null, and would never store one after an import."""
        return bool(a_decoded == b_decoded)


TEXT = String()
NUMBER = Number()
FLAG = Bool()
TEXT_LIST = List(TEXT)
TEXT_SET = _Set(TEXT)
TEXT_MAP = Map(TEXT)


class Field(Attribute):
    def __init__(
        self,
        name: str,
        kind: TfType,
        description: str,
        is_fixed: bool = False,
        is_opt_in: bool = False,
        is_for_destroy: bool = False,
        meaning: Meaning | None = None,
        **options: Any,
    ) -> None:
        super().__init__(name, kind, description, **options)
        self.is_fixed = is_fixed  # the API cannot change it
        self.is_opt_in = is_opt_in
        self.is_for_destroy = is_for_destroy
        self.meaning = meaning

    def to_pb(self) -> Any:
        attribute = super().to_pb()
        if isinstance(self.type, ObjectsByName):
            attribute.nested_type.nesting = pb.Schema.Object.MAP
            attribute.nested_type.attributes.extend(field.to_pb() for field in self.type.fields)
        return attribute


class ObjectsByName(TfType):
    """A map of objects, for which `tf` has no type. `Field` describes it, so that attributes can be left out."""

    def __init__(self, fields: Sequence[Field]) -> None:
        self.fields = fields

    def encode(self, value: Any) -> Any:
        return value

    def decode(self, value: Any) -> Any:
        return value

    def tf_type(self) -> bytes:
        return b""


def required(name: str, kind: TfType, description: str, **options: Any) -> Field:
    return Field(name, kind, description, required=True, **options)


def optional(name: str, kind: TfType, description: str, **options: Any) -> Field:
    """Make an attribute whose absence means that there is none."""
    return Field(name, kind, description, optional=True, **options)


def defaulted(name: str, kind: TfType, default: Any, description: str, **options: Any) -> Field:
    """Make an attribute that goes back to its default when it is left out."""
    return Field(name, kind, description, optional=True, computed=True, default=default, **options)


def chosen(name: str, kind: TfType, description: str, **options: Any) -> Field:
    """Make an attribute that the control plane chooses if it is left out, and that then stays as it is."""
    return Field(name, kind, description, optional=True, computed=True, **options)


def opt_in(name: str, description: str) -> Field:
    """Make a flag that counts only while a plan is made or a thing created, so that setting it is no change."""
    return defaulted(name, FLAG, False, description, is_opt_in=True)


def for_destroy(name: str, kind: TfType, default: Any, description: str, **options: Any) -> Field:
    """Make an attribute that only the state keeps. A destroy sees no configuration, so it must be applied first."""
    return defaulted(name, kind, default, description, is_for_destroy=True, **options)


def shown(name: str, kind: TfType, description: str, **options: Any) -> Field:
    return Field(name, kind, description, computed=True, **options)


def one_of(*choices: str) -> Meaning:
    def check(name: str, value: str) -> str:
        if value not in choices:
            raise MetalError(f"{name}: must be one of {', '.join(choices)}")
        return value

    return check


ID = shown("id", TEXT, "What identifies it, also for an import.")
STATE = shown("state", TEXT, "Its state, as the API has it.")
ALLOW_REPLACE = opt_in("allow_replace", "Let a change that the API cannot make destroy it, and make a new one.")
TENANT = (
    chosen("tenant", TEXT, "An id, a name or ORGANIZATION/NAME. By default your only one.", is_fixed=True),
    shown("tenant_id", TEXT, "Its tenant's id."),
    shown("tenant_name", TEXT, "Its tenant, as ORGANIZATION/NAME."),
)


def of_tenant(tenant_id: str, tenant_name: str) -> State:
    return {"tenant": tenant_name, "tenant_id": tenant_id, "tenant_name": tenant_name}


def is_known(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(is_known, value.values()))
    if isinstance(value, list):
        return all(map(is_known, value))
    return value is not Unknown


def filled(planned: Any, found: Any) -> Any:
    """Return the planned value with what was found in place of its unknown parts. tofu holds an apply to the rest."""
    if isinstance(planned, dict):
        return {name: filled(value, (found or {}).get(name)) for name, value in planned.items()}
    return found if planned is Unknown else planned


def given(state: State, *names: str) -> State:
    """Return those of these attributes that have a value."""
    return {name: state[name] for name in names if state[name] is not None and state[name] is not Unknown}


def changed(prior: State, planned: State, *names: str) -> State:
    """Return those of these attributes to which the plan gives another value."""
    return {name: planned[name] for name in names if planned[name] is not Unknown and planned[name] != prior[name]}
