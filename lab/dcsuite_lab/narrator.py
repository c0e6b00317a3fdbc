"""Shows each step's progress and time."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

import click

from .client import Json


def _clock(seconds: float) -> str:
    return f"{int(seconds) // 60}:{int(seconds) % 60:02}"


class Narrator:
    def __init__(self, started: float) -> None:
        self._started = started
        self._said: set[tuple[str, ...]] = set()
        self.times: dict[str, float] = {}

    def elapsed(self) -> str:
        return _clock(time.time() - self._started)

    def say(self, text: str, bold: bool = False) -> None:
        click.secho(f"[{self.elapsed():>5}] {text}", bold=bold)

    @contextmanager
    def step(self, title: str) -> Iterator[None]:
        self.say(title, bold=True)
        began = time.time()
        yield
        self.times[title] = time.time() - began
        self.say(f"  done in {_clock(self.times[title])}")

    def _once(self, text: str, *key: str) -> None:
        if (text, *key) not in self._said:
            self._said.add((text, *key))
            self.say(text)

    def watch_steps(self, operation: Json) -> None:
        for step in operation["steps"]:
            if step["finished_at"]:
                took = datetime.fromisoformat(step["finished_at"]) - datetime.fromisoformat(step["started_at"])
                outcome = step["reason"] or "ok"
                self._once(f"  {step['name']}: {outcome} ({_clock(took.total_seconds())})", operation["id"])

    def watch(self, operation: Json) -> None:
        """Tell of each step that ends, and of what each node begins."""
        self.watch_steps(operation)
        for step in operation["steps"]:
            for node in step["nodes"]:
                if node["task"] and not node["finished_at"]:
                    self._once(f"    {node['name']}: {node['task']}", operation["id"], step["name"])

    def summarize(self) -> None:
        for title, seconds in self.times.items():
            click.echo(f"  {_clock(seconds):>5}  {title}")
