---
- name: Check the nodes, alone and together # noqa: run-once the work is between hosts
  dcsuite.metal.cluster_check:
  run_once: true
  register: __burn_in

- name: Report what was found on the node
  ansible.builtin.set_stats:
    per_host: true
    aggregate: false
    data: "{{ __burn_in.findings[inventory_hostname] }}"
  when: __burn_in.findings[inventory_hostname] | default({}) is truthy

- name: Fail the node if the work on it did
  ansible.builtin.fail:
    msg: "{{ __burn_in.problems[inventory_hostname] }}"
  when: inventory_hostname in __burn_in.problems
