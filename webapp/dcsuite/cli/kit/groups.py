"""A noun whose commands lie in several files."""

import pkgutil
from importlib import import_module
from types import ModuleType

import click


def group_of(name: str, package: ModuleType) -> click.Group:
    """Make a group that has the commands of each of the package's modules, but not those of a group among them."""
    commands = []
    for found in pkgutil.iter_modules(package.__path__):
        module = import_module(f"{package.__name__}.{found.name}")
        commands += [value for value in vars(module).values() if isinstance(value, click.Command)]
    nested = [inner for command in commands if isinstance(command, click.Group) for inner in command.commands.values()]
    return click.Group(name, [command for command in commands if command not in nested])
