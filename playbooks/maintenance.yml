---
- name: Keep jobs off the nodes that are out for planned work
  hosts: head
  gather_facts: false
  run_once: "{{ __one_process }}" # noqa: run-once[play] the strategy is linear
  vars_files: [vars/site.yml]
  vars:
    __logs_in_to_cluster: true
    __last_phase: make_way_for_maintenance
  tasks:
    - name: Tell Slurm
      dcsuite.metal.node_phases:
        phases: [make_way_for_maintenance]

    - name: Finish
      ansible.builtin.import_tasks: tasks/finish.yml

    - name: Keep the login
      ansible.builtin.import_tasks: tasks/keep_login.yml
