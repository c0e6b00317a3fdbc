---
- name: Set Slurm up # noqa: run-once the work is between hosts
  dcsuite.metal.slurm_setup:
  run_once: true
  register: __slurm

- name: Report what was found on the node
  ansible.builtin.set_stats:
    per_host: true
    aggregate: false
    data: "{{ __slurm.findings[inventory_hostname] }}"
  when: __slurm.findings[inventory_hostname] | default({}) is truthy

- name: Fail the node if the work on it did
  ansible.builtin.fail:
    msg: "{{ __slurm.problems[inventory_hostname] }}"
  when: inventory_hostname in __slurm.problems
  any_errors_fatal: true
