"""`dcs completion`."""

import click
from click.shell_completion import get_completion_class


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print a shell's completion script.

    \b
    dcs completion bash > ~/.local/share/bash-completion/completions/dcs
    dcs completion zsh > ~/.zfunc/_dcs
    dcs completion fish > ~/.config/fish/completions/dcs.fish
    """
    script = get_completion_class(shell)
    if script:
        click.echo(script(context.find_root().command, {}, "dcs", "_DCS_COMPLETE").source())
