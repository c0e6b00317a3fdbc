"""The REST API: each route parses its input, calls one function and presents the answer."""

from importlib.metadata import version
from secrets import token_hex

from flask import Flask

from .. import console
from ..care import catalogue
from ..core import secrets, site
from ..core.database import db
from . import (
    admission,
    audit,
    baselines,
    billing,
    bmc_security,
    checks,
    cluster_volumes,
    clusters,
    console_logs,
    devices,
    errors,
    events,
    grants,
    guard,
    health,
    identity,
    images,
    inventory,
    jobs,
    logins,
    machine_history,
    machine_import,
    machines,
    maintenance,
    many_machines,
    mounts,
    nodes,
    operations,
    organization_rates,
    pause,
    ports,
    problems,
    profiles,
    reservations,
    service_accounts,
    settling,
    sign_in,
    stacks,
    storage_backends,
    swaps,
    switches,
    telemetry,
    tenancy,
    volumes,
    webhooks,
)

_AREAS = (
    health,
    sign_in,
    devices,
    identity,
    tenancy,
    grants,
    service_accounts,
    audit,
    profiles,
    machine_import,
    machines,
    nodes,
    switches,
    storage_backends,
    images,
    inventory,
    clusters,
    checks,
    jobs,
    logins,
    stacks,
    ports,
    cluster_volumes,
    volumes,
    mounts,
    operations,
    pause,
    billing,
    organization_rates,
    settling,
    telemetry,
    events,
    webhooks,
    reservations,
    problems,
    maintenance,
    baselines,
    bmc_security,
    console_logs,
    machine_history,
    many_machines,
    swaps,
)


def create_app() -> Flask:
    catalogue.load_workflows()
    with db.connection_context():  # which must not outlive the fork of the server's workers
        cookie_key = secrets.get_or_make("site", "cookie_key", token_hex)
    app = Flask(__name__, static_folder=None)
    app.config.update(
        API_TITLE="DC Suite",
        API_VERSION=version("dcsuite"),
        OPENAPI_VERSION="3.1.0",
        OPENAPI_URL_PREFIX="/",
        API_SPEC_OPTIONS={"security": [{"bearer": []}]},
        MAX_CONTENT_LENGTH=admission.LARGEST_BODY,
        # The cookie carries the state of a sign-in, and the console's token. No route here accepts it for one.
        SECRET_KEY=cookie_key,
        SESSION_COOKIE_NAME="dcs_session",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_SECURE=site.settings.url.startswith("https:"),
    )
    api = errors.ApiWithOurErrors(app)
    api.spec.components.security_scheme("bearer", {"type": "http", "scheme": "bearer"})
    for module in _AREAS:
        api.register_blueprint(module.routes)
    app.after_request(sign_in.show_a_failure_as_a_page)  # it runs last, so the audit has seen the failure
    guard.install(app)
    app.register_error_handler(Exception, errors.answer)
    console.mount(app)
    admission.install(app)
    return app
