---
- name: Erase the disks and verify it
  dcsuite.metal.machine_phases:
    phases: [erase_disks]
  register: __sanitize

- name: Fail if that did, now that its findings are reported
  ansible.builtin.fail:
    msg: "{{ __sanitize.problem }}"
  when: __sanitize.problem is truthy
