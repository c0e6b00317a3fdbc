---
- name: Add a firmware baseline, try it and roll it out
  hosts: localhost
  gather_facts: false
  vars_files: [vars/answers.yml]
  vars:
    __more_names: [baseline_version, based_on, canary, capture_from]
  tasks:
    - name: Check the answers
      ansible.builtin.import_tasks: tasks/check_answers.yml

    - name: Add the firmware baseline and promote it
      dcsuite.metal.firmware_baseline:
        profile: "{{ __text.profile }}"
        version: "{{ __text.baseline_version }}"
        capture_from: "{{ __text.capture_from }}"
        based_on: "{{ __text.based_on }}"
        firmware: "{{ firmware | default('', true) | from_yaml or omit }}"
        bios_settings: "{{ bios_settings | default('', true) | from_yaml or omit }}"
        canary: "{{ __text.canary }}"
        nodes_at_once: "{{ nodes_at_once | default('') }}"
        resume: "{{ resume | default(false, true) | bool }}"
        state: "{{ baseline_state | default('canary', true) }}"
      register: __done

    - name: Return the ids
      ansible.builtin.set_stats:
        aggregate: false
        data:
          dcs_baseline_id: "{{ __done.firmware_baseline.id }}"
          dcs_operation_ids: "{{ __done.operation_ids }}"
