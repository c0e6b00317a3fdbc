---
- name: Keep some nodes for their checks, and let all others take jobs
  hosts: head
  gather_facts: false
  run_once: "{{ __one_process }}" # noqa: run-once[play] the strategy is linear
  vars_files: [vars/site.yml]
  vars:
    __logs_in_to_cluster: true
    __last_phase: hold_nodes
  tasks:
    - name: Tell Slurm
      dcsuite.metal.node_phases:
        phases: [hold_nodes]

    - name: Finish
      ansible.builtin.import_tasks: tasks/finish.yml

    - name: Keep the login
      ansible.builtin.import_tasks: tasks/keep_login.yml
