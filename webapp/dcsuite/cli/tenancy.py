"""`dcs org`, `dcs tenant`, `dcs quota` and `dcs provider`."""

from typing import Any

import click

from .kit import inputs
from .kit.connection import Json, api, path
from .kit.names import ORG, TENANT
from .kit.output import shows, table

org, tenant, quota, provider = map(click.Group, ("org", "tenant", "quota", "provider"))
of_org = click.argument("org", type=ORG)
holder_options = inputs.several(click.option("--tenant", type=TENANT), click.option("--org", type=ORG))
archived_option = click.option("--with-archived", is_flag=True, help="Also the archived ones.")
reason_option = click.option("--reason", help="Its people are told it.")
KINDS = "nodes", "gpus", "clusters", "storage_gib"


def _tenant_path(key: str) -> str:
    found = TENANT.find(key)
    return path("orgs", found["organization_id"], "tenants", found["id"])


def _holder(tenant: str | None, org: str | None) -> str:
    if bool(tenant) == bool(org):
        raise click.UsageError("give either --tenant or --org")
    return _tenant_path(tenant) if tenant else path("orgs", org)


def _set_state(holder: str, state: str, reason: str | None = None) -> Any:
    return api().call("PUT", f"{holder}/state", inputs.body(state=state, reason=reason))


def _limit(text: str) -> int | str:
    return text if text == "unlimited" else int(text)


def _quota_view(holder: Json) -> None:
    used = holder.get("usage", {})
    rows = [{"kind": kind, "used": used.get(kind), "limit": holder["quota"].get(kind, "unlimited")} for kind in KINDS]
    table("kind used limit")(rows)


@org.command("list")
@archived_option
@shows(table("name billing_currency quota id state"))
def list_orgs(with_archived: bool) -> Any:
    """List organizations."""
    return api().every(path("orgs"), with_archived=with_archived or None)


@org.command("show")
@of_org
@shows()
def show_org(org: str) -> Any:
    """Show an organization."""
    return api().get(path("orgs", org))


@org.command("create")
@click.argument("name")
@shows()
def create_org(name: str) -> Any:
    """Add an organization."""
    return api().call("POST", path("orgs"), {"name": name})


@org.command()
@of_org
@click.argument("currency")
@shows()
def set_currency(org: str, currency: str) -> Any:
    """Choose the currency of its reports; none leaves each rate's own."""
    return api().call(
        "PATCH", path("orgs", org, "billing-currency"), {"currency": None if currency == "none" else currency}
    )


@org.command("suspend")
@of_org
@reason_option
@shows()
def suspend_org(org: str, reason: str | None) -> Any:
    """Let an organization only look and give back. Its clusters keep running."""
    return _set_state(path("orgs", org), "SUSPENDED", reason)


@org.command("archive")
@of_org
@reason_option
@shows()
def archive_org(org: str, reason: str | None) -> Any:
    """Close an organization that holds nothing, and leave it out of lists. Its costs stay."""
    return _set_state(path("orgs", org), "ARCHIVED", reason)


@org.command("resume")
@of_org
@shows()
def resume_org(org: str) -> Any:
    """Undo a suspension or an archiving."""
    return _set_state(path("orgs", org), "ACTIVE")


@tenant.command("list")
@click.option("--org", type=ORG)
@archived_option
@shows(table("name organization usage quota id state"))
def list_tenants(org: str | None, with_archived: bool) -> Any:
    """List tenants."""
    return api().every(path("orgs", org, "tenants") if org else path("tenants"), with_archived=with_archived or None)


@tenant.command("show")
@click.argument("tenant", type=TENANT)
@shows()
def show_tenant(tenant: str) -> Any:
    """Show a tenant, by NAME or ORG/NAME."""
    return TENANT.find(tenant)


@tenant.command("create")
@click.argument("name")
@click.option("--org", type=ORG, required=True)
@shows()
def create_tenant(name: str, org: str) -> Any:
    """Add a tenant."""
    return api().call("POST", path("orgs", org, "tenants"), {"name": name})


@tenant.command("suspend")
@click.argument("tenant", type=TENANT)
@reason_option
@shows()
def suspend_tenant(tenant: str, reason: str | None) -> Any:
    """Let a tenant only look and give back. Its clusters keep running."""
    return _set_state(_tenant_path(tenant), "SUSPENDED", reason)


@tenant.command("archive")
@click.argument("tenant", type=TENANT)
@reason_option
@shows()
def archive_tenant(tenant: str, reason: str | None) -> Any:
    """Close a tenant that holds nothing, and leave it out of lists. Its costs stay."""
    return _set_state(_tenant_path(tenant), "ARCHIVED", reason)


@tenant.command("resume")
@click.argument("tenant", type=TENANT)
@shows()
def resume_tenant(tenant: str) -> Any:
    """Undo a suspension or an archiving."""
    return _set_state(_tenant_path(tenant), "ACTIVE")


@quota.command("show")
@holder_options
@shows(_quota_view)
def show_quota(tenant: str | None, org: str | None) -> Any:
    """Show a tenant's or an organization's limits."""
    return TENANT.find(tenant) if tenant and not org else api().get(_holder(tenant, org))


@quota.command("set")
@holder_options
@inputs.several(*(click.option(f"--{kind.replace('_', '-')}", type=_limit, metavar="N|unlimited") for kind in KINDS))
@shows(_quota_view)
def set_quota(tenant: str | None, org: str | None, **limits: Any) -> Any:
    """Change limits. Those that you do not name stay."""
    given = inputs.changes(**limits)
    target = _holder(tenant, org)
    holder = api().get(target)
    wanted = {kind: most for kind, most in (holder["quota"] | given).items() if most != "unlimited"}
    return api().call("PUT", f"{target}/quota", wanted, {"If-Match": f'"{holder["version"]}"'})


@provider.command("show")
@of_org
@shows()
def show_provider(org: str) -> Any:
    """Show an organization's identity provider."""
    return api().get(path("orgs", org, "provider"))


@provider.command("set")
@of_org
@click.option("--issuer", required=True)
@click.option("--client-id", required=True)
@click.option("--client-secret-stdin", is_flag=True, help="Read the secret from stdin.")
@click.option("--no-client-secret", is_flag=True, help="Send none.")
@click.option("--audience")
@click.option("--scopes")
@click.option("--groups-claim")
@shows()
def set_provider(org: str, client_secret_stdin: bool, no_client_secret: bool, **options: Any) -> Any:
    """Let an organization's people sign in through its own provider.

    The client's secret comes from stdin, DCS_CLIENT_SECRET or a prompt.
    """
    if not no_client_secret:
        options["client_secret"] = inputs.secret("client secret", "DCS_CLIENT_SECRET", client_secret_stdin)
    return api().call("PUT", path("orgs", org, "provider"), inputs.body(**options))


@provider.command("remove")
@of_org
@inputs.yes_option
def remove_provider(org: str, yes: bool) -> None:
    """Stop trusting it, which ends its people's access."""
    issuer = api().get(target := path("orgs", org, "provider"))["issuer"]
    inputs.remove(
        target,
        f"the provider {issuer} of {org}, and the access of all who sign in through it",
        yes,
        "Their saved SSH keys leave the clusters.",
    )
