"""What people give besides plain options: files, secrets and consent."""

import json
import os
import sys
from collections.abc import Callable, Iterable
from typing import IO, Any

import click

from ansible_collections.dcsuite.metal.plugins.module_utils import public_keys

from .connection import Json, api, path
from .exits import USAGE, Failure
from .output import Command, say

yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask.")


key_option = click.option(
    "--idempotency-key", metavar="KEY", help="For a day, a repeat with it does nothing twice. By default a new one."
)


def limit_option(default: int) -> Callable[[Command], Command]:
    return click.option("--limit", type=click.IntRange(1), default=default, show_default=True, help="The newest only.")


def several(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


period_options = several(
    click.option("--month", help="Such as 2027-01, in UTC. By default this one."),
    click.option("--start", "--from", "start", help="Instead: a date or a time."),
    click.option("--end", "--to", "end", help="Not included. By default now."),
)


def switch(name: str, help: str) -> Callable[[Command], Command]:
    """On, off, or left as it is."""
    return click.option(f"--{name}/--no-{name}", default=None, help=help)


class TextFile(click.File):
    """Its content. A hyphen is stdin."""

    name = "file"

    def __init__(self) -> None:
        super().__init__("rb")

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        from ...core.text import as_text  # slow to import, and most commands read no file

        if ctx and ctx.resilient_parsing:  # completion must not wait for stdin
            return None
        file: IO[bytes] = super().convert(value, param, ctx)
        try:
            return self.parse(as_text(file.read()))
        except ValueError as error:
            self.fail(f"{value} {error}", param, ctx)

    def parse(self, text: str) -> Any:
        return text


class MappingFile(TextFile):
    def parse(self, text: str) -> Json:
        import yaml

        try:
            mapping = json.loads(text)
        except ValueError:
            try:
                mapping = json.loads(json.dumps(yaml.safe_load(text), default=str))
            except (yaml.YAMLError, TypeError) as error:  # its own message would quote the line, which may be a secret
                mark = getattr(error, "problem_mark", None)
                raise ValueError("is not YAML or JSON" + (f", at line {mark.line + 1}" if mark else "")) from None
        if not isinstance(mapping, dict):
            raise ValueError("must hold a mapping of fields")
        return mapping


class KeysFile(TextFile):
    def parse(self, text: str) -> list[str]:
        if public_keys.is_private(text):
            raise ValueError("is a private key, and was not sent; give the .pub file")
        lines = public_keys.in_openssh_form(text).splitlines()
        keys = [line.strip() for line in lines if line.strip() and not line.startswith("#")]
        if keys:
            return keys
        raise ValueError("holds no key")


file_option = click.option(
    "--file", "-f", type=MappingFile(), help="The API's fields as YAML or JSON; - is stdin. Options win."
)


def body(file: Json | None = None, **options: Any) -> Json:
    """The file's fields, and over them the options that were given."""
    return (file or {}) | {name: value for name, value in options.items() if value not in (None, (), [], {})}


def changes(**options: Any) -> Json:
    given = body(**options)
    if given:
        return given
    raise click.UsageError("say what to change")


def pair(text: str, option: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise click.BadParameter("must be NAME=VALUE", param_hint=option)
    return name, value


def template_inputs(template: str, pairs: Iterable[str], option: str) -> Json:
    """The API reads numbers and booleans from text. A list is given by repeating its name."""
    given = [pair(text, option) for text in pairs]
    specs = api().get(path("stacks", template))["inputs"] if given else {}
    inputs = dict[str, Any]()
    for name, value in given:
        if (spec := specs.get(name, {})).get("secret"):
            raise click.BadParameter(f"{name} is a secret, and others can see arguments; see --help", param_hint=option)
        inputs[name] = inputs.get(name, []) + [value] * bool(value) if spec.get("type") == "list" else value
    return inputs


def secret(what: str, variable: str, from_stdin: bool = False) -> str:
    """Never an argument, which others on the computer can read."""
    if from_stdin and not sys.stdin.isatty():
        return sys.stdin.read().removesuffix("\n").removesuffix("\r")
    if not from_stdin and (value := os.environ.get(variable)):
        return value
    if not sys.stdin.isatty():
        raise Failure(f"there is no terminal to ask for the {what}; set {variable}, or see --help", USAGE)
    return str(click.prompt(f"The {what}", hide_input=True, err=True))


def confirm(*consequences: str) -> None:
    for line in consequences:
        say(line)
    if not sys.stdin.isatty():
        raise Failure("nothing was changed, as there is no terminal to ask; give --yes if you mean it", USAGE)
    if not click.confirm("Go on?", err=True):
        raise Failure("nothing was changed")


def is_attended() -> bool:
    """Say whether a person is at the command, and no script that feeds it or reads its answer."""
    options = click.get_current_context().params
    is_for_a_script = any(options.get(name) for name in ("as_json", "query", "no_wait"))
    return not is_for_a_script and all(stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr))


def warn(yes: bool, *consequences: str) -> None:
    """Ask a person first. A script is only told, since these commands have always run without --yes."""
    if consequences and not yes and is_attended():
        confirm(*consequences)
        return
    for line in consequences:
        say(line)


def remove(target: str, what: str, yes: bool, *more: str) -> None:
    if not yes:
        confirm(f"This removes {what}.", *more)
    api().call("DELETE", target)
    say(f"Removed {what}.")
