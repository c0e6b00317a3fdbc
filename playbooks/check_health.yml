---
- name: Make the checks that disturb no job
  hosts: nodes
  gather_facts: false
  run_once: "{{ __one_process }}" # noqa: run-once[play] the strategy is linear
  vars_files: [vars/site.yml]
  vars:
    __logs_in_to_cluster: true
    __last_phase: check_passively
    __checks_follow_the_profile: true
  tasks:
    - name: Check the node
      ansible.builtin.import_role:
        name: dcsuite.metal.burn_in
        tasks_from: passive
        rolespec_validate: false

    - name: Finish
      ansible.builtin.import_tasks: tasks/finish.yml
