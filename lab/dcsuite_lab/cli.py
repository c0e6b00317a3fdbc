"""The `dcs-lab` command."""

import signal
import time
from pathlib import Path

import click
import requests

from . import demo as the_demo
from . import simulated_demo
from .client import LabError

_MAX_VIRTUAL_MACHINES = 32


def _stop_once(*_: object) -> None:
    """A second Ctrl-C must not cut the clean-up short."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    click.echo("\nStopping the lab.")
    raise KeyboardInterrupt


@click.group()
def main() -> None:
    """Emulated hardware for DC Suite."""


_directory_option = click.option(
    "--directory",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    default=".lab",
    show_default=True,
)


@main.command()
@click.option("--once", is_flag=True, help="Play the story to its end, and exit.")
@click.option("--simulated", is_flag=True, help="Use many simulated machines, on which nothing boots.")
@_directory_option
@click.option("--gpu-machines", type=click.IntRange(2, 1000), help="By default 3, or 200 simulated ones.")
@click.option("--cpu-machines", type=click.IntRange(0, 32), default=1, show_default=True, help="Virtual ones only.")
@click.option("--started", type=float, default=time.time, hidden=True, envvar="DCS_LAB_STARTED")
def demo(
    once: bool, simulated: bool, directory: Path, gpu_machines: int | None, cpu_machines: int, started: float
) -> None:
    """Take blank machines to a READY Slurm cluster, and run a job on it."""
    if not simulated and gpu_machines and gpu_machines > _MAX_VIRTUAL_MACHINES:
        raise click.BadParameter(f"more than {_MAX_VIRTUAL_MACHINES} need --simulated", param_hint="--gpu-machines")
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, _stop_once)
    try:
        if simulated:
            simulated_demo.run(directory, gpu_machines or simulated_demo.MACHINES, once, started)
        else:
            the_demo.run(directory, gpu_machines or 3, cpu_machines, once, started)
    except (LabError, OSError, requests.RequestException) as error:
        raise click.ClickException(f"{error}\nThe logs and each machine's console are in {directory}") from None
    except KeyboardInterrupt:
        raise SystemExit(130) from None


@main.command()
@click.argument("machine")
@_directory_option
def break_gpu(machine: str, directory: Path) -> None:
    """Take a GPU from a machine of the running simulated demo."""
    try:
        simulated_demo.ask_to_break_a_gpu(directory, machine)
    except LabError as error:
        raise click.ClickException(str(error)) from None
    click.echo("The demo's terminal and the console show what follows.")
