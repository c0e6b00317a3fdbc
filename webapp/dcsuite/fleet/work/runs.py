"""Describes a shard to its playbook: the same variables and state directory that an operator would give by hand."""

import json
import math
from dataclasses import asdict
from typing import Any

from ansible_collections.dcsuite.metal.plugins.module_utils import keys

from ...core import secrets, site
from ...core.bulk import save_all
from ...core.database import db, where_in
from ...core.errors import DcsError
from ...images import store
from ...images.models import Image
from ...images.service_image import service_image_dir
from ...operations.runner import Run
from .. import bmcs, staging
from ..isolation import bindings, cabling
from ..models import Hold, Machine, Node, Profile
from ..standing import BOOKMARK, STAGED_KEYS, media_dir_of
from ..variables import host_variables, switch_variables
from .jobs import orders_of
from .models import BOOTING, BY_THE_OPERATORS_PLAYBOOKS, JOBS, Job, Phase, Shard, Work

Json = dict[str, Any]
WRITING_SECONDS = 3600
_SPARE_SECONDS = 1800  # in a deadline, for the BMC and the short phases
_SWITCH_PLAYBOOK_SECONDS = 900
_STAGING_JOBS = (Job.RELEASE, Job.ONBOARD, Job.STAGE)


def _timeout_seconds(shard: Shard, machine_count: int) -> int:
    settings = site.settings
    seconds = _SPARE_SECONDS + settings.rack_power_on_interval_seconds * machine_count
    if shard.phase == Phase.SWITCH_POWER:
        return seconds + settings.shutdown_timeout_seconds
    if shard.phase == Phase.AWAIT_SERVICE_IMAGE:
        erases = shard.job in (Job.RELEASE, Job.ONBOARD, Job.LAST_ERASE)
        return seconds + WRITING_SECONDS + (settings.erase_timeout_seconds if erases else 0)
    return seconds


def _site_variables(shard: Shard) -> Json:
    settings = site.settings
    variables: Json = {
        "dcs_service_image_dir": service_image_dir(),
        "dcs_network_boot_dir": settings.media_dir,
        "dcs_boot_timeout_seconds": settings.boot_timeout_seconds,
        "dcs_pause_for_boots": True,
        "dcs_refuse_used_machines": True,
        "dcs_rack_state_dir": settings.data_dir / "racks",
        "dcs_rack_power_on_interval_seconds": settings.rack_power_on_interval_seconds,
        "power_timeout_seconds": settings.shutdown_timeout_seconds,
    }
    if shard.phase in BOOTING:
        variables |= cabling.site_variables()
    if shard.job in (Job.RELEASE, Job.ONBOARD, Job.LAST_ERASE):
        variables["erase_disks"] = True
        variables["sanitize_timeout_seconds"] = settings.erase_timeout_seconds
        variables["sanitize_full_read_back"] = settings.erase_full_read_back
    if shard.job == Job.POWER_OFF:
        variables["shutdown_timeout_seconds"] = settings.shutdown_timeout_seconds
    return variables


