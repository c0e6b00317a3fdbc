"""`dcs serve` and `dcs worker`. Each part is a process, so that downloads and playbooks never hold up the API."""

import logging
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import click

from ..core import database, logs, settings, site
from ..core.errors import DcsError

PARTS = ("api", "media", "worker", "gate")
_SWITCH_SECONDS = 0.0005  # a request waits this long after each query, while another thread computes

config_option = click.option(
    "--config",
    type=click.Path(dir_okay=False, path_type=Path),
    default="dcsuite.toml",
    envvar="DCS_CONFIG",
    show_default=True,
    show_envvar=True,
    help="The settings file.",
)


def _run_part(part: str) -> None:
    """Each imports only what it needs, which halves the time to start."""
    chosen = site.settings
    if part == "api":
        from ..api import create_app
        from ..core.serving import listen

        tls = {"certfile": chosen.tls_cert_file, "keyfile": chosen.tls_key_file} if chosen.tls_cert_file else {}
        app = create_app()
        site.pool_connections()
        sys.setswitchinterval(_SWITCH_SECONDS)
        listen(app, chosen.listen, **tls)
    elif part == "media":
        from .. import media
        from ..core.serving import listen

        app = media.create_app(chosen.media_dir, chosen.software_dir, chosen.parallel_downloads)
        listen(app, chosen.media_listen)
    elif part == "gate":
        from .. import gate
        from ..core.serving import listen

        address = gate.prepare_socket()
        app = gate.create_app()
        site.pool_connections()
        listen(app, address)
    else:
        from ..worker import work

        signal.signal(signal.SIGINT, signal.SIG_DFL)  # end at once; the step in progress runs again after a restart
        work()


def _supervise(config: Path) -> None:
    """Run every part until one of them ends or we are told to stop."""
    command = ["setpriv", "--pdeathsig", "TERM", sys.executable, "-m", "dcsuite", "serve", "--config", str(config)]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    parts = [part for part in PARTS if part != "gate" or site.settings.ports_domain]
    children = {part: subprocess.Popen([*command, "--only", part], start_new_session=True) for part in parts}
    logs.event("DC Suite is starting", url=site.settings.url)
    try:
        ended = os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOWAIT)
        part = next(part for part, child in children.items() if ended and child.pid == ended.si_pid)
        raise DcsError(f"the {part} process ended; its own message is above")
    except KeyboardInterrupt:
        pass
    finally:
        for child in children.values():
            child.terminate()
        for child in children.values():
            child.wait()


def _start(config: Path, part: str | None, check: bool = False) -> None:
    try:
        logs.start(chosen := settings.load(config))
        if check:
            return
        site.config_file = config.resolve()
        site.open_site(chosen)
        _run_part(part) if part else _supervise(config)
    except database.GONE as error:
        if part != "worker":
            raise click.ClickException(f"the database does not answer: {error}") from None
        logging.getLogger(__name__).error("the database does not answer, and the worker tries again: %s", error)
        time.sleep(3)
        os.execv(sys.executable, sys.orig_argv)
    except (DcsError, OSError) as error:
        raise click.ClickException(str(error)) from None


@click.command()
@config_option
@click.option("--only", type=click.Choice(PARTS), help="Run just this part.")
@click.option("--check", is_flag=True, help="Only read the settings.")
def serve(config: Path, only: str | None, check: bool) -> None:
    """Run the API, the media server, the worker, and with a ports_domain the gate."""
    _start(config, only, check)


@click.command()
@config_option
def worker(config: Path) -> None:
    """Run only the worker, which carries out operations."""
    _start(config, "worker")
