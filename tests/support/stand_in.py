"""Does to simulated nodes in a moment what the playbooks do, so that a test can try thousands of steps.

The tests that use it also run, more briefly, through the real playbooks.
"""

import json
from dataclasses import asdict
from pathlib import Path

from ansible_collections.dcsuite.metal.plugins.module_utils.checks.merging import merged_checks
from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError
from ansible_collections.dcsuite.metal.plugins.module_utils.isolation.converging import converge, port_from
from ansible_collections.dcsuite.metal.plugins.module_utils.isolation.switches import networks_from, switch_from
from ansible_collections.dcsuite.metal.plugins.plugin_utils.reports import Cause, Done, Failed, Found, Paused
from dcsuite.operations import runner
from dcsuite.operations.failures import Stop
from dcsuite_lab.simulation.system import LOGIN_KEY_FILE
from dcsuite_lab.simulation.tools import FORGED_TOOL
from support.rules import VOLUMES_FILE
from support.simulated import Crash

FAULT = "a simulated fault"
SERVICE_PLAYBOOKS = ("release", "onboard", "validate", "inspect", "stage")


class _Failure(Exception):
    pass


class _Booting(Exception):
    pass


class _Visit:
    """One playbook on one simulated node."""

    def __init__(self, site, run, name):
        self.site, self.run, self.name = site, run, name
        self.host = run.hosts[name]
        self.system = site[name]
        self.resumes_at = self.host.get("dcs_bookmark", {}).get("phase")
        self.reports = []

    def found(self, **findings):
        self.reports.append(Found(self.name, findings))

    def power_off(self):
        was_on = self.system.is_on
        self.system.halt()
        self.found(power_state="Off", switched=was_on, last_reset_time=self.site.last_reset_time(self.name))

    def power_on(self):
        was_off = not self.system.is_on
        if was_off:
            self.site.note_a_start(self.name)
        self.system.is_on = True
        self.found(power_state="On", switched=was_off)

    def boot(self, phase):
        self.power_off()
        self.found(powered_on=True)
        self.power_on()
        raise _Booting(phase)

    def require_cold(self):
        if self.system.is_on:
            raise _Failure(Cause.FOUND_RUNNING, "it is running")
        if self.host.get("machine_last_reset_time") not in (None, self.site.last_reset_time(self.name)):
            raise _Failure(Cause.HAS_RUN, "it has run")

    def require_no_fault(self, fault, cause):
        if fault in self.system.faults:
            raise _Failure(cause, FAULT)

    def image(self):
        return json.loads(Path(self.host["node_image_dir"], "manifest.json").read_text())["sha256"]

    def in_service_image(self):
        self.require_no_fault("boot", Cause.BOOT_TIMEOUT)
        if self.run.playbook == "inspect":
            host = {"disks": self.system.disks, "macs": self.system.spec.macs}
            self.found(inspection={"bmc": {}, "host": host, "wiring": self.system.wiring})
            return
        if self.run.playbook in ("release", "onboard"):
            self.require_no_fault("disk_erase", Cause.ERASE_FAILED)
            self.system.erase()
            self.found(erased_disks=[{"result": "erased"}])
        if self.run.playbook != "stage":
            self.found(hardware={"host": {"disks": self.system.disks}}, baseline={}, wiring=self.system.wiring)
        is_staged = self.host.get("stage_image") and "disk_image" not in self.system.faults
        if is_staged:
            self.system.files = {"image": self.image(), "/etc/hostname": "staged"}
        self.found(staged_sha256=self.image() if is_staged else None)
        if self.run.playbook == "stage" and not is_staged:
            raise _Failure(Cause.NOT_STAGED, "The image is not staged.")

    def service(self):
        if not self.resumes_at:
            if self.run.playbook in ("validate", "stage"):
                self.require_cold()
            self.boot("await_service_image")
        try:
            self.in_service_image()
        finally:
            self.power_off()

    def provision(self):
        if not self.resumes_at:
            staged = json.loads(self.run.state_files[f"machines/{self.name}.json"]).get("staged")
            is_staged = staged is not None
            if is_staged and staged["is_warm"]:
                raise _Booting("await_staged_system")
            if is_staged:
                self.require_cold()
            self.boot("await_staged_system" if is_staged else "await_service_image")
        self.require_no_fault("boot", Cause.BOOT_TIMEOUT)
        if self.resumes_at == "await_service_image":
            self.require_no_fault("disk_image", Cause.TASK_FAILED)
            self.system.files = {"image": self.image()}
            self.boot("await_installed_system")
        self.system.files |= {"/etc/hostname": self.host["node_hostname"], LOGIN_KEY_FILE: self.host["cluster_id"]}

    def warm(self):
        if not self.resumes_at:
            self.require_cold()
            self.boot("await_spare")
        if "gpu" in self.system.faults:
            self.found(mismatches=[FAULT])
            self.power_off()
            raise _Failure(Cause.CHECK_FAILED, FAULT)
        self.found(power_state="On", last_reset_time=self.site.last_reset_time(self.name))

    def attach_volumes(self):
        """As on a real node, a volume that its backend does not offer cannot be attached."""
        self.require_no_fault("volumes", Cause.TASK_FAILED)
        for volume in self.host["node_volumes"]:
            if not (volume["is_leaving"] or self.site.storage.open(volume["source"])):
                raise _Failure(Cause.TASK_FAILED, f"the volume {volume['name']} cannot be attached")
        self.system.files[VOLUMES_FILE] = json.dumps(self.host["node_volumes"])

    def switch_power(self):
        wanted = {"power_on": "powered_on", "power_off": "powered_off"}.get(self.run.playbook, self.host["power_state"])
        if wanted == "rebooted":
            self.system.halt()
        if wanted == "powered_off":
            self.power_off()
        else:
            self.power_on()

    def switch_port(self):
        port = self.site.switch / self.name
        if "attach" in Path(self.run.playbook).name:
            port.write_text("")
        else:
            port.unlink(missing_ok=True)

    def set_ports(self):
        """The real driver, against the site's front."""
        wanted = self.host["isolation_ports"]
        switch = switch_from(self.run.variables["isolation_switches"]["leaf"] | {"name": "leaf"})
        ports = [port_from(port, switch) for port in wanted]
        try:
            outcomes = converge(switch, networks_from(self.run.variables["isolation_networks"]), ports)
        except MetalError as error:
            raise _Failure(Cause.NOT_READ_BACK, str(error)) from None
        self.found(ports=[{"switch": "leaf", "wanted": asdict(port)} | asdict(outcomes[port.name]) for port in ports])
        if any(outcome.problem for outcome in outcomes.values()):
            raise _Failure(Cause.NOT_READ_BACK, FAULT)

    def check(self):
        is_faulty = "gpu" in self.system.faults or FORGED_TOOL in self.system.files
        self.found(checks=merged_checks([{"gpu": {"verdict": "hardware_fault" if is_faulty else "pass"}}]))
        if is_faulty and self.run.playbook == "check":
            raise _Failure(Cause.CHECK_FAILED, FAULT)

    def peers(self):
        cluster_key = self.system.files[LOGIN_KEY_FILE]
        return [node.system for node in self.site.neighbours if node.system.files.get(LOGIN_KEY_FILE) == cluster_key]

    def make_way(self):
        variables = self.run.variables
        self.require_no_fault("slurm_maintenance", Cause.TASK_FAILED)
        self.system.windows = variables["maintenance_windows"]
        self.system.drained = dict.fromkeys(variables["maintenance_drained_nodes"], "planned maintenance")
        for peer in self.peers():
            peer.has_job &= peer.hostname not in variables["maintenance_ends_jobs_on"]
        self.found(busy=[peer.hostname for peer in self.peers() if peer.has_job])

    def drain(self):
        variables = self.run.variables
        peers = self.peers()
        self.found(busy=[peer.hostname for peer in peers if peer.has_job])
        for peer in peers:
            if peer.hostname in variables["drain_nodes"] and variables.get("drain_ends_jobs", True):
                peer.has_job = False

    def log_in(self):
        run = self.run
        if not self.system.is_on:
            raise _Failure(Cause.NODE_UNREACHABLE, "it does not answer")
        if "node_volumes" in self.host and not run.check_mode:
            self.attach_volumes()
        if "cluster_people" in run.variables and not run.check_mode:
            self.system.files["people"] = json.dumps(run.variables["cluster_people"])
        if run.playbook in ("configure", "ssh_keys") and not run.check_mode:
            self.system.files["keys"] = " ".join(run.variables["cluster_ssh_keys"])
        if run.playbook == "configure" and not run.check_mode:
            self.system.files["/etc/munge/munge.key"] = run.state_files[f"clusters/{self.host['cluster_id']}/munge"]
            self.system.serve()
        elif run.playbook == "template":
            self.site.template_runs.append((run.variables["template_tasks"], sorted(run.variables["template_hosts"])))
            token = run.variables["template_variables"]["template_inputs"].get("token")
            run.keep_confidential({"token": token, "more": 1})
            self.require_no_fault("template_run", Cause.TASK_FAILED)
        elif run.playbook == "init_script" and run.variables["cluster_init_script"] == "false":
            raise _Failure(Cause.TASK_FAILED, "the init script failed")
        elif run.playbook == "maintenance":
            self.make_way()
        elif run.playbook == "drain":
            self.drain()
        elif run.playbook.startswith("check") and self.name not in run.variables.get("check_bystanders", ()):
            self.check()

    def act(self):
        playbook = self.run.playbook
        if "bmc_address" in self.host and not self.site.bmcs[self.name].is_up:
            raise _Failure(Cause.BMC_UNREACHABLE, "its BMC cannot be reached")
        if playbook in SERVICE_PLAYBOOKS:
            self.service()
        elif playbook == "provision":
            self.provision()
        elif playbook == "warm":
            self.warm()
        elif playbook.startswith("power"):
            self.switch_power()
        elif playbook in ("attach", "detach"):
            self.set_ports()
        elif self.run.is_the_operators:
            self.switch_port()
        else:
            self.log_in()

    def outcome(self):
        """Return its reports, the last of which says how it ended."""
        try:
            self.act()
        except _Booting as booting:
            (phase,) = booting.args
            return [*self.reports, Paused(self.name, phase, {"phase": phase}, 0)]
        except _Failure as failure:
            return [*self.reports, Failed(self.name, *failure.args)]
        return [*self.reports, Done(self.name)]


