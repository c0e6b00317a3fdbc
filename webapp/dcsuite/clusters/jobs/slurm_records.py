"""What we ask Slurm about jobs, and how its answer is read. Slurm 22.05 and 24.11 answer alike, without slurmdbd.

`scontrol` shows a job until five minutes after its end, and the completion log has it from its end on. Neither
quotes anything, and a job's name may hold any text, also a line break or `JobState=`. The head node is the tenant's,
so every length and count is limited here.
"""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo

from .states import ENDED, LONGEST_NODE_LIST, PENDING, Progress

LOG = "/var/log/slurm/completed.log"
MAX_LIVE_RECORDS = 10_000  # Slurm's default MaxJobCount
RECENT_LOG_RECORDS = 5_000
MAX_LOG_RECORDS = 12_000
LONGEST_PATH = 4096


def _live_command(scontrol_arguments: str, squeue_arguments: str) -> str:
    """Lines of our own begin with @. Only squeue shows an output file's name with its % signs as they were given."""
    return f"""
unset TZ SLURM_TIME_FORMAT
export SLURM_BITSTR_LEN=0
echo "@zone $(date +%z) $(readlink /etc/localtime)"
{{ scontrol --all --oneliner show job {scontrol_arguments} && echo @whole; }} | head -n {MAX_LIVE_RECORDS + 1}
squeue --all --states=all --noheader --Format='JobID: ,StdOut:' {squeue_arguments} |
  head -n {MAX_LIVE_RECORDS} | sed 's/^/@output /'
"""


SHOW_SUBMITTED_JOB = _live_command('"$job"', '--jobs="$job"')
# The log is read last, so that it has every job that scontrol has just forgotten. Besides its recent lines we take
# the older ones of the same arrays, and those that match a line of stdin: the jobs whose end we still wait for.
SHOW_ALL_JOBS = f"""{_live_command("", "")}
{{ cat; tail -n {RECENT_LOG_RECORDS} {LOG} | grep -aoE 'JobId=[0-9]+ '; }} |
  grep -aF -f - {LOG} | tail -n {MAX_LOG_RECORDS}
"""


@dataclass
class Record:
    """A job, one task of an array, or all the tasks of an array that have not started."""

    number: int
    array_number: int | None
    indexes: str  # such as 3, or 1-9:2%4
    name: str
    user: str | None
    submitted_at: datetime | None
    work_directory: str
    output_path: str | None
    progress: Progress
    is_live: bool


@dataclass
class Coverage:
    """Whether a job's absence from an answer means anything."""

    has_all_live_jobs: bool
    has_all_log_lines: bool


def _zone(text: str) -> tzinfo:
    """Return the head node's time zone, since Slurm prints local times."""
    found = re.search(r"^@zone ([-+]\d{4}) (?:\S*zoneinfo/([\w/+-]{1,60})$)?", text, re.MULTILINE)
    if not found:
        return UTC
    offset, name = found.groups(default="")
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        pass
    try:
        return datetime.strptime(offset, "%z").tzinfo or UTC
    except ValueError:
        return UTC


def _moment(text: str | None, zone: tzinfo) -> datetime | None:
    try:
        return datetime.fromisoformat(text or "").replace(tzinfo=zone).astimezone(UTC)
    except (ValueError, OverflowError):
        return None  # Slurm says Unknown or None


def _path(text: str, key: str) -> str | None:
    """Return a value that may hold spaces. It ends where the next key begins."""
    rest = text.partition(f" {key}=")[2][:LONGEST_PATH].partition("\n")[0]
    return re.split(r" [A-Z][A-Za-z]+=", rest)[0].strip() or None


def _exit_code(text: str) -> int:
    """Return what a shell would say of Slurm's STATUS:SIGNAL."""
    found = re.fullmatch(r"(\d{1,3}):(\d{1,3})", text)
    if not found:
        return 0
    status = int(found[1])
    signal = int(found[2])
    return 128 + signal if signal else status


def _progress(state: str, values: dict[str, str], zone: tzinfo) -> Progress:
    """Slurm's times for what is yet to come are estimates, and it gives a start to a job that never got a node."""
    progress = Progress(state=state, exit_code=None, nodes=None, started_at=None, ended_at=None)
    nodes = values.get("NodeList", "")
    if state != PENDING and nodes not in ("", "(null)"):
        progress["nodes"] = nodes[:LONGEST_NODE_LIST]
        progress["started_at"] = _moment(values.get("StartTime"), zone)
    if state in ENDED:
        progress["exit_code"] = _exit_code(values.get("ExitCode", ""))
        progress["ended_at"] = _moment(values.get("EndTime"), zone)
    return progress


def _values(text: str) -> dict[str, str]:
    return dict(re.findall(r"(?<!\S)(\w+)=(\S*)", text))


def _record(text: str, zone: tzinfo) -> Record | None:
    start = re.match(r"JobId=(\d{1,10}) (UserId=)?", text)
    before_state, _, after_state = text.rpartition(" JobState=")
    state = re.match(r"([A-Z_]{1,30}) ", after_state)
    if not (start and state):
        return None
    is_live = not start[2]
    if is_live:
        before_name, _, rest = before_state.partition(" JobName=")
        name, _, user = rest.rpartition(" UserId=")
        # What follows the command is the user's own text.
        values = _values(f"{after_state.partition(' Command=')[0]} {before_name} UserId={user}")
    else:
        before_name, _, name = before_state.partition(" Name=")
        values = _values(f"{after_state} {before_name}")
    array = re.fullmatch(r"\d{1,10}", values.get("ArrayJobId", ""))
    return Record(
        number=int(start[1]),
        array_number=int(array[0]) if array else None,
        indexes=values.get("ArrayTaskId", ""),
        name=name[:200],
        user=values.get("UserId", "").partition("(")[0][:200] or None,
        submitted_at=_moment(values.get("SubmitTime"), zone),
        work_directory=_path(after_state, "WorkDir") or "/shared",
        output_path=_path(after_state, "StdOut"),
        progress=_progress(state[1], values, zone),
        is_live=is_live,
    )


def records_in(text: str) -> list[Record]:
    """Return one record for each of Slurm's job ids. A live one wins over the log, since a job may be requeued."""
    zone = _zone(text)
    most = MAX_LIVE_RECORDS + MAX_LOG_RECORDS
    parts = re.split(r"\n(?=JobId=\d)", text, maxsplit=most + 1)[: most + 1]
    records = [record for part in parts if (record := _record(part, zone))]
    logged = {record.number: record for record in records if not record.is_live}
    live = {record.number: record for record in records if record.is_live}
    for found in re.finditer(r"^@output (\d{1,10}) (/.*)", text, re.MULTILINE):
        record = live.get(int(found[1]))
        if record:
            record.output_path = found[2][:LONGEST_PATH]
    return list((logged | live).values())


def coverage_of(text: str) -> Coverage:
    log_lines = sum(1 for _ in re.finditer(r"\nJobId=\d+ UserId=", text))
    return Coverage(has_all_live_jobs="\n@whole\n" in text, has_all_log_lines=log_lines < MAX_LOG_RECORDS)
