"""Where a job's output is: sbatch's file name patterns, filled in as the node that runs the script does it."""

import re

from ..models import Job, JobTask

_NO_INDEX = 4294967294  # what Slurm puts for %a outside an array
_WIDEST_PADDING = 10


def _first_node(nodes: str) -> str:
    """Return gpu-2 for gpu-[2-4,7],cpu-1."""
    return re.sub(r"\[(\d+)[^\[\]]*\]", r"\1", nodes).partition(",")[0]


def path_of(run: Job | JobTask) -> str:
    job = run.job if isinstance(run, JobTask) else run
    pattern = job.output_path or f"/shared/slurm-{job.number}.out"
    if job.is_array:
        # Slurm 22.05 shows an array's default as that of a plain job, or of one of its tasks.
        pattern = re.sub(r"/slurm-\d+(_\d+)?\.out$", "/slurm-%A_%a.out", pattern)
    index = run.position if isinstance(run, JobTask) else _NO_INDEX
    numbers = {"A": job.number, "a": index, "b": index % 10, "J": run.number, "j": run.number, "n": 0, "t": 0}
    words = {"%": "%", "N": _first_node(run.nodes or ""), "s": "batch", "u": job.user or "", "x": job.name}

    def fill_in(found: re.Match[str]) -> str:
        width, letter = found.groups()
        if letter in numbers:
            return str(numbers[letter]).zfill(min(int(width or 0), _WIDEST_PADDING))
        return words.get(letter, found[0])

    return re.sub(r"%(\d{0,3})([A-Za-z%])", fill_in, pattern)
