"""`dcs whoami`, `dcs token` and `dcs ssh-key`."""

from typing import Any

import click

from .kit import inputs
from .kit.connection import Json, api, path
from .kit.names import SERVICE_ACCOUNT, SSH_KEY, TOKEN, tokens_of
from .kit.output import details, say, shows, table
from .kit.text import plain

token = click.Group("token")
ssh_key = click.Group("ssh-key")
account_option = click.option("--service-account", type=SERVICE_ACCOUNT, help="Its tokens, and not your own.")


def _me(me: Json) -> None:
    user = me["user"]
    names = {one["id"]: one["name"] for one in me["quota"]}
    names |= {one["organization_id"]: one["organization"] for one in me["quota"]}
    places = [(one, one["tenant_id"] or one["organization_id"]) for one in me["effective_grants"]]
    details(
        {"url": api().url, "user": user["display_name"] or user["subject"], "email": user["email"], "id": user["id"]}
        | {"roles": [f"{one['role']} in {names.get(place, place) or 'the installation'}" for one, place in places]}
    )
    click.echo()
    table("tenant organization usage quota", me["note"] or "You have no tenant.", tenant="name")(me["quota"])


def _new_token(made: Json) -> None:
    say(f"The token is shown this once. It expires at {made['expires_at']}.")
    click.echo(plain(made["token"]))


@click.command()
@shows(_me)
def whoami() -> Any:
    """Show who you are and what you may do."""
    return api().get(path("whoami"))


@token.command("list")
@account_option
@shows(table("name created_at expires_at id"))
def list_tokens(service_account: str | None) -> Any:
    """List tokens."""
    return api().every(tokens_of(service_account))


@token.command()
@click.argument("name")
@click.option("--expires-in-days", type=int, help="By default 30.")
@account_option
@shows(_new_token)
def create(service_account: str | None, **options: Any) -> Any:
    """Make a token, and print it."""
    return api().call("POST", tokens_of(service_account), inputs.body(**options))


@token.command()
@click.argument("token", type=TOKEN)
@account_option
@inputs.yes_option
def revoke(token: str, service_account: str | None, yes: bool) -> None:
    """Revoke a token, by name or id."""
    found = TOKEN.find(token, service_account=service_account)
    inputs.remove(f"{tokens_of(service_account)}/{found['id']}", f"the token {found['name']}", yes)


@ssh_key.command("list")
@shows(table("name id public_key", "There are none. `dcs ssh-key add ~/.ssh/id_ed25519.pub` saves one."))
def list_keys() -> Any:
    """List your saved keys."""
    return api().every(path("ssh-keys"))


@ssh_key.command()
@click.argument("file", type=inputs.KeysFile())
@click.option("--name", help="By default the key's comment.")
@shows()
def add(file: list[str], name: str | None) -> Any:
    """Save a public key from a file; - is stdin."""
    if len(file) > 1:
        raise click.BadParameter("holds several lines; add one key at a time", param_hint="FILE")
    name = name or " ".join(file[0].split()[2:])[:200] or None
    return api().call("POST", path("ssh-keys"), inputs.body(public_key=file[0], name=name))


@ssh_key.command()
@click.argument("key", type=SSH_KEY)
@inputs.yes_option
def remove(key: str, yes: bool) -> None:
    """Remove a saved key, by name or id."""
    found = SSH_KEY.find(key)
    inputs.remove(path("ssh-keys", found["id"]), f"the saved key {found['name']}", yes)
