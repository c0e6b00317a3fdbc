"""`dcs cost`, `dcs usage`, `dcs credit`, and the commands for rates."""

from decimal import Decimal
from typing import Any

import click

from .kit import inputs
from .kit.connection import Json, api, path
from .kit.names import CLUSTER, ORG, PROFILE, TENANT, Kind, cluster_id
from .kit.output import Output, details, shows, table, verbatim, with_output

cost, rate, storage_rate, exchange_rate = map(click.Group, ("cost", "rate", "storage-rate", "exchange-rate"))
credit = click.Group("credit")
org_rate = click.Group("org-rate")
ORG_RATE = Kind("org-rate", "billing/organization-rates", lambda _: [])
RATE = Kind("rate", "billing/rates", lambda _: [])
STORAGE_RATE = Kind("storage-rate", "billing/storage-rates", lambda _: [])
EXCHANGE_RATE = Kind("exchange-rate", "billing/exchange-rates", lambda _: [])
start_option = click.option("--starts-at", required=True, help="A date or a time; UTC by default.")
window_options = inputs.several(
    inputs.period_options,
    click.option("--org", "organization_id", type=ORG),
    click.option("--tenant", type=TENANT),
    click.option("--cluster", type=CLUSTER),
)


def _window(tenant: str | None, cluster: str | None, **options: Any) -> Json:
    return options | {"tenant_id": TENANT.id(tenant), "cluster_id": cluster_id(cluster)}


def _view(report: Json) -> None:
    optional = ("organization", "tenant", "cluster", "volume", "gib_hours")
    present = " ".join(name for name in optional if any(row.get(name) for row in report["rows"]))
    credited = "credited_node_hours" if Decimal(report["credited_node_hours"]) else ""
    columns = f"{present} node_hours gpu_hours {credited} amount currency status note"
    view = table(columns, "No node was held in that time.")
    view(report["rows"])
    click.echo()
    details({key: value for key, value in report.items() if key != "rows"})


@cost.command()
@window_options
@click.option("--group-by", type=click.Choice(["organization", "tenant", "cluster"]))
@click.option("--csv", is_flag=True, help="Print the rows for a spreadsheet.")
@with_output
def report(csv: bool, output: Output, **options: Any) -> None:
    """Show hours and cost."""
    if not csv:
        return output.show(api().get(path("billing", "costs"), **_window(**options)), _view)
    if output.as_json or output.query:
        raise click.UsageError("--csv goes with neither --json nor --query")
    with api().open("GET", path("billing", "costs.csv"), **_window(**options)) as response:
        return verbatim(response.read().decode())


@cost.command()
@shows(table("code has_rates converts_from"))
def currencies() -> Any:
    """List the currencies in which costs can be shown."""
    return api().get(path("billing", "currencies"))


@cost.command()
@click.argument("month")
@click.option("--allow-unpriced", is_flag=True, help="Also if hours lack a rate or an exchange rate.")
@inputs.yes_option
@shows()
def close(yes: bool, **options: Any) -> Any:
    """Make a month's costs final, such as 2027-01. It cannot be undone."""
    if not yes:
        inputs.confirm(f"The costs of {options['month']} will never change again, nor the rates up to its end.")
    return api().call("POST", path("billing", "closed-months"), options)


@cost.command()
@shows(table("month closed_at", "No month is closed."))
def closed() -> Any:
    """List the months whose costs are final."""
    return api().every(path("billing", "closed-months"))


@credit.command("list")
@window_options
@shows(table("cluster node cause began_at node_hours reason withdrawal_reason id", "No credit in that time."))
def list_credits(**options: Any) -> Any:
    """List the times in which a node was not paid for."""
    return api().every(path("billing", "credits"), **_window(**options))


@credit.command()
@click.argument("credit")
@click.option("--reason", required=True, help="The tenant sees it.")
@shows()
def withdraw(credit: str, reason: str) -> Any:
    """Have the tenant pay after all, as for a fault that it has caused."""
    return api().call("POST", path("billing", "credits", credit, "withdraw"), {"reason": reason})


@click.command()
@window_options
@shows(table("day node_hours gpu_hours"))
def usage(**options: Any) -> Any:
    """Show node-hours and GPU-hours by day."""
    return api().get(path("obs", "usage"), **_window(**options))


@rate.command("list")
@shows(table("profile starts_at currency node_hour_price gpu_hour_price id"))
def list_rates() -> Any:
    """List prices, newest first."""
    return api().every(path("billing", "rates"))


