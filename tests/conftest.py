import pytest

from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.access import Access
from dcsuite_lab.certificates import Certificates
from dcsuite_lab.control_plane import ControlPlane
from dcsuite_lab.memory import Memory
from support.awx_jobs import launch  # noqa: F401, since it is a fixture
from support.bmc import Driver
from support.modules import play  # noqa: F401, since it is a fixture
from support.site import PASSWORD, Site, start_bmc


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    return Certificates(tmp_path_factory.mktemp("tls"))


@pytest.fixture
def bmc(certificates):
    server = start_bmc(certificates)
    yield server
    server.stop()
    assert not server.service.sessions, "a session was left open"


@pytest.fixture
def access(bmc, certificates):
    return Access(bmc.address, "admin", PASSWORD, ca_path=str(certificates.ca_path))


@pytest.fixture
def driver(bmc, access):
    return Driver(bmc, access)


@pytest.fixture(scope="module")
def site(request, tmp_path_factory, certificates):
    directory = tmp_path_factory.mktemp("site")
    settings = {
        "bmc_ca_path": str(certificates.ca_path),
        "boot_timeout_seconds": 1,
        "sweep_interval_seconds": 3600,
    } | getattr(request.module, "SETTINGS", {})
    with ControlPlane(directory, Memory(directory), **settings) as control_plane:
        opened = Site(control_plane, certificates)
        yield opened
    for server in opened.bmcs.values():
        server.stop()
