"""`dcs template`."""

import io
import re
import shlex
import zipfile
from pathlib import Path
from typing import Any

import click

from .kit import inputs
from .kit.connection import Json, api, path
from .kit.exits import Failure
from .kit.names import CLUSTER, MEMBER, STACK, TEMPLATE, in_cluster
from .kit.output import say, shows, table
from .kit.slow import Request, slow

SCAFFOLD = Path(__file__).with_name("scaffold")
ZIP = {"Content-Type": "application/zip"}

template = click.Group("template")
named = click.argument("template", type=TEMPLATE)
of_cluster = click.argument("cluster", type=CLUSTER)
SOURCE = click.Path(exists=True, path_type=Path)


def _zipped(source: Path) -> bytes:
    if not source.is_dir():
        if not (data := source.read_bytes()).startswith(b"PK"):
            raise Failure(f"{source} is neither a folder nor a zip")
        return data
    if not any(file.name.lower() in ("template.yml", "template.yaml") for file in source.iterdir()):
        raise Failure(f"{source} has no template.yml; `dcs template new` makes one")
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for file in sorted(source.rglob("*")):
            if ".git" in (name := file.relative_to(source)).parts:
                continue
            if file.is_symlink():  # it could carry a file from outside the folder along
                raise Failure(f"{file} is a link; put the file itself in")
            if file.is_file():
                archive.write(file, name)
    return packed.getvalue()


def _where_to_look(answer: Json) -> None:
    if answer["operation"]["status"] == "COMPLETED":
        say(f"Its outputs, which may be secret: dcs template applied {shlex.quote(answer['cluster']['name'])}")


@template.command()
@click.argument("directory", type=click.Path(path_type=Path))
def new(directory: Path) -> None:
    """Start a template in a new directory, whose name it takes."""
    if not re.fullmatch(r"[a-z]([a-z0-9-]{0,38}[a-z0-9])?", directory.name):
        raise click.BadParameter("must be named with lowercase letters, digits and hyphens", param_hint="DIRECTORY")
    if directory.exists():
        raise Failure(f"{directory} exists already")
    for source in SCAFFOLD.rglob("*.yml"):
        (file := directory / source.relative_to(SCAFFOLD)).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(source.read_text("utf-8").replace("NAME", directory.name), "utf-8")
    say(f"Edit {directory}/template.yml and tasks/main.yml. Then run `dcs template upload {directory}`.")


@template.command("list")
@click.option("--search", help="Words of its name, title or description.")
@click.option("--category")
@shows(table("name scope category title"))
def list_(**wanted: str | None) -> Any:
    """List the templates that you can apply."""
    return api().every(path("stacks"), **wanted)


@template.command()
@named
@shows()
def show(template: str) -> Any:
    """Show a template, with its inputs."""
    return api().get(path("stacks", template))


@template.command()
@click.argument("source", type=SOURCE)
@click.option("--name", help="In place of the manifest's.")
@shows()
def upload(source: Path, name: str | None) -> Any:
    """Upload a folder or a zip. An admin's is global, and anyone else's private."""
    return api().call("POST", path("stacks"), _zipped(source), ZIP, name=name)


@template.command()
@named
@click.argument("source", type=SOURCE, required=False)
@click.option("--title")
@click.option("--description")
@click.option("--category")
@click.option("--icon", help="An emoji.")
@click.option("--profile", "profiles", multiple=True, help="One that it suits. Repeatable.")
@shows()
def update(template: str, source: Path | None, **options: Any) -> Any:
    """Replace a template with a folder or a zip, or change how it is listed."""
    if source:
        replaced = api().call("PATCH", path("stacks", template), _zipped(source), ZIP)
        if not inputs.body(**options):
            return replaced
    return api().call("PATCH", path("stacks", template), inputs.changes(**options))


@template.command()
@named
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True), required=False)
def download(template: str, file: str | None) -> None:
    """Save a template as a zip, by default TEMPLATE.zip. It overwrites nothing."""
    with api().open("GET", path("stacks", template, "download")) as response:
        data = response.read()
    with click.open_file(file := file or f"{template}.zip", "wb" if file == "-" else "xb") as saved:
        saved.write(data)
    say(f"Wrote {file}.")


@template.command()
@named
@inputs.yes_option
def delete(template: str, yes: bool) -> None:
    """Delete a template from the catalogue. Clusters that have it keep it."""
    scope = api().get(target := path("stacks", template))["scope"]
    inputs.remove(target, f"the {scope} template {template} from the catalogue", yes)


@template.command()
@of_cluster
@shows(table("name state nodes inputs outputs reason"))
def applied(cluster: str) -> Any:
    """List a cluster's templates, with their outputs."""
    return api().every(in_cluster(cluster, "stacks"))


@template.command()
@of_cluster
@named
@click.option("--input", "pairs", multiple=True, metavar="NAME=VALUE", help="Repeatable, also to make a list.")
@click.option(
    "--secret", "secrets", multiple=True, metavar="NAME", help="Take it from DCS_INPUT_<NAME>, or ask for it."
)
@click.option("--inputs", "file", type=inputs.MappingFile(), help="As YAML or JSON; - is stdin. Options win.")
@click.option("--node", "nodes", type=MEMBER, multiple=True, help="Only on this node. Repeatable.")
@click.option("--all-nodes", is_flag=True, help="On every node, if it was on chosen ones so far.")
@slow(view=_where_to_look)
def apply(
    cluster: str,
    template: str,
    pairs: tuple[str, ...],
    secrets: tuple[str, ...],
    file: Json | None,
    nodes: tuple[str, ...],
    all_nodes: bool,
) -> Request:
    """Apply a template to a cluster, or apply it again. Inputs and nodes left out stay as they were."""
    if nodes and all_nodes:
        raise click.UsageError("give only one of --node and --all-nodes")
    target = in_cluster(cluster, "stacks")
    given = (file or {}) | inputs.template_inputs(template, pairs, "--input")
    given |= {name: inputs.secret(f"input {name}", f"DCS_INPUT_{name.upper()}") for name in secrets}
    chosen = {"nodes": list(nodes)} if nodes or all_nodes else {}
    return Request("POST", target, {"name": template, "inputs": given} | chosen)


@template.command()
@of_cluster
@click.argument("template", type=STACK)
@click.option("--force", is_flag=True, help="Forget it even if its own removal fails.")
@slow(destructive=True)
def remove(cluster: str, template: str, force: bool) -> Request:
    """Remove a template from a cluster."""
    warning = f"This removes {template} from the cluster {cluster}, and ends what runs in it."
    return Request("DELETE", in_cluster(cluster, "stacks", template), {"force": force}, warning)
