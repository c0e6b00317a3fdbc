---
- name: Add and withdraw people's accounts and keys
  hosts: nodes
  gather_facts: false
  run_once: "{{ __one_process }}" # noqa: run-once[play] the strategy is linear
  vars_files: [vars/site.yml]
  vars:
    __logs_in_to_cluster: true
    __last_phase: write_people
  tasks:
    - name: Write the accounts
      ansible.builtin.import_role:
        name: dcsuite.metal.people
        tasks_from: accounts
        rolespec_validate: false

    - name: Finish
      ansible.builtin.import_tasks: tasks/finish.yml

    - name: Keep the login
      ansible.builtin.import_tasks: tasks/keep_login.yml
