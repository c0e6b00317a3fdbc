"""A control plane and virtual machines on a provisioning network of their own. It needs root."""

import json
import shutil
from contextlib import contextmanager
from pathlib import Path

from dcsuite.core import settings, site
from dcsuite.images.models import Image
from dcsuite.images.service_image import service_image_dir
from dcsuite_lab.control_plane import ControlPlane
from dcsuite_lab.rack import Rack
from dcsuite_lab.segment import HOST, Segment
from support.static_site import built


@contextmanager
def segment_site(directory, specs, network=None, **more):
    """The segment reaches no package mirror, so build images first."""
    service_image = built()
    with network or Segment(directory) as segment, Rack(directory, specs) as rack:
        # All of the namespace's addresses: BMCs read from loopback, and nodes over the segment.
        own = {"media_listen": f"0.0.0.0:{rack.media_port}", "node_media_url": f"http://{HOST}:{rack.media_port}"}
        with ControlPlane(directory, rack.memory, **own, bmc_ca_path=str(rack.certificates.ca_path), **more) as plane:
            site.open_site(settings.load(plane.config))
            shutil.copytree(service_image, service_image_dir())
            yield segment, rack, plane


def make_stable(name, built_dir, version="1", state="STABLE"):
    """Give the open site an image that was built elsewhere, without a burn-in."""
    manifest = json.loads(Path(built_dir, "manifest.json").read_text())
    measured = {key: manifest[key] for key in ("sha256", "size_bytes")}
    measured["packages"] = dict(line.split() for line in Path(built_dir, "packages.txt").read_text().splitlines())
    image = Image.create(name=name, version=version, state=state, plain_recipe={}, **measured)
    shutil.copytree(built_dir, image.directory)
