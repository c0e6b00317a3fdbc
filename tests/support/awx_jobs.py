"""Runs job templates as AWX would: from a checkout, by ansible-runner, with a survey's answers."""

import json
import shutil
import sys
from pathlib import Path

import ansible_runner
import pytest
import yaml

from support.awx import as_a_job_gets_it, extra_vars

ROOT = Path(__file__).parents[2]
# The project is the only place that has the collection.
BARE = {
    "ANSIBLE_COLLECTIONS_SCAN_SYS_PATH": "False",
    "ANSIBLE_COLLECTIONS_PATH": "/dev/null",
    "ANSIBLE_INVENTORY_UNPARSED_FAILED": "True",
    "LC_ALL": "C.UTF-8",
    "PYTHONWARNINGS": "ignore",
}


def job_templates():
    files = (yaml.safe_load(path.read_text()) for path in (ROOT / "awx/vars/templates").glob("*.yml"))
    return {template["name"]: template for file in files for template in file["awx_job_templates"]}


def check_out(project):
    for name in (".dev", "awx", "meta", "plugins"):
        shutil.copytree(ROOT / name, project / name, symlinks=True)
    return project


def run_job(project, directory, playbook, environment, variables):
    """The run's `said` is all that AWX would keep of it."""
    shutil.rmtree(directory / "artifacts", ignore_errors=True)
    (directory / "variables.yml").write_text(variables)
    script = as_a_job_gets_it({"all": {"hosts": []}, "_meta": {"hostvars": {}}}, directory / "hosts")
    run = ansible_runner.run(
        private_data_dir=str(directory),
        project_dir=str(project),
        binary=str(Path(sys.executable).with_name("ansible-playbook")),
        cmdline=f"-i {script} -e @{directory}/variables.yml {playbook}",
        envvars=BARE | environment,
        settings={"pexpect_timeout": 0.05},
        quiet=True,
        timeout=900,
    )
    events = list(run.events)
    run.said = "".join(event["stdout"] for event in events) + json.dumps(events, ensure_ascii=False)
    run.returned = next((one["event_data"]["artifact_data"] for one in events if one["event"].endswith("stats")), None)
    assert not [name for name in environment if name.endswith("TOKEN") and environment[name] in run.said]
    return run


def launch_job(project, directory, template, environment, /, fails=None, earlier=None, **answers):
    variables = extra_vars(template["survey_spec"], answers)
    variables += "".join(f"{key}: {json.dumps(value)}\n" for key, value in (earlier or {}).items())
    run = run_job(project, directory, template["playbook"], environment, variables)
    assert run.status == ("failed" if fails else "successful"), run.stdout.read()
    assert (fails or "") in run.said, run.stdout.read()
    return run


@pytest.fixture
def launch(site, tmp_path):
    """Launch a job template as it stands in its file. test_awx.py launches what the loader has made of them."""
    project = check_out(tmp_path / "project")

    def job(name, /, **answers):
        template = job_templates()[f"DC Suite - {name}"]
        template["survey_spec"] = {"spec": template["questions"]}
        environment = {"DCS_URL": site.api.url, "DCS_TOKEN": site.api.token}
        return launch_job(project, tmp_path, template, environment, **answers)

    return job
