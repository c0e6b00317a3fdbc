"""Tells API modules' stories through the real ansible-playbook."""

import json
import re
from base64 import b64decode

import pytest

from support.ansible import ansible_playbook

CHECK = {"check_mode": True}


@pytest.fixture
def play(site, tmp_path):
    """Takes pairs of a task and its outcome: whether it changes, or words of its failure. Returns results by name."""

    def run(**steps):
        defaults = {"group/dcsuite.metal.api": {"url": site.api.url, "token": site.api.token}}
        tasks = [one | {"register": name, "ignore_errors": True} for name, (one, _) in steps.items()]
        tasks.append({"debug": {"msg": "RESULTS {{ [" + ", ".join(steps) + "] | to_json | b64encode }}"}})
        (tmp_path / "play.json").write_text(
            json.dumps([{"hosts": "localhost", "gather_facts": False, "module_defaults": defaults, "tasks": tasks}])
        )
        done = ansible_playbook(tmp_path / "play.json", "--diff", "-v")
        assert done.returncode == 0, done.stdout + done.stderr
        assert site.api.token not in done.stdout + done.stderr
        results = dict(zip(steps, json.loads(b64decode(re.findall(r'RESULTS ([^"]+)', done.stdout)[-1])), strict=True))
        for name, (_, expected) in steps.items():
            result = results[name]
            if isinstance(expected, str):
                assert result["failed"] and expected in result["msg"], (name, result)
            else:
                assert (result["failed"], result["changed"]) == (False, expected), (name, result)
        return results

    return run


def story(name, one):
    """Were check mode to change it, applying would not."""
    return {f"{name}_checked": (one | CHECK, True), name: (one, True), f"{name}_again": (one, False)}


def diff(result):
    return result["diff"]["before"], result["diff"]["after"]
