---
- name: Park the nodes' ports
  hosts: nodes
  gather_facts: false
  run_once: "{{ __one_process }}" # noqa: run-once[play] the strategy is linear
  vars_files: [vars/site.yml]
  roles:
    - role: dcsuite.metal.isolation
      vars:
        isolation_state: detached
  post_tasks:
    - name: Finish
      ansible.builtin.import_tasks: tasks/finish.yml
