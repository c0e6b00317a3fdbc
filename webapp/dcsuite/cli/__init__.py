"""The `dcs` command. A command's module is imported only when it is called, so that `dcs --help` is quick."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import click

from .kit import exits

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

# By heading and name: the module, and what the command is for.
SECTIONS = {
    "You": {
        "login": ("login", "Sign in through a browser."),
        "logout": ("login", "Revoke and forget the stored token."),
        "whoami": ("identity", "Show who you are and what you may do."),
        "token": ("identity", "Your API tokens."),
        "ssh-key": ("identity", "The keys with which you log in to clusters."),
        "completion": ("completion", "Print a shell's completion script."),
        "tofu": ("tofu", "The provider for OpenTofu and Terraform."),
    },
    "Clusters": {
        "problems": ("problems", "List all that is broken, with what to do next."),
        "cluster": ("cluster", "Create, use, change and delete clusters."),
        "job": ("job", "A cluster's batch jobs."),
        "volume": ("volume", "File and block storage that outlives clusters."),
        "snapshot": ("volume", "What a volume held at one time."),
        "reservation": ("reservation", "Nodes that are promised to a tenant for a time."),
        "template": ("template", "Packaged software for clusters."),
        "port": ("port", "HTTPS addresses for web servers on clusters."),
        "operation": ("operation", "Work that takes time, with its steps and log."),
        "event": ("event", "What has happened: faults, repairs, windows and expiries."),
        "webhook": ("webhook", "Where events are sent: signed requests, chat and mail."),
        "metrics": ("telemetry", "Show a cluster's metrics."),
        "logs": ("telemetry", "Show a cluster's logs."),
    },
    "Fleet": {
        "profile": ("profile", "Classes of machine, and how many are available."),
        "machine": ("machine", "Register, onboard and decommission servers."),
        "node": ("node", "The pool, and its quarantine."),
        "maintenance": ("maintenance", "Planned work on machines."),
        "switch": ("switch", "Switches and subnet managers, which isolate clusters."),
        "storage-backend": ("storage_backend", "The servers and Ceph clusters that hold volumes."),
        "image": ("image", "Build, burn in and promote disk images."),
        "baseline": ("baseline", "Firmware and BIOS baselines, and their rollout."),
        "mount": ("mount", "External storage for a tenant's clusters."),
        "pause": ("pause", "Hold all operations, for an upgrade or after a restore."),
    },
    "Access": {
        "org": ("tenancy", "Organizations."),
        "tenant": ("tenancy", "The teams of an organization."),
        "quota": ("tenancy", "Limits on nodes, GPUs, clusters and storage."),
        "provider": ("tenancy", "An organization's own identity provider."),
        "user": ("access", "People and service accounts."),
        "role": ("access", "Named sets of permissions."),
        "grant": ("access", "Who has which role, and where."),
        "service-account": ("access", "Users for automation."),
        "audit": ("access", "Changes and refusals."),
    },
    "Cost": {
        "cost": ("cost", "Cost reports."),
        "usage": ("cost", "Show node-hours and GPU-hours by day."),
        "credit": ("cost", "Hours that are not paid for."),
        "rate": ("cost", "The prices of profiles."),
        "org-rate": ("cost", "One organization's own prices."),
        "storage-rate": ("cost", "The prices of volumes."),
        "exchange-rate": ("cost", "Conversions between currencies."),
    },
    "Server": {
        "serve": ("server", "Run the API, the media server, the worker and the ports' gate."),
        "worker": ("server", "Run only the worker."),
        "doctor": ("care", "Check the site and all that it depends on."),
        "alert-rules": ("alert_rules", "Print the alert rules for Prometheus."),
        "backup": ("care", "Write the records, the key and the images to one file."),
        "restore": ("care", "Make a paused site from a backup."),
        "rotate-key": ("care", "Encrypt the stored secrets with a new key."),
    },
}
COMMANDS = {name: entry for section in SECTIONS.values() for name, entry in section.items()}


class Lazy(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            if ctx.resilient_parsing:
                return None
            from difflib import get_close_matches

            guess = "".join(get_close_matches(cmd_name, COMMANDS, 1))
            ctx.fail(f"No such command {cmd_name!r}." + f" Did you mean {guess}?" * bool(guess))
        module, summary = COMMANDS[cmd_name]
        command: click.Command = getattr(import_module(f".{module}", __name__), cmd_name.replace("-", "_"))
        command.help = command.help or summary
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, section in SECTIONS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(15), summary) for name, (_, summary) in section.items()])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list["CompletionItem"]:
        from click.shell_completion import CompletionItem

        names = [CompletionItem(name, help=entry[1]) for name, entry in COMMANDS.items() if name.startswith(incomplete)]
        return names + click.Command.shell_complete(self, ctx, incomplete)

    def invoke(self, ctx: click.Context) -> Any:
        with exits.explained():
            return super().invoke(ctx)


def _show_versions(context: click.Context, _: click.Parameter, is_asked: bool) -> None:
    if is_asked and not context.resilient_parsing:
        from .version import show_versions

        show_versions()
        context.exit()


@click.group("dcs", cls=Lazy, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_show_versions,
    help="Show this command's version and the server's.",
)
def main() -> None:
    """DC Suite turns bare-metal GPU servers into a self-service cluster cloud.

    Start with `dcs login URL`, or set DCS_URL and DCS_TOKEN.
    """
