"""The loader against a mock of AWX's API, and what it loaded run as AWX would: from a checkout, by ansible-runner."""

import json
import sys
from pathlib import Path

import ansible_runner
import pytest

from dcsuite.clusters.models import Cluster, Stack
from dcsuite.clusters.software import inventory, stacks
from dcsuite.fleet.models import Machine
from support.awx import injected, mock_awx
from support.awx_jobs import BARE, check_out, job_templates, launch_job, run_job
from support.busy_site import busy_site
from support.every_step import KEY
from support.site import PASSWORD

pytestmark = pytest.mark.long

ODD = "{{ 6*6 }} 'x\""


@pytest.fixture(scope="module")
def site(tmp_path_factory, certificates):
    with busy_site(tmp_path_factory.mktemp("site"), certificates) as opened:
        yield opened


def load(awx, directory, url, token, image="registry.example.com/dcsuite-ee:1"):
    awx.changes.clear()
    environment = {"CONTROLLER_HOST": awx.url, "CONTROLLER_OAUTH_TOKEN": awx.token, "DCS_URL": url, "DCS_TOKEN": token}
    variables = {"awx_image": image, "awx_scm_url": "https://git.example.com/metal.git"}
    return run_job(awx.project, directory, "awx/load.yml", environment, json.dumps(variables))


@pytest.fixture(scope="module")
def awx(site, tmp_path_factory):
    with mock_awx(check_out(tmp_path_factory.mktemp("project"))) as mock:
        run = load(mock, tmp_path_factory.mktemp("load"), site.api.url, site.api.token)
        assert run.status == "successful", run.stdout.read()
        yield mock


def environment_of(awx, credential_id, directory, **inputs):
    credential = awx.one("credentials", id=credential_id)
    return injected(
        awx.one("credential_types", id=credential["credential_type"]), credential["inputs"] | inputs, directory
    )


@pytest.fixture
def launch(awx, tmp_path):
    def job(name, **answers):
        template = awx.one("job_templates", name=f"DC Suite - {name}")
        environment = environment_of(awx, template["credentials"][0]["id"], tmp_path)
        return launch_job(awx.project, tmp_path, template, environment, **answers)

    return job


def test_loading_again_changes_only_what_differs(awx, site, tmp_path):
    assert {kind: len(found) for kind, found in awx.objects.items() if len(found) != 1} == {
        "inventories": 2,
        "job_templates": len(job_templates()),
    }
    token = site.api.post("/v1/tokens", {"name": "awx"})["token"]
    awx.objects["job_templates"][0]["survey_spec"]["spec"].pop()
    assert load(awx, tmp_path, site.api.url, token).status == "successful"
    assert awx.changes == ["PATCH credentials", "POST survey_spec"]
    assert awx.one("credentials")["inputs"]["token"] == token


def test_the_loader_passes_on_what_awx_refuses(awx, site, tmp_path):
    run = load(awx, tmp_path, site.api.url, awx.one("credentials")["inputs"]["token"], image="no image")
    assert (run.status, "image name is not valid" in run.said, awx.changes) == ("failed", True, [])


def test_a_credential_verifies_certificates_unless_it_says_not_to(awx, tmp_path):
    kind, least = awx.one("credential_types"), {"url": "https://dcs.example.com", "token": "t"}
    plain = injected(kind, least, tmp_path)
    assert (plain["DCS_VALIDATE_CERTS"], plain["DCS_CA_PATH"]) == ("True", "")
    full = injected(kind, least | {"ca_certificate": "PEM", "skip_tls_verification": True}, tmp_path)
    assert (full["DCS_VALIDATE_CERTS"], Path(full["DCS_CA_PATH"]).read_text()) == ("False", "PEM")


def test_the_inventory_source_syncs_from_the_project(awx, site, tmp_path):
    profile, names = site.pool(1)
    site.cluster(profile, 1)
    source = awx.one("inventory_sources")
    path = awx.project / source["source_path"]
    output, errors, status = ansible_runner.run_command(
        str(Path(sys.executable).with_name("ansible-inventory")),
        ["--list", "--export", "-i", str(path), "--playbook-dir", str(path.parent)],
        private_data_dir=str(tmp_path),
        envvars=BARE | environment_of(awx, source["credential"], tmp_path),
        quiet=True,
    )
    assert status == 0, output + errors
    assert json.loads(output)[f"profile_{profile}"]["hosts"] == names


