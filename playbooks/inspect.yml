---
- name: Read what machines are made of, without writing to their disks
  hosts: nodes
  gather_facts: false
  run_once: "{{ __one_process }}" # noqa: run-once[play] the strategy is linear
  vars_files: [vars/site.yml]
  tasks:
    - name: Inspect the machine
      dcsuite.metal.machine_phases:
        phases:
          - require_no_cluster
          - start_service_image
          - await_service_image
          - inspect_hardware
          - power_off
        on_failure:
          - power_off_if_started
      register: __outcome

    - name: Conclude
      ansible.builtin.import_tasks: tasks/conclude.yml
