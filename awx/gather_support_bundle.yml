---
- name: Gather a support bundle
  hosts: localhost
  gather_facts: false
  vars_files: [vars/answers.yml]
  tasks:
    - name: Check the answers
      ansible.builtin.import_tasks: tasks/check_answers.yml

    - name: Gather the bundle
      dcsuite.metal.support_bundle_info:
        machine: "{{ __text.machine }}"
      register: __found

    - name: Return it
      ansible.builtin.set_stats:
        aggregate: false
        data:
          dcs_support_bundle: "{{ __found.support_bundle }}"