def test_a_cluster_is_created_from_blank_and_odd_answers_and_a_second_of_its_name_is_not(site, launch):
    profile, _ = site.pool(1)
    answers = {"cluster_name": ODD, "profile": f"{profile} ", "node_count": 1, "tenant": "", "image_version": "1"}
    returned = launch("Create a cluster", **answers, ssh_keys=f"{KEY}\r\n\r\n", init_script=f"a\r\n{ODD}").returned
    made = site.api.get(f"/v1/clusters/{returned['dcs_cluster_id']}")
    assert (made["name"], made["state"], made["ssh_keys"]) == (ODD, "READY", [KEY])
    assert inventory.init_script(Cluster.get_by_id(made["id"])) == f"a\n{ODD}"
    assert returned["dcs_operation_ids"] == [one["id"] for one in site.api.get(f"/v1/clusters/{made['id']}/operations")]
    launch("Create a cluster", fails="of this name already", **answers, ssh_keys="")


def test_a_failed_create_returns_the_id_with_which_a_workflow_deletes_it(site, launch):
    answers = {"cluster_name": "large", "profile": site.pool(1)[0], "node_count": 2, "ssh_keys": ""}
    earlier = launch("Create a cluster", fails="insufficient capacity", **answers).returned
    path = f"/v1/clusters/{earlier['dcs_cluster_id']}"
    launch("Delete a cluster", fails="give the cluster's name again", earlier=earlier, confirm_name="small")
    assert site.api.get(path)["state"] == "FAILED"
    returned = launch("Delete a cluster", earlier=earlier, cluster="", confirm_name="large").returned
    assert (site.api.get(path)["state"], returned["dcs_cluster_id"]) == ("DELETED", earlier["dcs_cluster_id"])


def test_a_cluster_shrinks_only_when_that_is_allowed(site, launch):
    path = site.cluster(site.pool(2)[0], 2, name="resized")
    launch("Resize a cluster", fails="needs allow_shrink", cluster="resized", node_count=1)
    assert len(site.members(path)) == 2
    returned = launch("Resize a cluster", cluster="resized", node_group="", node_count=1, allow_shrink="yes").returned
    assert (len(site.members(path)), f"/v1/clusters/{returned['dcs_cluster_id']}") == (1, path)


def test_a_cluster_is_stopped_and_a_mistyped_name_fails(site, launch):
    profile, (node,) = site.pool(1)
    site.cluster(profile, 1, name="powered")
    launch("Power a cluster", fails="no such cluster", cluster="powerd", power="stopped")
    (operation_id,) = launch("Power a cluster", cluster="powered", power="stopped").returned["dcs_operation_ids"]
    assert (site[node].is_on, site.api.get(f"/v1/operations/{operation_id}")["status"]) == (False, "COMPLETED")


def test_a_template_is_applied_and_its_secrets_are_not_shown(site, launch):
    site.cluster(site.pool(1)[0], 1, name="notebooks")
    answers = {"cluster": "notebooks", "template": "jupyterlab", "template_inputs": "packages: [numpy]"}
    refused = launch("Apply a template", fails="must each be a mapping", **answers, template_secret_inputs="{hush: [")
    run = launch("Apply a template", **answers, template_secret_inputs=json.dumps({"token": f"hush{ODD}"}))
    stack = Stack.get(cluster=run.returned["dcs_cluster_id"], name="jupyterlab")
    assert (stack.state, stack.inputs) == ("APPLIED", {"packages": ["numpy"]})
    assert stacks.confidential(stack, "outputs")["token"] == f"hush{ODD}"
    assert "hush" not in refused.said + run.said


def test_a_machine_is_onboarded_only_when_its_disks_may_be_erased(site, launch):
    name = site.registered(site.profile())
    site[name].files["/data"] = "old"
    answers = {"machine": name, "profile": "", "mac": "", "bmc_password": PASSWORD, "rack": ODD}
    launch("Onboard a machine", fails="answer yes", **answers, erase_disks="no")
    assert (Machine.get(name=name).state, site[name].files["/data"]) == ("REGISTERED", "old")
    run = launch("Onboard a machine", **answers, erase_disks="yes")
    machine = Machine.get_by_id(run.returned["dcs_machine_id"])
    assert (machine.name, machine.state, machine.rack, site[name].files) == (name, "READY", ODD, {})
    assert "7*7" not in run.said


def test_an_image_is_built_burnt_in_and_promoted(site, launch):
    profile, _ = site.pool(2, site.profile(image="fresh"))
    answers = {"image_name": "fresh", "recipe": "packages: [htop]", "source_url": ""}
    answers |= {"burn_in_profiles": f"{profile}, ", "image_state": "stable"}
    launch("Build and burn in an image", fails="took image_version for a number", **answers, image_version="1.10")
    returned = launch("Build and burn in an image", **answers, image_version=" 1.10").returned
    image, (burn_in,) = site.api.get("/v1/images/fresh/1.10"), site.api.get("/v1/images/fresh/1.10/burnin")
    assert (image["id"], image["state"]) == (returned["dcs_image_id"], "STABLE")
    assert ([burn_in["id"]], burn_in["state"]) == (returned["dcs_burn_in_ids"], "PASSED")
