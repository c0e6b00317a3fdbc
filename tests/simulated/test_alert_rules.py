"""The alert rules, through promtool, and against what is really exported."""

import json
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest
import yaml
from click.testing import CliRunner
from prometheus_client.parser import text_string_to_metric_families

from dcsuite.cli import main
from dcsuite.core.database import now
from dcsuite.fleet.isolation.models import Switch
from dcsuite.fleet.sweep import sweep
from dcsuite.webhooks.models import Webhook
from support.simulated import simulated_site

TEXT = CliRunner().invoke(main, ["alert-rules"]).stdout
RULES = {rule["alert"]: rule for group in yaml.safe_load(TEXT)["groups"] for rule in group["rules"]}
COLLECTOR = Path(__file__).parents[2] / "roles/monitoring/files/collect.py"
OWNERS = {"tenant": "t", "cluster": "c"}
NODE = OWNERS | {"node": "gpu-1", "machine": "m1"}
OF_THE_NODE = 'job="nodes", tenant="t", cluster="c", node="gpu-1", machine="m1"'
MINUTES = 180  # for which each series lasts


class Case(NamedTuple):
    """Series for which an alert fires, and the changes to them of which each one keeps it quiet.

    A series is one number that stays, or promtool's notation with a value for each minute.
    """

    firing: dict
    quiet: list[dict]
    labels: dict = {}
    value: int = 1


def above_zero(series, **more):
    return Case({series: 1}, [{series: 0}], **more)


SWEPT = "dcs_sweep_timestamp_seconds"
FINISHED = 'dcs_operations_finished{{kind="onboard", status="{}"}}'.format
POOL = 'dcs_nodes{{profile="gpu", state="{}"}}'.format
STORED = 'dcs_storage_bytes{{backend="filer", kind="{}"}}'.format
UP = f"up{{{OF_THE_NODE}}}"
TEMPERATURE = f'DCGM_FI_DEV_GPU_TEMP{{{{{OF_THE_NODE}, gpu="{{}}"}}}}'.format
ROOT = f'node_filesystem_{{}}_bytes{{{{{OF_THE_NODE}, mountpoint="/"}}}}'.format
CASES = {
    "DcsControlPlaneDown": Case({'up{job="dcsuite", instance="a"}': 0}, [{'up{job="dcsuite", instance="b"}': 1}]),
    "DcsWorkerStalled": Case(
        {SWEPT: 0, "dcs_sweep_interval_seconds": 60, "dcs_sweep_duration_seconds": 5, "dcs_paused": 0},
        [{SWEPT: f"0+60x{MINUTES}"}, {"dcs_paused": 1}, {"dcs_sweep_interval_seconds": 3600}],
    ),
    "DcsSitePaused": Case({"dcs_paused": 1}, [{"dcs_paused": "0x100 1x79"}]),
    "DcsDataDirFilling": Case({"dcs_data_dir_free_bytes": 4 << 30}, [{"dcs_data_dir_free_bytes": 6 << 30}]),
    "DcsOperationsFailing": Case(
        {FINISHED("FAILED"): 3, FINISHED("COMPLETED"): 1},
        [{FINISHED("FAILED"): 2}, {FINISHED("COMPLETED"): 3}],
        {"kind": "onboard"},
    ),
    "DcsWebhookFailing": Case(
        {'dcs_webhooks_failing{scope="installation"}': 1, 'dcs_webhooks_failing{scope="tenant"}': 1},
        [{'dcs_webhooks_failing{scope="installation"}': 0}],
    ),
    "DcsBmcNetworkDown": above_zero("dcs_sweep_breaker_open"),
    "DcsBmcsSilent": Case(
        {'dcs_bmc_errors{instance="a"}': 1, 'dcs_bmc_errors{instance="b"}': 1, "dcs_sweep_breaker_open": 0},
        [{"dcs_sweep_breaker_open": 1}, {'dcs_bmc_errors{instance="a"}': 0, 'dcs_bmc_errors{instance="b"}': 0}],
    ),
    "DcsNodesAwaitAnOperator": above_zero("dcs_nodes_awaiting_an_operator"),
    "DcsMachinesInError": above_zero('dcs_machines{state="ERROR"}'),
    "DcsErasesFailing": Case({"dcs_erases_failing": "1x100 0x10 1x68"}, [{"dcs_erases_failing": "1x100 0x79"}]),
    "DcsNodeFaultsUnrepaired": Case({"dcs_node_faults": 1}, [{"dcs_node_faults": "0x150 1x29"}]),
    "DcsNoSpare": Case(
        {POOL("AVAILABLE"): 0, POOL("IN_CLUSTER"): 4},
        [{POOL("AVAILABLE"): 1}, {POOL("IN_CLUSTER"): 0}],
        {"profile": "gpu"},
    ),
    "DcsIronicSilent": above_zero("dcs_ironic_errors"),
    "DcsSwitchSilent": above_zero('dcs_switch_errors{switch="leaf"}', labels={"switch": "leaf"}),
    "DcsStorageSilent": above_zero('dcs_storage_errors{backend="filer"}', labels={"backend": "filer"}),
    "DcsStorageFilling": Case({STORED("used"): 90, STORED("total"): 100}, [{STORED("used"): 80}], {"backend": "filer"}),
    "DcsNodeUnreachable": Case({UP: "1x100 0x79"}, [{UP: 1}, {UP: 0}], NODE | {"job": "nodes"}),
    "DcsGpuHot": Case({TEMPERATURE(0): 90, TEMPERATURE(1): 60}, [{TEMPERATURE(0): 80}], NODE),
    "DcsGpuMissing": Case(
        {TEMPERATURE(0): 60, TEMPERATURE(1): "60x100", UP: 1}, [{TEMPERATURE(1): 60}, {UP: "1x100 0x79"}], NODE
    ),
    "DcsSlurmNodesDown": above_zero(f'slurm_nodes{{{OF_THE_NODE}, state="down"}}', labels=OWNERS),
    "DcsNodeDiskFilling": Case({ROOT("avail"): 4, ROOT("size"): 100}, [{ROOT("avail"): 6}], NODE),
}


