"""What every check gives: a verdict, the findings behind it, measured and expected values, and the raw output."""

import shlex
from dataclasses import dataclass, field
from typing import Any

from ..commands import MISSING, Output, Shell, capture

PASS = "pass"
HARDWARE_FAULT = "hardware_fault"
IMAGE_FAULT = "image_fault"
NOT_MEASURED = "not_measured"
WORST_FIRST = (HARDWARE_FAULT, IMAGE_FAULT, NOT_MEASURED, PASS)
LEVELS = PASSIVE, QUICK, FULL = "passive", "quick", "full"  # each includes those before it
BUILT_IN = ("gpu", "interconnect", "scheduler", "dcgm", "nccl")


def worst(verdicts: Any) -> str:
    return min(verdicts, key=WORST_FIRST.index, default=NOT_MEASURED)


@dataclass
class Check:
    shell: Shell = capture
    verdict: str = PASS
    findings: list[dict[str, Any]] = field(default_factory=list)
    measured: dict[str, Any] = field(default_factory=dict)
    expected: dict[str, Any] = field(default_factory=dict)
    raw: dict[str, str] = field(default_factory=dict)

    def note(self, verdict: str, topic: str, message: str, gpu: str | None = None) -> None:
        """A finding that leaves the verdict alone."""
        message = f"GPU {gpu}: {message}" if gpu else message
        finding = {"verdict": verdict, "check": topic, "gpu": gpu, "message": message}
        if finding not in self.findings:
            self.findings.append(finding)

    def fail(self, verdict: str, topic: str, message: str, gpu: str | None = None) -> None:
        self.note(verdict, topic, message, gpu)
        self.verdict = worst((self.verdict, verdict))

    def run(self, *argv: str, timeout_seconds: float = 120) -> Output:
        output = self.shell(argv, timeout_seconds)
        self.raw[shlex.join(argv)] = output.text
        return output

    def gave_nothing(self, topic: str, output: Output) -> None:
        """A tool that is needed left no result, which says nothing against the hardware."""
        self.fail(IMAGE_FAULT if output.status == MISSING else NOT_MEASURED, topic, output.problem)

    def result(self) -> dict[str, Any]:
        findings = sorted(self.findings, key=lambda finding: WORST_FIRST.index(finding["verdict"]))
        return {name: value for name, value in vars(self).items() if name != "shell"} | {"findings": findings}
