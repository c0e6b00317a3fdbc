---
- name: Put the nodes' ports into their cluster's network
  hosts: nodes
  gather_facts: false
  any_errors_fatal: true
  run_once: "{{ __one_process }}" # noqa: run-once[play] the strategy is linear
  vars_files: [vars/site.yml]
  roles:
    - role: dcsuite.metal.isolation
      vars:
        isolation_state: attached
  post_tasks:
    - name: Finish
      ansible.builtin.import_tasks: tasks/finish.yml
