"""Measures nodes in pairs, and finds which node of a slow pair is at fault.

A node is cleared by one good measurement. The others are measured again with cleared partners, and a node is to
blame only if it is slow with one of those.
"""

from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from .verdicts import HARDWARE_FAULT, IMAGE_FAULT, Check

MAX_PARTNERS = 3
AT_ONCE = 32


@dataclass
class Sample:
    pair: tuple[str, str]
    raw: str
    value: float | None = None
    problem: str | None = None
    is_the_images: bool = False  # a tool is missing, so the problem says nothing about the nodes


def _cleared(samples: list[Sample]) -> set[str]:
    return {node for sample in samples if not sample.problem for node in sample.pair}


def next_round(nodes: list[str], samples: list[Sample]) -> list[tuple[str, str]]:
    cleared = _cleared(samples)
    tried = defaultdict(set)
    for first, second in (sample.pair for sample in samples):
        tried[first].add(second)
        tried[second].add(first)
    pairs = []
    free = dict.fromkeys(nodes)
    for node in nodes:
        enough = 2 if tried[node] & cleared else MAX_PARTNERS
        if node in cleared or node not in free or len(tried[node]) >= enough:
            continue
        partners = cleared - tried[node] or set(nodes) - tried[node] - {node}
        partner = next((other for other in free if other in partners), None)
        if partner:
            pairs.append((node, partner))
            del free[node], free[partner]
    return pairs


def compare(nodes: list[str], measure: Callable[[str, str], Sample], topic: str, key: str) -> dict[str, Check]:
    samples: list[Sample] = []
    with ThreadPoolExecutor(AT_ONCE) as pool:
        while pairs := next_round(nodes, samples):
            samples += pool.map(lambda pair: measure(*pair), pairs)
    cleared = _cleared(samples)
    checks = {node: Check() for node in nodes}
    for sample in samples:
        for node, partner in (sample.pair, sample.pair[::-1]):
            check = checks[node]
            check.raw[f"{topic} with {partner}"] = sample.raw
            if sample.value is not None:
                check.measured[key] = max(sample.value, check.measured.get(key, 0))
            if node in cleared:
                continue
            if partner in cleared and not sample.is_the_images:
                check.fail(
                    HARDWARE_FAULT, topic, f"with {partner}, which does well with another node: {sample.problem}"
                )
            else:
                check.fail(IMAGE_FAULT, topic, f"with {partner}: {sample.problem}")
    return checks