def expected_alert(name, case):
    def filled(text):
        text = re.sub(r"{{ \$labels\.(\w+) }}", lambda found: case.labels[found[1]], text)
        return text.replace("{{ $value }}", str(case.value))

    rule = RULES[name]
    annotations = {key: filled(text) for key, text in rule["annotations"].items()}
    return {"exp_labels": rule["labels"] | case.labels, "exp_annotations": annotations}


def promtool_test(name, series, alerts):
    inputs = [
        {"series": key, "values": values if isinstance(values, str) else f"{values}x{MINUTES}"}
        for key, values in series.items()
    ]
    check = {"eval_time": f"{MINUTES}m", "alertname": name, "exp_alerts": alerts}
    return {"name": f"{name} {series}", "interval": "1m", "input_series": inputs, "alert_rule_test": [check]}


@pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not installed")
def test_each_rule_fires_when_it_should_and_only_then(tmp_path):
    assert CASES.keys() == RULES.keys()
    tests = []
    for name, case in CASES.items():
        tests.append(promtool_test(name, case.firing, [expected_alert(name, case)]))
        tests += [promtool_test(name, case.firing | change, []) for change in case.quiet]
    (tmp_path / "alerts.yml").write_text(TEXT)
    (tmp_path / "tests.yml").write_text(
        json.dumps({"rule_files": ["alerts.yml"], "evaluation_interval": "5m", "tests": tests})
    )
    for command in (["check", "rules", "alerts.yml"], ["test", "rules", "tests.yml"]):
        done = subprocess.run(["promtool", *command], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


def selectors(prefix):
    """Return each metric of this prefix that a rule names, with the labels that it must equal."""
    found = re.findall(rf"\b({prefix}\w+)(?:{{(.*?)}})?", " ".join(rule["expr"] for rule in RULES.values()))
    return [(name, dict(re.findall(r'(\w+)="(.*?)"', labels))) for name, labels in found]


def test_the_control_plane_exports_each_of_its_metrics_that_a_rule_names(tmp_path, certificates):
    with simulated_site(tmp_path, certificates) as site:
        profile, (name,) = site.pool(1)
        site.add_storage()
        site.finish(site.create(profile, 2)[1], "FAILED")
        site.api.post(f"/v1/nodes/{name}/quarantine", {"reason": "a fan rattles"})
        site.api.post("/v1/webhooks", {"name": "closed", "url": "http://127.0.0.1:1"})
        Webhook.update(failing_since=now()).execute()
        Switch.create(name="leaf", driver="nvue", last_error="it is down")
        sweep()
        families = text_string_to_metric_families(site.api.send("GET", "/metrics").text)
    samples = [sample for family in families for sample in family.samples]

    def values(name, labels):
        return [one.value for one in samples if one.name == name and labels.items() <= one.labels.items()]

    assert len(selectors("dcs_")) > 20
    assert [selector for selector in selectors("dcs_") if not values(*selector)] == []
    assert values("dcs_nodes_awaiting_an_operator", {}) == values("dcs_switch_errors", {"switch": "leaf"}) == [1]
    assert values("dcs_webhooks_failing", {"scope": "installation"}) == [1]


def test_the_nodes_collector_writes_each_of_its_metrics_that_a_rule_names(monkeypatch):
    """Its functions run here without its loop, on what the node's tools would print."""
    collector = {}
    exec(COLLECTOR.read_text().partition("\nwhile True:")[0], collector)
    printed = {"nvidia-smi": ["0, 97, 1024, 61, 300.5"], "sinfo": ["gpu-1 down*"]}
    collector["lines_of"] = lambda program, *_: printed[program]
    monkeypatch.setattr(Path, "exists", lambda _: True)
    (slurm_metric,) = re.findall(r'by_state\("(\w+)", "[^"]*", "sinfo"', COLLECTOR.read_text())
    lines = [*collector["gpus"](), *collector["by_state"](slurm_metric, "", "sinfo")]
    named = {name for name, _ in selectors("DCGM_") + selectors("slurm_")}
    assert named and named <= {line.partition("{")[0] for line in lines}
    assert 'slurm_nodes{state="down"} 1' in lines
