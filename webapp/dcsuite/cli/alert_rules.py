"""`dcs alert-rules`."""

from importlib.resources import files

import click


@click.command("alert-rules")
def alert_rules() -> None:
    """Print the alert rules for Prometheus. Name the file under `rule_files` in its configuration."""
    click.echo(files("dcsuite.telemetry").joinpath("alerts.yml").read_text(), nl=False)
