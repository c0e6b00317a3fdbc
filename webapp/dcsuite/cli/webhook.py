"""`dcs webhook`."""

from typing import Any

import click

from ansible_collections.dcsuite.metal.plugins.module_utils.waiting import attempts

from .event import EVENT_KIND
from .kit import inputs
from .kit.connection import Json, api, newest, path
from .kit.exits import Failure
from .kit.names import ORG, TENANT, Kind
from .kit.output import Output, details, say, shows, table, with_output

URL_VARIABLE = "DCS_WEBHOOK_URL"
_TEST_SECONDS = 90

webhook = click.Group("webhook")
WEBHOOK = Kind("webhook", "webhooks", lambda one: [one["name"], f"{one['scope_name'] or 'installation'}/{one['name']}"])
named = click.argument("webhook", type=WEBHOOK)
kind_option = click.option(
    "--kind", "kinds", type=EVENT_KIND, multiple=True, help="A kind, or a group such as 'machine.*'. Repeatable."
)
url_stdin_option = click.option("--url-stdin", is_flag=True, help="Read the URL from stdin.")
secret_option = click.option("--secret-file", type=inputs.TextFile(), help="A secret of your own; - is stdin.")


def _path(key: str, *parts: str) -> str:
    return path("webhooks", WEBHOOK.id(key), *parts)


def _url(from_stdin: bool) -> str:
    return inputs.secret("webhook's URL", URL_VARIABLE, from_stdin).strip()


def _with_secret(answer: Json) -> None:
    details(answer)
    if answer["secret"]:
        say("Give the receiver this secret now. It is not shown again.")


@webhook.command("list")
@shows(table("name scope target kinds is_enabled pending_count failed_count last_error id", scope="scope_name"))
def list_() -> Any:
    """List webhooks, with how their deliveries fare."""
    return api().every(path("webhooks"))


@webhook.command()
@named
@shows()
def show(webhook: str) -> Any:
    """Show a webhook."""
    return api().get(_path(webhook))


@webhook.command()
@click.argument("name")
@click.option("--tenant", type=TENANT)
@click.option("--org", type=ORG, help="For all of its tenants.")
@click.option("--installation", is_flag=True, help="For the hardware, and all else that you may see.")
@kind_option
@url_stdin_option
@secret_option
@shows(_with_secret)
def add(
    name: str,
    tenant: str | None,
    org: str | None,
    installation: bool,
    kinds: tuple[str, ...],
    url_stdin: bool,
    secret_file: str | None,
) -> Any:
    """Add a webhook. Its URL is a secret, so it is asked for, or read from DCS_WEBHOOK_URL.

    An http or https URL gets signed requests. Any other is Apprise's, such as slack://A/B/C or mailtos://...
    """
    if sum(map(bool, (tenant, org, installation))) != 1:
        raise click.UsageError("give one of --tenant, --org and --installation")
    scope: Json = {"tenant_id": TENANT.id(tenant), "organization_id": org}
    body = inputs.body(name=name, kinds=kinds, url=_url(url_stdin), secret=secret_file, **scope)
    return api().call("POST", path("webhooks"), body)


@webhook.command()
@named
@kind_option
@click.option("--all-kinds", is_flag=True, help="Drop its filter.")
@click.option("--enable/--disable", "is_enabled", default=None, help="While it is disabled, its events wait.")
@click.option("--change-url", is_flag=True, help=f"Ask for another URL, or read it from {URL_VARIABLE}.")
@url_stdin_option
@shows()
def update(
    webhook: str, kinds: tuple[str, ...], all_kinds: bool, is_enabled: bool | None, change_url: bool, url_stdin: bool
) -> Any:
    """Change a webhook."""
    if kinds and all_kinds:
        raise click.UsageError("give only one of --kind and --all-kinds")
    target = _path(webhook)
    url = _url(url_stdin) if change_url or url_stdin else None
    changes = inputs.changes(file={"kinds": []} if all_kinds else None, kinds=kinds, is_enabled=is_enabled, url=url)
    return api().call("PATCH", target, changes)


@webhook.command()
@named
@inputs.yes_option
def remove(webhook: str, yes: bool) -> None:
    """Remove a webhook, with its deliveries."""
    found = WEBHOOK.find(webhook)
    inputs.remove(path("webhooks", found["id"]), f"the webhook {found['name']} to {found['target']}", yes)


@webhook.command("rotate-secret")
@named
@secret_option
@shows(_with_secret)
def rotate_secret(webhook: str, secret_file: str | None) -> Any:
    """Give a webhook a new secret. For a day, requests are signed with the old one too."""
    return api().call("POST", _path(webhook, "rotate-secret"), inputs.body(secret=secret_file))


@webhook.command()
@named
@click.option("--no-wait", is_flag=True, help="Do not wait until it has been tried.")
@with_output
def test(webhook: str, no_wait: bool, output: Output) -> None:
    """Send a test, and fail unless it arrives."""
    target = _path(webhook)
    delivery = api().call("POST", f"{target}/test")
    for _ in () if no_wait else attempts(_TEST_SECONDS, longest_pause=1):
        delivery = api().get(f"{target}/deliveries/{delivery['id']}")
        if delivery["status"] != "PENDING":
            break
    output.show(delivery)
    if not no_wait and delivery["status"] != "DELIVERED":
        raise Failure(f"the test has not arrived: {delivery['last_error'] or 'no worker has tried it yet'}")


@webhook.command()
@named
@click.option("--status", type=click.Choice(["PENDING", "DELIVERED", "FAILED"], case_sensitive=False))
@inputs.limit_option(20)
@shows(table("id created_at kind event_count status attempts next_attempt_at last_error"))
def deliveries(webhook: str, status: str | None, limit: int) -> Any:
    """List a webhook's deliveries, newest first."""
    return newest(_path(webhook, "deliveries"), limit, status=status)


@webhook.command()
@named
@click.argument("delivery", required=False)
@shows()
def resend(webhook: str, delivery: str | None) -> Any:
    """Send a delivery again, or without one all that have not arrived."""
    parts = () if delivery is None else ("deliveries", delivery)
    return api().call("POST", _path(webhook, *parts, "resend"))
