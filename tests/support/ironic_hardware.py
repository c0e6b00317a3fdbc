"""Interfaces for Ironic's fake hardware that tell a test what was done to each node. It runs inside Ironic.

Each deed is a line in the file `deeds`. The node's `extra` chooses the clean step, and whether cleaning waits for a
heartbeat as it does with a real agent. One that is `running` already lets Ironic know the steps at the start.
"""

import hashlib
import json
import os
from pathlib import Path

from ironic.common import image_service, states
from ironic.conductor import cleaning, steps, utils
from ironic.drivers import base
from ironic.drivers.modules import fake

DIRECTORY = Path(os.environ["SIMULATED_HARDWARE"])


def tell(task, deed, **details):
    with (DIRECTORY / "deeds").open("a") as deeds:
        deeds.write(json.dumps({"node": task.node.name, "deed": deed, **details}) + "\n")


def fetch(url):
    """Return the SHA-256 of an image, which is fetched as a conductor does it."""
    service = image_service.HttpImageService()
    service.validate_href(url)
    return hashlib.sha256(service.session.get(url, timeout=60).content).hexdigest()


class Power(fake.FakePower):
    def set_power_state(self, task, power_state, timeout=None):
        if task.node.extra.get("bmc") == "dead":
            raise RuntimeError("https://root:calvin@bmc.invalid/redfish/v1 does not answer")
        if power_state == states.SOFT_POWER_OFF and task.node.extra.get("shutdown") == "ignored":
            raise RuntimeError("the system has not shut down")
        tell(task, "power on" if power_state == states.POWER_ON else "power off")

    def reboot(self, task, timeout=None):
        tell(task, "power off")
        tell(task, "power on")


class Deploy(fake.FakeDeploy):
    @base.deploy_step(priority=100)
    def deploy(self, task):
        info = task.node.instance_info
        if (DIRECTORY / f"{task.node.name}.disk_image").exists():
            raise RuntimeError("the agent behind bmc.invalid could not write the image")
        fetched_sha256 = fetch(info["image_source"]) if "configdrive" in info else None
        utils.node_power_action(task, states.POWER_OFF)
        tell(task, "deploy", instance_info=info, fetched_sha256=fetched_sha256)
        utils.node_power_action(task, states.POWER_ON)

    def tear_down(self, task):
        utils.node_power_action(task, states.POWER_OFF)

    def get_clean_steps(self, task):
        return [{"interface": "deploy", "step": task.node.extra.get("step", "erase_devices"), "priority": 10}]

    def prepare_cleaning(self, task):
        return states.CLEANWAIT if task.node.extra.get("agent") is True else None

    def execute_clean_step(self, task, step):
        if task.node.extra.get("disk") == "dead":
            raise RuntimeError("the disk does not answer")
        tell(task, step["step"])
        return states.CLEANWAIT if task.node.extra.get("agent") else None


class Agent(fake.FakeVendorA):
    @base.passthru(["POST"], async_call=False)
    def heartbeat(self, task, **_):
        """The first begins the clean step, and the second ends it."""
        if not task.node.clean_step:
            steps.set_node_cleaning_steps(task)
        task.resume_cleaning()
        cleaning.continue_node_clean(task)

    @base.passthru(["POST"], async_call=False)
    def time_out(self, task, **_):
        utils.cleaning_error_handler(task, "Timeout reached while cleaning the node")
