---
- name: Set the switch ports and read them back # noqa: run-once each switch is changed once, for all hosts
  dcsuite.metal.isolate:
  run_once: true
  register: __isolation

- name: Fail the hosts whose ports are not as wanted
  ansible.builtin.fail:
    msg: "{{ __isolation.problems[inventory_hostname] }}"
  when: inventory_hostname in __isolation.problems
