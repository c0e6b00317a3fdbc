"""`dcs tofu`."""

import json
import platform
import shlex
import sys
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import click

from .kit.exits import Failure

# No registry has the provider. Nobody can own a host under .invalid, so none can offer another in its place.
SOURCE = "dcsuite.invalid/dcsuite/dcsuite"
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}

# A lock file holds this script's checksum, so it is the same on every machine. The path to Python lies outside it.
_LAUNCHER = """#!/bin/sh
exec "$(cd -P "${0%/*}" && pwd -P)/../../start"
"""
_CONFIGURATION = """The provider is in {mirror}. Write this in your configuration, and run `tofu init`:

terraform {{
  required_providers {{
    dcsuite = {{ source = "{source}" }}
  }}
}}
"""
_INSTALLATION = """{condition} into ~/.tofurc,
~/.terraformrc, or the file that TF_CLI_CONFIG_FILE names:

provider_installation {{
  filesystem_mirror {{
    path    = {mirror}
    include = ["{source}"]
  }}
  direct {{
    exclude = ["{source}"]
  }}
}}"""


def _write_script(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    file.chmod(0o755)


@click.group()
def tofu() -> None:
    pass


@tofu.command()
@click.option(
    "--mirror",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    help="The mirror's directory. By default ~/.terraform.d/plugins, where both programs look by themselves.",
)
def install(mirror: Path | None) -> None:
    """Put the provider in a local mirror, and say what to write to use it."""
    if find_spec("tf") is None:
        raise Failure(
            "the provider needs the extra tofu. Install DC Suite again as you did, with [tofu] after its name or "
            f"path, such as: {shlex.quote(sys.executable)} -m pip install '.[tofu]'"
        )
    condition = "Write this" if mirror else "Only if you have a provider_installation block already, merge this"
    mirror = mirror or Path.home() / ".terraform.d/plugins"
    release = version("dcsuite")
    machine = f"{sys.platform}_{_ARCHITECTURES.get(platform.machine(), platform.machine())}"
    # With -P, no directory beside the user's configuration, such as tf/, is taken for a package.
    _write_script(mirror / SOURCE / "start", f"#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m dcsuite.tofu\n")
    _write_script(mirror / SOURCE / release / machine / f"terraform-provider-dcsuite_v{release}", _LAUNCHER)
    click.echo(_CONFIGURATION.format(mirror=mirror, source=SOURCE))
    quoted = json.dumps(str(mirror), ensure_ascii=False)
    click.echo(_INSTALLATION.format(condition=condition, mirror=quoted, source=SOURCE))
