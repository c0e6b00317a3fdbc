"""`dcs cost`, `dcs usage`, `dcs rate`, `dcs storage-rate` and `dcs exchange-rate`."""

from typing import Any

import click

from .kit import inputs
from .kit.connection import Json, api, path
from .kit.names import CLUSTER, ORG, PROFILE, TENANT, Kind, cluster_id
from .kit.output import Output, details, shows, table, verbatim, with_output

cost, rate, storage_rate, exchange_rate = map(click.Group, ("cost", "rate", "storage-rate", "exchange-rate"))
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
    view = table(f"{present} node_hours gpu_hours amount currency status note", "No node was held in that time.")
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