class _Description:
    """Collects a run's hosts and state files."""

    def __init__(self, shard: Shard, works: list[Work]) -> None:
        ids = [work.get_id() for work in works]
        profiles = {profile.id: profile for profile in Profile.select()}
        self.shard = shard
        self.works = {work.get_id(): work for work in works}
        self.machines = sorted(where_in(Machine.select(), Machine.id, ids), key=str)
        self.nodes = {node.get_id(): node for node in where_in(Node.select(), Node.machine, ids)}
        for machine in self.machines:
            machine.profile = profiles.get(machine.profile_id)
        self.hosts: dict[str, Json] = {}
        self.records: dict[str, Json] = {}
        self.state_files: dict[str, str] = {}
        self.timeout_seconds = _timeout_seconds(shard, len(works))

    def add_machines(self) -> None:
        settings = site.settings
        for machine, access in zip(self.machines, bmcs.accesses(self.machines), strict=True):
            orders = orders_of(self.works[machine.id])
            self.hosts[machine.name] = {
                **host_variables(machine),
                **{f"bmc_{option}": value for option, value in asdict(access).items()},
                "machine_serial": machine.serial,
                "dcs_media_dir": media_dir_of(machine.id),
                "dcs_media_url": f"{settings.media_url}/{machine.id}",
                "dcs_node_media_url": f"{settings.media_url_for_nodes}/{machine.id}",
                "power_state": orders.power_state,
                "power_graceful": orders.graceful,
                "power_interrupt_flash": orders.interrupt_flash,
            }
            self.records[machine.name] = {
                "disks": machine.disks,
                "baseline": machine.baseline,
                "wiring": machine.wiring,
            }

    def add_proof_of_rest(self) -> None:
        """A job that takes the disks for clean must first see that nothing has run."""
        for machine in self.machines:
            self.hosts[machine.name]["machine_last_reset_time"] = self.nodes[machine.id].last_reset_time

    def add_bookmarks(self) -> None:
        bookmarks = secrets.get_many(self.works, BOOKMARK)
        for machine in self.machines:
            self.hosts[machine.name]["dcs_bookmark"] = json.loads(bookmarks[machine.id])
            self.hosts[machine.name]["dcs_ssh_answers"] = self.works[machine.id].ssh_answers

    def _image_sources(self, images: set[Image]) -> dict[str, Json]:
        seconds = self.timeout_seconds * math.ceil(len(self.machines) / site.settings.parallel_nodes)
        return {image.id: source for image, source in store.sources(images, seconds).items()}

    def add_staged_keys(self, machines: list[Machine]) -> None:
        for name in STAGED_KEYS:
            found = secrets.get_many([machine.id for machine in machines], name)
            for machine in machines:
                self.state_files[f"staged/{machine.name}/{name.removeprefix('staged/')}"] = found[machine.id]

    def add_staging(self) -> None:
        """The image is chosen now, and not when the job began. The keys are new, and are stored before their use."""
        profiles = {machine.profile for machine in self.machines if machine.profile and machine.profile.staging}
        images = {profile: staging.wanted_image(profile) for profile in profiles}
        sources = self._image_sources(set(filter(None, images.values())))
        staged = []
        for machine in self.machines:
            image = images.get(machine.profile)
            if image:
                staged.append(machine)
                self.works[machine.id].staging_image_id = image.id
                self.hosts[machine.name] |= sources[image.id] | {"stage_image": True}
        new_keys = {(machine.id, name): keys.new_ssh_key() for machine in staged for name in STAGED_KEYS}
        with db.atomic():
            secrets.put_each(new_keys)
            save_all(self.works.values())
        self.add_staged_keys(staged)

    def add_provisioning(self) -> None:
        orders = {machine_id: orders_of(work) for machine_id, work in self.works.items()}
        sources = self._image_sources({Image.get_by_id(key) for key in {order.image_id for order in orders.values()}})
        holders = {hold.get_id(): hold.holder for hold in where_in(Hold.select(), Hold.machine, self.works)}
        key_names = {str(name) for order in orders.values() for name in (order.admin_key_name, order.host_key_name)}
        keys_by_holder = {holder: secrets.get_named(holder, key_names) for holder in set(holders.values())}
        for machine in self.machines:
            order = orders[machine.id]
            node = self.nodes[machine.id]
            holder = holders[machine.id]
            self.hosts[machine.name] |= node.attachment | sources[str(order.image_id)]
            self.state_files[f"clusters/{holder}/admin"] = keys_by_holder[holder][str(order.admin_key_name)]
            self.state_files[f"clusters/{holder}/hosts/{machine}"] = keys_by_holder[holder][str(order.host_key_name)]
            if self.works[machine.id].is_staged:
                staged: Json = {"sha256": order.staged_sha256, "last_reset_time": node.last_reset_time}
                staged["is_warm"] = order.is_warm
                self.records[machine.name]["staged"] = staged
            else:
                self.records[machine.name]["cluster"] = holder
        self.add_staged_keys([machine for machine in self.machines if self.works[machine.id].is_staged])

    def as_run(self, playbook: str) -> Run:
        records = {f"machines/{name}.json": json.dumps(record) for name, record in self.records.items()}
        return Run(
            playbook,
            self.timeout_seconds,
            hosts=self.hosts,
            variables=_site_variables(self.shard),
            state_files=self.state_files | records,
            at_once=len(self.hosts),
        )


def _switch_run(described: _Description) -> Run:
    """It runs on the controller, with no key or password, and is told of the ports as they were when attached."""
    is_attaching = described.shard.phase == Phase.ATTACH
    playbook = site.settings.switch_attach_file if is_attaching else site.settings.switch_detach_file
    if not playbook:
        setting = "switch_attach_file" if is_attaching else "switch_detach_file"
        raise DcsError(f"its switch ports are in use, and {setting} is no longer set")
    hosts = {
        machine.name: switch_variables(machine) | described.nodes[machine.id].attachment
        for machine in described.machines
    }
    return Run(playbook, _SWITCH_PLAYBOOK_SECONDS, hosts, {"ansible_connection": "local"})


def run_for(shard: Shard, works: list[Work]) -> Run:
    machine_ids = [work.get_id() for work in works]
    if shard.phase == Phase.BIND:
        return bindings.run_for(machine_ids, "attach")
    if shard.phase == Phase.PARK:
        bindings.leave(machine_ids, is_for_good=shard.job == Job.DETACH)
        return bindings.run_for(machine_ids, "detach")
    described = _Description(shard, works)
    if shard.phase in BY_THE_OPERATORS_PLAYBOOKS:
        return _switch_run(described)
    described.add_machines()
    if shard.phase in (Phase.FENCE, Phase.PUT_DOWN):
        return described.as_run("power_off")
    if shard.phase in BOOTING:
        described.add_bookmarks()
    if shard.job in (Job.VALIDATE, Job.STAGE, Job.WARM):
        described.add_proof_of_rest()
    if shard.job in _STAGING_JOBS and shard.phase == Phase.AWAIT_SERVICE_IMAGE:
        described.add_staging()
    if shard.job == Job.WARM:
        described.add_staged_keys(described.machines)
    if shard.job == Job.PROVISION:
        described.add_provisioning()
    return described.as_run(JOBS[Job(shard.job)].playbook)
