---
- name: Write an image to idle machines, so that their next cluster needs one boot
  hosts: nodes
  gather_facts: false
  run_once: "{{ __one_process }}" # noqa: run-once[play] the strategy is linear
  vars_files: [vars/site.yml]
  tasks:
    - name: Stage the image
      dcsuite.metal.machine_phases:
        phases:
          - require_idle
          - forget_what_is_staged
          - start_service_image
          - await_service_image
          - stage_image
          - power_off
          - record_what_is_staged
          - require_staged
        on_failure:
          - power_off_if_started
      register: __outcome

    - name: Conclude
      ansible.builtin.import_tasks: tasks/conclude.yml
