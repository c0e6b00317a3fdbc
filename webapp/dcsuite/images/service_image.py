"""The service image, which is built when it is first needed."""

import fcntl
import functools
import hashlib
import time
from collections.abc import Callable
from pathlib import Path

from ansible_collections.dcsuite.metal.plugins.module_utils import errors

from ..core import site
from ..operations.lanes import Lane
from ..operations.playbooks import play, require_success
from ..operations.runner import Run
from ..operations.workflows import Context, StepKind
from .building import build_run, tidying_up
from .models import directory_of


@functools.cache
def _service_sources_digest() -> str:
    role = Path(errors.__file__).parents[2] / "roles/image_build"
    sources = [*role.glob("files/*.sh"), *role.glob("files/service/*"), *role.glob("vars/*.yml")]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(sources))).hexdigest()[:12]


def service_image_dir() -> Path:
    """Return its directory. That is named after its sources, so that an upgrade builds a new one."""
    return directory_of(f"service-{_service_sources_digest()}")


def is_built() -> bool:
    return (service_image_dir() / "manifest.json").exists()


def build_unless_built(build: Callable[[Run], None], is_still_wanted: Callable[[], bool]) -> None:
    """Have `build` run the playbook, unless the image exists. While another caller builds it, wait for that one."""
    directory = service_image_dir()
    with (site.settings.data_dir / "service-image.lock").open("w") as lock:
        while not is_built() and is_still_wanted():
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                time.sleep(1)
                continue
            with tidying_up(directory):
                build(build_run("build_service_image", {"dcs_service_image_dir": directory}))
            return


def _prepare(context: Context) -> None:
    build_unless_built(lambda run: require_success(play(context, run).values()), lambda: not context.is_cancelled())
    context.stop_if_cancelled()


PREPARE = StepKind("prepare_the_service_image", "Prepare the service image", _prepare, Lane.BUILDING, is_built)
