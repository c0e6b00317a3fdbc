"""The real JupyterLab on containers, opened from the console through the real proxy. It needs root."""

from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from support import ports
from support.browser import chromium, picture, visit
from support.container_site import container_site
from support.site import wait_until
from support.world import person


@pytest.fixture(scope="module")
def site(tmp_path_factory, certificates):
    directory = tmp_path_factory.mktemp("lab")
    with ExitStack() as stack:
        settings = stack.enter_context(ports.port_settings(directory))
        opened = stack.enter_context(container_site(directory, certificates, **settings))
        opened.profile(name="gpu")
        opened.add_containers(3, "gpu")
        opened.path = opened.cluster("gpu", 2, scheduler="none", logins=True)
        opened.do(f"{opened.path}/stacks", {"name": "jupyterlab"})
        opened.page = f"clusters/{opened.path.rpartition('/')[2]}/templates"
        opened.ask = lambda url: ports.ask(url, settings["ports_ca_path"])
        stack.enter_context(ports.gate(opened.control_plane))
        stack.enter_context(ports.proxy(directory, settings))
        opened.browser = stack.enter_context(chromium(**ports.chromium_options(settings)))
        yield opened


def press_open(page):
    with page.context.expect_page() as opening:
        page.get_by_role("link", name="Open", exact=True).click()
    return opening.value


def test_jupyterlab_opens_from_the_console_and_runs_a_cell(site):
    person(site, "owner", "tenant_user", tenant_id=site.tenant["id"])
    with visit(site.browser, site.api.url, "owner") as page:
        page.goto(site.page)
        picture(page, "templates-open")
        tab = press_open(page)
        tab.locator(".jp-LauncherCard[data-category='Notebook']").first.click()
        expect(tab.locator(".jp-Notebook-ExecutionIndicator")).to_have_attribute("data-status", "idle")
        tab.locator(".jp-Notebook .cm-content").first.fill("import socket; print(socket.gethostname(), 6 * 7)")
        tab.keyboard.press("Shift+Enter")
        expect(tab.locator(".jp-OutputArea-output")).to_contain_text("gpu-1 42")
        picture(tab, "jupyterlab")


def test_another_tenant_is_refused_and_a_mere_login_meets_jupyters_own_token(site):
    url = site.api.get(f"{site.path}/ports/jupyterlab")["url"]
    rival = site.api.post("/v1/orgs/org/tenants", {"name": "rival"})
    person(site, "stranger", "tenant_user", tenant_id=rival["id"])
    with visit(site.browser, site.api.url, "stranger") as page:
        page.expected.append(404)
        page.goto(url)
        expect(page.get_by_role("main")).to_contain_text("There is no cluster")
    person(site, "student", "cluster_user", tenant_id=site.tenant["id"])
    with visit(site.browser, site.api.url, "student") as page:
        tab = page.context.new_page()
        tab.goto(url)
        expect(tab.get_by_label("Password or token")).to_be_visible()
    site.api.patch(f"{site.path}/ports/jupyterlab", {"access": "public"})
    assert wait_until(lambda: site.ask(f"{url}/api/kernels").status == 403)


def test_a_port_on_the_cluster_network_and_a_template_on_a_chosen_node_follow_its_replacement(site):
    def serve():
        worker = site.api.get(f"{site.path}/nodes")[1]
        site.login(site.path, 1).run(f"sudo systemd-run python3 -m http.server -b {worker['address']} -d /etc 8000")
        return worker

    def exporters():
        logins = (site.login(site.path, index) for index in (0, 1))
        return [login.attempt("systemctl is-active prometheus-node-exporter").returncode == 0 for login in logins]

    old = serve()
    wanted = {"name": "files", "port": 8000, "node": old["hostname"], "interface": "cluster", "access": "public"}
    url = site.api.post(f"{site.path}/ports", wanted)["url"]
    wait_until(lambda: site.ask(f"{url}/hostname").text.strip() == old["hostname"])
    site.do(f"{site.path}/stacks", {"name": "monitoring", "nodes": [old["hostname"]]})
    assert exporters() == [False, True]

    site.do(f"{site.path}/nodes/{old['name']}/replace")
    new = serve()
    wait_until(lambda: site.ask(f"{url}/hostname").text.strip() == new["hostname"] != old["hostname"])
    assert exporters() == [False, True]
