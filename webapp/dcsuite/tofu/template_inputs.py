"""A template's inputs. tofu has them as a map of texts, and the API in the types that the template declares."""

import json
from typing import Any

from tf.types import Unknown

from ansible_collections.dcsuite.metal.plugins.module_utils.api import Json, path
from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError

from .control_plane import ControlPlane

Texts = dict[str, Any]
_TYPES = {"integer": (int,), "number": (int, float), "boolean": (bool,), "list": (list,)}


def as_text(value: Any) -> str:
    """Spell a value as tofu's own conversion or its jsonencode would."""
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), ensure_ascii=False)


class Inputs:
    def __init__(self, site: ControlPlane, template: str) -> None:
        """A cluster keeps a template that has left the catalogue, or that is another person's own."""
        self._template = template
        self._manifest = site.api.find(path("stacks", template))

    @property
    def _specs(self) -> Json:
        if self._manifest is None:
            raise MetalError(f"there is no template {self._template}")
        return dict(self._manifest["inputs"])

    def _spec(self, name: str) -> Json:
        if name not in self._specs:
            raise MetalError(f"the template {self._template} has no input {name}; it has {', '.join(self._specs)}")
        return dict(self._specs[name])

    def _value(self, name: str, text: str | None) -> Any:
        """Return None for the default. The error never repeats the text, which may be a secret."""
        kind = self._spec(name)["type"]
        if text is None or kind == "string":
            return text
        try:
            value = json.loads(text or "null")
        except ValueError:
            value = text
        if value is not None and type(value) not in _TYPES[kind]:
            advice = "; write it with jsonencode" if kind == "list" else ""
            raise MetalError(f"the input {name} of {self._template} must be of type {kind}{advice}")
        return value

    def _without_defaults(self, values: Json) -> Json:
        defaults = {name: spec.get("default") for name, spec in self._specs.items()}
        return {name: value for name, value in values.items() if value not in (None, defaults.get(name))}

    def _values(self, texts: Texts) -> Json:
        return {name: self._value(name, text) for name, text in texts.items()}

    def check(self, plain: Any, secret: Any) -> None:
        """Refuse, as far as they are known, inputs that do not fit, and secrets that a plan would print."""
        plain, secret = ({} if texts is Unknown else texts for texts in (plain, secret))
        specs = self._specs
        self._values({name: None if text is Unknown else text for name, text in (plain | secret).items()})
        for name in plain:
            if specs[name]["secret"] or name in secret:
                raise MetalError(
                    f"the input {name} of {self._template} is a secret, so it belongs only in the secret_inputs of a "
                    "dcsuite_template"
                )

    def are_the_same(self, texts: Texts, others: Texts) -> bool:
        if self._manifest is None or not (texts | others).keys() <= self._specs.keys():
            return False
        return self._without_defaults(self._values(texts)) == self._without_defaults(self._values(others))

    def as_texts(self, values: Json, earlier: Texts) -> Texts:
        """Return those of the API's inputs that are not the defaults. If those are not known, the earlier ones stay."""
        if self._manifest is None:
            return earlier
        return {name: as_text(value) for name, value in self._without_defaults(values).items()}

    def for_the_api(self, texts: Texts) -> Json:
        """The inputs that are left out go back to their defaults, except secrets, which may have been generated."""
        return {name: None for name, spec in self._specs.items() if not spec["secret"]} | self._values(texts)