def _build(site, run):
    if run.playbook != "build_service_image":
        directory = Path(run.variables["image_dir"])
        directory.mkdir(exist_ok=True)
        (directory / "manifest.json").write_text(json.dumps({"sha256": "0", "size_bytes": 1}))
        (directory / "packages.txt").touch()
    elif site.mirror_is_down:
        return [Failed("localhost", Cause.TASK_FAILED, "the mirror is down")]
    else:
        run.variables["dcs_service_image_dir"].mkdir(exist_ok=True)
        (run.variables["dcs_service_image_dir"] / "manifest.json").touch()
    return [Done("localhost")]


def replace_playbooks(site, monkeypatch):
    site.crash_in_playbook = False
    site.mirror_is_down = False
    site.template_runs = []

    def launch(run, listener):
        for name in run.hosts:
            stop = listener.reason_to_stop()
            if stop:
                return stop
            *earlier, last = _build(site, run) if name == "localhost" else _Visit(site, run, name).outcome()
            listener.hear(earlier)
            if site.crash_in_playbook:
                raise Crash
            listener.hear([last])
            if isinstance(last, Failed) and run.playbook == "configure":
                return Stop(Cause.BYSTANDER, "stopped because another node failed")
        return None

    monkeypatch.setattr(runner, "launch", launch)
