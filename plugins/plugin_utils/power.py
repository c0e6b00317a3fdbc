"""What the power modules and the playbooks do to one host's power."""

import fcntl
import hashlib
import time
from pathlib import Path
from typing import Any

from ..module_utils.bmc.connection import Bmc
from ..module_utils.waiting import sleep
from .controller_action import Result, outcome

OPTIONS: dict[str, dict[str, Any]] = {
    "state": {"required": True, "choices": ["powered_on", "powered_off", "rebooted"]},
    "graceful": {"type": "bool", "default": False},
    "interrupt_flash": {"type": "bool", "default": False},
    "timeout_seconds": {"type": "int", "default": 300},
    "rack_interval_seconds": {"type": "float", "default": 2},
    "rack_state_dir": {"type": "path", "default": "~/.ansible/dcsuite-racks"},
}


def wait_for_turn(directory: str, rack: str, interval_seconds: float) -> None:
    """Spaces out a rack's power-ons across all playbook runs on this controller, so that inrush trips no breaker."""
    Path(directory).mkdir(mode=0o700, parents=True, exist_ok=True)
    with Path(directory, hashlib.sha256(rack.encode()).hexdigest()[:16]).open("a+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)  # held while waiting, so the others queue up
        file.seek(0)
        since_last = time.time() - float(file.read() or 0)
        sleep(min(max(interval_seconds - since_last, 0), interval_seconds))
        file.truncate(0)
        file.write(repr(time.time()))


def set_power(bmc: Bmc, args: dict[str, Any], check_mode: bool) -> Result:
    found = bmc.status()
    after = "Off" if args["state"] == "powered_off" else "On"
    before = found["power_state"]
    restart = args["state"] == "rebooted"
    result = outcome(restart or before != after, {"power_state": before}, {"power_state": after})
    if result["changed"] and not check_mode:
        if after == "On" and args["rack"]:
            wait_for_turn(args["rack_state_dir"], args["rack"], args["rack_interval_seconds"])
        if restart:
            bmc.reboot(args["timeout_seconds"], args["graceful"], args["interrupt_flash"])
        else:
            bmc.switch(after, args["timeout_seconds"], args["graceful"], args["interrupt_flash"])
    return result | {"power_state": after, "last_reset_time": found["last_reset_time"]}
