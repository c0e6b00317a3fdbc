"""OpenSM, over SSH to its host. We write its file of partitions, and read the P_Key tables from the ports."""

import hashlib
import re
from collections.abc import Sequence

from ..waiting import attempts
from . import partitions_file
from .channels import run_script
from .manager_settings import concerns_about
from .ports import Port, Reading, SwitchError
from .switches import Switch

FULL = 0x8000  # in a table, the bit of full membership
DEFAULT_PKEY = 0x7FFF
_SWEEP_SECONDS = 60
_NOT_IN_THE_FABRIC = "can't resolve destination port"
# It prints a line for each GUID that it reads, with the answer of smpquery.
_READ_TABLES = """sminfo | grep -q SMINFO_MASTER || { echo no subnet manager is master >&2; exit 1; }
xargs -r -P 4 -n 1 sh -c 'echo "$0" $(smpquery -G pkeys "$0" 2>&1 | grep -v "^[ 0-9]*:\\( 0x0000\\)*$")'"""
# The old file must be the one that was read, and the new one must have arrived whole.
_REPLACE = """exec 9>{path}.lock
flock 9
cat >{path}.new
[ "$(sha256sum <{path}.new)" = "{new_digest}  -" ] || {{ echo the file did not arrive whole >&2; exit 1; }}
[ "$(cat {path} 2>/dev/null | sha256sum)" = "{old_digest}  -" ] || {{ echo the file has just changed >&2; exit 1; }}
{keep_old}
sync {path}.new
mv {path}.new {path}
{signal}"""


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _table_differences(table: list[int], pkey: int | None) -> list[str]:
    """NCCL and MPI take the first entry of the table."""
    differences = []
    if FULL | DEFAULT_PKEY in table:
        differences.append("it is a full member of the default partition")
    own = [entry for entry in table if entry and entry & ~FULL != DEFAULT_PKEY]
    if own != ([FULL | pkey] if pkey else []) or own != table[: len(own)]:
        differences.append("its P_Keys differ")
    return differences


class OpenSm:
    def __init__(self, switch: Switch, other_ports: Sequence[Port] | None) -> None:
        """With `other_ports`, the file names nobody else. Without, those that it has are kept."""
        self._switch = switch
        self._other_ports = other_ports
        self._file = ""
        self._file_digest = ""
        self._wanted_file = ""

    def _read_file(self) -> None:
        path = self._switch.partitions_file
        output = run_script(self._switch, f"cat {path} 2>/dev/null | sha256sum\n[ ! -e {path} ] || cat {path}")
        first_line, _, self._file = output.partition("\n")
        self._file_digest = first_line.split()[0]

    def _members_besides(self) -> dict[str, int]:
        if self._other_ports is not None:
            return {port.name: port.joined_segment for port in self._other_ports if port.joined_segment}
        members = partitions_file.parse(self._file) if self._file.strip() else {}
        if members is None:
            raise SwitchError(f"the switch {self._switch} has a file of partitions that we did not write; move it away")
        return members

    def _tables(self, ports: Sequence[Port]) -> dict[str, list[int] | None]:
        """A port that is not in the fabric has None."""
        tables: dict[str, list[int] | None] = {}
        for line in run_script(self._switch, _READ_TABLES, "\n".join(port.name for port in ports)).splitlines():
            name, _, answer = line.partition(" ")
            if "pkeys capacity" in answer:
                tables[name] = [int(entry, 16) for entry in re.findall(r"\b0x[0-9a-f]{4}\b", answer)]
            elif _NOT_IN_THE_FABRIC in answer:
                tables[name] = None
        return tables

    def _readings(self, ports: Sequence[Port]) -> dict[str, Reading]:
        tables = self._tables(ports)
        readings = {}
        for port in ports:
            table = tables.get(port.name)
            if port.name not in tables:
                readings[port.name] = Reading(differences=["its P_Keys cannot be read"])
            elif table is None:
                readings[port.name] = Reading(is_absent=True)
            else:
                segments = sorted({entry & ~FULL for entry in table} - {0, DEFAULT_PKEY})
                readings[port.name] = Reading(segments, _table_differences(table, port.joined_segment))
        return readings

    def read(self, ports: Sequence[Port]) -> dict[str, Reading]:
        self._read_file()
        members = self._members_besides()
        for port in ports:
            members.pop(port.name, None)
            if port.joined_segment:
                members[port.name] = port.joined_segment
        self._wanted_file = partitions_file.render(members, self._switch.full_members)
        in_file = partitions_file.parse(self._file) or {}
        readings = self._readings(ports)
        named = [port for port in ports if in_file.get(port.name) != port.joined_segment]
        # Any other difference in the file may concern every port.
        for port in named or (ports if self._file != self._wanted_file else ()):
            readings[port.name].differences.append("the file of partitions differs")
        return readings

    def change(self, ports: Sequence[Port]) -> None:
        switch = self._switch
        path = switch.partitions_file
        is_anothers = self._file and partitions_file.parse(self._file) is None
        script = _REPLACE.format(
            path=path,
            new_digest=_digest(self._wanted_file),
            old_digest=self._file_digest,
            keep_old=f"cp --backup=numbered {path} {path}.replaced" if is_anothers else "",
            signal=f'kill -HUP "$(cat {switch.pid_file})"' if switch.pid_file else "pkill -HUP -x opensm",
        )
        run_script(switch, script, self._wanted_file)
        for _ in attempts(_SWEEP_SECONDS):
            readings = self._readings(ports)
            ports = [port for port in ports if readings[port.name].differences]
            if not ports:
                return

    def concerns(self) -> list[str]:
        path = self._switch.config_file
        lines = run_script(self._switch, f"[ ! -e {path} ] || cat {path}").splitlines()
        settings = {words[0]: words[1] for words in map(str.split, lines) if len(words) > 1}
        defaults = {"m_key": "0", "sm_key": "1", "sa_key": "1", "m_key_protection_level": "0"}
        found = concerns_about(defaults | {"m_key_per_port": "false", "sa_enhanced_trust_model": "false"} | settings)
        self._read_file()
        if partitions_file.parse(self._file) is None:
            found.append("its file of partitions is not ours, so the default partition may be open to all")
        return found
