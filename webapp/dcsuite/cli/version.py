"""`dcs --version`."""

from importlib.metadata import version

import click

from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError

from .kit.connection import connect, known_url
from .kit.exits import Failure
from .kit.text import plain

_PATIENCE_SECONDS = 5


def _describe_server(url: str) -> str:
    server = connect(url, None)
    server.timeout_seconds = _PATIENCE_SECONDS
    health = server.get("/healthz")
    told = health.get("version") if isinstance(health, dict) else None
    return f"server {url}, version {told}" if told else f"server {url}, which does not tell its version"


def show_versions() -> None:
    """Print this command's version, and the server's if one is known. A server that is away is no failure."""
    click.echo(f"dcs, version {version('dcsuite')}")
    try:
        if url := known_url():
            click.echo(plain(_describe_server(url)))
    except (MetalError, Failure) as error:
        click.echo(plain(f"The server's version is unknown: {error}"), err=True)
