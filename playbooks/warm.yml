---
- name: Boot and check staged machines, and leave them running as spares
  hosts: nodes
  gather_facts: false
  run_once: "{{ __one_process }}" # noqa: run-once[play] the strategy is linear
  vars_files: [vars/site.yml]
  tasks:
    - name: Warm the machine
      dcsuite.metal.machine_phases:
        phases:
          - require_idle
          - forget_what_is_staged
          - start_spare
          - await_spare
          - check_spare
          - record_spare
        on_failure:
          - power_off_if_started
      register: __outcome

    - name: Conclude
      ansible.builtin.import_tasks: tasks/conclude.yml
