---
- name: Fail if the work did, now that its findings are reported
  ansible.builtin.fail:
    msg: "{{ __outcome.problem }}"
  when: __outcome.problem | default('') is truthy

- name: Finish
  ansible.builtin.import_tasks: finish.yml
