"""Chromium, driven by Playwright. Whatever reaches its console as an error fails the test."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from dcsuite_lab.provider import ADMIN

PATIENCE_MS = 120_000
expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def chromium(loopback_domain=None, trusted_key=None):
    """It reaches 127.0.0.1 only, also by the names below a domain. A server's key is given by its SHA-256."""
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not installed")
    rules = [f"MAP *.{loopback_domain} 127.0.0.1"] if loopback_domain else []
    rules += ["MAP * ~NOTFOUND", "EXCLUDE 127.0.0.1"]
    arguments = ["--no-proxy-server", "--disable-quic", f"--host-resolver-rules={', '.join(rules)}"]
    if trusted_key:
        arguments.append(f"--ignore-certificate-errors-spki-list={trusted_key}")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=arguments)


@contextmanager
def visit(browser, url, person=ADMIN, **options):
    """A page of someone who has signed in. A refusal that a test provokes goes into `page.expected`."""
    with browser.new_context(base_url=f"{url}/console/", viewport={"width": 1360, "height": 860}, **options) as context:
        context.set_default_timeout(PATIENCE_MS)
        page, errors = context.new_page(), []
        page.expected = []
        page.on("console", lambda line: line.type in ("error", "warning") and errors.append(line.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("dialog", lambda alert: (errors.append("a script from a user's text ran"), alert.dismiss()))
        if person:
            begun = context.request.get(f"{url}/auth/login?next=/console/", max_redirects=0)
            page.goto(f"{begun.headers['location']}&login_hint={person}")
        try:
            yield page
        finally:
            unmeant = [error for error in errors if not any(f"status of {code} " in error for code in page.expected)]
            assert not unmeant, unmeant


def press(place, name):
    place.get_by_role("button", name=name, exact=True).click()


def fill_in(page, opener, fields=None, submit=None, within=None):
    """Open a dialog, set its fields by their names, and send it."""
    press(within or page, opener)
    dialog = page.get_by_role("dialog")
    for name, value in (fields or {}).items():
        field = dialog.locator(f"[name='{name}']:enabled" if name else "[data-expect]")
        if isinstance(value, bool):
            field.set_checked(value)
        elif isinstance(value, Path):
            field.set_input_files(value)
        elif field.evaluate("field => field.tagName") == "SELECT":
            field.select_option(value)
        else:
            field.fill(str(value))
    press(dialog, submit or opener)
    return dialog


def picture(page, name):
    """Keep it where DCS_SCREENSHOTS says, for a person to look at."""
    if directory := os.environ.get("DCS_SCREENSHOTS"):
        page.screenshot(path=Path(directory, f"{name}.png"), full_page=not page.get_by_role("dialog").count())
