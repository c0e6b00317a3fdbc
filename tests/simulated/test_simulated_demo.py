"""The simulated demo as a newcomer uses it, on a computer that has neither QEMU nor the tools for boot media."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pexpect

LAB = str(Path(sys.executable).with_name("dcs-lab"))


def test_a_newcomer_gets_a_cluster_breaks_a_gpu_and_sees_the_repair(tmp_path):
    programs = tmp_path / "programs"
    programs.mkdir()
    for program in Path("/usr/bin").iterdir():
        if not program.name.startswith(("qemu", "xorriso", "cpio", "ssh")):
            (programs / program.name).symlink_to(program)
    directory = ["--directory", str(tmp_path / "lab")]
    arguments = ["demo", "--simulated", "--gpu-machines", "4", *directory]
    environment = os.environ | {"PATH": str(programs), "NO_COLOR": "1"}
    with pexpect.spawn(LAB, arguments, env=environment, timeout=600, encoding="utf-8") as demo:
        demo.expect("nothing boots, no image is built, and no job runs")
        demo.expect(r"console: http://127\.0\.0\.1:\d+/console/")
        demo.expect("training-1 is READY")
        demo.expect(r"dcs-lab break-gpu (\S+) ")
        broken = demo.match[1]
        subprocess.run([LAB, "break-gpu", "nowhere", *directory], check=True)
        demo.expect("nowhere is not one of the cluster's compute nodes")
        subprocess.run([LAB, "break-gpu", broken, *directory], check=True)
        demo.expect(f"{broken}: the gpu check says hardware_fault")
        demo.expect(rf"READY again, with gpu-\d for {re.escape(broken)}")
        demo.kill(signal.SIGINT)
        demo.expect(pexpect.EOF)
    refusal = subprocess.run([LAB, "break-gpu", broken, *directory], capture_output=True, text=True)
    assert "no simulated demo has a cluster" in refusal.stderr
