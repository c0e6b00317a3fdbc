---
- name: Power machines off
  hosts: nodes
  gather_facts: false
  run_once: "{{ __one_process }}" # noqa: run-once[play] the strategy is linear
  vars_files: [vars/site.yml]
  tasks:
    - name: Power the machine off
      dcsuite.metal.machine_phases:
        phases:
          - ask_to_shut_down
          - power_off
      register: __outcome

    - name: Conclude
      ansible.builtin.import_tasks: tasks/conclude.yml
