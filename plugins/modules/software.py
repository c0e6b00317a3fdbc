#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: software
short_description: Install packages, Python packages and programs, from their usual source or from the site's own
description: What is there already is left alone.
author: [DC Suite maintainers]
options:
  source_url:
    description: The site's own source, with C(debs/) as a flat apt repository, C(python/) with wheels, and C(bin/).
    type: str
  packages: {description: System packages., type: list, elements: str, default: []}
  venv: {description: The virtual environment for O(requirements)., type: path}
  requirements: {description: As pip takes them., type: list, elements: str, default: []}
  programs:
    description: By name the usual URL of each, for C(/usr/local/bin). It may be a tar archive with a file of that name.
    type: dict
    default: {}
"""

EXAMPLES = r"""
- name: Install a system package and a Python package from the site's own source
  dcsuite.metal.software:
    source_url: "{{ software_url }}"
    packages: [busybox-static]
    venv: /opt/tools
    requirements: [requests]
"""

import http.client
import json
import shutil
import tarfile
import tempfile
import urllib.request
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ..module_utils.commands import run
from ..module_utils.errors import MetalError
from ..module_utils.node_module import run_module

SECONDS = 1800
STATE = Path("/var/lib/dcsuite")


def is_installed(package: str) -> bool:
    return run("dpkg-query", "--show", "--showformat=${db:Status-Status}", package, ok=(0, 1)) == "installed"


def install_packages(names: list[str], source_url: str | None) -> None:
    with tempfile.TemporaryDirectory() as directory:
        options = ["-qy", "-oDPkg::Lock::Timeout=300", "-oDPkg::Options::=--force-confold", "-oAPT::Sandbox::User=root"]
        if source_url:
            (lists := Path(directory, "lists")).mkdir()
            Path(directory, "site.list").write_text(f"deb [trusted=yes] {source_url}/debs ./\n")
            options += [
                "-oDir::Etc::SourceList=/dev/null",
                f"-oDir::Etc::SourceParts={directory}",
                f"-oDir::State::Lists={lists}",
            ]
        quietly = {"DEBIAN_FRONTEND": "noninteractive"}
        run("apt-get", *options, "update", timeout_seconds=SECONDS)
        run(
            "apt-get",
            *options,
            "install",
            "--no-install-recommends",
            "--",
            *names,
            timeout_seconds=SECONDS,
            environment=quietly,
        )


def install_requirements(venv: Path, requirements: list[str], source_url: str | None) -> None:
    own = (
        ["--no-index", f"--find-links={source_url}/python/", f"--trusted-host={urlsplit(source_url).hostname}"]
        if source_url
        else []
    )
    if not (venv / "bin/pip").exists():
        run("python3", "-m", "venv", str(venv))
    pip = [f"{venv}/bin/pip", "install", "--quiet", "--no-cache-dir", "--no-compile", "--disable-pip-version-check"]
    run(*pip, *own[: 3 if str(source_url).startswith("http:") else 2], "--", *requirements, timeout_seconds=SECONDS)


def install_program(path: Path, url: str) -> None:
    with tempfile.TemporaryFile() as download:
        try:
            with urllib.request.urlopen(url, timeout=120) as source:
                shutil.copyfileobj(source, download)
                if source.length:
                    raise OSError("it broke off")
        except (OSError, http.client.HTTPException) as error:
            raise MetalError(f"{url} cannot be downloaded: {error}") from None
        download.seek(0)
        content: Any = download
        if url.endswith(".tar.gz"):
            archive = tarfile.open(fileobj=download)  # noqa: SIM115 (it ends with the download)
            content = archive.extractfile(
                next(one for one in archive if one.isfile() and Path(one.name).name == path.name)
            )
        with (new := path.with_name(f".{path.name}")).open("wb") as file:
            shutil.copyfileobj(content, file)
    new.chmod(0o755)
    new.replace(path)


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    source_url = params["source_url"]
    venv = params["venv"]
    record = STATE / "software.json"
    known = json.loads(record.read_text()) if record.exists() else {}
    packages = [name for name in params["packages"] + ["python3-venv"] * bool(venv) if not is_installed(name)]
    wanted: dict[str, Any] = {
        f"/usr/local/bin/{name}": f"{source_url}/bin/{name}" if source_url else url
        for name, url in params["programs"].items()
    }
    wanted |= {venv: params["requirements"]} if venv else {}
    missing = {path: origin for path, origin in wanted.items() if known.get(path) != origin or not Path(path).exists()}
    if packages and not check_mode:
        install_packages(packages, source_url)
    for path, origin in () if check_mode else missing.items():
        STATE.mkdir(exist_ok=True)
        record.write_text(json.dumps(known | {path: None}))  # so that a failure does not count as done
        install_requirements(Path(path), origin, source_url) if path == venv else install_program(Path(path), origin)
        record.write_text(json.dumps(known := known | {path: origin}))
    return {"changed": bool(packages or missing)}


def main() -> None:
    names = {"type": "list", "elements": "str", "default": []}
    options: dict[str, Any] = {"source_url": {}, "packages": names, "venv": {"type": "path"}, "requirements": names}
    run_module(options | {"programs": {"type": "dict", "default": {}}}, act)


if __name__ == "__main__":
    main()
