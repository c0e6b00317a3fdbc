"""Many names in few words: gpu-[001-040,077] stands for 41 machines."""

import itertools
import math
import re
from collections.abc import Iterable

MAX_NAMES = 10_000
_PATTERN = re.compile(r"(?:[^\s,\[\]]|\[[^\[\]]*\])+")
_SPAN = re.compile(r"([0-9]{1,9})(?:-([0-9]{1,9}))?")
_LONGEST_PATTERN = 4000
_MAX_BRACKETS = 8  # in one pattern


def _span(text: str, pattern: str) -> tuple[range, int]:
    """Return the numbers of 7 or 001-040, and how many digits each is padded to."""
    found = _SPAN.fullmatch(text.strip())
    if not found:
        raise ValueError(f"{pattern[:100]!r} must have numbers in its brackets, as in gpu-[001-040,077]")
    first, last = found[1], found[2] or found[1]
    if int(first) > int(last):
        raise ValueError(f"{pattern[:100]!r} has a range that runs backwards")
    if str(int(last)).zfill(len(first)) != last:
        raise ValueError(f"{pattern[:100]!r} has a range whose ends are padded differently")
    return range(int(first), int(last) + 1), len(first)


def _names_of(pattern: str, room: int) -> list[str]:
    """The names are counted before any is made."""
    pieces = re.split(r"\[([^\[\]]*)\]", pattern)
    texts, brackets = pieces[::2], pieces[1::2]
    if len(pattern) > _LONGEST_PATTERN or len(brackets) > _MAX_BRACKETS:
        raise ValueError(f"{pattern[:100]!r} has more than {_LONGEST_PATTERN} characters or {_MAX_BRACKETS} brackets")
    spans = [[_span(text, pattern) for text in bracket.split(",")] for bracket in brackets]
    if math.prod(sum(len(numbers) for numbers, _ in some) for some in spans) > room:
        raise ValueError(f"stands for more than {MAX_NAMES} names")
    choices = [[str(number).zfill(width) for numbers, width in some for number in numbers] for some in spans]
    return ["".join(itertools.chain(*zip(texts, (*chosen, ""), strict=True))) for chosen in itertools.product(*choices)]


def expand(texts: Iterable[str]) -> list[str]:
    """Return the names that the texts stand for, each once, or raise ValueError.

    Commas and spaces outside brackets separate them. The texts are read as one, since a list that came from a survey
    has been cut at every comma.
    """
    whole = ",".join(texts)
    if re.search(r"[\[\]]", re.sub(r"\[[^\[\]]*\]", "", whole)):
        raise ValueError("has a bracket without its partner, or one inside another")
    names: list[str] = []
    for pattern in _PATTERN.finditer(whole):
        names += _names_of(pattern[0], MAX_NAMES - len(names))
    return list(dict.fromkeys(names))


def is_one_name(text: str) -> bool:
    return not re.search(r"[\s,\[\]]", text)


def _spans_of(numbers: list[str]) -> list[str]:
    runs: list[list[str]] = []
    for number in sorted(numbers, key=lambda digits: (len(digits), digits)):
        if runs and str(int(runs[-1][-1]) + 1).zfill(len(runs[-1][0])) == number:
            runs[-1].append(number)
        else:
            runs.append([number])
    return [run[0] if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs]


def fold(names: Iterable[str]) -> str:
    """Write names with ranges, so that `expand` gives them back."""
    numbers_by_stem: dict[str, list[str]] = {}
    words = []
    for name in set(names):
        numbered = re.fullmatch(r"(.*?)([0-9]{1,9})", name)
        if numbered:
            numbers_by_stem.setdefault(numbered[1], []).append(numbered[2])
        else:
            words.append(name)
    for stem, numbers in numbers_by_stem.items():
        words.append(f"{stem}{numbers[0]}" if len(numbers) == 1 else f"{stem}[{','.join(_spans_of(numbers))}]")
    return ",".join(sorted(words))
