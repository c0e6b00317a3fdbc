---
- name: Erase machines and return them to the pool
  hosts: nodes
  gather_facts: false
  run_once: "{{ __one_process }}" # noqa: run-once[play] the strategy is linear
  vars_files: [vars/site.yml]
  tasks:
    - name: Erase and inspect the machine
      dcsuite.metal.machine_phases:
        phases:
          - require_consent_to_release
          - power_off
          - start_service_image
          - await_service_image
          - erase_disks
          - validate_hardware
          - validate_wiring
          - record_release
          - stage_image_if_wanted
          - power_off
          - record_what_is_staged
        on_failure:
          - power_off_if_started
      register: __outcome

    - name: Conclude
      ansible.builtin.import_tasks: tasks/conclude.yml
