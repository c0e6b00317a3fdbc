"""Commands that work on the site's own files, with its settings and without the API."""

import os
import pwd
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
import peewee

from ..care import backup as backups
from ..care import doctor as checks
from ..core import database, secrets, settings, site
from ..core.errors import DcsError
from ..identity import audit
from .kit.output import Output, say, table, with_output
from .server import config_option


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (DcsError, OSError, peewee.DatabaseError, *database.GONE) as error:
        raise click.ClickException(str(error)) from None
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise click.ClickException(f"the file is damaged, or is not a backup ({error})") from None


def _progress() -> backups.Progress:
    """Return what tells of each further tenth on stderr."""
    told = set()

    def tell(doing: str, done: int, total: int) -> None:
        percent = 10 * (10 * done // max(total, 1))
        if (doing, percent) not in told:
            told.add((doing, percent))
            say(f"{doing}: {percent} %")

    return tell


def _service_uid(chosen: settings.Settings) -> int:
    """Root would leave files in data_dir that the service cannot use, and a local PostgreSQL does not know it."""
    return chosen.data_dir.stat().st_uid if os.getuid() == 0 and chosen.data_dir.exists() else os.getuid()


def _as_its_owner(config: Path) -> settings.Settings:
    chosen = settings.load(config)
    uid = _service_uid(chosen)
    if uid != os.getuid():
        owner = pwd.getpwuid(uid)
        os.environ["HOME"] = owner.pw_dir
        os.initgroups(owner.pw_name, owner.pw_gid)
        os.setgid(owner.pw_gid)
        os.setuid(uid)
    return chosen


@click.command()
@config_option
@with_output
def doctor(config: Path, output: Output) -> None:
    """Check the site and all that it depends on. It exits with 1 if there is a problem."""
    with _explained():
        found = list(checks.examine(_as_its_owner(config)))
    output.show(found, table("check result detail"))
    problems = [one["check"] for one in found if one["result"] == checks.PROBLEM]
    if problems:
        raise click.ClickException(f"there is a problem with: {', '.join(problems)}")


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--key/--no-key", default=True, help="Leave the secret key out if you keep it apart.")
@config_option
def backup(file: Path, key: bool, config: Path) -> None:
    """Write the records, the secret key and the images to a new zip file. The site can keep running."""
    with _explained():
        os.seteuid(_service_uid(chosen := settings.load(config)))
        site.open_site(chosen, migrate=False)
        database.db.connect()
        os.seteuid(os.getuid())  # the file is the caller's
        backups.back_up(file, key, _progress())
    click.echo(f"{file} is written. " + ("It holds the key to all secrets." if key else f"It needs {site.key_file()}."))


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@config_option
def restore(file: Path, config: Path) -> None:
    """Make a paused site from a backup, in an empty data_dir and database."""
    with _explained(), zipfile.ZipFile(file) as archive:
        made = backups.restore(_as_its_owner(config), archive, _progress())
    click.echo(f"The site is as it was at {made}Z, and paused. Start it, and run dcs pause compare.")
    click.echo("If BMC passwords were rotated since then, run dcs machine recover-passwords before that.")


@click.command()
@config_option
def rotate_key(config: Path) -> None:
    """Encrypt the stored secrets with a new key. The site can keep running."""
    with _explained():
        site.open_site(_as_its_owner(config), migrate=False)
        count = secrets.rotate_key()
    audit.by_system("rotate_key", "secret_key_file", secrets=count)
    click.echo(f"{count} secrets have a new key. Back up {site.key_file()}; older backups need the old key.")
