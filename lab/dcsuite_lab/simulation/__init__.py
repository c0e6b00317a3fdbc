"""Simulated nodes: a BMC, and a connection plugin that answers for the host. The playbooks are the real ones."""

from pathlib import Path

ANSIBLE_CONFIG = Path(__file__).with_name("ansible.cfg")
STAND_IN_PROGRAMS = Path(__file__).with_name("programs")  # for the end of PATH
