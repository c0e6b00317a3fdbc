"""Has Ironic write an image, with the node's identity on a config drive, and waits for the system."""

from ansible_collections.dcsuite.metal.plugins.module_utils import keys
from ansible_collections.dcsuite.metal.plugins.module_utils.identity import Identity

from ...core import secrets
from ...images.models import Image
from ...operations.failures import Cause, Stop
from ..driver import ON
from ..models import Machine
from ..work.jobs import BOOTING_TITLE
from ..work.models import Orders
from . import nodes, powering
from .api import Json
from .nodes import ACTIVE, AVAILABLE, DEPLOYING, IronicNode
from .one_visit import IN_MAINTENANCE, NOT_OURS, SEE_HISTORY, Deployment, Done, Outcome, Visit, Wait, note_beginning

_WAITING = Wait("Wait for Ironic to deploy the image")
_BOOTING = Wait(BOOTING_TITLE, seconds=30)  # an answer of its SSH makes the visit due at once


def deployment_for(machine: Machine, attachment: Json, orders: Orders, image: Image, url: str) -> Deployment:
    profile = machine.onboarded_profile
    host_key = secrets.get(attachment["cluster_id"], str(orders.host_key_name))
    admin_key = secrets.get(attachment["cluster_id"], str(orders.admin_key_name))
    network = {name: getattr(machine, name) for name in ("mac", "address", "gateway", "dns_servers", "time_servers")}
    network["bond_pci_addresses"] = profile.fabric.get("bond_pci_addresses")
    hostname = attachment["node_hostname"]
    identity = Identity(hostname, host_key, keys.public_half(host_key), keys.public_half(admin_key), network)
    instance_info = {
        "image_source": url,
        "image_os_hash_algo": "sha256",
        "image_os_hash_value": image.sha256,
        "image_download_source": "local",  # the conductor unpacks zstd, and the agent does not
        "image_type": "whole-disk",
    }
    return Deployment(instance_info, identity.config_drive(profile.root_size_gib))


def _objection(visit: Visit, node: IronicNode) -> Stop | None:
    is_as_we_claimed_it = node.is_claimed_by_us and node.state == AVAILABLE and node.changed_at == visit.proved_at
    if not (is_as_we_claimed_it or node.is_our_deployment):
        return NOT_OURS
    if node.is_in_maintenance:
        return IN_MAINTENANCE
    if node.is_never_cleaned and not node.is_deployed:
        return Stop(Cause.TASK_FAILED, "its cleaning has been turned off in Ironic")
    return None


def _begin(visit: Visit, node: IronicNode) -> Outcome:
    assert visit.deployment
    objection = _objection(visit, node)
    if objection:
        return objection
    ordered = nodes.order_image(node, visit.deployment.instance_info)
    if not ordered.is_claimed_by_us or ordered.changed_at != node.changed_at:
        return NOT_OURS
    nodes.move(node, "rebuild" if node.is_deployed else "active", configdrive=visit.deployment.config_drive)
    return _WAITING


def deploy(visit: Visit, node: IronicNode) -> Outcome:
    if node.state in DEPLOYING:  # ours, or an earlier one of ours that must end first
        return _WAITING if node.is_our_deployment else NOT_OURS
    if visit.progress.found_at is None:
        return note_beginning(visit, node)
    if node.changed_at == visit.progress.found_at:
        return _begin(visit, node)
    if not node.is_our_deployment:
        return NOT_OURS
    if node.state != ACTIVE:
        visit.ironics_words = node.last_error
        return Stop(Cause.TASK_FAILED, f"Ironic could not deploy the image{SEE_HISTORY}")
    return Done() if node.power == ON else powering.bring_about(visit, node)


def await_system(visit: Visit, node: IronicNode) -> Outcome:
    """Ironic calls a node `active` as soon as it has powered it on. The first login proves its host key."""
    if not node.is_our_deployment:
        return NOT_OURS
    if not visit.ssh_answers:
        return _BOOTING
    nodes.forget_config_drive(node)
    return Done()
