"""Usage: dcsuite-volumes apply | check | start NAME | stop NAME"""

import json
import math
import sys
from pathlib import Path

from . import attaching
from .tools import Failure, Json, keep_trying, run, write

_WANTED = Path("/etc/dcsuite/volumes.json")
_ATTACHED = Path("/var/lib/dcsuite/attached-volumes")
_ATTACH_SECONDS = 150

# It follows its own mounts, so that at a shutdown they stay until Slurm has saved its state.
_SERVICE = """[Unit]
Description=The volume {name}
After=network.target systemd-networkd.service iscsid.service {mount_units}
Before=slurmd.service slurmctld.service slurm-database.service

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/usr/local/sbin/dcsuite-volumes start {name}
ExecStop=-/usr/local/sbin/dcsuite-volumes stop {name}

[Install]
WantedBy=multi-user.target
"""


def _service_file(name: str) -> Path:
    return Path(f"/etc/systemd/system/dcsuite-volume-{name}.service")


def _recorded(name: str) -> Json:
    return dict(json.loads((_ATTACHED / name).read_text()))


def _attach_within(volume: Json, seconds: float) -> None:
    try:
        keep_trying(lambda: attaching.attach(volume), seconds)
    except Failure as error:
        raise Failure(f"the volume {volume['name']} cannot be attached: {error}") from None


def _mount_unit(path: str) -> str:
    return path[1:].replace("-", r"\x2d").replace("/", "-") + ".mount"


def _add(volume: Json) -> None:
    """It is recorded first, so that a later run can undo an attempt that failed half way."""
    name = volume["name"]
    write(_ATTACHED / name, json.dumps(volume), 0o600)
    _attach_within(volume, _ATTACH_SECONDS)
    mount_units = " ".join(map(_mount_unit, attaching.mount_points(volume)))
    write(_service_file(name), _SERVICE.format(name=name, mount_units=mount_units))


def _remove(name: str) -> None:
    attaching.abandon(_recorded(name))
    service = _service_file(name)
    if service.exists():
        run("systemctl", "disable", "--now", service.name)
        service.unlink()
    (_ATTACHED / name).unlink()


def _wanted() -> dict[str, Json]:
    return {volume["name"]: volume for volume in json.loads(_WANTED.read_text())}


def apply() -> None:
    """A volume that is leaving must be unused. One that is not listed at all has been taken away already."""
    wanted = _wanted()
    for name in [path.name for path in _ATTACHED.glob("[!.]*")]:
        volume = wanted.get(name)
        if volume and volume["id"] == _recorded(name)["id"]:
            if not volume["is_leaving"]:
                continue
            try:
                attaching.unmount(volume)
            except Failure as error:
                raise Failure(f"the volume {name} cannot be detached: {error}") from None
        _remove(name)
    staying = [volume for volume in wanted.values() if not volume["is_leaving"]]
    for volume in staying:
        _add(volume)
    if staying:
        run("systemctl", "enable", "--now", *(_service_file(volume["name"]).name for volume in staying))


def check() -> None:
    for name, volume in _wanted().items():
        if not (volume["is_leaving"] or attaching.is_attached(volume)):
            raise Failure(f"the volume {name} is not attached")


def main() -> None:
    match sys.argv[1:]:
        case ["apply"]:
            apply()
        case ["check"]:
            check()
        case ["start", name]:  # after a power cut the server may come up much later
            _attach_within(_recorded(name), math.inf)
        case ["stop", name]:
            attaching.release(_recorded(name))
        case _:
            raise Failure(__doc__)


try:
    main()
except Failure as failure:
    sys.exit(str(failure))
