---
- name: Wait until started nodes work
  hosts: nodes
  gather_facts: false
  run_once: "{{ __one_process }}" # noqa: run-once[play] the strategy is linear
  vars_files: [vars/site.yml]
  vars:
    __logs_in_to_cluster: true
    __waits_for_slurm: "{{ wait_for_services | default(true) | bool and __has_slurm }}"
    __last_phase: "{{ 'await_slurm' if __waits_for_slurm else 'await_node' }}"
  tasks:
    - name: Wait for the node
      dcsuite.metal.node_phases:
        phases: [await_node]
      vars:
        __login_timeout_seconds: "{{ __boot_timeout_seconds }}"
      when: not __waits_for_slurm

    - name: Wait for the node, its shared storage and Slurm
      ansible.builtin.import_role:
        name: dcsuite.metal.slurm
        tasks_from: wait
      vars:
        slurm_node_name: "{{ __hostname }}"
        __login_timeout_seconds: "{{ __boot_timeout_seconds }}"
      when: __waits_for_slurm

    - name: Finish
      ansible.builtin.import_tasks: tasks/finish.yml

    - name: Keep the login
      ansible.builtin.import_tasks: tasks/keep_login.yml
