"""`dcs login` and `dcs logout`. Signing in is the device flow of RFC 8628, with the console as the place to approve."""

import os
import socket
import sys
import time
import webbrowser
from contextlib import suppress

import click

from .kit.connection import Api, ApiError, Json, connect, login_file, path, store, stored
from .kit.exits import DENIED, Failure
from .kit.output import say

_ENDINGS = {"expired_token": "the code expired before it was approved", "access_denied": "the sign-in was denied"}


def _open_browser(address: str) -> bool:
    """Without a display, Python would start a text browser in this terminal."""
    has_one = sys.platform != "linux" or any(map(os.environ.get, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")))
    return has_one and address.startswith(("https://", "http://")) and webbrowser.open(address)


def _await_approval(site: Api, asked: Json) -> Json:
    deadline = time.monotonic() + asked["expires_in"]
    pause = asked["interval"]
    while time.monotonic() < deadline:
        time.sleep(pause)
        try:
            return dict(site.call("POST", "/auth/device/token", {"device_code": asked["device_code"]}))
        except ApiError as error:
            if str(error) in _ENDINGS:
                raise Failure(_ENDINGS[str(error)], DENIED) from None
            if str(error) == "slow_down":
                pause += 5
            elif str(error) != "authorization_pending" and not error.is_server_away:
                raise
    raise Failure(_ENDINGS["expired_token"], DENIED)


def _revoke(login: Json) -> None:
    try:
        connect(login["url"], login["token"]).call("DELETE", path("tokens", login["id"]))
    except ApiError as error:
        if error.status != 401 or not error.body:  # else it is void already
            raise


def _mind_the_environment() -> None:
    for name in filter(os.environ.get, ("DCS_URL", "DCS_TOKEN")):
        say(f"{name} is set, and wins over what is stored.")


@click.command()
@click.argument("url", required=False, envvar="DCS_URL")
@click.option("--org", help="Sign in through this organization's own provider.")
@click.option("--device", is_flag=True, help="Open no browser: print an address and a code for another device.")
def login(url: str | None, org: str | None, device: bool) -> None:
    """Sign in through a browser, and store the token. The URL is by default DCS_URL, or the one before."""
    before = stored()
    url = url or before.get("url")
    if not url:
        raise click.UsageError("give the control plane's URL, as in `dcs login https://dcs.example.com`")
    site = connect(url if "://" in url else f"https://{url}", None)
    asked = site.call(
        "POST", "/auth/device", {"name": f"dcs on {socket.gethostname()}"} | ({"org": org} if org else {})
    )
    say(f"Your code is {asked['user_code']}")
    if not device and _open_browser(asked["verification_uri_complete"]):
        say(f"Approve it in the browser, which is at {asked['verification_uri_complete']}")
    else:
        say(f"Approve it in any browser at {asked['verification_uri_complete']}")
    made = _await_approval(site, asked)
    store({"url": site.url, "token": made["token"], "id": made["id"]})
    if before.get("url") == site.url:
        with suppress(ApiError):
            _revoke(before)
    me = connect(site.url, made["token"]).get(path("whoami"))
    who = me["user"]["email"] or me["user"]["display_name"] or me["user"]["subject"]
    say(f"Signed in to {site.url} as {who}, until {made['expires_at'][:10]}. {me['note'] or ''}".rstrip())
    _mind_the_environment()


@click.command()
@click.option("--force", is_flag=True, help="Forget the token even if it cannot be revoked.")
def logout(force: bool) -> None:
    """Revoke and forget the stored token."""
    before = stored()
    if not before:
        say("No token is stored.")
        return _mind_the_environment()
    try:
        _revoke(before)
    except ApiError as error:
        say("The token is not revoked" + ("." if force else ", so it is kept; --force forgets it."))
        if not force:
            raise
        say(str(error))
    login_file().unlink()
    say(f"Signed out of {before['url']}.")
    return _mind_the_environment()