@rate.command("add")
@click.argument("profile", type=PROFILE)
@start_option
@click.option("--currency", required=True)
@click.option("--node-hour-price", metavar="DECIMAL")
@click.option("--gpu-hour-price", metavar="DECIMAL")
@shows()
def add_rate(**options: Any) -> Any:
    """Price a profile from some time on. The two prices add up."""
    return api().call("POST", path("billing", "rates"), inputs.body(**options))


@rate.command("remove")
@click.argument("rate", type=RATE)
@inputs.yes_option
def remove_rate(rate: str, yes: bool) -> None:
    """Remove a price, which changes the reports for its time."""
    found = RATE.find(rate)
    inputs.remove(path("billing", "rates", rate), f"the price of {found['profile']} from {found['starts_at']}", yes)


@org_rate.command("list")
@shows(table("organization profile starts_at ends_at currency node_hour_price gpu_hour_price gib_hour_price id"))
def list_organization_rates() -> Any:
    """List organizations' own prices, newest first."""
    return api().every(path("billing", "organization-rates"))


@org_rate.command("add")
@click.argument("organization", type=ORG)
@click.argument("profile", type=PROFILE, required=False)
@start_option
@click.option("--ends-at", help="From then on, everyone's rate holds again.")
@click.option("--currency", required=True)
@click.option("--node-hour-price", metavar="DECIMAL")
@click.option("--gpu-hour-price", metavar="DECIMAL")
@click.option("--gib-hour-price", metavar="DECIMAL", help="For storage, without a profile.")
@shows()
def add_organization_rate(**options: Any) -> Any:
    """Price a profile or storage for one organization, in the place of everyone's rate."""
    return api().call("POST", path("billing", "organization-rates"), inputs.body(**options))


@org_rate.command("end")
@click.argument("rate", type=ORG_RATE)
@click.argument("ends_at")
@shows()
def end_organization_rate(rate: str, ends_at: str) -> Any:
    """Say when an organization's own price ends: a date, a time, or never."""
    body = {"ends_at": None if ends_at == "never" else ends_at}
    return api().call("PATCH", path("billing", "organization-rates", rate), body)


@org_rate.command("remove")
@click.argument("rate", type=ORG_RATE)
@inputs.yes_option
def remove_organization_rate(rate: str, yes: bool) -> None:
    """Remove an organization's own price, which changes the reports for its time."""
    found = ORG_RATE.find(rate)
    what = f"the price of {found['profile'] or 'storage'} for {found['organization']} from {found['starts_at']}"
    inputs.remove(path("billing", "organization-rates", rate), what, yes)


@storage_rate.command("list")
@shows(table("starts_at currency gib_hour_price id"))
def list_storage_rates() -> Any:
    """List the prices of volumes and snapshots, newest first."""
    return api().every(path("billing", "storage-rates"))


@storage_rate.command("add")
@start_option
@click.option("--currency", required=True)
@click.option("--gib-hour-price", metavar="DECIMAL", required=True)
@shows()
def add_storage_rate(**options: Any) -> Any:
    """Price volumes and snapshots from some time on."""
    return api().call("POST", path("billing", "storage-rates"), options)


@storage_rate.command("remove")
@click.argument("rate", type=STORAGE_RATE)
@inputs.yes_option
def remove_storage_rate(rate: str, yes: bool) -> None:
    """Remove a price of storage, which changes the reports for its time."""
    what = f"the price of storage from {STORAGE_RATE.find(rate)['starts_at']}"
    inputs.remove(path("billing", "storage-rates", rate), what, yes)


@exchange_rate.command("list")
@shows(table("from_currency to_currency rate starts_at id"))
def list_exchange_rates() -> Any:
    """List exchange rates, newest first."""
    return api().every(path("billing", "exchange-rates"))


@exchange_rate.command("add")
@click.argument("from_currency")
@click.argument("to_currency")
@click.argument("rate")
@start_option
@shows()
def add_exchange_rate(**options: Any) -> Any:
    """Enter an exchange rate, for this direction only."""
    return api().call("POST", path("billing", "exchange-rates"), options)


@exchange_rate.command("remove")
@click.argument("rate", type=EXCHANGE_RATE)
@inputs.yes_option
def remove_exchange_rate(rate: str, yes: bool) -> None:
    """Remove an exchange rate, which changes the reports for its time."""
    found = EXCHANGE_RATE.find(rate)
    what = f"the rate of {found['from_currency']} to {found['to_currency']} from {found['starts_at']}"
    inputs.remove(path("billing", "exchange-rates", rate), what, yes)
