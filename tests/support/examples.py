"""The examples in the collection's documentation."""

import importlib
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PLUGINS = "ansible_collections.dcsuite.metal.plugins"
# Where each module's example is run. The rest write to a disk, so only their arguments are checked.
ON_CONTROLLER = (
    *("bmc_info", "bmc_boot_info", "bmc_media", "bmc_boot", "bmc_power", "bulk_power"),
    *("machine_record", "media_slot", "service_medium", "ssh_login", "image_import"),
)
IN_MOLECULE = (
    *("wait_for_boot", "hardware_info", "gpu_check", "node_check", "pair_check", "node_config", "init_script"),
    *("slurm_drain", "slurm_limits", "slurm_trial", "software", "template_run", "rail_info", "wiring_info"),
    *("node_people", "slurm_hold", "slurm_maintenance"),
)
ROLES = sorted(path.parent.name for path in ROOT.glob("roles/*/tasks"))


def role_example(role):
    """The text of the one in its README."""
    (example,) = re.findall(r"^```yaml\n(.*?)^```", (ROOT / f"roles/{role}/README.md").read_text(), re.M | re.S)
    return example


def module_example(name):
    return importlib.import_module(f"{PLUGINS}.modules.{name}").EXAMPLES
