---
- name: Close a month
  hosts: localhost
  gather_facts: false
  vars_files: [vars/answers.yml]
  vars:
    __more_names: [month]
  tasks:
    - name: Check the answers
      ansible.builtin.import_tasks: tasks/check_answers.yml

    - name: Close the month
      dcsuite.metal.closed_month:
        month: "{{ __text.month }}"
        allow_unpriced: "{{ allow_unpriced | default(false) | bool }}"
