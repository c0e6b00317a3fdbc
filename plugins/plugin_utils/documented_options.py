"""An API module's options are written once, in its documentation."""

import importlib
import re
from functools import cache
from typing import Any

import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.module_utils.errors import UnsupportedError

from ..doc_fragments import api, machine, selection
from ..module_utils.api import Json
from ..module_utils.errors import MetalError

FRAGMENTS = {
    "dcsuite.metal.api": api.ModuleDocFragment.DOCUMENTATION,
    "dcsuite.metal.api.waiting": api.ModuleDocFragment.WAITING,
    "dcsuite.metal.machine": machine.ModuleDocFragment.DOCUMENTATION,
    "dcsuite.metal.selection": selection.ModuleDocFragment.DOCUMENTATION,
    "dcsuite.metal.selection.skipping": selection.ModuleDocFragment.SKIPPING,
}


@cache
def _parse(text: str) -> Any:
    return yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def _spec(options: Json) -> Json:
    return {
        name: {key: value for key, value in option.items() if key not in ("description", "suboptions")}
        | ({"options": _spec(option["suboptions"])} if "suboptions" in option else {})
        for name, option in options.items()
    }


def options_of(module: str) -> Json:
    documented = _parse(importlib.import_module(f"..modules.{module}", __package__).DOCUMENTATION)
    parts = [*(_parse(FRAGMENTS[name]) for name in documented["extends_documentation_fragment"]), documented]
    return _spec({name: option for part in parts for name, option in part.get("options", {}).items()})


def given(values: Any, spec: Json | None) -> Any:
    """Without what is unset, which surveys say with an empty string. Their lists are lines, or words with commas."""
    if spec and isinstance(values, list):
        return [given(item, spec) for item in values]
    if not (spec and isinstance(values, dict)):
        return values
    kept = {}
    for name, value in values.items():
        option = spec.get(name, {})
        if value is None or (isinstance(value, str) and not value.strip()):
            continue
        if isinstance(value, str) and option.get("elements") == "str":
            parts = re.split(r"\n" if name == "ssh_keys" else r"[\n,]", value)  # a key's comment may hold a comma
            value = [part.strip() for part in parts if part.strip()]
        kept[name] = given(value, option.get("options"))
    return kept


def validated(arguments: Json, spec: Json, **rules: Any) -> Json:
    """Cast to their types, and with their defaults."""
    result = ArgumentSpecValidator(spec, **rules).validate(arguments)
    if result.errors.errors:
        is_unknown = isinstance(result.errors[0], UnsupportedError)
        raise MetalError(f"no such option: {result.errors.msg}" if is_unknown else result.errors.msg)
    return dict(given(result.validated_parameters, spec))
