---
- name: Validate idle machines again, without writing to their disks
  hosts: nodes
  gather_facts: false
  run_once: "{{ __one_process }}" # noqa: run-once[play] the strategy is linear
  vars_files: [vars/site.yml]
  tasks:
    - name: Inspect the machine
      dcsuite.metal.machine_phases:
        phases:
          - require_idle
          - start_service_image
          - await_service_image
          - validate_hardware
          - validate_wiring
          - require_recorded_disks
          - power_off
          - record_what_is_staged
        on_failure:
          - power_off_if_started
      register: __outcome

    - name: Conclude
      ansible.builtin.import_tasks: tasks/conclude.yml
